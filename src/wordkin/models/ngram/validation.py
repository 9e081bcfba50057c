"""Encoding and validation of a stored language model. The kernels do not check bounds."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from wordkin.io.schema import KINDS, StoredFile
from wordkin.io.validation import require_indices, require_offsets, require_valid
from wordkin.models.ngram.options import MAX_ORDER
from wordkin.models.ngram.trie import MARKERS, Level
from wordkin.text.phrases import Phrases


def decode_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `NgramModel` from a `.wk` header or an ARPA comment."""
    stored = StoredFile("ngram", [], metadata, {})
    return {
        "tokenizer": stored.get_value("tokenizer"),
        "stop_words": frozenset(stored.get_value("stop_words")),
        "training": stored.get_value("training"),
        "phrases": Phrases.from_stored(stored.get_value("phrases")),
    }


def encode_levels(levels: Sequence[Level]) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    for order, level in enumerate(levels, 1):
        arrays[f"words{order}"] = level.words
        arrays[f"log_probabilities{order}"] = level.log_probabilities
        arrays[f"backoffs{order}"] = level.backoffs
        arrays[f"children{order}"] = level.children
    return arrays


def decode_levels(stored: StoredFile) -> list[Level]:
    arrays, word_count = stored.arrays, len(stored.words)
    model_order = len(arrays) // len(KINDS["ngram"].arrays)
    require_valid(1 <= model_order <= MAX_ORDER, f"the order is {model_order}")
    require_valid(tuple(stored.words[: len(MARKERS)]) == MARKERS, f"words lacks {MARKERS}")
    levels: list[Level] = []
    for order in range(1, model_order + 1):
        words = stored.get_array(f"words{order}", None if levels else word_count)
        size, is_top = len(words), order == model_order
        level = Level(
            words,
            stored.get_array(f"log_probabilities{order}", size),
            stored.get_array(f"backoffs{order}", 0 if is_top else size),
            stored.get_array(f"children{order}", 0 if is_top else size + 1),
        )
        require_indices(f"words{order}", words, word_count)
        if levels:
            require_offsets(f"children{order - 1}", levels[-1].children, size)
        levels.append(level)
    return levels

"""A model in a `.wk` file. Loading validates every array, since the kernels check no bounds."""

import math

import numpy as np

from wordkin.arrays import Ids
from wordkin.errors import validate_integer, validate_number
from wordkin.io.schema import REPORT, StoredFile, decode_options, encode_options
from wordkin.io.validation import is_ascending, require_indices, require_valid
from wordkin.models.word2vec.diagnostics.report import Report
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.models.word2vec.state import EmbeddingState
from wordkin.models.word2vec.vocabulary_policy import VocabularyPolicy
from wordkin.sgd.protocols import Counts
from wordkin.text.vocabulary import Vocabulary
from wordkin.vectors.vectors import Vectors

KIND = "word2vec"

_MAX_TOKENS = 2**62  # so that sums of counts fit in int64
_MAX_TREE_DEPTH = 1024  # a Huffman tree over int64 counts is under 100 deep


def encode_state(state: EmbeddingState) -> StoredFile:
    base, policy = state.vectors.to_stored(), state.vocabulary_policy
    metadata = {
        **base.metadata,
        "min_count": int(policy.min_count),
        "max_vocabulary": policy.max_vocabulary and int(policy.max_vocabulary),
        "stop_words": sorted(policy.stop_words, key=repr),
        "settings": encode_options(state.settings),
        "scale": state.scale,
        "history": state.history,
        "held_out_history": state.held_out_history,
        "report": state.report and REPORT.encode_attributes(state.report),
    }
    is_input_stored = np.may_share_memory(state.input_matrix, state.vectors.matrix)
    arrays = {
        **base.arrays,
        "input": None if is_input_stored else state.input_matrix,
        "output": state.output_matrix,
        "positions": state.position_weights,
        "tree": state.tree,
        "adjustment": state.adjustment,
        "counts": state.vocabulary.counts,
        "waiting_keys": policy.pending_keys,
        "waiting_counts": policy.pending_counts,
    }
    present = {name: array for name, array in arrays.items() if array is not None}
    return StoredFile(KIND, base.words, metadata, present)


def decode_state(stored: StoredFile) -> EmbeddingState:
    vectors, scale = Vectors.from_stored(stored), stored.get_value("scale")
    settings = decode_options(Word2VecSettings, stored.get_value("settings"))
    _validate_arrays(stored, settings)
    validate_number("scale", scale, 2.0**-126, 2.0**127)  # float32's range
    arrays = stored.arrays
    return EmbeddingState(
        vectors=vectors,
        input_matrix=arrays.get("input", arrays["vectors"]),
        output_matrix=arrays["output"],
        position_weights=arrays.get("positions"),
        tree=arrays.get("tree"),
        scale=scale,
        adjustment=arrays.get("adjustment"),
        vocabulary=Vocabulary(vectors, arrays["counts"]),
        vocabulary_policy=_decode_policy(stored),
        settings=settings,
        history=stored.get_value("history"),
        held_out_history=stored.get_value("held_out_history"),
        report=_decode_report(stored),
    )


def _validate_arrays(stored: StoredFile, settings: Word2VecSettings) -> None:
    """Require the arrays that `settings` imply, with the shapes that they imply."""
    arrays, word_count, dim = stored.arrays, len(stored.words), settings.dim
    require_valid(word_count > 1, "words has fewer than 2 items")
    for name in ("vectors", "input") if "input" in arrays else ("vectors",):
        stored.get_array(name, word_count, dim)
    counts = _get_counts(stored, "counts", word_count)
    stored.get_array("output", settings.create_loss(counts).row_count, dim)
    for name, is_expected in (
        ("tree", settings.has_tree),
        ("positions", settings.position_weights),
        ("ngram_rule", settings.has_subwords),
    ):
        cause = "is missing" if is_expected else "contradicts the settings"
        require_valid((name in arrays) == is_expected, f"{name} {cause}")
    if "adjustment" in arrays:
        row_count = len(stored.get_array("adjustment", None, dim))
        require_valid(row_count in (0, 1, dim + 1), f"adjustment has {row_count} rows")
    if settings.has_tree:
        _validate_tree(stored.get_array("tree", 2 * word_count - 1), word_count)
    if settings.position_weights:
        stored.get_array("positions", settings.count_position_rows(), dim)


def _decode_policy(stored: StoredFile) -> VocabularyPolicy:
    min_count, max_vocabulary = stored.get_value("min_count"), stored.get_value("max_vocabulary")
    validate_integer("min_count", min_count, 1)
    if max_vocabulary is not None:
        validate_integer("max_vocabulary", max_vocabulary, 1)
    keys = stored.get_array("waiting_keys", None)
    require_valid(is_ascending(keys), "waiting_keys is not sorted")
    counts = _get_counts(stored, "waiting_counts", len(keys))
    stop_words = frozenset(stored.get_value("stop_words"))
    return VocabularyPolicy(min_count, max_vocabulary, stop_words, keys, counts)


def _decode_report(stored: StoredFile) -> Report | None:
    if (values := stored.get_value("report")) is None:
        return None
    report = Report(**REPORT.decode_attributes(values))
    validate_integer("tokens", report.tokens, 1)
    has_coverage = report.held_out_loss is None or report.held_out_coverage is not None
    require_valid(has_coverage, "held_out_coverage is missing")
    return report


def _get_counts(stored: StoredFile, name: str, length: int) -> Counts:
    counts = stored.get_array(name, length)
    is_valid = counts.min(initial=1) >= 1 and counts.sum(dtype=np.float64) < _MAX_TOKENS
    require_valid(is_valid, f"{name} has a value below 1, or a sum above 2^62")
    return counts


def _validate_tree(tree: Ids, word_count: int) -> None:
    """Entry `word_count` is the root. Every other entry is 2 * parent + side."""
    require_valid(tree[word_count] == -1, "tree has no root")
    branches = np.delete(tree, word_count)
    require_indices("tree", branches, len(branches))
    is_used = np.zeros(len(branches), np.bool_)
    is_used[branches] = True
    require_valid(is_used.all(), "tree has a node without exactly 2 children")
    # Pointer jumping: after k steps each inner node has its ancestor 2^k levels up, or the root.
    ancestors = np.maximum(tree[word_count:], 0) // 2
    for _ in range(int(math.log2(_MAX_TREE_DEPTH))):
        if ancestors.any():
            ancestors = ancestors.take(ancestors)
    require_valid(not ancestors.any(), f"tree has a cycle, or a depth above {_MAX_TREE_DEPTH}")

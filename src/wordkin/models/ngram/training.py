"""Training of a language model from a corpus."""

import logging
import warnings
from itertools import count, repeat
from typing import Any

import numpy as np

from wordkin.arrays import Ids
from wordkin.errors import PACKAGE_PREFIXES, InputError
from wordkin.io.schema import encode_options
from wordkin.jit.threads import ParallelExecutor
from wordkin.limits import require_memory
from wordkin.models.ngram.counting import MAX_STREAM_LENGTH, count_ngrams
from wordkin.models.ngram.model import NgramModel
from wordkin.models.ngram.options import MIN_COUNT, CutoffOptions, NgramOptions, NgramSettings
from wordkin.models.ngram.sentences import build_stream
from wordkin.models.ngram.smoothing import FALLBACK_DISCOUNTS, smooth_counts
from wordkin.models.ngram.trie import MARKERS, UNKNOWN, UNKNOWN_ALIAS
from wordkin.options import accept_options
from wordkin.text.corpus import Corpus, require_local_corpus
from wordkin.text.options import Word
from wordkin.text.vocabulary import WordList

_logger = logging.getLogger(__name__)

_MIN_BYTES_PER_TOKEN = 16  # a lower bound: counting stores four int32 values per token
_NOT_MARKER = -1  # the temporary id of a word that is not a marker


@accept_options(NgramOptions)
def train_ngram(corpus: Corpus, **options: Any) -> NgramModel:
    """Estimate an n-gram language model.

    Args:
        corpus: A corpus whose documents are sentences.
    """
    settings = NgramSettings.select_from(options)
    model = train_model(corpus, settings, options.get("min_count"), options.get("threads"))
    for note in model.training["notes"]:
        warnings.warn(note, skip_file_prefixes=PACKAGE_PREFIXES)
    return model


def train_model(
    corpus: Corpus, settings: NgramSettings, min_count: int | None, threads: int | None
) -> NgramModel:
    """Run `train_ngram` with validated options. Warnings are only stored in `training["notes"]`."""
    corpus = require_local_corpus(corpus)
    min_count = CutoffOptions(min_count=min_count).min_count or corpus.min_count or MIN_COUNT
    token_count = len(corpus.ids) + len(corpus.rare.ids) + len(corpus)
    if token_count >= MAX_STREAM_LENGTH:
        raise InputError(
            f"The corpus has {token_count:,} tokens, including sentence ends, and a language model "
            f"supports at most {MAX_STREAM_LENGTH:,} tokens; use less text."
        )
    require_memory(
        _MIN_BYTES_PER_TOKEN * token_count, f"Counting {token_count:,} tokens", "use less text"
    )
    with ParallelExecutor(threads) as pool:
        vocabulary, stream = _encode_corpus(corpus.with_rare_words(), min_count)
        level_counts = count_ngrams(stream, len(vocabulary), settings.order, pool)
        levels, discounts, fallback_orders = smooth_counts(level_counts, settings, pool)
    notes = [_format_fallback_note(fallback_orders)] if fallback_orders else []
    training = {
        **encode_options(settings),
        "min_count": int(min_count),
        "discounts": discounts,
        "notes": notes,
    }
    model = NgramModel(
        vocabulary, levels, corpus.tokenizer, corpus.stop_words, training, corpus.phrases
    )
    _logger.info(
        "Trained a language model: order=%d, n-gram counts %s", model.order, model.ngram_counts
    )
    return model


def _encode_corpus(corpus: Corpus, min_count: int) -> tuple[WordList, Ids]:
    words = corpus.vocabulary.words
    markers: dict[Word, int] = {UNKNOWN_ALIAS: UNKNOWN, **dict(zip(MARKERS, count()))}
    new_ids = np.fromiter(map(markers.get, words, repeat(_NOT_MARKER)), np.int32)
    is_frequent = (new_ids == _NOT_MARKER) & (corpus.vocabulary.counts >= min_count)
    kept_ids = np.flatnonzero(is_frequent[: corpus.max_vocabulary])
    new_ids[new_ids == _NOT_MARKER] = UNKNOWN
    new_ids[kept_ids] = len(MARKERS) + np.arange(len(kept_ids))
    vocabulary = WordList.from_unique_words([*MARKERS, *map(words.__getitem__, kept_ids.tolist())])
    return vocabulary, build_stream(new_ids[corpus.ids], corpus.offsets)[0]


def _format_fallback_note(orders: list[int]) -> str:
    first, second, third = FALLBACK_DISCOUNTS
    return (
        f"The counts of order {', '.join(map(str, orders))} are too few or too uniform to "
        f"estimate Kneser-Ney discounts; using the fallback discounts {first:g}, {second:g} and "
        f"{third:g}."
    )

"""From a model's trained matrices to its word vectors."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.jit.blas_threads import limit_blas_threads
from wordkin.models.word2vec.diagnostics.report import compute_mean_cosine
from wordkin.models.word2vec.embedding.layout import InputLayout
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.models.word2vec.state import EmbeddingState
from wordkin.sgd.batch import INPUT, OUTPUT
from wordkin.vectors.postprocessing import apply_adjustment, fit_adjustment
from wordkin.vectors.subwords import MAX_BUCKETS, Subwords
from wordkin.vectors.vectors import Vectors


class FinalVectors(NamedTuple):
    vectors: Vectors
    adjustment: Floats
    mean_cosine: float
    """Before the adjustment."""


def build_vectors(
    spec: TrainingSpec,
    layout: InputLayout,
    matrices: list[Floats],
    scale: float,
    frozen_rows: NDArray[np.intp],
    is_isolated: NDArray[np.bool_],
) -> FinalVectors:
    """`is_isolated` marks the words that never had a context."""
    settings, words, counts = spec.settings, spec.vocabulary, spec.vocabulary.counts
    inputs = layout.compose_word_vectors(matrices[INPUT])
    raw = _combine_matrices(settings, inputs, matrices[OUTPUT], scale)
    if raw is not inputs:  # their output rows have only been noise words
        raw[is_isolated] = inputs[is_isolated] if settings.vectors == "sum" else 0
    is_zero = ~raw.any(axis=1)
    trained = np.flatnonzero(~is_zero) if 0 < is_zero.sum() < len(raw) - 1 else slice(None)
    # Frozen words keep their vectors, so the others must stay in the same space.
    previous = spec.previous if len(frozen_rows) else None
    with (
        limit_blas_threads() if settings.remove_top or settings.whiten else nullcontext()
    ):  # for reproducibility
        if previous is None:
            adjustment = _find_adjustment(settings, raw[trained], counts[trained])
        else:
            adjustment = _get_adjustment(previous)
        matrix = apply_adjustment(raw, adjustment)
    cosine = compute_mean_cosine(raw[trained])
    matrix[is_zero] = 0
    if spec.start and len(frozen_rows):
        matrix[frozen_rows] = spec.start.matrix[spec.start_rows[frozen_rows]]
    matrix.flags.writeable = False  # so that it is not copied

    subwords = None
    if settings.has_subwords:
        ngram_adjustment = adjustment.copy()
        if previous and previous.vectors.subwords:
            ngram_adjustment = previous.vectors.subwords.adjustment
        elif settings.center or settings.remove_top:
            ngram_adjustment[0] = inputs[trained].mean(axis=0)  # an unseen word has no output row
        ngrams = layout.ngram_keys, matrices[INPUT][len(words) :]
        subwords = Subwords(settings.subwords, MAX_BUCKETS, *ngrams, ngram_adjustment)
    vectors = Vectors(
        words,
        matrix,
        tokenizer=spec.tokenizer,
        phrases=spec.phrases,
        subwords=subwords,
        stop_words=spec.vocabulary_policy.stop_words,
        has_custom_tokens=spec.tokenizer is None,
    )
    return FinalVectors(vectors, adjustment, cosine)


def _combine_matrices(
    settings: Word2VecSettings, inputs: Floats, outputs: Floats, scale: float
) -> Floats:
    if settings.vectors != "sum":
        return inputs if settings.vectors == "input" else outputs.copy()
    # They were trained as inputs / scale and outputs * scale, and only those have similar norms.
    return inputs + (outputs if scale == 1 else outputs * np.float32(scale) * np.float32(scale))


def _find_adjustment(
    settings: Word2VecSettings, vectors: Floats, counts: NDArray[np.int64]
) -> Floats:
    options = settings.center, settings.remove_top, settings.whiten
    return fit_adjustment(vectors, counts, *options)


def _get_adjustment(model: EmbeddingState) -> Floats:
    """Return the adjustment that made `model.vectors`; recompute it if the file lacked it."""
    if model.adjustment is not None:
        return model.adjustment
    inputs, settings = model.input_matrix, model.settings
    if subwords := model.vectors.subwords:
        layout = InputLayout(model.vocabulary, settings, np.empty(0, np.intp))
        inputs = layout.compose_word_vectors(np.vstack([inputs, subwords.matrix]))
    raw = _combine_matrices(settings, inputs, model.output_matrix, model.scale)
    return _find_adjustment(settings, raw, model.vocabulary.counts)

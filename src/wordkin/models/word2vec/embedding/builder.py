"""The weights of a `TrainingSpec` before training, and the model that they make after it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids
from wordkin.models.word2vec.diagnostics.isolation import ContextMasks
from wordkin.models.word2vec.embedding.final_vectors import build_vectors
from wordkin.models.word2vec.embedding.layout import InputLayout
from wordkin.models.word2vec.embedding.new_words import initialize_new_words
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.models.word2vec.state import EmbeddingState
from wordkin.sgd.batch import INPUT, OUTPUT, POSITIONS
from wordkin.sgd.sources.subsampling import compute_keep_probabilities
from wordkin.sgd.weights import BLOCK_ROWS, initialize_weights
from wordkin.vectors.matrices import compute_row_lengths
from wordkin.vectors.subwords import find_keys

# The median norm of word2vec's input vectors, and the range that its learning rates still suit.
_TYPICAL_NORM, _MIN_NORM, _MAX_NORM = 3, 0.5, 8


class InitialRows(NamedTuple):
    """Row `first + i` of a matrix starts as `factor * values[sources[i]]`, unless the source is
    negative."""

    matrix_index: int
    values: Floats
    sources: NDArray[np.integer]
    first: int = 0
    factor: float = 1.0

    def iterate_blocks(self) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        """Yield row indices of the matrix, with their initial values."""
        for start in range(0, len(self.sources), BLOCK_ROWS):
            sources = self.sources[start : start + BLOCK_ROWS]
            rows = self.first + start + np.flatnonzero(sources >= 0)
            yield rows, self.values[sources[sources >= 0]] * self.factor


class EmbeddingBuilder:
    def __init__(self, spec: TrainingSpec, contexts: ContextMasks) -> None:
        self._spec, self._contexts, previous, start = spec, contexts, spec.previous, spec.start
        self.frozen_rows = spec.find_frozen_rows()
        self._input_sources, self._scale = spec.start_rows, 1.0
        if start:
            # A zero row was never trained, so its word starts as a new one.
            is_trained = _has_values(
                previous.input_matrix if previous else start.matrix, spec.start_rows
            )
            is_trained[self.frozen_rows] = True
            self._input_sources = np.where(is_trained, spec.start_rows, -1)
            self._scale = previous.scale if previous else compute_training_scale(start.matrix)
        self.layout = InputLayout(spec.vocabulary, spec.settings, self.frozen_rows)
        factors = 1 / self._scale, self._scale, 1
        self.initial_rows = [
            rows._replace(factor=factors[rows.matrix_index]) for rows in self._list_initial_rows()
        ]

    def list_shapes(self) -> list[tuple[int, int]]:
        """Return the shape of each matrix, without padding."""
        settings = self._spec.settings
        row_counts = [self.layout.row_count, self._spec.loss.row_count]
        if settings.position_weights:
            row_counts.append(settings.count_position_rows())
        return [(row_count, settings.dim) for row_count in row_counts]

    def count_result_rows(self) -> int:
        """Return the number of rows that `build_state` allocates."""
        settings = self._spec.settings
        is_adjusted = bool(settings.center or settings.remove_top or settings.whiten)
        copy_count = settings.has_subwords + (settings.vectors != "input") + 2 * is_adjusted
        return copy_count * len(self._spec.vocabulary)

    def initialize_weights(self, weights: list[Floats], random: np.random.Generator) -> None:
        """Fill zero matrices, which may be padded. Input rows that will get no update stay 0."""
        spec, layout, inputs, dim = self._spec, self.layout, weights[INPUT], self._spec.settings.dim
        initialize_weights(weights, dim, random)
        inputs[~layout.find_used_rows(self._contexts.is_input)] = 0
        for initial in self.initial_rows:
            for rows, values in initial.iterate_blocks():
                weights[initial.matrix_index][rows, :dim] = values
        is_new = self._input_sources < 0
        if spec.start and not spec.previous:
            layout.compensate_for_ngrams(inputs, np.flatnonzero(~is_new))
        if spec.start and is_new.any():
            matrices = [(layout.compose_word_vectors(inputs), inputs)]
            if spec.loss.tree is None:
                matrices.append((weights[OUTPUT], weights[OUTPUT]))
            probabilities = compute_keep_probabilities(spec.vocabulary.counts, spec.settings.sample)
            initialize_new_words(spec.text, is_new, probabilities, matrices)

    def build_state(self, weights: list[Floats]) -> tuple[EmbeddingState, float]:
        """Return the model, without a report, and its mean cosine before postprocessing.
        The model takes ownership of `weights`, which have no padding."""
        spec = self._spec
        if self._scale != 1:
            weights[INPUT] *= self._scale
            weights[OUTPUT] /= self._scale
        is_isolated = ~self._contexts.has_neighbour
        if spec.start:
            is_isolated &= ~_has_values(spec.start.matrix, spec.start_rows)
        vectors, adjustment, mean_cosine = build_vectors(
            spec, self.layout, weights, self._scale, self.frozen_rows, is_isolated
        )
        state = EmbeddingState(
            vectors=vectors,
            input_matrix=weights[INPUT][: len(vectors)],
            output_matrix=weights[OUTPUT],
            position_weights=weights[POSITIONS] if spec.settings.position_weights else None,
            tree=spec.loss.tree,
            scale=self._scale,
            adjustment=adjustment,
            vocabulary=spec.vocabulary,
            vocabulary_policy=spec.vocabulary_policy,
            settings=spec.previous.settings if spec.previous else spec.settings,
            history=spec.previous_history,
            held_out_history=[],
            report=None,
        )
        return state, mean_cosine

    def _list_initial_rows(self) -> Iterator[InitialRows]:
        spec, previous = self._spec, self._spec.previous
        if previous is None:
            if spec.start:
                yield InitialRows(INPUT, spec.start.matrix, self._input_sources)
            return
        yield InitialRows(INPUT, previous.input_matrix, self._input_sources)
        unmoved = np.arange(len(previous.output_matrix))
        outputs = unmoved if spec.old_output_rows is None else spec.old_output_rows
        yield InitialRows(OUTPUT, previous.output_matrix, outputs)
        if subwords := previous.vectors.subwords:
            ngrams = find_keys(subwords.keys, self.layout.ngram_keys)
            yield InitialRows(INPUT, subwords.matrix, ngrams, len(spec.vocabulary))
        if (positions := previous.position_weights) is not None:
            yield InitialRows(POSITIONS, positions, np.arange(len(positions)))


def compute_training_scale(vectors: Floats) -> float:
    """Return the factor by which training divides `vectors`, so that the learning rate suits them.
    It multiplies the outputs by it, which changes no score. A power of 2 loses no bits."""
    norm = float(np.median(compute_row_lengths(vectors)))
    if norm == 0 or _MIN_NORM <= norm <= _MAX_NORM:
        return 1.0
    return 2.0 ** round(math.log2(norm / _TYPICAL_NORM))


def _has_values(matrix: Floats, rows: Ids) -> NDArray[np.bool_]:
    """Return whether each of `rows` is in `matrix` and not zero there."""
    return np.asarray((rows >= 0) & matrix.any(axis=1)[rows])

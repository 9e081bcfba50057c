"""Limiting how much an update forgets (`blend=True`).

Epochs over the new text alone fit each row to that text, and undo what far more text had taught it.
So a row that existed before keeps only a fraction of its update:

    row = old + s^p * (trained - old)

where s is the new text's fraction of all the row's occurrences. With p = 1, a model that is updated
daily would soon stop following its text.
"""

import numpy as np

from wordkin.arrays import Doubles, Floats
from wordkin.models.word2vec.embedding.builder import EmbeddingBuilder
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.sgd.protocols import Counts

# Skip-gram makes an update for each word of a window, and so forgets much sooner.
_POWERS = {"skipgram": 0.5, "cbow": 0.25}


class WeightInterpolator:
    def __init__(self, spec: TrainingSpec, builder: EmbeddingBuilder) -> None:
        self._initial_rows, composition = builder.initial_rows, builder.layout.composition

        def count_occurrences(word_counts: Counts) -> list[Doubles]:
            """Return those of each matrix's rows. All position weights share one count."""
            counts = word_counts.astype(np.float64)
            inputs = composition.sum_per_row(counts) if composition else counts
            return [inputs, spec.loss.count_row_occurrences(counts), counts.sum(keepdims=True)]

        new_counts, all_counts = map(count_occurrences, (spec.text_counts, spec.vocabulary.counts))
        self._factors = [
            (new / total).astype(np.float32) ** _POWERS[spec.settings.architecture]
            for new, total in zip(new_counts, all_counts, strict=True)
        ]

    def interpolate_weights(self, weights: list[Floats]) -> None:
        for initial in self._initial_rows:
            matrix = weights[initial.matrix_index][:, : initial.values.shape[1]]
            factors = np.broadcast_to(self._factors[initial.matrix_index], len(matrix))
            for rows, old in initial.iterate_blocks():
                matrix[rows] = old + factors[rows, None] * (matrix[rows] - old)

"""Weighting schemes that correct for the imbalance of word frequencies.

Each is a formula over a cell and three marginals: one for the matrix, one for the cell's row and
one for its column. Fold-in weights a new row or column with the marginals of the original matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from wordkin.arrays import Doubles
from wordkin.counts.matrix import Counts, require_counts
from wordkin.counts.options import COALS_COLUMNS, WeightingOptions
from wordkin.counts.pipeline import Marginals
from wordkin.counts.row_blocks import RowBlock, compute_row_sums, map_row_blocks, stack_row_blocks
from wordkin.errors import InputError, validate_integer
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.threads import resolve_thread_count

_CellTransform = Callable[[RowBlock], NDArray[Any]]


def ppmi(
    counts: Counts,
    *,
    shift: float = WeightingOptions.shift,
    context_power: float = WeightingOptions.context_power,
    threads: int | None = None,
) -> Counts:
    """Return the positive pointwise mutual information of each cell:
    max(0, log(p(i, j) / (p(i) p(j))) - log(shift)).

    Args:
        counts: Raw counts from `cooccurrence` or `word_document`.
        shift: Its logarithm is subtracted from each cell.
        context_power: p(j) is proportional to the sum of column j raised to this power.
        threads: The number of threads. Default: all usable cores.
    """
    weighting = WeightingOptions(weighting="ppmi", shift=shift, context_power=context_power)
    return weight_counts(counts, weighting, threads)


def pearson(counts: Counts, *, threads: int | None = None) -> Counts:
    """Return the Pearson correlation of row i and column j over all counted pairs, clipped at 0.

    Args:
        counts: Raw counts from `cooccurrence` or `word_document`.
        threads: The number of threads. Default: all usable cores.
    """
    return weight_counts(counts, WeightingOptions(weighting="pearson"), threads)


def coals(counts: Counts, *, columns: int = COALS_COLUMNS, threads: int | None = None) -> Counts:
    """Return the square root of `pearson`, with only the most frequent words as columns.

    Args:
        counts: Raw counts from `cooccurrence`.
        columns: The maximum number of columns to keep.
        threads: The number of threads. Default: all usable cores.
    """
    validate_integer("columns", columns, 1)
    return weight_counts(
        counts, WeightingOptions(weighting="coals"), threads, coals_columns=columns
    )


def tfidf(
    counts: Counts, *, normalize: bool = WeightingOptions.normalize, threads: int | None = None
) -> Counts:
    """Return count * (1 + log((1 + documents) / (1 + document frequency))) for each cell.

    Args:
        counts: Raw counts, usually from `word_document`. Each column is a document.
        normalize: Scale each document to unit length after weighting.
        threads: The number of threads. Default: all usable cores.
    """
    return weight_counts(counts, WeightingOptions(weighting="tfidf", normalize=normalize), threads)


def log_entropy(
    counts: Counts, *, normalize: bool = WeightingOptions.normalize, threads: int | None = None
) -> Counts:
    """Return log(1 + count) * (1 - H / log(documents)) for each cell, where H is the entropy of
    the word's distribution over the documents.

    Args:
        counts: Raw counts, usually from `word_document`. Each column is a document.
        normalize: Scale each document to unit length after weighting.
        threads: The number of threads. Default: all usable cores.
    """
    weighting = WeightingOptions(weighting="log-entropy", normalize=normalize)
    return weight_counts(counts, weighting, threads)


def weight_counts(
    counts: Counts,
    weighting: WeightingOptions,
    threads: int | None,
    coals_columns: int = COALS_COLUMNS,
) -> Counts:
    require_counts(counts)
    if counts.pipeline.weighting.weighting != "count":
        raise InputError(
            f"counts is already weighted by {counts.pipeline.weighting.weighting}; pass raw counts."
        )
    if weighting.weighting == "coals":
        if counts.pipeline.window is None:
            raise InputError(
                "COALS requires window counts; use Pearson for a word-document matrix."
            )
        matrix, columns = counts.matrix[:, :coals_columns], counts.columns[:coals_columns]
        counts = replace(counts, matrix=matrix, columns=columns)
    if weighting.weighting == "count":
        return counts
    matrix, marginals = weight_matrix(counts.matrix, weighting, threads)
    pipeline = replace(counts.pipeline, weighting=weighting, marginals=marginals)
    return replace(counts, matrix=matrix, pipeline=pipeline)


def weight_matrix(
    matrix: csr_array,
    weighting: WeightingOptions,
    threads: int | None,
    *,
    total: float | None = None,
    rows: Doubles | None = None,
    columns: Doubles | None = None,
) -> tuple[csr_array, Marginals]:
    """Return the weighted matrix and its marginals. The marginals `total`, `rows` and `columns`
    are computed from `matrix` where they are None."""
    threads = resolve_thread_count(threads)
    scheme = _SCHEMES[weighting.weighting](matrix, weighting, threads)
    total = scheme.compute_total() if total is None else total
    rows = scheme.compute_row_marginals(total) if rows is None else rows
    columns = scheme.compute_column_marginals(rows) if columns is None else columns
    marginals = Marginals(total, rows, columns)
    transform = scheme.build_transform(marginals)
    blocks = map_row_blocks(lambda block: block.select_positive(transform(block)), matrix, threads)
    return stack_row_blocks(blocks, matrix.shape[1], matrix.nnz, np.float32), marginals


def _compute_reciprocals(values: Doubles) -> Doubles:
    """Return 1 / `values`, with 0 where a value is not positive, so its cells get weight 0."""
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 0))


@kernel
def _scatter_add(sums: Doubles, indices: NDArray[Any], values: NDArray[Any]) -> None:
    for cell in range(len(indices)):
        sums[unsigned(indices[cell])] += values[cell]


@dataclass
class _WeightingScheme:
    """The identity weighting, whose marginals are plain sums."""

    matrix: csr_array
    weighting: WeightingOptions
    threads: int

    def compute_total(self) -> float:
        return float(self.raw_column_sums.sum())

    def compute_row_marginals(self, total: float) -> Doubles:
        return compute_row_sums(self.matrix, lambda block: block.values, self.threads)

    def compute_column_marginals(self, row_marginals: Doubles) -> Doubles:
        return self.raw_column_sums

    def build_transform(self, marginals: Marginals) -> _CellTransform:
        return lambda block: block.values

    @cached_property
    def raw_column_sums(self) -> Doubles:
        return self.compute_column_sums(lambda block: block.values)

    def compute_column_sums(self, transform: _CellTransform) -> Doubles:
        sums = np.zeros(self.matrix.shape[1])
        blocks = map_row_blocks(
            lambda block: (block.columns, transform(block)), self.matrix, self.threads
        )
        for columns, values in blocks:
            _scatter_add(sums, columns, values)
        return sums


class _Ppmi(_WeightingScheme):
    def compute_total(self) -> float:
        sums = self.raw_column_sums
        return float(np.sum(sums[sums > 0] ** self.weighting.context_power))

    def build_transform(self, marginals: Marginals) -> _CellTransform:
        total, rows, columns = marginals
        row_scales = total / self.weighting.shift * _compute_reciprocals(rows)
        smoothed = np.where(columns > 0, columns**self.weighting.context_power, 0)
        column_scales = _compute_reciprocals(smoothed)

        def compute_ppmi(block: RowBlock) -> NDArray[Any]:
            ratio = (
                block.values * block.broadcast_rows(row_scales) * column_scales.take(block.columns)
            )
            return np.asarray(np.log(np.maximum(ratio, 1)))

        return compute_ppmi


class _Pearson(_WeightingScheme):
    def build_transform(self, marginals: Marginals) -> _CellTransform:
        total, rows, columns = marginals
        row_scales, column_scales = (
            np.sqrt(_compute_reciprocals(sums * (total - sums))) for sums in (rows, columns)
        )

        def compute_correlations(block: RowBlock) -> NDArray[Any]:
            expected = block.broadcast_rows(rows) * columns.take(block.columns)
            numerator = np.float64(total) * block.values - expected
            return np.asarray(
                numerator * block.broadcast_rows(row_scales) * column_scales.take(block.columns)
            )

        return compute_correlations


class _Coals(_Pearson):
    def build_transform(self, marginals: Marginals) -> _CellTransform:
        compute_correlations = super().build_transform(marginals)
        return lambda block: np.sqrt(np.maximum(compute_correlations(block), 0))


class _TfIdf(_WeightingScheme):
    """The marginals are the document count, each word's global weight and each document's scale."""

    def compute_local_weights(self, block: RowBlock) -> NDArray[Any]:
        return block.values

    def compute_total(self) -> float:
        return float(self.matrix.shape[1])

    def compute_row_marginals(self, total: float) -> Doubles:
        document_count = max(total, self.compute_total())
        return np.asarray(1 + np.log((1 + document_count) / (1.0 + np.diff(self.matrix.indptr))))

    def compute_column_marginals(self, row_marginals: Doubles) -> Doubles:
        if not self.weighting.normalize:
            return np.ones(self.matrix.shape[1])
        squared_norms = self.compute_column_sums(
            lambda block: (
                (self.compute_local_weights(block) * block.broadcast_rows(row_marginals)) ** 2
            )
        )
        return _compute_reciprocals(np.sqrt(squared_norms))

    def build_transform(self, marginals: Marginals) -> _CellTransform:
        _, rows, columns = marginals
        return lambda block: (
            self.compute_local_weights(block)
            * block.broadcast_rows(rows)
            * columns.take(block.columns)
        )


class _LogEntropy(_TfIdf):
    def compute_local_weights(self, block: RowBlock) -> NDArray[Any]:
        return np.asarray(np.log1p(block.values, dtype=np.float64))

    def compute_row_marginals(self, total: float) -> Doubles:
        def compute_entropy_terms(block: RowBlock) -> NDArray[Any]:
            fraction = block.values / np.repeat(block.compute_row_sums(block.values), block.lengths)
            return np.asarray(-fraction * np.log(fraction))

        entropies = compute_row_sums(self.matrix, compute_entropy_terms, self.threads)
        weights = 1 - entropies / np.log(max(total, self.compute_total(), 2))
        return np.where(weights > 1e-12, weights, 0)  # `normalize` would amplify rounding error


_SCHEMES = {
    "count": _WeightingScheme,
    "ppmi": _Ppmi,
    "pearson": _Pearson,
    "coals": _Coals,
    "tfidf": _TfIdf,
    "log-entropy": _LogEntropy,
}

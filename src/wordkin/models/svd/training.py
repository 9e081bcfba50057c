"""Training of SVD vectors from a count matrix or a corpus."""

from dataclasses import asdict
from typing import Any

from wordkin.counts.documents import word_document
from wordkin.counts.factorization import compute_scales, factorize_matrix
from wordkin.counts.matrix import Counts, require_counts
from wordkin.counts.options import FactorizationOptions, WeightingOptions, WindowOptions
from wordkin.counts.weighting import weight_counts
from wordkin.counts.windows import cooccurrence
from wordkin.models.svd.model import SvdVectors
from wordkin.models.svd.options import DecompositionOptions, SvdOptions, select_count_stages
from wordkin.options import accept_options
from wordkin.text.corpus import AnyCorpus, require_corpus
from wordkin.text.documents import require_contexts


@accept_options(DecompositionOptions)
def svd(counts: Counts, **options: Any) -> SvdVectors:
    """Factorize a matrix as U S V', and return the rows of U S^power.

    Args:
        counts: The matrix, raw or weighted.
    """
    return _factorize_counts(
        counts, FactorizationOptions.select_from(options), options.get("threads")
    )


@accept_options(DecompositionOptions)
def pca(counts: Counts, **options: Any) -> SvdVectors:
    """Subtract each column's mean, and then factorize the matrix as `svd` does.

    Args:
        counts: The matrix, raw or weighted.
    """
    settings = FactorizationOptions.select_from(options | {"center": True})
    return _factorize_counts(counts, settings, options.get("threads"))


@accept_options(SvdOptions)
def train_svd(corpus: AnyCorpus, **options: Any) -> SvdVectors:
    """Count, weight and factorize a corpus.

    Args:
        corpus: A `Corpus` or, for window counts, a `ShardedCorpus`.
    """
    stages = *select_count_stages(options), FactorizationOptions.select_from(options)
    return train_model(corpus, *stages, options.get("threads"))


def train_model(
    corpus: AnyCorpus,
    window: WindowOptions | None,
    weighting: WeightingOptions,
    factorization: FactorizationOptions,
    threads: int | None,
) -> SvdVectors:
    """Run `train_svd` with validated options."""
    require_corpus(corpus)
    require_contexts(corpus.text)
    return _factorize_counts(
        build_weighted_counts(corpus, window, weighting, threads), factorization, threads
    )


def build_weighted_counts(
    corpus: AnyCorpus,
    window: WindowOptions | None,
    weighting: WeightingOptions,
    threads: int | None,
) -> Counts:
    """Return the weighted co-occurrence matrix, or the word-document one if `window` is None."""
    if window:
        counts = cooccurrence(corpus, **asdict(window), threads=threads)
    else:
        counts = word_document(corpus, threads=threads)
    return weight_counts(counts, weighting, threads)


def _factorize_counts(
    counts: Counts, settings: FactorizationOptions, threads: int | None
) -> SvdVectors:
    require_counts(counts)
    factors = factorize_matrix(counts.matrix, settings, threads)
    factors.row_vectors[:] *= compute_scales(factors.singular_values, settings.power - 1)
    return SvdVectors(counts.rows, factors, counts.pipeline, settings)

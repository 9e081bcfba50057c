"""Turn text, or any sequences of items, into vectors."""

# SciPy and Arrow import this module, and that fails once the main thread has ended.
import concurrent.futures.thread as _executor  # noqa: F401
import logging as _logging
from importlib import import_module
from typing import TYPE_CHECKING

from wordkin.io.pickles import register_moved_classes as _register_moved_classes
from wordkin.jit import forking as _forking  # noqa: F401  # registers its hooks before any import

if TYPE_CHECKING:
    from wordkin.counts.documents import word_document
    from wordkin.counts.matrix import Counts, one_hot
    from wordkin.counts.weighting import coals, log_entropy, pearson, ppmi, tfidf
    from wordkin.counts.windows import cooccurrence
    from wordkin.errors import InputError, UnknownWordError
    from wordkin.evaluation.metrics import (
        AnalogyScore,
        SimilarityScore,
        evaluate_analogies,
        evaluate_similarity,
    )
    from wordkin.models.ngram.model import NgramModel
    from wordkin.models.ngram.training import train_ngram
    from wordkin.models.svd.model import SvdVectors
    from wordkin.models.svd.training import pca, svd, train_svd
    from wordkin.models.word2vec.model import Word2Vec
    from wordkin.models.word2vec.training import train_word2vec
    from wordkin.sgd.state import Progress
    from wordkin.text.corpus import Corpus
    from wordkin.text.sharded import ShardedCorpus
    from wordkin.text.vocabulary import Vocabulary
    from wordkin.vectors.neighbours import Neighbours
    from wordkin.vectors.vectors import Vectors
    from wordkin.visualization.explorer import explore
    from wordkin.visualization.plots import (
        plot_analogies,
        plot_loss,
        plot_singular_values,
        plot_words,
    )

__version__ = "0.1.0"
__all__ = [
    "AnalogyScore",
    "Corpus",
    "Counts",
    "InputError",
    "Neighbours",
    "NgramModel",
    "Progress",
    "ShardedCorpus",
    "SimilarityScore",
    "SvdVectors",
    "UnknownWordError",
    "Vectors",
    "Vocabulary",
    "Word2Vec",
    "coals",
    "cooccurrence",
    "evaluate_analogies",
    "evaluate_similarity",
    "explore",
    "log_entropy",
    "one_hot",
    "pca",
    "pearson",
    "plot_analogies",
    "plot_loss",
    "plot_singular_values",
    "plot_words",
    "ppmi",
    "svd",
    "tfidf",
    "train_ngram",
    "train_svd",
    "train_word2vec",
    "word_document",
]

_register_moved_classes()
_logging.getLogger(__name__).addHandler(_logging.NullHandler())

# Names load on first use, so that a program that only queries vectors never waits for Numba.
_MODULES = {
    "AnalogyScore": "evaluation.metrics",
    "Corpus": "text.corpus",
    "Counts": "counts.matrix",
    "InputError": "errors",
    "Neighbours": "vectors.neighbours",
    "NgramModel": "models.ngram.model",
    "Progress": "sgd.state",
    "ShardedCorpus": "text.sharded",
    "SimilarityScore": "evaluation.metrics",
    "SvdVectors": "models.svd.model",
    "UnknownWordError": "errors",
    "Vectors": "vectors.vectors",
    "Vocabulary": "text.vocabulary",
    "Word2Vec": "models.word2vec.model",
    "coals": "counts.weighting",
    "cooccurrence": "counts.windows",
    "evaluate_analogies": "evaluation.metrics",
    "evaluate_similarity": "evaluation.metrics",
    "explore": "visualization.explorer",
    "log_entropy": "counts.weighting",
    "one_hot": "counts.matrix",
    "pca": "models.svd.training",
    "pearson": "counts.weighting",
    "plot_analogies": "visualization.plots",
    "plot_loss": "visualization.plots",
    "plot_singular_values": "visualization.plots",
    "plot_words": "visualization.plots",
    "ppmi": "counts.weighting",
    "svd": "models.svd.training",
    "tfidf": "counts.weighting",
    "train_ngram": "models.ngram.training",
    "train_svd": "models.svd.training",
    "train_word2vec": "models.word2vec.training",
    "word_document": "counts.documents",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'wordkin' has no attribute {name!r}")
    return getattr(import_module(f"wordkin.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

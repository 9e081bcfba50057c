"""`train_word2vec`."""

from typing import Any

from wordkin.errors import InputError
from wordkin.models.word2vec.defaults import resolve_settings
from wordkin.models.word2vec.fitting import fit_state
from wordkin.models.word2vec.model import Word2Vec
from wordkin.models.word2vec.options import TrainOptions
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.options import accept_options
from wordkin.sgd.options import RunOptions
from wordkin.text.corpus import AnyCorpus, require_corpus
from wordkin.vectors import matrices
from wordkin.vectors.vectors import Vectors


@accept_options(TrainOptions)
def train_word2vec(corpus: AnyCorpus, **options: Any) -> Word2Vec:
    """Train word2vec. `model.settings` has the values of the options that were left at None.

    Args:
        corpus: A `Corpus`, or a `ShardedCorpus`, which is trained on its own cluster.
    """
    require_corpus(corpus)
    if (start := options.get("start")) is not None:
        _validate_start(start, corpus, options.get("dim"))
    settings = resolve_settings(options, corpus)
    spec = TrainingSpec.from_corpus(corpus, settings, start, options.get("freeze"))
    return Word2Vec.from_state(fit_state(spec, RunOptions.select_from(options)))


def _validate_start(start: object, corpus: AnyCorpus, dim: int | None) -> None:
    if not isinstance(start, Vectors):
        raise InputError(f"start must be Vectors, not a {type(start).__name__}; see Vectors.load.")
    if matrices.is_sparse(start.matrix):
        raise InputError("The start vectors are sparse; reduce them with svd first.")
    if dim not in (None, start.dim):
        raise InputError(f"dim is {dim} and the start vectors have {start.dim}; leave dim out.")
    matrices.require_finite_rows(start.words, start.matrix, "The start vectors")
    if not any(word in start for word in corpus.vocabulary):
        raise InputError(
            f"The start vectors, such as that of {start.words[0]!r}, have no word of the corpus, "
            f"such as {corpus.vocabulary.words[0]!r}; check the tokenizer."
        )

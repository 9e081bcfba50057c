import numpy as np
import pytest

from wordkin import Corpus


@pytest.fixture(scope="session")
def make_zipf_corpus():
    """A factory of random corpora with skewed frequencies, and empty and one-word documents."""

    def make_corpus(seed, document_count=40, word_count=30, max_length=25, **options):
        rng = np.random.default_rng(seed)
        lengths = rng.integers(max_length + 1, size=document_count)
        tokens = [(word_count * rng.random(length) ** 3).astype(int).tolist() for length in lengths]
        return Corpus.from_tokens(tokens, **{"min_count": 1} | options)

    return make_corpus

import numpy as np
import pytest

from wordkin import Corpus
from wordkin.models.ngram import training
from wordkin.models.ngram.options import NgramSettings


@pytest.fixture(scope="session")
def make_sentences():
    """A factory of random sentences, some empty, in which each word depends on the previous one."""

    def generate_sentences(seed, count=60, word_count=12, max_length=9):
        rng = np.random.default_rng(seed)
        samples = (
            (word_count * rng.random(length) ** 4).astype(int)
            for length in rng.integers(max_length, size=count)
        )
        return [
            [f"w{word}" for word in (ids + np.roll(ids, 1) // 2) % word_count] for ids in samples
        ]

    return generate_sentences


@pytest.fixture(scope="session")
def train_on_tokens():
    """A function that trains on token lists without the fallback-discount warning."""

    def train_model(sentences, threads=None, **options):
        corpus = Corpus.from_texts(map(" ".join, sentences), tokenizer="whitespace", min_count=1)
        return training.train_model(corpus, NgramSettings(**options), None, threads)

    return train_model

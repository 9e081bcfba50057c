"""Default settings converge at every thread count, on corpora whose rows are all frequent.

The corpora are seeded. Training is not, because a seed selects the replicated back end.
"""

import numpy as np
import pytest

from wordkin import Corpus, train_word2vec

TOKEN_COUNT = 330_000  # enough for 16 threads


def generate_event_log(random):
    """A fixed sequence of 8 to 12 steps, each of which is skipped with probability 0.05."""
    step_count = random.integers(8, 13)
    is_present = random.random((round(TOKEN_COUNT / step_count / 0.95), step_count)) > 0.05
    return [np.flatnonzero(row).tolist() for row in is_present]


def generate_repeated_sentence(random):
    """Eight words, one of which occurs twice."""
    return [random.permutation([0, *range(8)]).tolist()] * (TOKEN_COUNT // 9)


def generate_tiny_vocabulary(random):
    """A cycle of three words, from a random offset."""
    return ((random.integers(3, size=(TOKEN_COUNT // 15, 1)) + np.arange(15)) % 3).tolist()


def generate_sorted_topics(random):
    """Four disjoint topics of five words, one topic after another."""
    topics = np.sort(random.integers(4, size=TOKEN_COUNT // 15))
    return (5 * topics[:, None] + random.integers(5, size=(len(topics), 15))).tolist()


GENERATORS = [
    generate_event_log,
    generate_repeated_sentence,
    generate_tiny_vocabulary,
    generate_sorted_topics,
]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("generate_documents", GENERATORS)
def test_defaults_converge_at_every_thread_count(generate_documents, seed):
    random = np.random.default_rng(seed)
    corpus = Corpus.from_tokens(generate_documents(random))
    expected_loss = train_word2vec(corpus, threads=1).history[-1]
    for thread_count in (2, 3, 4, int(random.integers(5, 17))):
        loss = train_word2vec(corpus, threads=thread_count).history[-1]
        assert loss < 1.25 * expected_loss, f"threads={thread_count}"

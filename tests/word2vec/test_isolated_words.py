"""A word that never had a context has a zero vector, not its random initial one."""

import numpy as np
import pytest

from wordkin import Corpus, train_word2vec

OPTIONS = {"dim": 37, "epochs": 3, "seed": 0}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"architecture": "skipgram"},
        {"vectors": "output", "whiten": 0.5},
        {"subwords": (2, 4), "center": True},
    ],
    ids=str,
)
def test_isolated_word_is_zero_until_it_gets_a_context(clustered_lines, options):
    model = train_word2vec(Corpus.from_texts(clustered_lines + ["otter"] * 50), **OPTIONS | options)
    assert not model.vectors["otter"].any()
    assert model.report.isolated_words == 1
    model.update(clustered_lines[:1000])
    assert model.report.isolated_words == 1
    model.update([line.replace("c3w7", "otter") for line in clustered_lines])
    assert model.vectors.nearest("otter")[0][0].startswith("c3")
    model.update(clustered_lines[:1000] + ["otter"] * 50)
    assert model.report.isolated_words == 0


@pytest.mark.parametrize("side", ["left", "right"])
def test_one_sided_window_zeroes_exactly_the_untrained_input(clustered_lines, architecture, side):
    corpus = Corpus.from_texts(f"first {line} last" for line in clustered_lines)
    options = OPTIONS | {"architecture": architecture, side: 0, "vectors": "input"}
    vectors = train_word2vec(corpus, **options).vectors
    [zero_word] = [word for word in vectors if not vectors[word].any()]
    # Given start vectors, an input row that gets no update keeps its value.
    start = type(vectors)(vectors.words, np.where(vectors.matrix == 0, 0.25, vectors.matrix))
    retrained = train_word2vec(corpus, start=start, **options).vectors
    assert [word for word in start if np.allclose(retrained[word], start[word], atol=1e-6)] == [
        zero_word
    ]


def test_many_isolated_words_between_windows_do_not_overflow_subword_buffers():
    """The inputs from one window to the next then outnumber those of all the windows."""
    documents = [["heron", "waits"]] * 200_000
    for first in range(0, 48_000, 6000):
        documents += [["otter", "swims"], *([f"w{index}"] for index in range(first, first + 6000))]
    options = {"window": 1, "subwords": (5, 5), "sample": 0, "epochs": 2, "threads": 1}
    model = train_word2vec(Corpus.from_tokens(documents, min_count=1), dim=7, **options)
    assert model.report.isolated_words == 48_000
    assert model.predict(["heron"], k=1)[0][0] == "waits"

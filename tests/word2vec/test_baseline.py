"""The comparison of a run's loss with that of a model that ignores context."""

from dataclasses import replace

import numpy as np
import pytest

from wordkin import Corpus, Word2Vec, train_word2vec
from wordkin.models.word2vec.diagnostics.independence import has_independent_words
from wordkin.sgd.losses.factory import create_loss


def sample_independent_words(word_count, document_count):
    weights = 1 / np.arange(1, word_count + 1)
    random = np.random.default_rng(0)
    words = random.choice(word_count, (document_count, 100), p=weights / weights.sum())
    return Corpus.from_tokens(words)


def test_independent_words_warn_and_reach_the_unigram_loss(architecture, loss):
    corpus = sample_independent_words(30, 500)
    with pytest.warns(UserWarning, match="ignores context"):
        model = train_word2vec(corpus, architecture=architecture, loss=loss, dim=37, epochs=3)
    assert model.report.loss == pytest.approx(model.report.unigram_loss, rel=0.01)


def test_independent_words_of_a_large_vocabulary_warn():
    with pytest.warns(UserWarning, match="ignores context"):
        train_word2vec(sample_independent_words(5000, 2000), epochs=3, threads=1)


def test_memorized_independent_words_warn():
    with pytest.warns(UserWarning, match="statistically independent"):
        report = train_word2vec(sample_independent_words(5000, 1000), threads=1).report
    assert report.loss < 0.95 * report.unigram_loss


@pytest.mark.parametrize("seed", range(5))
def test_independence_is_found_only_without_structure(seed):
    random = np.random.default_rng(seed)
    words = random.zipf(1.3, 100_000) % 3000
    weakly_dependent = np.where(random.random(len(words)) < 0.03, np.roll(words, 1) + 1, words)
    distinct_edges = np.unique(random.integers(400, size=(50_000, 2)), axis=0)
    for documents, expected in (
        (words.reshape(-1, 20), True),
        (weakly_dependent.reshape(-1, 20), False),
        (distinct_edges, False),
        ([[0, 1]] * 500, False),
        (words[:40].reshape(-1, 20), False),
    ):
        assert has_independent_words(Corpus.from_tokens(documents, min_count=1).text) == expected


def test_planted_clusters_do_not_warn(clustered, architecture, loss):
    report = train_word2vec(clustered, architecture=architecture, loss=loss, dim=37).report
    assert report.problems == []
    assert report.loss < 0.7 * report.unigram_loss


@pytest.mark.parametrize(
    ("loss", "expected"),
    [("softmax", np.log(4)), ("hierarchical", np.log(4)), ("negative", np.log(256 / 27))],
)
def test_unigram_loss_of_uniform_words(loss, expected):
    """With 4 noise words, 3 differ from the centre, so the optimal sigmoid is 1/4."""
    frequencies, loss = np.full(4, 0.25), create_loss(loss, np.full(4, 10), 4, 0.75)
    assert loss.compute_unigram_loss(frequencies, frequencies) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:The (model|vectors)")  # the corpus has three words
def test_unigram_loss_of_an_update_uses_the_vocabulary_frequencies():
    corpus = Corpus.from_tokens([[0] * 18 + [1] + [2] * 3], min_count=1)
    model = train_word2vec(corpus, loss="softmax", sample=0, epochs=1).update([[1, 1]])
    assert model.report.unigram_loss == pytest.approx(np.log(24 / 3))


@pytest.mark.parametrize(
    ("unigram_loss", "expected"),
    [(1.0, "next to nothing, and its vectors have collapsed"), (2.0, "The vectors have collapsed")],
)
def test_collapse_is_reported_above_and_below_the_baseline(data, unigram_loss, expected):
    report = Word2Vec.load(data / "version1" / "negative.wk").report
    [problem] = replace(report, loss=1.0, unigram_loss=unigram_loss, mean_cosine=0.9).problems
    assert expected in problem


def test_report_is_saved(clustered, tmp_path):
    model = train_word2vec(clustered, dim=37)
    model.save(tmp_path / "model.wk")
    report = Word2Vec.load(tmp_path / "model.wk").report
    assert report == model.report
    assert f"against {report.unigram_loss:.3f} without context" in str(report)


def test_report_without_a_stored_unigram_loss_uses_the_chance_loss(data):
    report = Word2Vec.load(data / "version1" / "negative.wk").report
    assert (report.unigram_loss, report.problems) == (None, [])
    assert f"against {report.chance_loss:.3f}" in str(report)

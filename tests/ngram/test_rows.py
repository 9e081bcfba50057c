"""Scores for each row of a list, a file or a table."""

import math

import numpy as np
import pandas
import pytest

from wordkin import Corpus, NgramModel, train_ngram
from wordkin.io import files

ROWS = ["w1 w2", "", "w1 new <s> w0", " ", "w3"]


@pytest.fixture(scope="module")
def model(make_sentences, train_on_tokens):
    return train_on_tokens(make_sentences(0, count=300))


def test_row_scores_match_single_scores(model):
    scores = model.score_rows(ROWS, base=10)
    expected = [model.log_probability(row.replace("<s>", "tag"), base=10) for row in ROWS]
    assert scores.log_probability == pytest.approx(expected)
    assert (scores.tokens.tolist(), scores.unknown.tolist()) == ([3, 1, 5, 1, 2], [0, 0, 2, 0, 0])
    assert scores.perplexity[[0, 2]] == pytest.approx([model.perplexity([ROWS[i]]) for i in (0, 2)])
    assert model.score_rows(ROWS, end=False).tokens.tolist() == [2, 0, 4, 0, 1]
    frame = pandas.DataFrame({"text": ROWS}, index=list("abcde")).assign(**scores._asdict())
    assert frame.loc["c", "unknown"] == 2


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("is_terminated", [False, True])
def test_file_has_one_score_per_line(model, tmp_path, monkeypatch, line_end, is_terminated):
    monkeypatch.setattr(files, "BLOCK_BYTES", 3)
    path = tmp_path / "rows.txt"
    path.write_bytes((line_end.join(ROWS) + line_end * is_terminated).encode())
    assert model.log_probabilities(path) == pytest.approx(model.log_probabilities(ROWS))


@pytest.mark.filterwarnings("ignore:The counts of order")
@pytest.mark.parametrize("smoothing", ["kneser-ney", "add-k", "none"])
@pytest.mark.parametrize("order", [1, 3])
def test_unknown_penalty_raises_perplexity_above_median(smoothing, order, tmp_path):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{rank}" for rank in rng.zipf(1.1, 12)) for _ in range(2000)]
    model = train_ngram(Corpus.from_texts(texts), order=order, smoothing=smoothing, min_count=5)
    model.save(tmp_path / "model.arpa")
    rows = [" ".join("абвгдежзиклм"), *texts[:200]]
    for scorer in model, NgramModel.load(tmp_path / "model.arpa"):
        unknown_perplexity, *known_perplexities = scorer.score_rows(rows).perplexity
        assert unknown_perplexity > np.median(known_perplexities)
        unknown_perplexity, *known_perplexities = (
            scorer.with_unknown_penalty(False).score_rows(rows).perplexity
        )
        assert unknown_perplexity < np.median(known_perplexities)


def test_unknown_word_has_rarest_word_probability():
    corpus = Corpus.from_texts(["a a a b b c d e f"], min_count=2)
    model = train_ngram(corpus, order=1, smoothing="none")
    assert model.log_probability("z", end=False) == pytest.approx(math.log(2 / 10))
    assert model.log_probability("<unk>", end=False) == pytest.approx(math.log(4 / 10))

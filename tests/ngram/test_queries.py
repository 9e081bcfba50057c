from collections import Counter

import numpy as np
import pytest

from wordkin import Corpus, InputError, NgramModel, Vectors, train_ngram
from wordkin.io import container
from wordkin.models.ngram import scoring


@pytest.fixture(scope="module")
def model(make_sentences, train_on_tokens):
    return train_on_tokens(make_sentences(0, count=300), order=4)


@pytest.mark.parametrize("start", [True, False])
@pytest.mark.parametrize("end", [True, False])
def test_batch_scores_match_single_scores(model, make_sentences, start, end, monkeypatch):
    text = make_sentences(1, word_count=14)
    expected = [model.log_probability(sentence, start=start, end=end, base=2) for sentence in text]
    monkeypatch.setattr(scoring, "_CHUNK_SIZE", 3)
    strings = list(map(" ".join, text))
    for source in (text, strings, iter(strings), Corpus.from_tokens(text, min_count=20)):
        actual = model.log_probabilities(source, start=start, end=end, base=2)
        assert actual == pytest.approx(expected)
    assert model.log_probabilities([]).tolist() == []


def test_perplexity_with_and_without_unknown_words(model, tmp_path):
    (tmp_path / "test.txt").write_bytes("\ufeffw1 new w0\r\n\r\nw2\r\n".encode())
    scores = model.word_log_probabilities("w1 new w0") + model.word_log_probabilities("w2")
    assert [word for word, _ in scores] == ["w1", "<unk>", "w0", "</s>", "w2", "</s>"]
    log_probabilities = np.array([score for _, score in scores])
    result = model.evaluate(tmp_path / "test.txt")
    assert (result.tokens, result.unknown, result.sentences) == (6, 1, 2)
    assert result.perplexity == pytest.approx(np.exp(-log_probabilities.mean()))
    assert result.perplexity_known == pytest.approx(np.exp(-np.delete(log_probabilities, 1).mean()))
    assert model.perplexity(str(tmp_path / "test.txt")) == result.perplexity


@pytest.mark.parametrize("start", [True, False])
def test_predict_ranks_by_probability(model, start):
    words = model.vocabulary.words[1:]
    expected = {word: model.probability(word, "w0 w1", start=start) for word in words}
    ranking = model.predict("w0 w1", k=100, start=start)
    assert dict(ranking) == pytest.approx(expected, rel=1e-5)
    probabilities = [probability for _, probability in ranking]
    assert probabilities == sorted(probabilities, reverse=True)


def test_generate_follows_distribution_and_seed(model, train_on_tokens):
    text = [["a", "b", "c"]] * 3 + [["d", "b", "e"]]
    unsmoothed, rng = train_on_tokens(text, order=3, smoothing="none"), np.random.default_rng(0)
    sample_counts = Counter(" ".join(unsmoothed.generate(seed=rng)) for _ in range(1000))
    assert sample_counts == pytest.approx({"a b c": 750, "d b e": 250}, abs=45)
    assert (unsmoothed.generate("d"), unsmoothed.generate("d", max_words=1)) == (["b", "e"], ["b"])
    assert model.generate(seed=5) == model.generate(seed=5)
    assert len({tuple(model.generate(seed=seed)) for seed in range(10)}) > 5


@pytest.mark.parametrize("suffix", [".wk", ".arpa"])
def test_loaded_model_preserves_preprocessing(suffix, tmp_path):
    corpus = Corpus.from_texts(
        ["The Café shuts.", "A café opens!"], min_count=1, stop_words="english"
    )
    trained = train_ngram(corpus, smoothing="add-k", k=0.1)
    trained.save(tmp_path / f"model{suffix}")
    loaded = NgramModel.load(tmp_path / f"model{suffix}")
    expected = pytest.approx(trained.log_probability(["café", "opens"]))
    assert loaded.log_probability("This CAFÉ opens...") == expected
    assert loaded.log_probabilities(["This CAFÉ opens..."])[0] == expected
    assert (loaded.training, loaded.training["k"]) == (trained.training, 0.1)


def test_integer_words_round_trip(tmp_path):
    trained = train_ngram(Corpus.from_tokens([[7, 0, 1]], min_count=1), smoothing="none")
    trained.save(tmp_path / "items.wk")
    loaded = NgramModel.load(tmp_path / "items.wk")
    assert (loaded.predict([7]), loaded.probability(1, [7, 0])) == ([(0, 1)], 1)
    assert not any(array.flags.owndata for array in loaded.levels[0])
    with pytest.raises(InputError, match="give a list"):
        loaded.log_probability("7 0")
    trained.save(tmp_path / "items.arpa")
    assert NgramModel.load(tmp_path / "items.arpa").predict("7") == [("0", 1)]


def test_invalid_calls_are_rejected(model, tmp_path):
    model.save(tmp_path / "model.wk")
    for call, message in [
        (lambda: model.perplexity("w1 w2"), "w1 w2 does not exist"),
        (lambda: model.perplexity([""]), "no words"),
        (lambda: model.log_probabilities(["w1", None]), "Text 1 is None"),
        (lambda: model.probability("w1 w2"), "not a single token"),
        (lambda: model.log_probability("w1", base=1), "base must be"),
        (lambda: model.generate(seed=-1), "seed must be"),
        (lambda: model.save(tmp_path / "model.vec"), "use .wk or .arpa"),
        (lambda: Vectors.load(tmp_path / "model.wk"), "holds a language model"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_corrupt_arrays_are_rejected_on_load(model, tmp_path):
    model.save(tmp_path / "model.wk")
    stored = container.read_container(tmp_path / "model.wk", "ngram")
    stored.arrays["children2"] = children = stored.arrays["children2"].copy()
    children[:-1] = np.random.default_rng(0).integers(-(2**31), 2**31, len(children) - 1)
    container.write_container(tmp_path / "corrupt.wk", stored)
    with pytest.raises(InputError, match=r"corrupt\.wk is damaged: children2 does not ascend"):
        NgramModel.load(tmp_path / "corrupt.wk")
    stored.arrays["backoffs2"] = stored.arrays["backoffs2"][:-1]
    container.write_container(tmp_path / "short.wk", stored)
    with pytest.raises(InputError, match="damaged: backoffs2"):
        NgramModel.load(tmp_path / "short.wk")

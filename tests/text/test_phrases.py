import math
import random
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import wordkin
from wordkin import Corpus, InputError
from wordkin.text import joining


@pytest.fixture(scope="module")
def lines():
    generator, filler = random.Random(0), [f"w{number}" for number in range(400)]
    names = ["new york", "new york times", "bank of england", "york", "new"]
    return [
        " ".join(
            [
                *generator.choices(filler, k=5),
                generator.choice(names),
                *generator.choices(filler, k=5),
                f"rare{line}",
            ]
        )
        for line in range(1500)
    ]


def join_pairs_reference(words, pairs):
    joined = [(word, True) for word in words[:1]]
    for word in words[1:]:
        last, can_join = joined[-1]
        if can_join and (last, word) in pairs:
            joined[-1] = f"{last}_{word}", False
        else:
            joined.append((word, True))
    return [word for word, _ in joined]


@pytest.mark.parametrize(("score", "threshold"), [("npmi", 0.02), ("word2vec", 1.0)])
@pytest.mark.parametrize("seed", range(3))
def test_scores_and_joins_match_formulas(score, threshold, seed, monkeypatch):
    monkeypatch.setattr(joining, "_SORT_BATCH_TOKENS", 97)
    generator = np.random.default_rng(seed)
    documents = [
        [f"w{n}" for n in generator.zipf(1.6, size)]
        for size in generator.choice([0, 1, 2, 30], 200)
    ]
    word_counts = Counter(word for words in documents for word in words)
    expected, total = {}, word_counts.total()
    for (a, b), count in Counter(pair for words in documents for pair in pairwise(words)).items():
        count_product = word_counts[a] * word_counts[b]
        npmi = math.log(count * total / count_product) / -math.log(count / total)
        value = npmi if score == "npmi" else (count - 3) * total / count_product
        if count >= 3 and value > threshold:
            expected[a, b] = value
    corpus = Corpus.from_tokens(documents, min_count=3).with_phrases(
        score=score, threshold=threshold
    )
    assert expected
    assert {phrase[:2]: phrase.score for phrase in corpus.phrases} == pytest.approx(expected)
    assert list(corpus.with_rare_words()) == [
        join_pairs_reference(words, expected) for words in documents
    ]


def test_second_pass_finds_longer_phrases(lines):
    first_pass = Corpus.from_texts(lines).with_phrases()
    assert {"new_york", "bank_of"} <= {phrase.word for phrase in first_pass.phrases}
    assert {"new_york_times", "bank_of_england"} <= set(first_pass.with_phrases().vocabulary)


def test_phrase_does_not_span_rare_word():
    assert not Corpus.from_texts(f"a rare{line} b" for line in range(50)).with_phrases().phrases


@pytest.fixture(scope="module")
def phrase_corpus(lines):
    return Corpus.from_texts(lines, stop_words=["of"]).with_phrases().with_phrases()


@pytest.mark.filterwarnings("ignore:Adjacent words")  # the filler is random
def test_word2vec_joins_phrases_in_input(phrase_corpus, lines, tmp_path):
    wordkin.train_word2vec(phrase_corpus, dim=7, epochs=9).save(tmp_path / "model.wk")
    model, vectors = (
        cls.load(tmp_path / "model.wk") for cls in (wordkin.Word2Vec, wordkin.Vectors)
    )
    assert np.array_equal(vectors.mean_vector("New York Times"), vectors["new_york_times"])
    assert model.predict("Bank of England") == model.predict(["bank_england"])
    for multiplier, text in enumerate([lines, Corpus.from_texts(lines), phrase_corpus], 2):
        counts = dict(zip(model.update(text).vocabulary, model.vocabulary.counts, strict=True))
        assert (
            counts["new_york"]
            == multiplier
            * phrase_corpus.vocabulary.counts[phrase_corpus.vocabulary.index("new_york")]
        )
    with pytest.raises(InputError, match="phrases that differ from the model's"):
        model.update(Corpus.from_texts(lines).with_phrases())


def test_svd_joins_phrases_in_input(phrase_corpus, lines, tmp_path):
    wordkin.train_svd(phrase_corpus, matrix="document", dim=20).save(tmp_path / "model.wk")
    model = wordkin.SvdVectors.load(tmp_path / "model.wk")
    assert "new york times" in lines[model.search("New York Times")[0][0]]
    assert np.allclose(model.embed(lines[:50]), model.documents.matrix[:50], atol=1e-2)


@pytest.mark.parametrize("name", ["model.wk", "model.arpa"])
def test_ngram_model_joins_phrases_in_input(phrase_corpus, name, tmp_path):
    wordkin.train_ngram(phrase_corpus, order=2, smoothing="add-k").save(tmp_path / name)
    model = wordkin.NgramModel.load(tmp_path / name)
    assert [word for word, _ in model.word_log_probabilities("w1 New York")] == [
        "w1",
        "new_york",
        "</s>",
    ]
    assert model.evaluate(["w1 New York"]).tokens == 3


def test_phrases_module_does_not_import_numba():
    code = "import sys, wordkin.text.phrases; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_saved_text_round_trips(phrase_corpus, tmp_path):
    phrase_corpus.save(tmp_path / "text")
    assert (tmp_path / "text").read_text().splitlines() == list(
        map(" ".join, phrase_corpus.with_rare_words())
    )


def test_out_of_range_threshold_is_rejected(phrase_corpus):
    with pytest.raises(
        InputError, match="threshold of the npmi score must be a number from -1 to 1"
    ):
        phrase_corpus.with_phrases(threshold=100)

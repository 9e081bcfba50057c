import logging
from collections import Counter, defaultdict

import numpy as np
import pytest

from wordkin import Corpus, InputError, train_ngram
from wordkin.jit import counting_sort
from wordkin.models.ngram import counting, smoothing, training

SMOOTHINGS = ["kneser-ney", "add-k", "none"]
SAM = ["I am Sam", "Sam I am", "I do not like green eggs and ham"]


class ReferenceModel:
    """A dictionary-based implementation of the textbook definitions."""

    def __init__(self, sentences, order, k):
        self.order, self.k = order, k
        self.words = {"</s>", "<unk>"}.union(*sentences)
        self.raw, self.adjusted = defaultdict(Counter), defaultdict(Counter)
        ngrams = Counter(
            padded[index - n + 1 : index + 1]
            for padded in (("<s>", *sentence, "</s>") for sentence in sentences)
            for index in range(1, len(padded))
            for n in range(1, min(order, index + 1) + 1)
        )
        for ngram, count in ngrams.items():
            self.raw[ngram[:-1]][ngram[-1]] = count
            if len(ngram) == order or ngram[0] == "<s>":
                self.adjusted[ngram[:-1]][ngram[-1]] = count
            if len(ngram) > 1:
                self.adjusted[ngram[1:-1]][ngram[-1]] += 1
        self.discounts = [self.estimate_discounts(length) for length in range(order)]

    def estimate_discounts(self, length):
        histogram = Counter(
            count
            for history, successors in self.adjusted.items()
            if len(history) == length
            for count in successors.values()
        )
        if histogram[1] and histogram[2] and histogram[3]:
            ratio = histogram[1] / (histogram[1] + 2 * histogram[2])
            discounts = [c - (c + 1) * ratio * histogram[c + 1] / histogram[c] for c in (1, 2, 3)]
            if min(discounts) > 0:
                return [0, *discounts]
        return [0, 0.5, 1, 1.5]

    def compute_kneser_ney(self, word, history):
        lower = self.compute_kneser_ney(word, history[1:]) if history else 1 / len(self.words)
        successors, discount = self.adjusted[history], self.discounts[len(history)]
        if not successors:
            return lower
        reserved = sum(discount[min(count, 3)] for count in successors.values())
        discounted = successors[word] - discount[min(successors[word], 3)]
        return (discounted + reserved * lower) / successors.total()

    def compute_add_k(self, word, history):
        successors = self.raw[history]
        return (successors[word] + self.k) / (successors.total() + self.k * len(self.words))

    def compute_unsmoothed(self, word, history):
        successors = self.raw[history]
        if not successors:
            return self.compute_unsmoothed(word, history[1:])
        return successors[word] / successors.total()


@pytest.mark.parametrize("name", SMOOTHINGS)
@pytest.mark.parametrize("seed", range(21))
def test_distributions_match_reference_and_sum_to_1(
    seed, name, make_sentences, train_on_tokens, monkeypatch
):
    chunk_size = 5 + 50 * seed
    monkeypatch.setattr(counting, "_CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(smoothing, "_CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(counting_sort, "_MIN_CHUNK_SIZE", chunk_size)
    order, k = 1 + seed % 7, 0.3 if name == "add-k" else 1
    text = [
        ["w0"],
        *make_sentences(seed, count=(3, 60, 300)[seed % 3], max_length=(3, 9)[seed % 2]),
    ]
    model = train_on_tokens(text, order=order, smoothing=name, k=k, threads=1 + seed % 4)
    reference = ReferenceModel(text, order, k)
    compute_expected = {
        "kneser-ney": reference.compute_kneser_ney,
        "add-k": reference.compute_add_k,
        "none": reference.compute_unsmoothed,
    }[name]
    for sentence in text[:6] + make_sentences(100 + seed, count=6, word_count=14):
        known = [word if word in model.vocabulary else "<unk>" for word in sentence]
        scores = model.word_log_probabilities(sentence)
        for index, (word, score) in enumerate(scores):
            history = ("<s>", *known[:index])[max(index + 2 - order, 0) :]
            expected = [0] + [
                compute_expected(candidate, history) for candidate in model.vocabulary.words[1:]
            ]
            actual = model.probabilities(sentence[:index])
            assert actual.sum() == pytest.approx(1, abs=1e-5)
            assert np.allclose(actual, expected, rtol=1e-5, atol=0)
            assert np.exp(score) == pytest.approx(compute_expected(word, history), rel=1e-5)


def test_probabilities_match_worked_example():
    corpus = Corpus.from_texts(SAM, min_count=1)
    bigrams = train_ngram(corpus, order=2, smoothing="none")
    assert bigrams.probability("I") == pytest.approx(2 / 3)
    assert bigrams.probability("Sam", "I am") == pytest.approx(1 / 2)
    assert bigrams.probability("</s>", "Sam") == pytest.approx(1 / 2)
    assert bigrams.probability("ham", "I") == bigrams.probability("<s>") == 0
    assert bigrams.log_probability("I am Sam") == pytest.approx(np.log(2 / 3 * 2 / 3 / 2 / 2))
    assert bigrams.perplexity(["I am Sam"]) == pytest.approx(9 ** (1 / 4))
    assert bigrams.perplexity(["am I"]) == np.inf
    # 14 words and 3 sentence ends; 10 distinct words, </s> and <unk>.
    assert train_ngram(corpus, order=1, smoothing="none").probability("i") == pytest.approx(3 / 17)
    laplace = train_ngram(corpus, order=2, smoothing="add-k")
    assert laplace.probability("am", "I") == pytest.approx((2 + 1) / (3 + 12))


def test_small_corpus_warns_of_fallback_discounts():
    with pytest.warns(UserWarning, match="order 1, 2 are too few.* 0.5, 1 and 1.5"):
        model = train_ngram(Corpus.from_texts(["a b"], min_count=1), order=2)
    # Each count is discounted by 0.5: P(b) = (0.5 + 1.5 / 4) / 3.
    assert model.probability("b", "a") == pytest.approx(0.5 + 0.5 * (0.5 + 1.5 / 4) / 3)


@pytest.mark.parametrize(
    ("corpus_options", "options", "expected_words"),
    [
        ({}, {}, "abc"),
        ({"min_count": 2}, {}, "ab"),
        ({}, {"min_count": 2}, "ab"),
        ({"min_count": 5}, {"min_count": 1}, "abc"),
        ({"max_vocabulary": 1}, {}, "a"),
    ],
)
def test_rare_words_become_unknown_without_spurious_ngrams(corpus_options, options, expected_words):
    corpus = Corpus.from_texts(["a c a", "a b a b a"], **corpus_options)
    model = train_ngram(corpus, order=2, smoothing="none", **options)
    assert model.vocabulary.words == ["<s>", "</s>", "<unk>", *expected_words]
    assert model.probability("a", "a") == 0
    assert model.probability("c", "a") == pytest.approx(3 / 5 if expected_words == "a" else 1 / 5)


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
def test_literal_markers_are_recognized(tokenizer):
    def train_add_k(texts, min_count):
        corpus = Corpus.from_texts(texts, tokenizer=tokenizer, min_count=min_count)
        return train_ngram(corpus, smoothing="add-k")

    marked = train_add_k(["<s> a <unk> b </s>", "<s> </s>", "<UNK> a b </s>"], 1)
    plain = train_add_k(["a x b", "", "y a b"], 2)
    assert marked.vocabulary.words == plain.vocabulary.words
    assert marked.evaluate(["<s> a <unk> b </s>"]) == plain.evaluate(["a new b"])
    assert marked.evaluate(["a <unk> b"]).unknown == 1
    with pytest.raises(InputError, match="Sentence 2 has </s> inside"):
        train_add_k(["a", "a </s> <s> b"], 1)
    with pytest.raises(InputError, match="start or end is False"):
        marked.log_probability("<s> a </s>", start=False, end=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 0}, "order must be"),
        ({"order": 21}, "order must be"),
        ({"smoothing": "katz"}, "smoothing must be"),
        ({"smoothing": "add-k", "k": 0}, "k must be"),
        ({"k": 0.5}, "add-k smoothing only"),
        ({"min_count": 0}, "min_count must be"),
    ],
)
def test_invalid_options_are_rejected(options, message, clustered):
    with pytest.raises(InputError, match=message):
        train_ngram(clustered, **options)


def test_corpus_exceeding_token_limit_is_rejected(clustered, monkeypatch):
    monkeypatch.setattr(training, "MAX_STREAM_LENGTH", 96_000)
    with pytest.raises(InputError, match="at most 96,000 tokens"):
        train_ngram(clustered)


def test_training_logs_ngram_counts(train_on_tokens, caplog):
    with caplog.at_level(logging.INFO, "wordkin.models.ngram"):
        train_on_tokens([["a", "b"]], order=2)
    expected = "Trained a language model: order=2, n-gram counts [5, 3]"
    assert ("wordkin.models.ngram.training", logging.INFO, expected) in caplog.record_tuples

import logging
import os
import random
from collections import Counter

import numpy as np
import pytest

from wordkin import Corpus, InputError
from wordkin.text import selection
from wordkin.text.reading import blocks, sources
from wordkin.text.tokenization import scan


def get_counts(corpus):
    return dict(zip(corpus.vocabulary.words, corpus.vocabulary.counts.tolist(), strict=True))


def generate_documents():
    generator = random.Random(0)
    words = [f"{stem}{rank}" for rank in range(150) for stem in ("a", "слово", "longer_word_")]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    lengths = [generator.choice([0, 1, 3, 20, 400]) for _ in range(200)]
    return [generator.choices(words, weights, k=length) for length in lengths]


@pytest.fixture(params=["in memory", "small batches on disk"])
def buffer_sizes(request, monkeypatch):
    if request.param != "in memory":
        monkeypatch.setattr("wordkin.io.files.BLOCK_BYTES", 61)
        monkeypatch.setattr(sources, "BLOCK_BYTES", 61)
        monkeypatch.setattr(scan, "MAX_IDS_IN_MEMORY", 500)
        monkeypatch.setattr(scan, "MAX_OFFSETS_IN_MEMORY", 20)
        monkeypatch.setattr(scan, "_BATCH_TOKENS", 50)
        monkeypatch.setattr(selection, "_BATCH_TOKENS", 7)


@pytest.mark.usefixtures("buffer_sizes")
@pytest.mark.parametrize("source", ["tokens", "texts", "file", "file, function"])
@pytest.mark.parametrize("threads", [1, 3])
def test_every_source_matches_reference_counts(source, threads, tmp_path):
    documents = generate_documents()
    options = {"min_count": 8, "stop_words": ["a1"]}
    if source == "tokens":
        corpus = Corpus.from_tokens(iter(documents), **options)
    elif source == "texts":
        corpus = Corpus.from_texts(map(" ".join, documents), threads=threads, **options)
    else:
        (tmp_path / "text").write_bytes(" \r\n".join(map(" ".join, documents)).encode())
        tokenizer = "words" if source == "file" else str.split
        corpus = Corpus.read(tmp_path / "text", tokenizer=tokenizer, threads=threads, **options)
        documents = [document for document in documents if document]

    all_counts = Counter(word for document in documents for word in document if word != "a1")
    expected = {word: count for word, count in all_counts.most_common() if count >= 8}
    assert len(expected) < len(all_counts)
    assert list(get_counts(corpus).items()) == list(expected.items())
    assert list(corpus) == [[word for word in words if word in expected] for words in documents]
    assert corpus.ids.dtype == np.int32
    assert corpus.offsets.dtype == corpus.vocabulary.counts.dtype == np.int64


def test_large_corpus_is_memory_mapped(monkeypatch):
    monkeypatch.setattr(scan, "MAX_IDS_IN_MEMORY", 500)
    array = Corpus.from_tokens(generate_documents()).ids
    while not isinstance(array, np.memmap | None):
        array = array.base
    assert array is not None


def test_min_count_applies_after_normalization():
    corpus = Corpus.from_texts(["Otter otter OTTER heron"], min_count=3)
    assert list(corpus) == [["otter"] * 3]


def test_reading_logs_corpus_size(caplog):
    with caplog.at_level(logging.INFO, "wordkin.text"):
        Corpus.from_texts(["a b a", "b a rare"], min_count=2)
    message = "Read a corpus of 2 documents, 5 tokens and 2 words"
    assert caplog.record_tuples == [("wordkin.text.corpus", logging.INFO, message)]


def test_each_string_is_one_document():
    corpus = Corpus.from_texts(["a\nb\r\nc", "", "?!", "a"], min_count=1)
    assert list(corpus) == [["a", "b", "c"], [], [], ["a"]]
    assert corpus[-1] == ["a"]


def test_max_vocabulary_applies_after_stop_words():
    text = "the the the the otter otter otter heron heron reed"
    corpus = Corpus.from_texts([text], min_count=1, max_vocabulary=2, stop_words="english")
    assert get_counts(corpus) == {"otter": 3, "heron": 2}


def test_stop_word_file_is_tokenized(tmp_path):
    (tmp_path / "stop.txt").write_text("# otter is fine\r\nThe\r\nDon\u2019t, a\r\n", "utf-8-sig")
    corpus = Corpus.from_texts(["The otter don't a"], min_count=1, stop_words=tmp_path / "stop.txt")
    assert get_counts(corpus) == {"otter": 1}


def test_integers_are_words():
    corpus = Corpus.from_tokens([np.array([70, 5, 70]), (np.int32(5), "5", 70)], min_count=1)
    assert get_counts(corpus) == {70: 3, 5: 2, "5": 1}
    assert [type(word) for word in corpus.vocabulary] == [int, int, str]


@pytest.mark.parametrize(
    ("build_corpus", "message"),
    [
        (lambda: Corpus.from_texts(["a a b"]), r"min_count=5 \(the highest count is 2\)"),
        (lambda: Corpus.from_texts(["the a"], stop_words="english"), "stop word"),
        (lambda: Corpus.from_texts([]), "empty"),
        (lambda: Corpus.from_tokens([[], []]), "empty"),
        (lambda: Corpus.from_texts("one string"), "not one str"),
        (lambda: Corpus.from_texts(["a", float("nan")]), "Text 1 is nan"),
        (lambda: Corpus.from_texts([["a", "b"]]), "from_tokens"),
        (lambda: Corpus.from_texts(["a\ud800"]), "surrogate"),
        (lambda: Corpus.from_tokens(["a sentence"]), "from_texts"),
        (lambda: Corpus.from_tokens([["a"], None]), "Document 1 is None"),
        (lambda: Corpus.from_tokens([["a", None]]), "string or an integer, not None"),
        (lambda: Corpus.from_tokens([[["a"]]]), "string or an integer"),
        (lambda: Corpus.from_texts(["a"], tokenizer="spaces"), "'words' or 'whitespace'"),
        (lambda: Corpus.from_texts(["a"], min_count=0), "min_count"),
        (lambda: Corpus.from_texts(["a"], max_vocabulary=0), "max_vocabulary"),
        (lambda: Corpus.from_texts(["a"], stop_words="french"), "'english' or a file"),
        (lambda: Corpus.from_texts(["a"], stop_words=os.devnull), "stop word file .* is empty"),
    ],
)
def test_invalid_input_error_names_cause(build_corpus, message):
    with pytest.raises(InputError, match=message):
        build_corpus()


def test_iterator_exception_propagates():
    def yield_then_raise(document):
        yield from [document] * 200_000
        raise ConnectionError("lost")

    for build_corpus, document in ((Corpus.from_texts, "some words"), (Corpus.from_tokens, [1, 2])):
        with pytest.raises(ConnectionError, match="lost"):
            build_corpus(yield_then_raise(document))


def test_oversized_token_is_rejected(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_UNDELIMITED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="the limit for a token"):
        Corpus.from_texts(["x" * (3 << 20)])


@pytest.mark.parametrize("seed", range(10))
def test_with_rare_words_restores_tokens(seed, monkeypatch):
    monkeypatch.setattr(selection, "_BATCH_TOKENS", 1 + 5 * seed)
    monkeypatch.setattr(selection, "_MAX_RARE_IN_MEMORY", 4 * seed)
    generator = np.random.default_rng(seed)
    documents = [generator.zipf(1.5, generator.integers(4)).tolist() for _ in range(60)]
    corpus = Corpus.from_tokens(documents, min_count=3, max_vocabulary=2 + seed, stop_words=[2])
    restored = corpus.with_rare_words().with_rare_words()
    assert list(restored) == [[word for word in text if word != 2] for text in documents]
    assert restored.vocabulary.words[: len(corpus.vocabulary)] == corpus.vocabulary.words
    assert restored.vocabulary.counts.tolist() == sorted(np.bincount(restored.ids), reverse=True)


@pytest.mark.parametrize("index", [slice(1, 3), [1, 2], np.array([False, True, True, False])])
def test_document_selection_recomputes_counts(index):
    corpus = Corpus.from_texts(["a a", "b rare c", "c", "b"], min_count=2)
    selection = corpus[index]
    assert list(selection) == [["b", "c"], ["c"]]
    assert (selection.vocabulary.words, selection.vocabulary.counts.tolist()) == (
        ["c", "b"],
        [2, 1],
    )
    assert selection.with_rare_words()[0] == ["b", "rare", "c"]
    assert corpus[1] == ["b", "c"]
    with pytest.raises(InputError, match="selection of documents is empty"):
        corpus[:0]

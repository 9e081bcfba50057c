import logging
import tracemalloc
from collections import Counter

import numpy as np
import pytest

import wordkin
from wordkin import Corpus, InputError, cooccurrence, word_document
from wordkin.counts import documents, row_blocks, windows

SENTENCES = ["I enjoy flying.", "I like NLP.", "I like deep learning."]


def count_windows_naively(corpus, left, right, ramp):
    cells, max_width = Counter(), max(left, right)
    for document in corpus:
        for index, word in enumerate(document):
            for context_index in range(max(index - left, 0), min(index + right + 1, len(document))):
                if distance := abs(context_index - index):
                    weights = {
                        "flat": 1,
                        "linear": max_width + 1 - distance,
                        "harmonic": 1 / distance,
                    }
                    cells[word, document[context_index]] += weights[ramp]
    return cells


def get_labelled_cells(counts):
    cells = counts.matrix.tocoo()
    assert counts.matrix.has_canonical_format
    entries = zip(cells.row.tolist(), cells.col.tolist(), cells.data.tolist(), strict=True)
    return {(counts.rows[row], counts.columns[column]): value for row, column, value in entries}


@pytest.mark.parametrize("seed", range(30))
def test_cooccurrence_matches_reference(seed, make_zipf_corpus, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(windows, "_MIN_CHUNK_TOKENS", rng.choice([1, 7, 100, 10**6]))
    monkeypatch.setattr(windows, "_BLOCK_PAIRS", int(rng.choice([50, 10**6])))
    corpus = make_zipf_corpus(seed, word_count=rng.choice([2, 30, 10_000]), min_count=1 + seed % 2)
    left, right = rng.permutation([rng.integers(7), rng.integers(1, 40)]).tolist()
    ramp = ("flat", "linear", "harmonic")[seed % 3]
    counts = cooccurrence(corpus, left=left, right=right, ramp=ramp, threads=1 + seed % 4)
    assert get_labelled_cells(counts) == pytest.approx(
        count_windows_naively(corpus, left, right, ramp)
    )


def test_large_vocabulary_spills_to_disk_with_threads(make_zipf_corpus, monkeypatch):
    monkeypatch.setattr(row_blocks, "_MAX_CELLS_IN_MEMORY", 1000)
    corpus = make_zipf_corpus(0, document_count=300, word_count=20_000, max_length=1000)
    counts = cooccurrence(corpus, window=1, ramp="flat", threads=3)
    assert get_labelled_cells(counts) == count_windows_naively(corpus, 1, 1, "flat")


def test_counts_exceeding_float32_precision_are_exact():
    counts = cooccurrence(Corpus.from_tokens([["a"] * 3001]), left=0, right=999, ramp="linear")
    expected = sum((3001 - d) * (1000 - d) for d in range(1, 1000))
    assert float(np.float32(expected)) != expected
    assert counts.matrix.toarray().tolist() == [[expected]]


@pytest.mark.parametrize("chunk_size", [1, 7, 100, 10**6])
def test_word_document_matches_reference(chunk_size, make_zipf_corpus, monkeypatch):
    monkeypatch.setattr(documents, "_CHUNK_TOKENS", chunk_size)
    corpus = make_zipf_corpus(chunk_size, max_length=8, min_count=3)
    expected = Counter((word, index) for index, text in enumerate(corpus) for word in text)
    counts = word_document(corpus, threads=2)
    assert get_labelled_cells(counts) == expected
    assert counts.matrix.shape == (len(corpus.vocabulary), 40)


@pytest.mark.parametrize("count_matrix", [cooccurrence, word_document])
def test_peak_memory_is_below_corpus_size(count_matrix, monkeypatch):
    monkeypatch.setattr(windows, "_MIN_CHUNK_TOKENS", 10_000)
    monkeypatch.setattr(documents, "_CHUNK_TOKENS", 10_000)
    corpus = Corpus.from_texts(["a b c d " * 100_000] * 5)
    count_matrix(corpus)
    tracemalloc.start()
    count_matrix(corpus, threads=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < corpus.ids.nbytes / 4


def test_str_and_to_frame_have_labels():
    corpus = Corpus.from_texts(SENTENCES, min_count=1, stop_words=["flying", "nlp", "learning"])
    counts = cooccurrence(corpus, window=1)
    assert str(counts).split("\n") == [
        "       i  like  enjoy  deep",
        "i      0     2      1     0",
        "like   2     0      0     1",
        "enjoy  1     0      0     0",
        "deep   0     1      0     0",
    ]
    assert counts.to_frame().loc["like", "i"] == 2
    assert word_document(corpus).to_frame().loc["like"].to_dict() == {0: 0, 1: 1, 2: 1}


def test_large_matrix_truncates_str_and_rejects_to_frame():
    counts = cooccurrence(Corpus.from_tokens([range(20_000)], min_count=1))
    assert str(counts).split("\n")[31].startswith("The top left corner of <Counts of 20,000 words")
    with pytest.raises(InputError, match="too large to make dense"):
        counts.to_frame()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window must be"),
        ({"left": -1}, "left must be"),
        ({"right": 10**6}, "right must be"),
        ({"left": 0, "right": 0}, "both 0"),
        ({"ramp": "steep"}, "ramp must be"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_invalid_options_are_rejected(options, message, clustered):
    with pytest.raises(InputError, match=message):
        cooccurrence(clustered, **options)


@pytest.mark.parametrize("name", ["cooccurrence", "word_document", "train_svd", "ppmi", "svd"])
def test_list_input_is_rejected(name):
    with pytest.raises(InputError, match="not a list"):
        getattr(wordkin, name)(SENTENCES)


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (
            "window",
            [
                "Counted a 3 x 3 co-occurrence matrix: 4 nonzeros",
                "Factorized a 3 x 3 matrix: dim=2",
            ],
        ),
        (
            "document",
            [
                "Counted a 3 x 2 word-document matrix: 4 nonzeros",
                "Factorized a 3 x 2 matrix: dim=2",
            ],
        ),
    ],
)
def test_counting_and_factorization_are_logged(matrix, expected, caplog):
    corpus = Corpus.from_texts(["a b", "a c"], min_count=1)
    with caplog.at_level(logging.INFO, "wordkin.counts"):
        wordkin.train_svd(corpus, matrix=matrix, dim=2)
    records = [record for record in caplog.records if record.name.startswith("wordkin.counts")]
    assert [record.getMessage() for record in records] == expected
    assert {record.levelno for record in records} == {logging.INFO}

import gzip
import random

import numpy as np
import peer_calls
import pytest

from wordkin import Corpus, InputError, NgramModel, train_ngram
from wordkin.io import container, files
from wordkin.models.ngram import arpa_writer
from wordkin.text.reading import sources

# Pruned, unsorted and without <unk>: "b a" is missing although "<s> b a" is present.
EXTERNAL_ARPA = """made by some tool

\\data\\
ngram 1=5
ngram  2=     3
ngram 3=2

\\1-grams:
-0.7\tb\t-0.25
-1\t</s>
-99\t<s>\t-0.5
-5e-1\ta\t+0.125
-2\t\\n\u00a0x\t-inf

\\2-grams:
-0.2\ta b\t-0.1
-0.3 <s> b -.4
-0.6\t<s> a

\\3-grams:
-0.05\t<s> b a
-0.01\ta b </s>

\\end\\
"""


def load_arpa(tmp_path, content):
    path = tmp_path / "model.arpa"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return NgramModel.load(path)


def compute_log10_scores(model, sentence, **options):
    return [score for _, score in model.word_log_probabilities(sentence, base=10, **options)]


@pytest.mark.parametrize("smoothing", ["kneser-ney", "add-k"])
@pytest.mark.parametrize("order", range(1, 7))
def test_scores_match_kenlm(
    order, smoothing, make_sentences, train_on_tokens, tmp_path, monkeypatch
):
    monkeypatch.setattr(arpa_writer, "_CHUNK_LINES", 37)
    model = train_on_tokens(make_sentences(order, count=200), order=order, smoothing=smoothing)
    model.save(tmp_path / "model.arpa")
    queries = [
        (" ".join(sentence), bool(index % 2), bool(index % 3))
        for index, sentence in enumerate(make_sentences(9, word_count=14))
    ]
    content = (tmp_path / "model.arpa").read_text()
    kenlm_scores = peer_calls.score_with_kenlm(smoothing, content, queries)
    # The recording does not hash the file's values; the reloaded model checks them.
    for scorer in (model, NgramModel.load(tmp_path / "model.arpa")):
        for (text, start, end), expected in zip(queries, kenlm_scores, strict=True):
            actual = compute_log10_scores(scorer, text.split(), start=start, end=end)
            assert actual == pytest.approx(expected, abs=1e-5)


def test_estimates_match_lmplz(data, train_on_tokens):
    text = [line.split() for line in (data / "lmplz" / "text.txt").read_text().splitlines()]
    trained = train_on_tokens(text, order=3)
    reference = NgramModel.load(data / "lmplz" / "order3.arpa.gz")
    assert (trained.ngram_counts, trained.training["notes"]) == (reference.ngram_counts, [])
    mixed = text + [[*sentence[::-1], "new"] for sentence in text]
    assert np.allclose(
        trained.log_probabilities(mixed), reference.log_probabilities(mixed), atol=1e-4
    )


@pytest.mark.parametrize("smoothing", ["kneser-ney", "none"])
@pytest.mark.parametrize("order", [1, 3, 12])
def test_round_trip(order, smoothing, make_sentences, train_on_tokens, tmp_path, monkeypatch):
    for module in (files, sources):
        monkeypatch.setattr(module, "BLOCK_BYTES", 300)
    edge_case_words = ["\\end\\", "#", "-1.5", "é" * 8, "x" * 15, "y" * 16, "z" * 1000]
    model = train_on_tokens([edge_case_words, *make_sentences(0)], order=order, smoothing=smoothing)
    model.save(tmp_path / "model.arpa")
    loaded = NgramModel.load(tmp_path / "model.arpa")
    assert loaded.vocabulary.words == model.vocabulary.words
    for level, loaded_level in zip(model.levels, loaded.levels, strict=True):
        for array, loaded_array in zip(level, loaded_level, strict=True):
            np.testing.assert_allclose(array, loaded_array, rtol=0, atol=3e-7)


@pytest.mark.parametrize(
    "encode_text",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", " \r\n").encode("utf-8-sig"),
        lambda text: text.rstrip().encode("utf-16"),
    ],
)
def test_external_file_loads_in_each_encoding(encode_text, tmp_path):
    model = load_arpa(tmp_path, encode_text(EXTERNAL_ARPA))
    assert compute_log10_scores(model, "b a b") == pytest.approx([-0.3, -0.05, -0.2, -0.01])
    assert compute_log10_scores(model, "b b a a") == pytest.approx(
        [-0.3, -1.35, -0.75, -0.375, -0.875]
    )
    assert compute_log10_scores(model, ["\\n\u00a0x"]) == [-2.5, -np.inf]
    assert model.probabilities("b")[model.vocabulary.index("a")] == pytest.approx(10**-0.05)
    result = model.evaluate(["A"])
    assert (result.perplexity, result.perplexity_known) == (np.inf, pytest.approx(10))


def test_uppercase_unk_is_unknown_word(tmp_path):
    model = load_arpa(tmp_path, EXTERNAL_ARPA.replace("\tb", "\t<UNK>").replace(" b", " <UNK>"))
    assert compute_log10_scores(model, "new a <UNK>") == pytest.approx([-0.3, -0.05, -0.2, -0.01])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "is truncated"),
        ("\\data\\", "", "not a language model"),
        ("3=2", "3=1000000000000", "declares 1,000,000,000,000 3-grams but contains 2"),
        ("ngram 3=2", "", r"has \\3-grams: where \\end\\ is expected"),
        ("ngram 3", "ngram 4", "'ngram 3='"),
        ("<s> a\n", "<s> c\n", "'-0.6.t<s> c' on line 18, which has a word with no 1-gram"),
        ("<s> b a", "b b a", "history that is not among the 2-grams"),
        ("<s> a\n", "<s> b\n", "duplicate 2-gram ending in 'b'"),
        ("<s> a\n", "<s>\n", "is not a number, 2 words"),
        ("<s> a\n", "<s> a b\n", "an extra word"),
        ("-0.6", "-0,6", "does not start with a number"),
        ("-0.6", "0.6", "at most 0"),
        ("-1\t</s>", "-1\tend", "no 1-gram </s>"),
    ],
)
def test_invalid_file_reports_cause(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_arpa(tmp_path, EXTERNAL_ARPA.replace(old, new))


def test_random_edits_do_not_crash_reader(tmp_path):
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        offset = rng.randrange(len(EXTERNAL_ARPA))
        edit = rng.choice(["", "\n", " ", "9e99", "\\", "<s>", "a", "nan"])
        try:
            model = load_arpa(
                tmp_path, EXTERNAL_ARPA[:offset] + edit + EXTERNAL_ARPA[offset + rng.randrange(4) :]
            )
        except InputError:
            outcomes.add("rejected")
        else:
            outcomes.add(not np.isnan(model.log_probability("b a b a")))
    assert outcomes == {"rejected", True}


def test_word_with_space_is_rejected_without_output(tmp_path):
    model = train_ngram(Corpus.from_tokens([["new york"]], min_count=1), smoothing="none")
    with pytest.raises(InputError, match="cannot hold the word 'new york'"):
        model.save(tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_iarpa_matches_irstlm_compiled_model(data):
    """IRSTLM 6.00.05 generated both files from lmplz/text.txt, with build-lm.sh and compile-lm."""
    actual, expected = (
        NgramModel.load(data / "irstlm" / f"order3.{suffix}.gz") for suffix in ("ilm", "arpa")
    )
    for level, expected_level in zip(actual.levels, expected.levels, strict=True):
        assert level.log_probabilities == pytest.approx(expected_level.log_probabilities, abs=2e-5)


def test_quantized_arpa_is_rejected(tmp_path):
    with pytest.raises(InputError, match="quantized qARPA"):
        load_arpa(tmp_path, "qARPA 3 256 256 256\n" + EXTERNAL_ARPA)


@pytest.mark.parametrize("word", ["10\u00a0km", "\u3000", "\ufeff", "a\ufeffb"])
def test_word_with_unicode_space_or_bom_is_preserved(tmp_path, word):
    renamed = EXTERNAL_ARPA.replace("\tb\t", f"\t{word}\t").replace(" b", f" {word}")
    load_arpa(tmp_path, renamed.replace(f"made {word}y", "made by")).save(tmp_path / "again.arpa")
    model = NgramModel.load(tmp_path / "again.arpa")
    expected = load_arpa(tmp_path, EXTERNAL_ARPA).log_probability("a b")
    assert model.log_probability(["a", word]) == pytest.approx(expected)
    if "\ufeff" not in word:  # in text, that is a byte-order mark
        assert model.log_probability(f"a {word}") == pytest.approx(expected)
        assert model.log_probabilities([f"a {word}"]) == pytest.approx([expected])


@pytest.mark.parametrize("order", [1, 3])
def test_lower_order_lines_have_backoffs(order, make_sentences, train_on_tokens, tmp_path):
    train_on_tokens(make_sentences(0), order=order, smoothing="add-k").save(tmp_path / "model.arpa")
    *lower_orders, _ = (tmp_path / "model.arpa").read_text().split("-grams:\n")[1:]
    lines = [line for section in lower_orders for line in section.partition("\n\n")[0].splitlines()]
    assert {line.count("\t") for line in lines} == {2}


@pytest.mark.parametrize("suffix", [".wk", ".arpa"])
def test_phrases_exceeding_header_and_line_limits_are_stored(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "_MAX_HEADER_LENGTH", 100)
    monkeypatch.setattr(arpa_writer, "_MAX_COMMENT_LENGTH", 7)
    texts = [f"a{index % 50} new york b{index % 49}" for index in range(500)]
    corpus = Corpus.from_texts(texts, stop_words=["of the"]).with_phrases()
    train_ngram(corpus, smoothing="add-k").save(tmp_path / f"model{suffix}")
    model = NgramModel.load(tmp_path / f"model{suffix}")
    assert (len(model.phrases), model.phrases) == (1, corpus.phrases)
    assert model.stop_words == {"of the"}

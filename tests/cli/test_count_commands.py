import json

import numpy as np
import pytest

import wordkin


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": 3, "left": 1, "ramp": "flat", "shift": 0.5, "context_power": 1, "dim": 7},
        {"right": 2, "weighting": "coals", "variance": 0.5, "power": 1},
        {"matrix": "document", "weighting": "log-entropy", "center": True},
    ],
)
def test_svd_flags_match_python_api_result(run_cli, options):
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    exit_code, stdout, stderr = run_cli(
        f"svd text.txt -o m.wk --json {flags.removesuffix(' True')}"
    )
    expected = wordkin.train_svd(wordkin.Corpus.read("text.txt"), **options)
    assert exit_code == 0
    assert f"{expected.dim} components explain" in stderr
    assert json.loads(stdout)["singular_values"] == expected.singular_values.tolist()
    assert np.array_equal(wordkin.Vectors.load("m.wk").matrix, expected.matrix)


def test_search_and_fold_in(run_cli, tmp_path, clustered_lines):
    run_cli("svd text.txt -o m.wk --matrix document --dim 8")
    _, stdout, _ = run_cli("search m.wk C4W1 c4w2 --json -k 3")
    assert [clustered_lines[hit["document"]][:2] for hit in json.loads(stdout)] == ["c4"] * 3
    (tmp_path / "new.txt").write_text("\n\nc1w1 c2w1\tFresh\n")
    assert "with 1 new words" in run_cli("fold-in m.wk new.txt -o m.wk")[2]
    _, stdout, _ = run_cli("search m.wk fresh -k 1 --corpus text.txt --corpus new.txt")
    assert stdout == "6000\t1.0000\tc1w1 c2w1\\x09Fresh\n"
    _, _, stderr = run_cli("search m.wk fresh --corpus text.txt")
    assert "has 6,001 documents, but --corpus has 6,000" in stderr


def test_counts_are_printed_or_saved(run_cli, tmp_path):
    (tmp_path / "tiny.txt").write_text("a b a\nb c")
    _, stdout, _ = run_cli("counts tiny.txt --min-count 1 --matrix document")
    assert stdout == "   0  1\na  2  0\nb  1  1\nc  0  1\n"
    run_cli("counts text.txt --weighting ppmi -o rows.wk")
    assert run_cli("nearest rows.wk c1w1 -k 1")[1].startswith("c1w")
    run_cli("counts text.txt --matrix one-hot -o one_hot.wk")
    assert run_cli("similarity one_hot.wk c1w1 c1w2")[1] == "0.0000\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("svd text.txt -o m.wk --dim 97", "at most 96 components"),
        ("svd text.txt -o m.wk --matrix document --ramp flat", "window counts only"),
        ("svd text.txt -o m.arpa", "use .wk"),
        ("svd text.txt -o text.txt", "also an input"),
        ("counts text.txt --matrix one-hot", "one-hot requires -o"),
        ("search text.txt word", "not a wordkin file"),
    ],
)
def test_invalid_input_exits_2(run_cli, tmp_path, command, message):
    exit_code, stdout, stderr = run_cli(command)
    assert (exit_code, stdout) == (2, "")
    assert message in stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["text.txt"]


@pytest.mark.parametrize("arguments", ["text.txt", "text.csv --column text"])
def test_fold_in_does_not_split_text_for_custom_tokens(arguments, run_cli, tmp_path):
    documents = [["New York", "Paris", "Rome"], ["Oslo", "Paris"], ["Rome", "Oslo", "New York"]]
    wordkin.train_svd(wordkin.Corpus.from_tokens(documents, min_count=1), dim=2).save("m.wk")
    (tmp_path / "text.csv").write_text("text\nNew York Paris\n")
    exit_code, _, stderr = run_cli(f"fold-in m.wk {arguments} -o new.wk")
    assert exit_code != 0
    assert "trained on your own tokens" in stderr
    assert not (tmp_path / "new.wk").exists()


@pytest.mark.parametrize(
    ("words", "content", "arguments", "expected"),
    [
        (["New York", "Oslo", "Rome"], '{"a": ["Oslo", "La Paz"]}', "--column a", "La Paz"),
        ([1, 2, 3], "1 2 40", "", 40),
    ],
)
def test_fold_in_reads_lists_and_integers(words, content, arguments, expected, run_cli, tmp_path):
    documents = [words, words[:2], words[1:]]
    wordkin.train_svd(wordkin.Corpus.from_tokens(documents, min_count=1), dim=2).save("m.wk")
    (tmp_path / "input").write_text(content)
    assert run_cli(f"fold-in m.wk input -o new.wk {arguments}")[0] == 0
    assert wordkin.Vectors.load("new.wk").words[3:] == [expected]

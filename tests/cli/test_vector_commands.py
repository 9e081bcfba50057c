import json

import pytest

from wordkin import Vectors

WORDS = ["man", "king", "woman", "queen", "apple"]
VECTORS = Vectors(WORDS, [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [-1, -1, 0]])


@pytest.fixture
def run_cli(run_cli, tmp_path):
    VECTORS.save("v.vec")
    (tmp_path / "words.txt").write_text("apple \r\n\r\nwoman\r\n")
    (tmp_path / "questions.txt").write_text(": royal\nMan King woman queen\nman king boy prince\n")
    (tmp_path / "pairs.csv").write_text("a,b,score\nman,king,9\nking,queen,5\nman,apple,1\nx,y,0\n")
    return run_cli


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("nearest v.vec king woman --minus man -k 1", "queen\t0.9586\n"),
        ("nearest v.vec king --among words.txt", "woman\t0.0000\napple\t-0.5000\n"),
        ("nearest v.vec king --limit 2", "man\t0.7071\n"),
        ("nearest v.vec --vector 0,2,2 -k 1", "queen\t1.0000\n"),
        ("nearest v.vec --text Queen! -k 1", "queen\t1.0000\n"),
        ("analogy v.vec man king woman --method mul -k 1", "queen\t1.2803\n"),
        ("odd-one-out v.vec king queen apple", "apple\n"),
        ("mean-vector v.vec man woman unknown", "0.5 0.5 0.0\n"),
        ("word-classes v.vec -k 3", "man\t0\nking\t0\nwoman\t1\nqueen\t1\napple\t2\n"),
        (
            "nearest-many v.vec --words words.txt -k 1",
            "apple\t1\tking\t-0.5000\nwoman\t1\tqueen\t0.7071\n",
        ),
    ],
)
def test_query_output(run_cli, command, expected):
    assert run_cli(command)[:2] == (0, expected)


def test_nearest_many_writes_table(run_cli, tmp_path):
    run_cli("nearest-many v.vec --among words.txt -k 1 -o table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines()[4] == "queen,1,woman,0.707107"
    assert len(json.loads(run_cli("nearest-many v.vec -k 2 --json")[1])) == 10


@pytest.mark.parametrize(
    ("arguments", "format"),
    [
        ("-o out.wk", "wordkin"),
        ("out.bin", "word2vec binary"),
        ("out.txt --format glove", "GloVe"),
        ("-o out.parquet", "Parquet"),
        ("-o out.tsv", "Projector"),
    ],
)
def test_convert_and_info(run_cli, arguments, format):
    assert run_cli(f"convert v.vec {arguments} --limit 4")[0] == 0
    output = arguments.removeprefix("-o ").split()[0]
    assert Vectors.load(output).matrix.tolist() == VECTORS.matrix[:4].tolist()
    description = json.loads(run_cli(f"info {output} --json")[1])
    assert (description["format"], description["words"], description["dim"]) == (format, 4, 3)


@pytest.mark.parametrize(
    ("command", "expected_lines"),
    [
        (
            "train text.txt --epochs 2 --dim 7 -o m.wk",
            ["kind word2vec", "tokens 90000", "epochs 2"],
        ),
        ("svd text.txt --matrix document -o m.wk", ["documents 6000", "weighting tfidf", "dim 96"]),
        ("ngram train text.txt --order 2 -o m.wk", ["ngrams 99, 1344", "smoothing kneser-ney"]),
        ("ngram train text.txt --order 2 -o m.arpa", ["format ARPA", "ngrams 99, 1344"]),
    ],
)
def test_info_prints_training_settings(run_cli, command, expected_lines):
    run_cli(command)
    _, stdout, _ = run_cli(f"info {command.split()[-1]}")
    assert {" ".join(line.split()) for line in stdout.splitlines()} >= set(expected_lines)


def test_evaluate_compares_models_in_one_table(run_cli, tmp_path):
    Vectors(["man", "king"], [[1, 0], [1, 1]]).save("few.wk")
    (tmp_path / "more.txt").write_text("man king 1\nman apple 2\n")
    command = "evaluate v.vec few.wk --similarity pairs.csv more.txt --analogies questions.txt"
    assert run_cli(command)[1].splitlines() == [
        "                v.vec                         few.wk",
        "questions.txt   1.000 (50%)                     -   (0%)",
        "  royal         1.000 (50%)                     -   (0%)",
        "pairs.csv       1.000 [-1.00, 1.00] (75%)       -   (25%)",
        "more.txt        -1.000 [-1.00, 1.00] (100%)     -   (50%)",
    ]
    scores = json.loads(run_cli(f"{command} --json")[1])["v.vec"]
    assert scores["questions.txt"]["sections"]["royal"]["accuracy"] == 1
    assert (scores["pairs.csv"]["spearman"], scores["pairs.csv"]["coverage"]) == (1, 0.75)
    assert "few.wk" in run_cli("evaluate --similarity pairs.csv v.vec few.wk")[1]


def test_plot_and_explore_write_requested_formats(run_cli, tmp_path):
    run_cli("train text.txt --epochs 2 --dim 7 -o w2v.wk")
    run_cli("svd text.txt -o svd.wk")
    for command, magic_bytes in [
        ("plot v.vec king --method tsne -o out.png", b"\x89PNG"),
        ("plot v.vec man king woman queen --kind analogies -o out.svg", b"<?xml"),
        ("plot w2v.wk --kind loss -o out.pdf", b"%PDF"),
        ("plot svd.wk --kind singular-values -o out.png", b"\x89PNG"),
        ("explore v.vec -o out.html", b"<!DOCTYPE html>"),
    ]:
        assert run_cli(command)[0] == 0
        assert (tmp_path / command.split()[-1]).read_bytes().startswith(magic_bytes)


def test_warning_is_one_line_and_control_characters_are_escaped(run_cli, tmp_path):
    (tmp_path / "odd.txt").write_text("a 1\n\x1b[2J\u202e 1\na 2\n", "utf-8")
    exit_code, stdout, stderr = run_cli("nearest odd.txt a")
    assert (exit_code, stdout) == (0, "\\x1b[2J\\u202e\t1.0000\n")
    assert stderr.startswith("wordkin: odd.txt lists 'a' more than once.")
    assert stderr.count("\n") == 1
    assert "\x1b" not in run_cli("info odd.txt")[1] + run_cli("nearest-many odd.txt")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("nearest v.vec", "no words"),
        ("nearest v.vec --vector 1,x", "Invalid --vector '1,x'"),
        ("nearest v.vec king --limit 0", "limit must be"),
        ("nearest-many v.vec --words questions.txt", "not in the vocabulary"),
        ("nearest-many v.vec -o table.xls", "invalid suffix for a table"),
        ("convert v.vec", "requires exactly one output path, not 0"),
        ("convert v.vec v.vec", "also an input"),
        ("evaluate v.vec", "requires a dataset"),
        ("evaluate v.vec --similarity questions.txt", "questions.txt, line"),
        ("plot v.vec -o out.png", "--kind words requires WORDS"),
        ("plot v.vec king -o out.bmp", "invalid suffix for a plot"),
        ("plot v.vec man king woman --kind analogies -o out.png", "in pairs"),
        ("plot v.vec --kind loss -o out.png", "not a wordkin file"),
        ("explore v.vec -o page.txt", "use .html"),
        ("explore v.vec -o page.html --limit 0", "limit must be"),
    ],
)
def test_invalid_input_exits_2_without_output(run_cli, tmp_path, command, message):
    original_files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    exit_code, stdout, stderr = run_cli(command)
    assert (exit_code, stdout) == (2, "")
    assert message in stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_files

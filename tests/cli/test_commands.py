import gzip
import inspect
import json
import signal
import subprocess
import sys

import numpy as np
import pytest

import wordkin
from wordkin.cli import corpus, counts, train


@pytest.mark.parametrize("output", ["model.wk", "model.bin", "model.vec"])
def test_train_then_query(run_cli, output):
    exit_code, stdout, stderr = run_cli(f"train text.txt -o {output} --dim 7 --epochs 2")
    assert (exit_code, stdout) == (0, "")
    assert "epoch 2/2  loss" in stderr
    vectors = wordkin.Vectors.load(output)

    _, stdout, _ = run_cli(f"nearest {output} c1w1 -k 3")
    assert stdout == "".join(
        f"{word}\t{cosine:.4f}\n" for word, cosine in vectors.nearest("c1w1", k=3)
    )
    assert stdout.startswith("c1w")
    _, stdout, _ = run_cli(f"similarity {output} c1w1 c2w1 --json")
    assert json.loads(stdout) == {"similarity": vectors.similarity("c1w1", "c2w1")}
    _, stdout, _ = run_cli(f"analogy {output} c1w1 c2w1 c1w2 --json")
    ranking = [(row["word"], row["similarity"]) for row in json.loads(stdout)]
    assert ranking == vectors.analogy("c1w1", "c2w1", "c1w2")


def test_train_flags_match_python_api_result(run_cli):
    options = {
        "architecture": "cbow", "loss": "hierarchical", "dim": 7, "window": 3, "negative": 2,
        "noise_power": 0.5, "sample": 0.01, "epochs": 2, "learning_rate": 0.03, "seed": 4,
    }  # fmt: skip
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    flags += " --max-vocabulary 90 --threads 1"
    run_cli(f"train text.txt -o m.wk --no-decay --no-shrink-window {flags}")
    expected = wordkin.train_word2vec(
        wordkin.Corpus.read("text.txt", max_vocabulary=90),
        decay=False, shrink_window=False, threads=1, **options,
    )  # fmt: skip
    model = wordkin.Word2Vec.load("m.wk")
    assert model.settings == expected.settings
    assert np.array_equal(model.vectors.matrix, expected.vectors.matrix)
    _, stdout, _ = run_cli("predict m.wk C1W1 c1w2 -k 1")
    assert stdout.startswith(expected.predict(["c1w1", "c1w2"])[0][0] + "\t")


def test_flag_names_and_defaults_match_python_api():
    def get_defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return {
            parameter.name: parameter.default
            for parameter in parameters
            if parameter.kind == parameter.KEYWORD_ONLY
        }

    corpus_flags = get_defaults(wordkin.ShardedCorpus.read) | get_defaults(wordkin.Corpus.read)
    corpus_flags |= {"cluster": None, "phrases": None, "phrase_threshold": None, "phrase_passes": 1}
    output_flag = {"output": inspect.Parameter.empty}
    expected = corpus_flags | output_flag | get_defaults(wordkin.train_word2vec)
    assert get_defaults(train.train) | {"progress": None} == expected
    expected = corpus_flags | output_flag | get_defaults(wordkin.train_svd) | {"as_json": False}
    assert get_defaults(counts.svd) == expected
    assert get_defaults(corpus.vocab) == corpus_flags | {"as_json": False}
    assert (get_defaults(train.update) | {"progress": None}).items() >= get_defaults(
        wordkin.Word2Vec.update
    ).items()


def test_nearest_parses_integer_words_and_escapes_control_characters(run_cli):
    wordkin.Vectors([-42, "\x1b[2J[red]"], [[1, 0], [1, 0]]).save("items.wk")
    assert run_cli("nearest items.wk -- -42") == (0, "\\x1b[2J[red]\t1.0000\n", "")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.txt -o m.wk", "missing.txt does not exist"),
        ("train text.txt -o m.wk --min-count 99999", "lower min_count"),
        ("train text.txt -o m.wk --window 0", "window must be"),
        ("train text.txt -o m.wk --learning-rate 50", "lower the learning rate"),
        ("train text.txt -o m.model", "use .wk"),
        ("train text.txt -o missing/m.wk", "directory does not exist"),
        ("train . -o text.txt", "also an input"),
        ("nearest missing.wk king", "missing.wk does not exist"),
        ("nearest text.txt king", "header"),
        ("predict text.txt king", "not a wordkin file"),
    ],
)
def test_invalid_input_exits_2_with_one_line_error(run_cli, tmp_path, command, message):
    exit_code, stdout, stderr = run_cli(command)
    assert (exit_code, stdout) == (2, "")
    assert stderr.splitlines()[-1].startswith("wordkin: ")
    assert message in stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["text.txt"]


def test_demo_finds_related_neighbours(run_cli):
    exit_code, stdout, _ = run_cli("demo -o demo.wk")
    assert exit_code == 0
    history = wordkin.Word2Vec.load("demo.wk").history
    assert history == sorted(history, reverse=True)
    assert "socket: " in stdout
    vectors = wordkin.Vectors.load("demo.wk")
    assert "matrices" in dict(vectors.nearest("matrix", k=30))
    assert {"udp", "tcp", "datagram", "connection"} & dict(vectors.nearest("socket", k=30)).keys()


def test_vocab_reads_compressed_standard_input():
    command = [sys.executable, "-m", "wordkin", "vocab", "-", "--min-count", "2"]
    text = gzip.compress("Éa b éa\nb a b".encode())
    assert subprocess.check_output(command, input=text).decode() == "b\t3\néa\t2\n"


def test_sigint_aborts_training_without_output(run_cli, tmp_path):
    script = (
        "import signal, wordkin.cli.app as app, wordkin.cli.progress as progress;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "progress._MAX_EPOCH_LINES = 10**9; app.main()"
    )
    arguments = ["train", "text.txt", "-o", "m.wk", "--dim", "7", "--epochs", "1000000"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stderr=subprocess.PIPE
    ) as process:
        assert any(line.startswith(b"epoch") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["text.txt"]


def test_queries_do_not_import_numba():
    script = (
        "import sys, wordkin.cli.app as app; app.create_app();"
        "sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

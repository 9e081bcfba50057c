import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest

import wordkin

TRAIN_COMMAND = "train text.txt --dim 7 --epochs 2 --seed 1"


def test_table_column_is_equivalent_to_text_file(run_cli, clustered_lines):
    pandas.DataFrame({"stars": 5, "review": clustered_lines}).to_csv("table.csv", sep=";")
    run_cli(f"{TRAIN_COMMAND} -o text.wk")
    assert (
        run_cli(f"{TRAIN_COMMAND.replace('text.txt', 'table.csv')} --column review -o table.wk")[0]
        == 0
    )
    assert Path("text.wk").read_bytes() == Path("table.wk").read_bytes()
    run_cli("ngram train text.txt -o lm.wk --smoothing add-k")
    assert run_cli("ngram perplexity lm.wk table.csv --column review") == run_cli(
        "ngram perplexity lm.wk text.txt"
    )
    run_cli("svd table.csv --column review --matrix document --dim 8 -o lsa.wk")
    assert "c3w" in run_cli("search lsa.wk c3w1 -k 1 --corpus table.csv --column review")[1]


def test_list_column_trains_and_updates_in_place(run_cli):
    pandas.DataFrame({"items": [[1, 2, 3], [4, 5, 6]] * 300}).to_parquet("initial.parquet")
    pandas.DataFrame({"items": [[1, 2, 7], [4, 5, 6]] * 300}).to_json(
        "update.jsonl", orient="records", lines=True
    )
    Path("drop.txt").write_text("6\n")
    run_cli("train initial.parquet --column items --window document --dim 7 -o items.wk")
    original_vectors = wordkin.Vectors.load("items.wk")
    exit_code, _, stderr = run_cli(
        "update items.wk update.jsonl --column items --drop drop.txt --freeze all -o items.wk"
    )
    assert (exit_code, "6 words, 1 of them new" in stderr) == (0, True)
    assert np.array_equal(wordkin.Vectors.load("items.wk")[1], original_vectors[1])
    assert run_cli("nearest items.wk 7 -k 1")[1][0] in "123"
    assert "your own tokens" in run_cli("update items.wk text.txt -o other.wk")[2]
    assert (
        "both as integers" in run_cli("update items.wk text.txt --tokenizer words -o other.wk")[2]
    )


def test_train_prints_settings_and_report(run_cli):
    stderr = run_cli("train text.txt -o m.wk --dim 7 --subwords 2 3 --held-out text.txt")[2]
    settings = wordkin.Word2Vec.load("m.wk").settings
    assert f"sample {settings.sample}, epochs {settings.epochs}, learning rate" in stderr
    assert stderr.count("held-out loss") == settings.epochs
    assert "covers 100.0% of the text" in stderr
    assert re.search(
        r"^loss +negative$.*^last run: mean cosine", run_cli("info m.wk")[1], re.M | re.S
    )
    assert run_cli("nearest m.wk c3w77 -k 1")[1].startswith("c3")


def test_start_and_checkpoint_flags(run_cli):
    run_cli(f"{TRAIN_COMMAND} -o first.vec --checkpoint state")
    assert json.loads(run_cli("info state --json")[1])["settings"]["dim"] == 7
    assert run_cli("train text.txt --start first.vec --freeze all -o second.vec")[0] == 0
    assert Path("first.vec").read_text() == Path("second.vec").read_text()


def test_phrases_are_printed_saved_and_used_in_training(run_cli):
    Path("news.txt").write_text("".join(f"a{n % 50} New York b{n % 49}\n" for n in range(500)))
    assert run_cli("phrases news.txt")[1] == "new_york\t500\t1.0000\n"
    assert run_cli("phrases news.txt --phrases word2vec --phrase-threshold 3.95 --json")[1] == (
        '[{"phrase": "new_york", "count": 500, "score": 3.96}]\n'
    )
    run_cli("phrases news.txt -o joined.txt")
    assert Path("joined.txt").read_text().startswith("a0 new_york b0\na1 new_york b1\n")
    run_cli("train news.txt --phrases npmi --dim 7 -o m.wk")
    assert run_cli("mean-vector m.wk New York") == run_cli("mean-vector m.wk new_york")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{TRAIN_COMMAND} -o m.wk --checkpoint m.wk", "both --output and --checkpoint"),
        (f"{TRAIN_COMMAND} -o m.wk --checkpoint text.txt", "also an input"),
        (f"{TRAIN_COMMAND} -o m.wk --checkpoint missing/state", "its directory does not exist"),
        (f"{TRAIN_COMMAND} -o m.wk --held-out missing.txt", "does not exist"),
        (f"{TRAIN_COMMAND} -o m.wk --window wide", "window must be"),
        (f"{TRAIN_COMMAND} -o m.wk --threads -1", "threads must be"),
        (f"{TRAIN_COMMAND} -o m.wk --phrase-passes 2", "require --phrases"),
        (f"{TRAIN_COMMAND} -o m.wk --column text", "has no column 'text'"),
        ("update m.wk text.txt -o text.txt", "also an input"),
        ("phrases text.txt -o text.txt", "also an input"),
    ],
)
def test_invalid_arguments_are_rejected_before_training(run_cli, command, message):
    exit_code, _, stderr = run_cli(command)
    assert (exit_code, message in stderr, "epoch 1" in stderr) == (2, True, False)


@pytest.mark.parametrize("command", ["train", "svd", "svd --matrix document"])
def test_log_with_one_item_per_row_is_rejected(run_cli, command):
    rows = [f"{index // 6},A{index % 60}" for index in range(3000)] + ["0,BANK CHARGES"] * 6
    Path("log.csv").write_text("\n".join(["session,item", *rows]))
    exit_code, _, stderr = run_cli(f"{command} log.csv --column item -o model.wk")
    assert (exit_code, "Only 12 of 3,012 tokens have a context" in stderr) == (2, True)


def test_integer_model_is_updated_from_text_files(run_cli):
    pandas.DataFrame({"items": [[1, 2, 3], [4, 5, -6]] * 300}).to_parquet("initial.parquet")
    run_cli("train initial.parquet --column items --window document --dim 7 -o items.wk")
    Path("update.txt").write_text("1 2 7\n4 5 -6\n1 8 3\n" * 300)
    Path("drop.txt").write_text("8\n3\n")
    for flags in "", "--tokenizer whitespace":
        assert run_cli(f"update items.wk update.txt --drop drop.txt {flags} -o items.wk")[0] == 0
        assert sorted(wordkin.Vectors.load("items.wk")) == [-6, 1, 2, 4, 5, 7]
    Path("drop.txt").write_text("7\n")
    assert run_cli("update items.wk --drop drop.txt -o items.wk")[0] == 0
    assert sorted(wordkin.Vectors.load("items.wk")) == [-6, 1, 2, 4, 5]
    assert "Give the new text" in run_cli("update items.wk -o items.wk")[2]

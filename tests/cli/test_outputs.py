"""Commands reject an output path that is also an input, before they start processing."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from wordkin import Vectors, Word2Vec


@pytest.fixture(autouse=True)
def _create_inputs(run_cli, data):
    shutil.copy(data / "version1" / "negative.wk", "model.wk")
    shutil.copy(data / "version1" / "window.wk", "svd.wk")
    Path("items.metadata.tsv").write_text("id\ttext\n1\tthe otter swims\n")
    Path("pair.tsv").write_text("0.5\t1.5\n2.5\t0.5\n")
    Path("pair.metadata.tsv").write_text("otter\nheron\n")
    Path("corpus").mkdir()
    Path("corpus/part.txt").write_text("the otter swims\n")
    os.link("text.txt", "link.wk")
    for name, target in ("svd.vec", "svd.wk"), ("pair.png", "pair.metadata.tsv"):
        Path(name).symlink_to(target)
    Path("model.html").symlink_to("model.wk")


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        *(f"{name} items.metadata.tsv --column text -o items.tsv" for name in ("train", "svd")),
        "counts items.metadata.tsv --column text -o items.tsv",
        "update model.wk items.metadata.tsv --column text -o items.tsv",
        "fold-in svd.wk items.metadata.tsv --column text -o items.tsv",
        "train text.txt --held-out items.metadata.tsv -o items.tsv",
        "train text.txt --stop-words items.metadata.tsv -o items.tsv",
        "train text.txt --start pair.tsv -o pair.metadata.tsv",
        "train text.txt --start pair.tsv --checkpoint pair.metadata.tsv -o new.wk",
        "train corpus -o corpus/part.txt",
        "update model.wk text.txt --checkpoint model.wk -o new.wk",
        "update model.wk text.txt --drop items.metadata.tsv -o items.tsv",
        "fold-in svd.wk text.txt -o svd.vec",
        "ngram train text.txt -o link.wk",
        "phrases text.txt -o link.wk",
        "convert pair.tsv -o pair.metadata.tsv",
        "nearest-many pair.tsv -o pair.metadata.tsv",
        "plot pair.tsv otter -o pair.png",
        "explore model.wk -o model.html",
    ],
)
def test_output_aliasing_input_is_rejected(command, run_cli):
    original_files = read_all_files()
    exit_code, _, stderr = run_cli(command)
    assert (exit_code, len(stderr.splitlines())) == (2, 1)
    assert "is also an input" in stderr
    assert read_all_files() == original_files


def test_output_aliasing_stdin_is_rejected():
    original_files = read_all_files()
    with Path("text.txt").open() as stdin:
        command = [sys.executable, "-m", "wordkin", "phrases", "-", "-o", "text.txt"]
        result = subprocess.run(command, stdin=stdin, capture_output=True, text=True)
    assert result.stderr == "wordkin: text.txt is also an input; write to another file.\n"
    assert read_all_files() == original_files


def test_checkpoint_aliasing_output_or_fifo_is_rejected(run_cli):
    assert "same file" in run_cli("train text.txt -o new.tsv --checkpoint new.metadata.tsv")[2]
    os.mkfifo("pipe")
    expected = "wordkin: pipe is a pipe or a device, and a checkpoint requires a regular file.\n"
    assert run_cli("train text.txt -o new.wk --checkpoint pipe") == (2, "", expected)


@pytest.mark.parametrize("name", ["animals.wk", "animals.vec"])
def test_projector_conversion_is_repeatable(name, run_cli):
    Vectors(["otter"], [[1, 2]]).save(name)
    assert [run_cli(f"convert {name} -o animals.tsv")[0] for _ in range(2)] == [0, 0]


def test_concurrent_update_commands_are_both_applied():
    def run_update(word):
        Path(word).write_text(f"{word} swims\n" * 50)
        command = [sys.executable, "-m", "wordkin", "update", "model.wk", word, "-o", "model.wk"]
        subprocess.run(command, check=True, capture_output=True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_update, ["beaver", "crane"]))
    assert {"beaver", "crane"} < set(Word2Vec.load("model.wk").vectors)


def test_plot_escapes_invalid_xml_characters(run_cli):
    Vectors(["a", "b\ufffe", "x\uffffy"], np.eye(3)).save("noncharacters.wk")
    assert run_cli("plot noncharacters.wk a -o plot.svg")[0] == 0
    assert ElementTree.parse("plot.svg").getroot().tag.endswith("svg")
    assert "x\\uffffy" in Path("plot.svg").read_text()

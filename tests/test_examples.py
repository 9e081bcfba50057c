"""Run the scripts in examples/ on synthetic data with known clusters."""

import runpy
import sys
from pathlib import Path

import pandas
import pytest
from matplotlib import image, pyplot

from wordkin import Word2Vec

EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_script(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(EXAMPLES_DIRECTORY / script))
        return capsys.readouterr().out.splitlines()

    yield run_script
    pyplot.close("all")


def test_reviews_trains_on_csv_column(run_example, clustered_lines):
    texts = [f'"{line.title()}",\nsaid nobody' for line in clustered_lines]
    pandas.DataFrame({"stars": 5, "text": texts}).to_csv("reviews.csv")
    lines = run_example("reviews.py", "reviews.csv", "text", "c3w0")
    assert [word[:2] for word in lines[-1].split()] == ["c3"] * 6
    vectors = Word2Vec.load("reviews.wk").vectors
    assert "said_nobody" in vectors
    assert "5" not in vectors
    assert "c3w0" in Path("reviews.html").read_text()


def test_baskets_updates_item_vectors(run_example, clustered_lines):
    items = pandas.Series(clustered_lines).str.split().explode()
    orders = items.map(lambda word: 100 * int(word[1]) + int(word[3:])).rename_axis("order")
    orders[:75_000].rename("item").to_csv("old.csv")
    orders[75_000:].replace(300, 399).rename("item").to_csv("new.csv")
    assert run_example("baskets.py", "old.csv", "new.csv") == ["97 items, 1 of them new"]
    table = pandas.read_csv("neighbours.csv")
    assert len(table) == 5 * 97
    assert (table["word"] // 100 == table["neighbour"] // 100).all()


def test_compare_ranks_and_plots_each_method(run_example, clustered_lines):
    Path("text").write_text("\n".join(clustered_lines))
    one_hot_line, *trained_lines = run_example("compare.py", "text", "c3w0")
    assert one_hot_line.count(" 0.00") == 4
    assert [line.count(" c3w") for line in trained_lines] == [5, 5, 5]
    assert [image.imread(path).std() > 0 for path in Path().glob("*.png")] == [True] * 7

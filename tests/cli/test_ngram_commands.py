import json
from dataclasses import asdict
from pathlib import Path

import pandas
import pytest

import wordkin


@pytest.mark.parametrize("output", ["lm.wk", "lm.arpa"])
def test_train_then_query(run_cli, output, tmp_path):
    exit_code, stdout, stderr = run_cli(
        f"ngram train text.txt -o {output} --order 2 --smoothing add-k --k 0.5"
    )
    assert (exit_code, stdout) == (0, "")
    assert "99 1-grams, 1,344 2-grams" in stderr
    model = wordkin.train_ngram(wordkin.Corpus.read("text.txt"), order=2, smoothing="add-k", k=0.5)
    (tmp_path / "test.txt").write_text("C1W1, c1w2 new\nc2w1")

    _, stdout, _ = run_cli(f"ngram perplexity {output} test.txt --json")
    assert json.loads(stdout) == pytest.approx(asdict(model.evaluate("test.txt")))
    assert "tokens\t6\nunknown\t1\n" in run_cli(f"ngram perplexity {output} test.txt")[1]
    assert (
        "unknown\t2\n" in run_cli(f"ngram perplexity {output} test.txt --tokenizer whitespace")[1]
    )
    _, stdout, _ = run_cli(f"ngram score {output} test.txt --base 10")
    assert list(map(float, stdout.split())) == pytest.approx(
        model.log_probabilities("test.txt", base=10)
    )
    _, stdout, _ = run_cli(f"ngram predict {output} c1w1 -k 1")
    assert stdout == "{}\t{:.4f}\n".format(*model.predict("c1w1")[0])
    _, stdout, _ = run_cli(f"ngram generate {output} c1w1 --seed 3 --sentences 2 --max-words 9")
    first, second = map(str.split, stdout.splitlines())
    assert first == model.generate("c1w1", seed=3, max_words=9) != second


def test_min_count_defaults_to_1(run_cli, tmp_path):
    (tmp_path / "tiny.txt").write_text("a b a")
    assert "too few" in run_cli("ngram train tiny.txt -o lm.wk")[2]
    assert wordkin.NgramModel.load("lm.wk").vocabulary.words[3:] == ["a", "b"]
    run_cli("ngram train tiny.txt -o lm.wk --min-count 2 --smoothing none")
    assert run_cli("ngram generate lm.wk --json")[1] == '[["a", "<unk>", "a"]]\n'
    _, stdout, stderr = run_cli("ngram perplexity lm.wk text.txt --json")
    assert json.loads(stdout)["perplexity"] is None
    assert "infinite" in stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ngram train text.txt -o lm.txt", "use .wk or .arpa"),
        ("ngram train text.txt -o lm.wk --order 0", "order must be"),
        ("ngram train text.txt -o lm.wk --min-count 0", "min_count must be"),
        ("ngram perplexity text.txt text.txt", "not a language model"),
        ("ngram generate missing.arpa", "does not exist"),
    ],
)
def test_invalid_input_exits_2(run_cli, tmp_path, command, message):
    exit_code, stdout, stderr = run_cli(command)
    assert (exit_code, stdout) == (2, "")
    assert message in stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["text.txt"]


def build_table(kind):
    texts = ["c1w1 c1w2", None, "unknown c2w1"]
    cells = [text and text.split() for text in texts] if kind == "lists" else texts
    return pandas.DataFrame({"tokens": [-5, 0, 7], "note": ['"a', "=1+1", "b\nc"], "text": cells})


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "lists"])
def test_score_preserves_rows_and_columns(run_cli, kind):
    run_cli("ngram train text.txt -o lm.wk --smoothing add-k")
    table, model = build_table(kind), wordkin.NgramModel.load("lm.wk")
    match kind:
        case "csv":
            table.to_csv("rows", index=False)
        case "jsonl":
            table.to_json("rows", orient="records", lines=True)
        case _:
            table.to_parquet("rows")
    expected = model.score_rows(["c1w1 c1w2", "", "unknown c2w1"])
    printed_scores = run_cli("ngram score lm.wk rows --column text")[1].split()
    assert list(map(float, printed_scores)) == pytest.approx(expected.log_probability)
    for name, read_table in (
        ("out.csv", pandas.read_csv),
        ("out.jsonl", lambda path: pandas.read_json(path, lines=True)),
        ("out.parquet", pandas.read_parquet),
    ):
        assert run_cli(f"ngram score lm.wk rows --column text -o {name}")[0] == 0
        result = read_table(name)
        assert list(map(int, result["tokens"])) == [-5, 0, 7]
        assert list(result["note"]) == ['"a', "'=1+1" if name == "out.csv" else "=1+1", "b\nc"]
        for column, values in expected._asdict().items():
            assert list(result[f"lm_{column}"]) == pytest.approx(values)


def test_score_writes_plain_text_as_table(run_cli):
    run_cli("ngram train text.txt -o lm.wk --smoothing add-k")
    Path("rows.txt").write_bytes(b"c1w1 new\r\n\r\nc2w1\r\n")
    run_cli("ngram score lm.wk rows.txt -o out.tsv")
    result = pandas.read_csv("out.tsv", sep="\t", keep_default_na=False)
    assert result[["text", "unknown"]].values.tolist() == [["c1w1 new", 1], ["", 0], ["c2w1", 0]]
    assert "also an input" in run_cli("ngram score lm.wk out.tsv --column text -o out.tsv")[2]

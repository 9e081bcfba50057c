import csv
import gzip
import io
import json
import random

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from wordkin import Corpus, InputError
from wordkin.io import files
from wordkin.text.reading import blocks

TEXTS = [
    "Good, very good",
    'He said "no"; twice\nor more',
    "null",
    "naïve हिन्दी 007",
    "one\ttwo | three",
]
EXPECTED_DOCUMENTS = list(Corpus.from_texts(TEXTS, min_count=1))
BASKETS = [[17, 4, 9], [4, 17], [2**40]]


def format_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def format_reviews(**options):
    return format_csv(
        [("id", "text", "note"), *((i, text, "a, b") for i, text in enumerate(TEXTS))], **options
    )


def format_json_lines(cells):
    return "".join(
        json.dumps({"any": [1, "a"][i % 2], "text": cell}) + "\n" for i, cell in enumerate(cells)
    )


def format_parquet(cells, arrow_type=None):
    stream = io.BytesIO()
    table = pyarrow.table({"id": range(len(cells)), "text": pyarrow.array(cells, arrow_type)})
    pyarrow.parquet.write_table(table, stream)
    return stream.getvalue()


@pytest.fixture
def read_table(tmp_path):
    def read_content(content, name="table", column="text", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Corpus.read(tmp_path / name, column=column, min_count=1, **options)

    return read_content


TABLE_VARIANTS = {
    "commas": format_reviews(),
    "tabs": format_reviews(delimiter="\t"),
    "semicolons": format_reviews(delimiter=";"),
    "pipes": format_reviews(delimiter="|"),
    "all quoted": format_reviews(quoting=csv.QUOTE_ALL),
    "crlf": format_reviews(lineterminator="\r\n"),
    "uppercase header": format_reviews().replace("id,text", "ID, Text"),
    "no trailing newline": format_reviews().rstrip(),
    "title": "Reviews; all of them, 2024\n\n" + format_reviews(),
    "title equals column name": "text,,\n" + format_reviews(),
    "excel sep directive": "sep=;\n" + format_reviews(delimiter=";"),
    "empty cells and rows": format_reviews() + '9,,x\n,,\n\n  \n10," ",\n',
    "utf-8 bom": format_reviews().encode("utf-8-sig"),
    "utf-16": format_reviews(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "gzip": gzip.compress(format_reviews().encode()),
    "one column": format_csv([[text] for text in ["text", *TEXTS]]),
    "pandas": pandas.DataFrame({"text": TEXTS}).to_csv(),
    "json lines": format_json_lines([None, *TEXTS, "", float("nan")]) + '\n{"other": 1}',
    "json lines in utf-16": format_json_lines(TEXTS).replace("\n", "\r\n").encode("utf-16"),
    "parquet": format_parquet([None, *TEXTS, ""]),
    "parquet categories": format_parquet(
        TEXTS, pyarrow.dictionary(pyarrow.int8(), pyarrow.string())
    ),
    "parquet views": format_parquet([None, *TEXTS], pyarrow.string_view()),
    "parquet in gzip": gzip.compress(format_parquet(TEXTS)),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_table_variant_gives_expected_documents(read_table, variant):
    assert list(read_table(TABLE_VARIANTS[variant])) == EXPECTED_DOCUMENTS


@pytest.mark.parametrize("format_table", [format_json_lines, format_parquet])
@pytest.mark.parametrize("lists", [BASKETS, [["New York", "b"], ["b"]]])
def test_list_cells_are_not_tokenized(read_table, format_table, lists):
    corpus = read_table(format_table([[], None, *lists]))
    assert (list(corpus), corpus.tokenizer) == (lists, None)
    assert (
        lists[0][0] not in read_table(format_table(lists), stop_words=iter(lists[0][:1])).vocabulary
    )


def test_literal_quotes_merge_no_rows(read_table):
    texts = ['"Never closed', 'a 5" nail', '"Yes," she said', '"fine"', '"also open']
    content = "".join(f"{text}\t{text}\n" for text in texts)
    assert list(read_table("other\ttext\n" + content)) == list(
        Corpus.from_texts(texts, min_count=1)
    )


def test_random_csv_round_trips(read_table, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 40)
    monkeypatch.setattr(files, "BLOCK_BYTES", 40)
    generator = random.Random(0)
    for _ in range(60):
        rows = [
            ["".join(generator.choices('ab é"",;\t\n\n', k=generator.randrange(30))) for _ in "123"]
            for _ in range(12)
        ]
        content = format_csv([["id", "text", "z"], *rows], delimiter=generator.choice(",;\t"))
        expected = [row[1].split() for row in rows if row[1].strip()]
        assert list(read_table(content, tokenizer="whitespace")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nid,body\n1,a\n", "has no column 'text'; its columns are 'id', 'body'"),
        ('{"id": 1, "body": "a"}\n', "has no column 'text'; its columns are 'id', 'body'"),
        ("text,text\na,b\n", "two columns named"),
        ("id,text\n1,a\n2,b, c\n", "line 3, has 3 cells, but the header has 2"),
        ("id,text\r\n1,a\r\n2\r\n", "line 3, has 1 cells"),
        (b"id,text\n1,a\n2,caf\xe9\n", "line 3, is not UTF-8.*--encoding"),
        (
            format_json_lines(["a", "b", 7, "c"]),
            "line 3, is not a JSON object whose 'text' is text",
        ),
        (format_json_lines(["a", "b"])[:-4], "line 2, is not a JSON object"),
        ('[{"text": "a"}]', "one object per line"),
        (format_parquet([1.5]), "has type double, not text or lists"),
        (format_parquet([b"caf\xe9"]), "damaged"),
        (format_parquet(TEXTS)[:-9], "truncated or damaged"),
        ("id,text\n", "empty"),
    ],
)
def test_invalid_table_error_names_file(read_table, content, message):
    with pytest.raises(InputError, match=f"table.*{message}"):
        read_table(content)


@pytest.mark.parametrize("lists", [[[1, None]], [[0.5]], [[[1]]]])
def test_invalid_list_elements_are_rejected(read_table, lists):
    with pytest.raises(InputError, match="word"):
        read_table(format_parquet(lists))


@pytest.mark.parametrize(
    "variant", ["commas", "tabs", "title", "utf-16", "gzip", "pandas", "json lines", "parquet"]
)
def test_table_requires_column(read_table, variant):
    with pytest.raises(InputError, match=r"is a table.*--column"):
        read_table(TABLE_VARIANTS[variant], name="data.txt", column=None)


@pytest.mark.parametrize(
    "line", ["milk,bread,eggs", "3\t14\t15", "Hello, world of cats", "{braces} too"]
)
def test_delimited_items_are_not_detected_as_table(read_table, line):
    assert len(read_table(f"{line}\n" * 20, column=None)) == 20


def test_file_is_one_document(tmp_path):
    (tmp_path / "deep" / "er").mkdir(parents=True)
    (tmp_path / "a.txt").write_text("one\r\ntwo\n\nthree")
    (tmp_path / "deep" / "empty").touch()
    (tmp_path / "deep" / "er" / "b.gz").write_bytes(gzip.compress(b"four\nfive\n"))
    for tokenizer in ("words", str.split):
        corpus = Corpus.read(tmp_path, document="file", min_count=1, tokenizer=tokenizer)
        assert list(corpus) == [["one", "two", "three"], ["four", "five"]]


def test_in_memory_columns():
    for texts in (
        pyarrow.chunked_array([TEXTS[:2], TEXTS[2:]]),
        pandas.Series(TEXTS),
        np.array(TEXTS),
    ):
        assert list(Corpus.from_texts(texts, min_count=1)) == EXPECTED_DOCUMENTS
    from_parquet = pandas.read_parquet(io.BytesIO(format_parquet(BASKETS)))["text"]
    for lists in (pyarrow.array(BASKETS), from_parquet, (iter(basket) for basket in BASKETS)):
        assert list(Corpus.from_tokens(lists, min_count=1)) == BASKETS
    assert list(Corpus.from_tokens(np.arange(4).reshape(2, 2), min_count=1)) == [[0, 1], [2, 3]]
    assert list(Corpus.from_tokens([set("dacb")], min_count=1)) == [list("abcd")]


def test_missing_value_or_entire_table_is_rejected():
    for column in (pyarrow.array(["a", None]), pandas.Series(["a", None])):
        with pytest.raises(InputError, match=r"Text 1 is .*drop missing values"):
            Corpus.from_texts(column)
    for table in (pyarrow.table({"text": TEXTS}), pandas.DataFrame({"text": TEXTS})):
        with pytest.raises(InputError, match="Expected a list or a column"):
            Corpus.from_tokens(table)


@pytest.mark.parametrize(
    "arrow_type",
    [
        pyarrow.list_(pyarrow.dictionary(pyarrow.int32(), pyarrow.string())),
        pyarrow.large_list(pyarrow.string_view()),
        pyarrow.list_view(pyarrow.large_string()),
        pyarrow.list_(pyarrow.binary()),
    ],
    ids=str,
)
def test_every_list_layout_is_read(read_table, arrow_type):
    baskets = [["tea", "milk"], ["milk", "bread"]]
    assert list(read_table(format_parquet([baskets[0], None, baskets[1]], arrow_type))) == baskets


def test_all_null_part_file_is_skipped(tmp_path):
    (tmp_path / "0.parquet").write_bytes(format_parquet([None]))
    (tmp_path / "1.parquet").write_bytes(format_parquet(BASKETS))
    assert list(Corpus.read(tmp_path, column="text", min_count=1)) == BASKETS


def test_paired_quotes_in_unquoted_tsv_merge_no_rows(read_table):
    content = 'id\ttext\n1\t"great phone\n2\tpoor battery\n3\tscreen is 6"\n'
    with pytest.raises(InputError, match="line 2, has a quote"):
        read_table(content)
    corpus = read_table(content + '4\ta "smart" lamp\n', tokenizer="whitespace")
    assert [words[0] for words in corpus] == ['"great', "poor", "screen", "a"]
    assert list(read_table('title\ttext\n"a\tb"\nc\td\n')) == [["b"], ["d"]]


def test_random_spark_csv_round_trips(read_table, monkeypatch):
    def format_cell(text):
        escaped = text.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{escaped}"' if set(text) & set('",\n') else text

    monkeypatch.setattr(blocks, "BLOCK_BYTES", 60)
    monkeypatch.setattr(files, "BLOCK_BYTES", 60)
    generator = random.Random(0)
    for _ in range(60):
        texts = ['a "b" c', *("".join(generator.choices('ab ",\\\n', k=12)) for _ in range(12))]
        content = "id,text\n" + "".join(f"1,{format_cell(text)}\n" for text in texts)
        assert list(read_table(content, tokenizer="whitespace")) == [text.split() for text in texts]


def test_backslash_before_closing_quote_is_text(read_table):
    content = format_csv([["text", "id"], ["a, C:\\dir\\", 1], ['say "b"', 2]])
    assert list(read_table(content, tokenizer="whitespace")) == [
        ["a,", "C:\\dir\\"],
        ["say", '"b"'],
    ]

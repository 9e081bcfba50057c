"""Commands that query saved vectors or a saved model."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wordkin
from wordkin.cli.corpus import EncodingOption, ThreadsOption
from wordkin.cli.output import JsonFlag, print_lines, print_status, print_table
from wordkin.cli.query_options import (
    LimitOption,
    TopKOption,
    VectorsArgument,
    parse_text,
    parse_words,
    read_word_file,
)
from wordkin.errors import InputError
from wordkin.io.output import require_outputs
from wordkin.io.table_writer import get_table_format
from wordkin.text.display import escape_controls
from wordkin.text.options import ENCODING
from wordkin.vectors.formats import list_input_files
from wordkin.vectors.normalized import AnalogyMethod
from wordkin.vectors.search import DEFAULT_TOP_K
from wordkin.vectors.vectors import Vectors

AmongOption = Annotated[Path | None, Option(help="A file of candidate words, one per line.")]
AnalogyMethodOption = Annotated[
    AnalogyMethod, Option(help="The analogy objective: 3CosAdd or 3CosMul.")
]


def nearest(
    path: VectorsArgument,
    words: Annotated[
        list[str] | None, Argument(help="The query words; several are summed.")
    ] = None,
    *,
    minus: Annotated[list[str] | None, Option(help="A word to subtract. Repeatable.")] = None,
    text: Annotated[str | None, Option(help="Add the mean vector of this text.")] = None,
    vector: Annotated[str | None, Option(help="Add this vector, such as '0.5,-1,2'.")] = None,
    among: AmongOption = None,
    k: TopKOption = DEFAULT_TOP_K,
    limit: LimitOption = None,
    encoding: EncodingOption = ENCODING,
    as_json: JsonFlag = False,
) -> None:
    """Print the neighbours of WORDS by cosine similarity."""
    vectors = Vectors.load(path, limit=limit, mmap=True)
    query: list[object] = [*parse_words(vectors, words or [])]
    if text is not None:
        query.append(vectors.mean_vector(parse_text(vectors.preprocessor, [text])))
    if vector is not None:
        query.append(_parse_vector(vector))
    candidates = read_word_file(vectors, among, encoding)
    ranking = vectors.nearest(query, minus=parse_words(vectors, minus or []), k=k, among=candidates)
    print_table(ranking, "similarity", as_json=as_json)


def nearest_many(
    path: VectorsArgument,
    *,
    words: Annotated[
        Path | None, Option(help="A file of query words, one per line. Default: all words.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a .csv, .tsv, .jsonl or .parquet table.")
    ] = None,
    among: AmongOption = None,
    k: TopKOption = DEFAULT_TOP_K,
    limit: LimitOption = None,
    encoding: EncodingOption = ENCODING,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print or save the neighbours of many words. Columns: word, rank, neighbour, similarity."""
    if output is not None:
        get_table_format(output)
        require_outputs([output], [*list_input_files(path), words, among])
    vectors = Vectors.load(path, limit=limit)  # no mmap: the search can run for minutes
    query_words, candidates = (read_word_file(vectors, file, encoding) for file in (words, among))
    table = vectors.nearest_many(query_words, k=k, among=candidates, threads=threads)
    if output is not None:
        table.save(output)
        print_status(f"Saved {output}.")
    elif as_json:
        print(json.dumps(list(table.iter_dicts())))
    else:
        print_lines(
            f"{escape_controls(str(word))}\t{rank}\t{escape_controls(str(neighbour))}\t{cosine:.4f}"
            for word, rank, neighbour, cosine in table.iter_records()
        )


def similarity(
    path: VectorsArgument,
    first: str,
    second: str,
    *,
    limit: LimitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the cosine similarity of two words."""
    vectors = Vectors.load(path, limit=limit, mmap=True)
    cosine = vectors.similarity(*parse_words(vectors, [first, second]))
    print(json.dumps({"similarity": cosine}) if as_json else f"{cosine:.4f}")


def analogy(
    path: VectorsArgument,
    a: str,
    b: str,
    c: str,
    *,
    method: AnalogyMethodOption = "add",
    among: AmongOption = None,
    k: TopKOption = DEFAULT_TOP_K,
    limit: LimitOption = None,
    encoding: EncodingOption = ENCODING,
    as_json: JsonFlag = False,
) -> None:
    """Solve the analogy A : B :: C : ?, such as man king woman."""
    vectors = Vectors.load(path, limit=limit, mmap=True)
    candidates = read_word_file(vectors, among, encoding)
    ranking = vectors.analogy(
        *parse_words(vectors, [a, b, c]), k=k, method=method, among=candidates
    )
    print_table(ranking, "similarity", as_json=as_json)


def odd_one_out(
    path: VectorsArgument, words: list[str], *, limit: LimitOption = None, as_json: JsonFlag = False
) -> None:
    """Print the word in WORDS that is least similar to the others."""
    vectors = Vectors.load(path, limit=limit, mmap=True)
    outlier = vectors.odd_one_out(parse_words(vectors, words))
    print(json.dumps({"word": outlier}) if as_json else escape_controls(str(outlier)))


def mean_vector(
    path: VectorsArgument, text: list[str], *, limit: LimitOption = None, as_json: JsonFlag = False
) -> None:
    """Print the mean vector of the in-vocabulary words of TEXT."""
    vectors = Vectors.load(path, limit=limit, mmap=True)
    mean = vectors.mean_vector(parse_text(vectors.preprocessor, text))
    print(json.dumps(mean.tolist()) if as_json else " ".join(map(str, mean)))


def word_classes(
    path: VectorsArgument,
    *,
    k: Annotated[int, Option("-k", "--k", help="The component of k-means clusters.")],
    seed: Annotated[int, Option(help="The random seed for k-means.")] = 0,
    limit: LimitOption = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print each word and its k-means class, sorted by class."""
    classes = Vectors.load(path, limit=limit).word_classes(k, seed=seed, threads=threads)
    print_table(sorted(classes.items(), key=lambda item: item[1]), "class", as_json=as_json)


def predict(
    path: Annotated[Path, Argument(metavar="MODEL", help="A .wk file from wordkin train.")],
    context: list[str],
    *,
    k: TopKOption = DEFAULT_TOP_K,
    as_json: JsonFlag = False,
) -> None:
    """Print the most probable words for CONTEXT."""
    model = wordkin.Word2Vec.load(path, mmap=True)
    predictions = model.predict(parse_text(model.vectors.preprocessor, context), k=k)
    print_table(predictions, "probability", as_json=as_json)


def _parse_vector(text: str) -> list[float]:
    try:
        return [float(component) for component in text.strip("[] ").replace(",", " ").split()]
    except ValueError:
        raise InputError(
            f"Invalid --vector {text[:40]!r}; expected numbers, such as 0.5,-1,2."
        ) from None

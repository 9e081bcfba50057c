"""`wordkin svd`, `counts`, `search` and `fold-in`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

import wordkin
from wordkin.cli.corpus import (
    ClusterCorpusArguments,
    ColumnOption,
    DocumentOption,
    EncodingOption,
    add_corpus_flags,
    print_corpus_size,
)
from wordkin.cli.model_files import lock_model, require_update_outputs
from wordkin.cli.options import OutputOption, add_flags
from wordkin.cli.output import JsonFlag, print_status, print_table, show_spinner
from wordkin.cli.query_options import TopKOption, parse_text
from wordkin.counts.options import FactorizationOptions, WeightingName
from wordkin.errors import InputError
from wordkin.io.files import split_nonblank_lines
from wordkin.models.svd.options import CountOptions, SvdOptions, select_count_stages
from wordkin.text.display import escape_controls
from wordkin.text.options import DOCUMENT, ENCODING, Word
from wordkin.text.reading.sources import Files, list_files
from wordkin.vectors.formats import list_output_files
from wordkin.vectors.search import DEFAULT_TOP_K

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A .wk file from wordkin svd.")]

_PREVIEW_LENGTH = 200  # characters that `search` prints per document, to keep results scannable


@add_corpus_flags
@add_flags(SvdOptions, exclude=["threads"])
def svd(
    corpus_arguments: ClusterCorpusArguments,
    *,
    output: OutputOption,
    as_json: Annotated[bool, Option("--json", help="Print the singular values as JSON.")] = False,
    **options: Any,
) -> None:
    """Factorize a weighted count matrix and save the vectors."""
    from wordkin.models.svd import training

    stages = select_count_stages(options)
    factorization = FactorizationOptions.select_from(options)
    corpus_arguments.validate_matrix(options["matrix"])
    corpus = corpus_arguments.read_for_outputs(*list_output_files(output))
    with show_spinner("counting and factorizing"):
        vectors = training.train_model(corpus, *stages, factorization, corpus_arguments.threads)
    vectors.save(output)
    variance_ratios = vectors.explained_variance
    print_status(
        f"Saved {output}: {vectors.dim} components explain "
        f"{variance_ratios.sum():.1%} of the variance."
    )
    if as_json:
        values = vectors.singular_values.tolist()
        print(
            json.dumps({"singular_values": values, "explained_variance": variance_ratios.tolist()})
        )


@add_corpus_flags
@add_flags(CountOptions)
def counts(
    corpus_arguments: ClusterCorpusArguments,
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Save the rows as vectors; .wk keeps them sparse."),
    ] = None,
    matrix: Annotated[
        Literal["window", "document", "one-hot"], Option(help="The matrix type.")
    ] = "window",
    weighting: Annotated[WeightingName, Option(help="The weighting scheme.")] = "count",
    **options: Any,
) -> None:
    """Print a count matrix, or save its rows as vectors."""
    from wordkin.models.svd import training

    if matrix == "one-hot" and (output is None or weighting != "count"):
        raise InputError(
            "--matrix one-hot requires -o and --weighting count: "
            "one-hot vectors cannot be printed or weighted."
        )
    matrix_type = "document" if matrix == "one-hot" else matrix
    stages = select_count_stages(options | {"matrix": matrix_type, "weighting": weighting})
    corpus_arguments.validate_matrix(matrix)
    if output is None:
        count_matrix = training.build_weighted_counts(
            corpus_arguments.read_corpus(), *stages, corpus_arguments.threads
        )
        print(*map(escape_controls, str(count_matrix).split("\n")), sep="\n")
        return
    corpus = corpus_arguments.read_for_outputs(*list_output_files(output))
    if matrix == "one-hot":
        wordkin.one_hot(corpus.vocabulary).save(output)
    else:
        training.build_weighted_counts(corpus, *stages, corpus_arguments.threads).vectors.save(
            output
        )
    print_status(f"Saved {output}.")


def search(
    path: ModelArgument,
    query: list[str],
    *,
    corpus: Annotated[
        list[str] | None,
        Option(help="A training file or directory, to also print the documents. Repeatable."),
    ] = None,
    encoding: EncodingOption = ENCODING,
    column: ColumnOption = None,
    document: DocumentOption = DOCUMENT,
    k: TopKOption = DEFAULT_TOP_K,
    as_json: JsonFlag = False,
) -> None:
    """Print the documents most similar to a QUERY. Document indices start at 0."""
    model = wordkin.SvdVectors.load(path, mmap=True)
    hits = model.search(parse_text(model.preprocessor, query), k=k)
    if not corpus:
        print_table(hits, "similarity", as_json=as_json, key="document")
        return
    files = Files(corpus, encoding, column, document)
    texts = _read_documents(files, [index for index, _ in hits], len(model.documents))
    if as_json:
        records = [
            {"document": index, "similarity": cosine, "text": texts[index]}
            for index, cosine in hits
        ]
        print(json.dumps(records))
        return
    for index, cosine in hits:
        print(f"{index}\t{cosine:.4f}\t{escape_controls(texts[index][:_PREVIEW_LENGTH])}")


def _read_documents(files: Files, indices: Sequence[Word], expected_count: int) -> dict[Word, str]:
    texts, document_count = dict.fromkeys(indices, ""), 0
    has_lists, content = files.read_content()
    rows = (str(row) for column_chunk in content for row in column_chunk.to_pylist() if row)
    for document_count, line in enumerate(rows if has_lists else split_nonblank_lines(content), 1):
        if document_count - 1 in texts:
            texts[document_count - 1] = line
    if document_count != expected_count:
        raise InputError(
            f"The model has {expected_count:,} documents, but --corpus has {document_count:,}; "
            "pass the training files in their original order."
        )
    return texts


def fold_in(
    context: Context,
    path: ModelArgument,
    text: Annotated[list[str], Argument(help="Files or directories.")],
    *,
    output: OutputOption,
    min_count: Annotated[int, Option(help="The minimum count of a new word.")] = 1,
    encoding: EncodingOption = ENCODING,
    column: ColumnOption = None,
    document: DocumentOption = DOCUMENT,
) -> None:
    """Add the new words and documents of TEXT to SVD vectors."""
    require_update_outputs(path, output, None, list_files(text))
    lock_model(context, path, output)
    model = wordkin.SvdVectors.load(path)
    with show_spinner("reading"):
        corpus = wordkin.Corpus.read(
            text,
            tokenizer=model.tokenizer or model.preprocessor.get_custom_token_splitter(),
            min_count=min_count,
            encoding=encoding,
            column=column,
            document=document,
        )
    print_corpus_size(corpus)
    extended_model = model.fold_in(corpus)
    extended_model.save(output)
    print_status(f"Saved {output}, with {len(extended_model) - len(model):,} new words.")

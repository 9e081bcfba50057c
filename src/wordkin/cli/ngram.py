"""`wordkin ngram` and its subcommands."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import wordkin
from wordkin.cli.corpus import (
    ColumnOption,
    CorpusArguments,
    EncodingOption,
    ThreadsOption,
    add_corpus_flags,
)
from wordkin.cli.options import add_flags
from wordkin.cli.output import JsonFlag, print_lines, print_status, print_table, show_spinner
from wordkin.cli.query_options import TopKOption, parse_text
from wordkin.errors import validate_integer
from wordkin.io.output import require_outputs
from wordkin.io.table_writer import get_table_format, replace_nonfinite, write_columns
from wordkin.models.ngram.options import (
    MAX_WORDS,
    MIN_COUNT,
    NgramSettings,
    create_generator,
    get_output_format,
)
from wordkin.text.display import escape_controls
from wordkin.text.options import ENCODING, TokenizerName
from wordkin.text.reading.sources import Files, list_files
from wordkin.text.rows import read_rows
from wordkin.vectors.search import DEFAULT_TOP_K

app = Typer(help="N-gram language models.", no_args_is_help=True, rich_markup_mode=None)

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A .wk or ARPA file.")]
TextArgument = Annotated[
    str, Argument(help="A file or directory with one sentence per line, or - for stdin.")
]
HistoryArgument = Annotated[list[str] | None, Argument(help="The sentence prefix.")]
TokenizerOption = Annotated[
    TokenizerName | None,
    Option(help="Default: the model's tokenizer, or whitespace for a third-party ARPA file."),
]
UnknownPenaltyOption = Annotated[
    bool | None,
    Option(
        help="Divide P(<unk>) by the estimated number of words that <unk> represents.",
        show_default="on; off for a third-party ARPA file",
    ),
]


@app.command()
@add_corpus_flags
@add_flags(NgramSettings)
def train(
    corpus_arguments: CorpusArguments,
    *,
    output: Annotated[Path, Option("--output", "-o", help="The output file: .wk or .arpa.")],
    **options: Any,
) -> None:
    """Estimate a language model from a corpus with one sentence per line."""
    from wordkin.models.ngram import training

    settings = NgramSettings(**options)
    get_output_format(output)
    corpus = replace(corpus_arguments, min_count=MIN_COUNT).read_for_outputs(output)
    with show_spinner("counting"):
        model = training.train_model(
            corpus, settings, corpus_arguments.min_count, corpus_arguments.threads
        )
    for message in model.training["notes"]:
        print_status(message)
    with show_spinner("saving"):
        model.save(output, threads=corpus_arguments.threads)
    summary = ", ".join(
        f"{count:,} {order}-grams" for order, count in enumerate(model.ngram_counts, 1)
    )
    print_status(f"Saved {output}: {summary}.")


@app.command()
def perplexity(
    path: ModelArgument,
    text: TextArgument,
    *,
    tokenizer: TokenizerOption = None,
    encoding: EncodingOption = ENCODING,
    column: ColumnOption = None,
    unknown_penalty: UnknownPenaltyOption = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the perplexity of TEXT with and without unknown words, and their count."""
    model = _load_model(path, tokenizer, threads, unknown_penalty)
    results = asdict(model.evaluate(Files([text], encoding, column), threads=threads))
    if math.isinf(results["perplexity"]):
        print_status(
            "The perplexity is infinite: the model assigns probability 0 to a token of TEXT."
        )
    if as_json:
        print(json.dumps({name: replace_nonfinite(value) for name, value in results.items()}))
    else:
        print_table(results.items(), "value", as_json=False)


@app.command()
def score(
    path: ModelArgument,
    text: TextArgument,
    *,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Write the input's columns and each row's log probability, token count, "
            "unknown-word count and perplexity to a .csv, .tsv, .jsonl or .parquet table.",
        ),
    ] = None,
    base: Annotated[
        float, Option(help="The base of the logarithm; ARPA uses 10.", show_default="e")
    ] = math.e,
    tokenizer: TokenizerOption = None,
    encoding: EncodingOption = ENCODING,
    column: ColumnOption = None,
    unknown_penalty: UnknownPenaltyOption = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the log probability of each line or row of TEXT, including blank ones."""
    if output is not None:
        get_table_format(output)
        require_outputs([output], [path, *list_files([text])])
    model = _load_model(path, tokenizer, threads, unknown_penalty)
    files = Files([text], encoding, column)
    if output is not None:
        rows = read_rows(files)
        results = model.score_rows(
            rows.list_documents(model.preprocessor), base=base, threads=threads
        )
        score_columns = [(name, values.tolist()) for name, values in results._asdict().items()]
        write_columns(output, rows.append_columns(score_columns, "lm_"))
        print_status(f"Saved {output}, with {len(results.tokens):,} rows.")
        return
    scores = model.log_probabilities(files, base=base, threads=threads).tolist()
    if as_json:
        print(json.dumps(list(map(replace_nonfinite, scores))))
    else:
        print_lines(f"{log_probability:.6f}" for log_probability in scores)


@app.command()
def predict(
    path: ModelArgument,
    history: HistoryArgument = None,
    *,
    k: TopKOption = DEFAULT_TOP_K,
    tokenizer: TokenizerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the most probable next words and their probabilities."""
    model = _load_model(path, tokenizer)
    words = parse_text(model.preprocessor, history or [])
    print_table(model.predict(words, k=k), "probability", as_json=as_json)


@app.command()
def generate(
    path: ModelArgument,
    history: HistoryArgument = None,
    *,
    sentences: Annotated[int, Option(help="The number of sentences to sample.")] = 1,
    max_words: Annotated[int, Option(help="Truncate sentences to this length.")] = MAX_WORDS,
    seed: Annotated[int | None, Option(help="The random seed, for reproducible output.")] = None,
    tokenizer: TokenizerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Sample sentences from the model, or continuations of HISTORY."""
    validate_integer("sentences", sentences, 1)
    model, rng = _load_model(path, tokenizer), create_generator(seed)
    words = parse_text(model.preprocessor, history or [])
    samples = (model.generate(words, max_words=max_words, seed=rng) for _ in range(sentences))
    if as_json:
        print(json.dumps(list(samples)))
        return
    for sentence in samples:
        print(escape_controls(" ".join(map(str, sentence))))


def _load_model(
    path: Path,
    tokenizer: TokenizerName | None,
    threads: int | None = None,
    unknown_penalty: bool | None = None,
) -> wordkin.NgramModel:
    model = wordkin.NgramModel.load(path, threads=threads, mmap=True)
    return replace(model, tokenizer=tokenizer or model.tokenizer, unknown_penalty=unknown_penalty)

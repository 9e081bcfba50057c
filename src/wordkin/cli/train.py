"""`wordkin train` and `wordkin update`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import wordkin
from wordkin.cli.corpus import (
    ClusterCorpusArguments,
    ColumnOption,
    CorpusArguments,
    DocumentOption,
    EncodingOption,
    add_corpus_flags,
)
from wordkin.cli.model_files import lock_model, require_training_outputs, require_update_outputs
from wordkin.cli.options import OUTPUT_HELP, OutputOption, add_flags
from wordkin.cli.output import print_status
from wordkin.cli.progress import show_training_progress
from wordkin.cli.query_options import read_word_file, read_word_lines
from wordkin.errors import InputError
from wordkin.models.word2vec.defaults import resolve_settings
from wordkin.models.word2vec.model import Word2Vec
from wordkin.models.word2vec.options import (
    FrozenWords,
    TrainOptions,
    UpdateOptions,
    Word2VecSettings,
)
from wordkin.options import list_options
from wordkin.sgd.options import RunOptions
from wordkin.text.options import DOCUMENT, ENCODING, TokenizerName
from wordkin.text.reading.sources import Files, list_files
from wordkin.vectors.formats import list_input_files
from wordkin.vectors.vectors import Vectors

_ALWAYS_SHOWN = "architecture", "loss", "dim", "window", "sample", "epochs", "learning_rate"


@add_corpus_flags
@add_flags(TrainOptions, exclude=["threads", "cluster", "workers"])  # `reading` has these
def train(
    corpus_arguments: ClusterCorpusArguments, *, output: OutputOption, **options: Any
) -> None:
    """Train word2vec on a corpus and save the result."""
    from wordkin.sgd.backends.selection import validate_backend  # imports Numba

    window, start_path, freeze = options["window"], options["start"], options["freeze"]
    if window is not None and window.lstrip("-").isdecimal():
        options["window"] = int(window)
    held_out = list(filter(None, [options["held_out"]]))
    inputs = [
        *corpus_arguments.list_inputs(),
        *list_files(held_out),
        *list_input_files(start_path),
        freeze,
    ]
    require_training_outputs(output, options["checkpoint"], inputs)
    start = options["start"] = start_path and Vectors.load(start_path)
    if held_out:
        options["held_out"] = Files(
            held_out, corpus_arguments.encoding, corpus_arguments.column, corpus_arguments.document
        )
    settings = resolve_settings(options)
    run_options = RunOptions.select_from(options | {"cluster": corpus_arguments.cluster})
    validate_backend(settings.create_encoder(), settings.seed, run_options)
    if start:
        options["freeze"] = _read_frozen_words(start, freeze, corpus_arguments.encoding)
    corpus = corpus_arguments.read_for_outputs()
    _print_settings(resolve_settings(options, corpus))
    with show_training_progress() as show_progress:
        model = wordkin.train_word2vec(
            corpus, **options, threads=corpus_arguments.threads, progress=show_progress
        )
    _save_and_report(model, output)


@add_flags(UpdateOptions)
def update(
    context: Context,
    path: Annotated[Path, Argument(metavar="MODEL", help="A .wk file from wordkin train.")],
    corpus: Annotated[
        list[str] | None,
        Argument(help="The new text: files, tables or directories. Optional with --drop."),
    ] = None,
    *,
    output: Annotated[Path, Option("--output", "-o", help=f"{OUTPUT_HELP} It may be MODEL.")],
    tokenizer: Annotated[
        TokenizerName | None, Option(help="For a model that was trained on lists of strings.")
    ] = None,
    encoding: EncodingOption = ENCODING,
    column: ColumnOption = None,
    document: DocumentOption = DOCUMENT,
    **options: Any,
) -> None:
    """Continue training a model on new text. Options that are not given are the model's own."""
    paths, freeze, drop_path = corpus or [], options["freeze"], options["drop"]
    if not paths and drop_path is None:
        raise InputError("Give the new text, or --drop.")
    held_out = list(filter(None, [options["held_out"]]))
    inputs = [*list_files([*paths, *held_out]), freeze, drop_path]
    require_update_outputs(path, output, options["checkpoint"], inputs)
    lock_model(context, path, output)
    model = Word2Vec.load(path)
    text: Any = Files(paths, encoding, column, document)
    if paths and tokenizer not in (None, model.vectors.tokenizer):
        corpus_arguments = CorpusArguments(
            paths,
            tokenizer=tokenizer,
            min_count=1,
            encoding=encoding,
            column=column,
            document=document,
        )
        text = corpus_arguments.read_corpus()
        if options["min_count"] is None:
            options["min_count"] = model.vocabulary_policy.min_count
    if drop_path is not None:
        lines = read_word_lines(model.vectors, drop_path, encoding)
        options["drop"] = list(map(model.vectors.preprocessor.parse_word, lines))
    options["freeze"] = _read_frozen_words(model.vectors, freeze, encoding)
    options["held_out"] = Files(held_out, encoding, column, document) if held_out else None
    with show_training_progress() as show_progress:
        model.update(text, **options, progress=show_progress)
    new_count = model.report.new_words if model.report else 0
    print_status(f"The model has {len(model.vocabulary):,} words, {new_count:,} of them new.")
    _save_and_report(model, output)


def _read_frozen_words(vectors: Vectors, freeze: str | None, encoding: str) -> FrozenWords:
    if freeze == "all":
        return "all"
    return read_word_file(vectors, Path(freeze) if freeze else None, encoding)


def _print_settings(settings: Word2VecSettings) -> None:
    """Print the main settings, and any other that differs from its default."""
    shown = [
        f"{option.name.replace('_', ' ')} {value}"
        for option in list_options(Word2VecSettings)
        if (value := getattr(settings, option.name)) != option.default
        or option.name in _ALWAYS_SHOWN
    ]
    print_status(f"Training with {', '.join(shown)}.")


def _save_and_report(model: Word2Vec, output: Path) -> None:
    model.save(output)
    for line in str(model.report).splitlines():
        print_status(line)
    print_status(f"Saved {output}.")

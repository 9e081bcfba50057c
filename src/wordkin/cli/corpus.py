"""The arguments shared by all commands that read a corpus, and `wordkin vocab`."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import wordkin
from wordkin.cli.options import set_parameters
from wordkin.cli.output import JsonFlag, print_status, print_table, show_spinner
from wordkin.distributed.connection import require_workers
from wordkin.errors import InputError
from wordkin.io.files import PathLike
from wordkin.io.output import require_outputs
from wordkin.text import options
from wordkin.text.reading.sources import list_files

if TYPE_CHECKING:
    from wordkin.text.corpus import AnyCorpus

EncodingOption = Annotated[str, Option(help="The text encoding. A byte-order mark overrides it.")]
ColumnOption = Annotated[
    str | None, Option(help="The text or list column of CSV, TSV, JSON Lines or Parquet input.")
]
DocumentOption = Annotated[
    options.DocumentUnit, Option(help="The document unit of plain-text input.")
]
ThreadsOption = Annotated[
    int | None, Option(help="The number of threads. Default: all usable cores.")
]
ClusterOption = Annotated[
    str | None,
    Option(help="Run on Ray: the head node's HOST:PORT, auto, or local. Requires the extra [ray]."),
]
WorkersOption = Annotated[
    int | None,
    Option(
        help="The number of cluster workers, each with --threads threads. "
        "Default: one per node, or 2 for a local cluster."
    ),
]


@dataclass(frozen=True)
class CorpusArguments:
    """The arguments of `Corpus.read` and of `Corpus.with_phrases`."""

    paths: Annotated[
        list[str],
        Argument(
            metavar="CORPUS",
            help="Text files or tables (optionally compressed), directories, or - for stdin.",
        ),
    ]
    _: KW_ONLY
    tokenizer: Annotated[
        options.TokenizerName,
        Option(help="words: lowercased Unicode words. whitespace: split without normalization."),
    ] = options.TOKENIZER
    min_count: Annotated[
        int | None,
        Option(
            help=f"Discard words with a lower count. Default: {options.MIN_COUNT}, "
            "or 1 for a language model."
        ),
    ] = None
    max_vocabulary: Annotated[
        int | None, Option(help="The maximum vocabulary size; keeps the most frequent words.")
    ] = None
    stop_words: Annotated[
        str | None, Option(help="The words to remove: 'english', or the path of a word list.")
    ] = None
    encoding: EncodingOption = options.ENCODING
    column: ColumnOption = None
    document: DocumentOption = options.DOCUMENT
    phrases: Annotated[
        options.PhraseScore | None,
        Option(help="Join phrases, such as new_york, using this scoring function."),
    ] = None
    phrase_threshold: Annotated[
        float | None,
        Option(help="The score a phrase must exceed. Default: 0.5 for npmi, 100 for word2vec."),
    ] = None
    phrase_passes: Annotated[
        int, Option(min=1, help="The number of passes; each can extend the previous one's phrases.")
    ] = 1
    threads: ThreadsOption = None

    def read_corpus(self) -> wordkin.Corpus:
        if self.phrases:
            options.resolve_phrase_threshold(
                self.phrases, self.phrase_threshold
            )  # validate before reading
        elif self.phrase_threshold is not None or self.phrase_passes > 1:
            raise InputError(
                "--phrase-threshold and --phrase-passes require --phrases npmi "
                "or --phrases word2vec."
            )
        with show_spinner("reading"):
            corpus = wordkin.Corpus.read(**self._get_read_keywords())
            for _ in range(self.phrase_passes if self.phrases else 0):
                corpus = corpus.with_phrases(
                    score=self.phrases or options.PHRASE_SCORE,
                    threshold=self.phrase_threshold,
                    threads=self.threads,
                )
        return corpus

    def _get_read_keywords(self) -> dict[str, Any]:
        names = (
            field.name for field in fields(CorpusArguments) if not field.name.startswith("phrase")
        )
        return {name: getattr(self, name) for name in names}

    def list_inputs(self) -> list[PathLike]:
        return [*list_files(self.paths), *filter(None, [self.stop_words])]

    def read_for_outputs(self, *outputs: PathLike) -> wordkin.Corpus:
        """Validate the paths `outputs`, then read the corpus and print its size."""
        require_outputs(outputs, self.list_inputs())
        corpus = self.read_corpus()
        print_corpus_size(corpus)
        return corpus


@dataclass(frozen=True, kw_only=True)
class ClusterCorpusArguments(CorpusArguments):
    """The corpus arguments of commands that can shard the corpus across a cluster."""

    cluster: ClusterOption = None
    workers: WorkersOption = None

    def validate_matrix(self, matrix: str) -> None:
        if matrix == "document" and self.cluster is not None:
            raise InputError(
                f"--matrix document is incompatible with --cluster {self.cluster}: "
                "a cluster computes only window counts. Omit --cluster."
            )

    def read_corpus(self) -> AnyCorpus:  # type: ignore[override]
        if self.cluster is None:
            require_workers(self.cluster, self.workers)
            return super().read_corpus()
        if self.phrases or self.phrase_threshold is not None or self.phrase_passes > 1:
            raise InputError(
                f"Phrase detection is incompatible with --cluster {self.cluster}; "
                "preprocess the corpus with wordkin phrases -o OUTPUT."
            )
        with show_spinner("reading"):
            return wordkin.ShardedCorpus.read(
                **self._get_read_keywords(), cluster=self.cluster, workers=self.workers
            )


def add_corpus_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Expand the first parameter of `command`, a `CorpusArguments`, into a flag for each field."""
    corpus_parameter, *command_parameters = inspect.signature(command).parameters.values()
    paths, *corpus_flags = inspect.signature(corpus_parameter.annotation).parameters.values()

    @functools.wraps(command)
    def run_command(**keywords: Any) -> None:
        corpus_arguments = corpus_parameter.annotation(
            **{field.name: keywords.pop(field.name) for field in (paths, *corpus_flags)}
        )
        command(corpus_arguments, **keywords)

    return set_parameters(run_command, [paths, *command_parameters, *corpus_flags])


def print_corpus_size(corpus: AnyCorpus) -> None:
    print_status(
        f"Read {corpus.text.token_count:,} tokens ({len(corpus.vocabulary):,} distinct words) "
        f"in {len(corpus):,} documents."
    )


@add_corpus_flags
def vocab(corpus_arguments: ClusterCorpusArguments, *, as_json: JsonFlag = False) -> None:
    """Print each word and its count, most frequent first."""
    vocabulary = corpus_arguments.read_corpus().vocabulary
    print_table(zip(vocabulary, vocabulary.counts.tolist(), strict=True), "count", as_json=as_json)

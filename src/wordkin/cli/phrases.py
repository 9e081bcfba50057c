"""`wordkin phrases`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from wordkin.cli.corpus import CorpusArguments, add_corpus_flags
from wordkin.cli.output import JsonFlag, print_lines, print_status
from wordkin.text.display import escape_controls
from wordkin.text.options import PHRASE_SCORE


@add_corpus_flags
def phrases(
    corpus_arguments: CorpusArguments,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the tokenized text, with phrases joined.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print phrases, such as new_york, with counts and scores."""
    corpus_arguments = replace(corpus_arguments, phrases=corpus_arguments.phrases or PHRASE_SCORE)
    corpus = (
        corpus_arguments.read_corpus()
        if output is None
        else corpus_arguments.read_for_outputs(output)
    )
    if output is not None:
        corpus.save(output)
        print_status(f"Saved {output}, with {len(corpus.phrases):,} phrases joined.")
    elif not corpus.phrases:
        print_status("No phrases detected; decrease --phrase-threshold or --min-count.")
    rows = [(phrase.word, phrase.occurrences, phrase.score) for phrase in corpus.phrases]
    if as_json:
        print(
            json.dumps([dict(zip(("phrase", "count", "score"), row, strict=True)) for row in rows])
        )
    elif output is None:
        print_lines(f"{escape_controls(word)}\t{count}\t{score:.4f}" for word, count, score in rows)

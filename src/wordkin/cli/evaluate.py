"""`wordkin evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from wordkin.cli.corpus import EncodingOption, ThreadsOption
from wordkin.cli.output import JsonFlag, print_status, show_spinner
from wordkin.cli.queries import AnalogyMethodOption
from wordkin.cli.query_options import LimitOption
from wordkin.errors import InputError
from wordkin.evaluation.metrics import (
    DEFAULT_RESTRICT,
    AnalogyScore,
    SimilarityScore,
    evaluate_analogies,
    evaluate_similarity,
)
from wordkin.text.display import escape_controls
from wordkin.text.options import ENCODING
from wordkin.vectors.vectors import Vectors

_MULTI_VALUE_FLAGS = "--analogies", "--similarity"

Scores = dict[Path, AnalogyScore | SimilarityScore]


class MultiValueCommand(TyperCommand):
    """Expands `--similarity A B` to `--similarity A --similarity B` if VECTORS comes first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        expanded_args, flag, value_count = [], "", 0
        for argument in args:
            if argument.startswith("-"):
                flag, value_count = argument, 0
            elif (
                (value_count := value_count + 1) > 1
                and flag in _MULTI_VALUE_FLAGS
                and not args[0].startswith("-")
            ):
                expanded_args.append(flag)
            expanded_args.append(argument)
        return super().parse_args(ctx, expanded_args)


def evaluate(
    paths: Annotated[
        list[Path], Argument(metavar="VECTORS...", help="The vector files to compare.")
    ],
    *,
    analogies: Annotated[
        list[Path] | None, Option(help="Files with four words per line and ': section' headers.")
    ] = None,
    similarity: Annotated[
        list[Path] | None, Option(help="Files with two words and a score per line.")
    ] = None,
    method: AnalogyMethodOption = "add",
    restrict: Annotated[
        int, Option(help="Restrict analogies to the first N words; 0 for no limit.")
    ] = DEFAULT_RESTRICT,
    case_sensitive: Annotated[
        bool, Option(help="Match the datasets' words case-sensitively.")
    ] = False,
    limit: LimitOption = None,
    encoding: EncodingOption = ENCODING,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare vectors on analogies and word similarity."""
    if not analogies and not similarity:
        raise InputError("evaluate requires a dataset; pass --analogies or --similarity.")
    results: dict[Path, Scores] = {}
    for path in paths:
        with show_spinner("evaluating"):
            vectors = Vectors.load(path, limit=limit, mmap=True)
            scores = results.setdefault(path, {})
            for dataset_path in analogies or []:
                scores[dataset_path] = evaluate_analogies(
                    vectors,
                    dataset_path,
                    method=method,
                    restrict=restrict,
                    case_sensitive=case_sensitive,
                    encoding=encoding,
                    threads=threads,
                )
            for dataset_path in similarity or []:
                scores[dataset_path] = evaluate_similarity(
                    vectors, dataset_path, case_sensitive=case_sensitive, encoding=encoding
                )
    if as_json:
        records = {str(path): _serialize_scores(scores) for path, scores in results.items()}
        print(json.dumps(records))
        return
    _print_results(results)
    if analogies:
        candidates = f"the first {restrict:,} words" if restrict else "all words"
        print_status(f"Analogies: accuracy by 3Cos{method.title()} among {candidates} (coverage).")
    if similarity:
        print_status("Similarity: Spearman's correlation [95% confidence interval] (coverage).")


def _serialize_scores(scores: dict[Any, Any]) -> dict[str, Any]:
    records = {}
    for name, score in scores.items():
        records[str(name)] = fields = {**asdict(score), "coverage": score.coverage}
        if isinstance(score, AnalogyScore):
            fields |= {"accuracy": score.accuracy, "sections": _serialize_scores(score.sections)}
    return records


def _print_results(results: dict[Path, Scores]) -> None:
    from rich.cells import cell_len, set_cell_size

    columns = [
        [(escape_controls(str(path)), ""), *_format_column(scores)]
        for path, scores in results.items()
    ]
    labels = ["", *(escape_controls(label) for _, label in columns[0][1:])]
    table = [labels, *([cell for cell, _ in column] for column in columns)]
    widths = [max(map(cell_len, column)) for column in table]
    for row in zip(*table, strict=True):
        print("   ".join(set_cell_size(*cell) for cell in zip(row, widths, strict=True)).rstrip())


def _format_column(scores: Scores) -> list[tuple[str, str]]:
    """Return (cell text, row label) for each dataset in `scores` and each analogy section."""
    cells = []
    has_unique_names = len({dataset_path.name for dataset_path in scores}) == len(scores)
    for dataset_path, score in scores.items():
        label = dataset_path.name if has_unique_names else str(dataset_path)
        cells.append((_format_score(score), label))
        if isinstance(score, AnalogyScore):
            cells += [
                (_format_score(section), f"  {name}") for name, section in score.sections.items()
            ]
    return cells


def _format_score(score: AnalogyScore | SimilarityScore) -> str:
    text = "  -  "
    if isinstance(score, AnalogyScore) and score.accuracy is not None:
        text = f"{score.accuracy:.3f}"
    if isinstance(score, SimilarityScore) and score.interval:
        text = f"{score.spearman:.3f} [{score.interval[0]:.2f}, {score.interval[1]:.2f}]"
    # Rounded down, so that 100% means full coverage.
    coverage_percent = 100 * score.covered // max(score.total, 1)
    return f"{text} ({coverage_percent}%)"

"""`wordkin convert` and `wordkin info`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import wordkin
from wordkin.cli.output import JsonFlag, print_status
from wordkin.cli.query_options import LimitOption, VectorsArgument
from wordkin.errors import InputError
from wordkin.io.output import require_outputs
from wordkin.io.schema import KINDS, StoredFile
from wordkin.io.validation import report_invalid
from wordkin.text.display import escape_controls
from wordkin.vectors import formats
from wordkin.vectors.vectors import Vectors

_MAX_LIST_ITEMS = 8  # `info` abbreviates longer lists, to keep each value on one line
_INTERNAL_KEYS = {"total", "sum_of_squares", "scale", "phrases", "compat", "has_custom_tokens"}


def convert(
    path: VectorsArgument,
    target: Annotated[Path | None, Argument(metavar="[OUTPUT]", help="Equivalent to -o.")] = None,
    *,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A .wk, .bin, .vec, .txt, .parquet or .tsv (Projector) file."
        ),
    ] = None,
    format: Annotated[
        formats.Format | None, Option(help="Overrides the format implied by the output's suffix.")
    ] = None,
    limit: LimitOption = None,
    no_header: Annotated[
        bool, Option("--no-header", help="Parse each line as a word and a vector, even if numeric.")
    ] = False,
) -> None:
    """Convert vectors to another format. For a model, only its vectors are written."""
    output_paths = [argument for argument in (target, output) if argument is not None]
    if len(output_paths) != 1:
        raise InputError(
            f"convert requires exactly one output path, not {len(output_paths)}; "
            "use wordkin convert VECTORS -o OUTPUT."
        )
    [output] = output_paths
    output_files = formats.list_output_files(output, format)
    require_outputs(output_files, formats.list_input_files(path))
    vectors = Vectors.load(path, limit=limit, mmap=True, no_header=no_header)
    vectors.save(output, format=format)
    print_status(f"Saved {len(vectors):,} vectors in {' and '.join(map(str, output_files))}.")


def info(
    path: Annotated[Path, Argument(metavar="FILE", help="Vectors or a model, in any format.")],
    *,
    as_json: JsonFlag = False,
) -> None:
    """Print a file's metadata and training settings."""
    description = _describe_file(path)
    if as_json:
        print(json.dumps(description))
        return
    fields = dict(_flatten_description(description))
    width = max(map(len, fields))
    for name, value in fields.items():
        print(escape_controls(f"{name.replace('_', ' '):{width}}  {_format_value(value)}"))


def _describe_file(path: Path) -> dict[str, Any]:
    try:
        content = formats.read_vector_file(path, None, *KINDS, mmap=True)
    except formats.LanguageModelError:
        return _describe_language_model("ARPA", path)
    if not isinstance(content, StoredFile):
        return _describe_vocabulary(content.format, "vectors", content.words) | {
            "dim": content.matrix.shape[1]
        }
    if content.kind == "ngram":
        return _describe_language_model("wordkin", path)
    with report_invalid(path):
        return _describe_stored_file(content)


def _describe_stored_file(content: StoredFile) -> dict[str, Any]:
    description = _describe_vocabulary("wordkin", content.kind, content.words)
    arrays = content.arrays
    if content.kind == "checkpoint":
        return description | {
            "settings": content.metadata["options"],
            "history": content.metadata["state"]["history"],
        }
    first_row = Vectors.from_stored(content, 1)
    description |= {"dim": first_row.dim, "phrases": len(first_row.phrases) or None}
    if "counts" in arrays:
        description["tokens"] = int(arrays["counts"].sum())
    if "singular_values" in arrays:
        values = arrays["singular_values"]
        description["singular_values"] = values.tolist()
        description["explained_variance"] = float(
            values @ values / content.metadata["sum_of_squares"]
        )
        if content.metadata["window"] is None:
            description["documents"] = len(arrays["column_vectors"])
    return description | {
        name: value for name, value in content.metadata.items() if name not in _INTERNAL_KEYS
    }


def _describe_language_model(format: str, path: Path) -> dict[str, Any]:
    model = wordkin.NgramModel.load(path, mmap=True)
    return _describe_vocabulary(format, "ngram", model.vocabulary.words) | {
        "order": model.order,
        "ngrams": model.ngram_counts,
        "tokenizer": model.tokenizer,
        "stop_words": sorted(model.stop_words, key=repr),
        "training": model.training,
    }


def _describe_vocabulary(format: str, kind: str, words: Any) -> dict[str, Any]:
    return {
        "format": format,
        "kind": kind,
        "words": len(words),
        "first_words": words[:_MAX_LIST_ITEMS],
    }


def _flatten_description(description: dict[str, Any]) -> list[tuple[str, Any]]:
    fields = []
    for name, value in description.items():
        if name == "report" and isinstance(value, dict):
            fields += [(f"last run: {key}", item) for key, item in value.items()]
        elif isinstance(value, dict):
            fields += [(name if key == "name" else key, item) for key, item in value.items()]
        else:
            fields.append((name, value))
    return [(name, value) for name, value in fields if value not in (None, [])]


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        items = [
            f"({_format_value(item)})" if isinstance(item, list) else _format_value(item)
            for item in value
        ]
        return ", ".join(
            items
            if len(items) <= _MAX_LIST_ITEMS
            else [*items[: _MAX_LIST_ITEMS - 1], "...", items[-1]]
        )
    return f"{value:.4g}" if isinstance(value, float) else str(value)

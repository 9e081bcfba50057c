"""Directory traversal that yields data files, and skips the metadata files of other tools."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wordkin.errors import InputError
from wordkin.io.files import read_utf8, split_nonblank_lines
from wordkin.io.validation import report_invalid

# Hidden files and editor backups; Spark and Hadoop job metadata; macOS and Windows system files.
_IGNORED = re.compile(
    r"\..*|.*~|~\$.*"
    r"|_(temporary|SUCCESS|(common_|spark_)?metadata|(started|committed)_\w+)"
    r"|__MACOSX|Thumbs\.db|desktop\.ini",
    re.DOTALL,
)
# These table formats retain the files of deleted and rewritten rows.
_UNSUPPORTED_TABLES = {"Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
_COMMIT_PATTERN = "[0-9]" * 20 + ".json"


def walk_directory(directory: Path) -> Iterator[Path]:
    """Yield the data files under `directory` recursively, in sorted order."""
    for table_format, pattern in _UNSUPPORTED_TABLES.items():
        if any(directory.glob(pattern)):
            raise _create_table_error(directory, f"is an Apache {table_format} table")
    if (directory / "_delta_log").is_dir():
        yield from _list_delta_files(directory)
        return
    for path in sorted(directory.iterdir()):
        if _IGNORED.fullmatch(path.name):
            continue
        if not path.is_dir():
            yield path
        elif not directory.resolve().is_relative_to(path.resolve()):  # else a symbolic link cycle
            yield from walk_directory(path)


def _list_delta_files(directory: Path) -> list[Path]:
    """Replay a Delta Lake log, and return the files of the table's latest version."""
    commits = sorted((directory / "_delta_log").glob(_COMMIT_PATTERN))
    if not commits or int(commits[-1].stem) != len(commits) - 1:
        raise _create_table_error(directory, "is a Delta table whose early commits are deleted")
    is_fully_live: dict[str, bool] = {}  # by file: whether it has no deletion vector
    column_mapping = "none"
    for commit in commits:
        with report_invalid(commit):
            actions = list(map(json.loads, split_nonblank_lines(read_utf8(commit))))
            # A commit may remove a file and add it again with a deletion vector, in either order.
            for action in sorted(actions, key=lambda action: "add" in action):
                if added := action.get("add"):
                    is_fully_live[added["path"]] = not added.get("deletionVector")
                elif removed := action.get("remove"):
                    is_fully_live.pop(removed["path"], None)
                elif metadata := action.get("metaData"):
                    configuration = metadata.get("configuration") or {}
                    column_mapping = configuration.get("delta.columnMapping.mode", "none")
    for feature, is_used in (
        ("deletion vectors", not all(is_fully_live.values())),
        ("column mapping", column_mapping != "none"),
        ("files outside its directory", any(map(_is_external_path, is_fully_live))),
    ):
        if is_used:
            raise _create_table_error(directory, f"is a Delta table with {feature}")
    return sorted(directory / unquote(path) for path in is_fully_live)


def _is_external_path(uri: str) -> bool:
    path = Path(unquote(uri))
    return bool(urlsplit(uri).scheme) or path.is_absolute() or ".." in path.parts


def _create_table_error(directory: Path, cause: str) -> InputError:
    return InputError(
        f"{directory} {cause}, so its files may not match its current rows; export it to Parquet."
    )

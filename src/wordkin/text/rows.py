"""The rows of a file with all their columns, for commands that append result columns."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wordkin.io.table_writer import Columns
from wordkin.text.preprocessor import TextPreprocessor
from wordkin.text.reading.sources import Files, list_files
from wordkin.text.vocabulary import parse_integer


class TableRows(NamedTuple):
    cells: list[Any]
    """Each row's text, or its list of words."""
    columns: Columns

    def list_documents(self, preprocessor: TextPreprocessor) -> Iterator[Any]:
        """Yield the cells as model input, parsing strings if the model's words are integers."""
        for cell in self.cells:
            has_integers = isinstance(cell, str) and preprocessor.has_integer_words
            yield list(map(parse_integer, cell.split())) if has_integers else cell

    def append_columns(self, results: Columns, prefix: str) -> Columns:
        """Return all columns. Prepend `prefix` to the names of `results` if any name collides."""
        while not {name for name, _ in self.columns}.isdisjoint(name for name, _ in results):
            results = [(prefix + name, values) for name, values in results]
        return self.columns + results


def read_rows(files: Files) -> TableRows:
    """Read every row of `files`, including blank ones. Plain text has the single column "text"."""
    if files.column is None:
        content = b"".join(Files(files.paths, files.encoding, keep_blank=True).read_content()[1])
        lines = [line.decode() for line in content.splitlines()]
        return TableRows(lines, [("text", lines)])
    from wordkin.text.reading import tables  # imports Arrow

    batches = [
        batch
        for path in list_files(files.paths)
        for batch in tables.read_batches(path, files.column, files.encoding, all_columns=True)
    ]
    empty = [] if any(tables.is_list_array(batch.cells) for batch in batches) else ""
    cells = [cell or empty for batch in batches for cell in batch.cells.to_pylist()]
    return TableRows(cells, tables.concatenate_batches(batches))

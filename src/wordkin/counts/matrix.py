"""A labelled sparse matrix: rows are words, and columns are context words or documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array, eye_array

from wordkin.counts.pipeline import CountPipeline
from wordkin.errors import InputError
from wordkin.text.options import Word
from wordkin.text.vocabulary import WordList
from wordkin.vectors.matrices import to_dense
from wordkin.vectors.vectors import Vectors

if TYPE_CHECKING:
    from pandas import DataFrame

_PRINTED_ROWS, _PRINTED_COLUMNS = 30, 20  # about one terminal screen


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """The result of `cooccurrence`, `word_document` or a weighting. `str` formats it as a table.

    Args:
        matrix: The raw or weighted counts.
        rows: The words, in descending order of frequency.
        columns: The context words, or the document indices.
        pipeline: The preprocessing, window and weighting that produced `matrix`.
    """

    matrix: csr_array
    rows: list[Word]
    columns: Sequence[Word]
    pipeline: CountPipeline

    @cached_property
    def vectors(self) -> Vectors:
        """The unreduced rows, as sparse vectors."""
        return Vectors(self.rows, self.matrix, **self.pipeline.get_text_options())

    def to_frame(self) -> "DataFrame":
        """Return a dense pandas DataFrame, labelled with `rows` and `columns`."""
        from pandas import DataFrame

        return DataFrame(to_dense(self.matrix), index=self.rows, columns=self.columns)

    def __repr__(self) -> str:
        column_kind = "context words" if self.pipeline.window else "documents"
        size = f"{len(self.rows):,} words by {len(self.columns):,} {column_kind}"
        return f"<Counts of {size}, {self.matrix.nnz:,} cells not zero>"

    def __str__(self) -> str:
        preview = self.matrix[:_PRINTED_ROWS, :_PRINTED_COLUMNS].toarray()
        decimals = 0 if (preview == preview.round()).all() else 2
        table = [["", *map(str, self.columns[:_PRINTED_COLUMNS])]]
        for word, row in zip(self.rows, preview, strict=False):
            table.append([str(word), *(f"{cell:.{decimals}f}" for cell in row)])
        label_width, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = [
            "  ".join(
                [
                    row[0].ljust(label_width),
                    *(cell.rjust(width) for cell, width in zip(row[1:], widths, strict=True)),
                ]
            )
            for row in table
        ]
        if preview.shape != self.matrix.shape:
            lines.append(f"The top left corner of {self!r}")
        return "\n".join(lines)


def require_counts(counts: object) -> None:
    if not isinstance(counts, Counts):
        raise InputError(
            "counts must be the result of cooccurrence or word_document, "
            f"not a {type(counts).__name__}."
        )


def one_hot(vocabulary: WordList | Sequence[Word]) -> Vectors:
    """Return sparse vectors in which word i is the i-th unit vector, so all are orthogonal.

    Args:
        vocabulary: `corpus.vocabulary`, or a list or tuple of words.
    """
    if not isinstance(vocabulary, WordList | list | tuple):
        type_name = type(vocabulary).__name__
        raise InputError(
            f"vocabulary must be corpus.vocabulary or a list of words, not a {type_name}."
        )
    return Vectors(vocabulary, eye_array(len(vocabulary), dtype=np.float32, format="csr"))

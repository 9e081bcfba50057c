"""The nearest neighbours of many words: the batched search and its result table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wordkin.arrays import Floats
from wordkin.io.files import PathLike
from wordkin.io.table_writer import get_table_format, write_parquet, write_records
from wordkin.text.options import Word
from wordkin.vectors.normalized import NormalizedMatrix
from wordkin.vectors.search import Ranking, RowIndices, TileScorer, find_top_rows_batched

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = "word", "rank", "neighbour", "similarity"
_NO_NEIGHBOUR = -1


@dataclass(frozen=True, eq=False, repr=False)
class Neighbours(Sequence[Ranking]):
    """The result of `Vectors.nearest_many`. Item i equals `Vectors.nearest(words[i])`.

    Args:
        words: The query words.
        vocabulary: All words of the vectors.
        rows: For each query word, the indices of its neighbours in `vocabulary`, padded with -1.
        scores: The cosine similarity for each element of `rows`.
    """

    words: list[Word]
    vocabulary: list[Word]
    rows: RowIndices
    scores: Floats

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[query_index] for query_index in range(len(self))[index]]
        pairs = zip(self.rows[index].tolist(), self.scores[index].tolist(), strict=True)
        return [(self.vocabulary[row], score) for row, score in pairs if row != _NO_NEIGHBOUR]

    def __repr__(self) -> str:
        return f"<Neighbours of {len(self):,} words>"

    def iter_records(self) -> Iterator[tuple[Word, int, Word, float]]:
        """Yield each table row as (word, rank, neighbour, similarity). Ranks start at 1."""
        for word, ranking in zip(self.words, self, strict=True):
            for rank, (neighbour, score) in enumerate(ranking, 1):
                yield word, rank, neighbour, score

    def iter_dicts(self) -> Iterator[dict[str, Any]]:
        """Yield each table row as a dictionary keyed by column name."""
        return (dict(zip(_COLUMNS, record, strict=True)) for record in self.iter_records())

    def to_frame(self) -> "DataFrame":
        """Return a DataFrame with the columns `word`, `rank`, `neighbour` and `similarity`."""
        from pandas import DataFrame

        return DataFrame(
            self._build_columns(np.array(self.words, object), np.array(self.vocabulary, object))
        ).infer_objects()

    def save(self, path: PathLike) -> None:
        """Write the table with the columns `word`, `rank`, `neighbour` and `similarity`.

        Args:
            path: A `.csv`, `.tsv`, `.jsonl` or `.parquet` file. In CSV and TSV, a word that a
                spreadsheet would evaluate as a formula is prefixed with an apostrophe.
        """
        suffix = get_table_format(path)
        if suffix == ".parquet":
            from wordkin.vectors.formats import parquet  # imports Arrow

            arrays = map(parquet.to_arrow_array, (self.words or self.vocabulary, self.vocabulary))
            write_parquet(path, list(self._build_columns(*arrays).items()))
        elif suffix == ".jsonl":
            write_records(path, _COLUMNS, self.iter_records())
        else:
            rounded = ((*fields, f"{score:.6f}") for *fields, score in self.iter_records())
            write_records(path, _COLUMNS, rounded)

    def _build_columns(self, words: Any, vocabulary: Any) -> dict[str, Any]:
        """Return the columns by name. `words` and `vocabulary` are NumPy or Arrow arrays."""
        queries, ranks = np.nonzero(self.rows != _NO_NEIGHBOUR)
        neighbours, scores = vocabulary.take(self.rows[queries, ranks]), self.scores[queries, ranks]
        columns = words.take(queries), ranks + 1, neighbours, scores
        return dict(zip(_COLUMNS, columns, strict=True))


def find_neighbours(
    vocabulary: list[Word],
    normalized: NormalizedMatrix,
    query_rows: RowIndices,
    candidate_rows: RowIndices | None,
    k: int,
    threads: int | None,
) -> Neighbours:
    """Return the `k` nearest other rows of each of `query_rows`, from `candidate_rows` or all."""
    if candidate_rows is None:
        candidates, candidate_rows = normalized, np.arange(len(vocabulary))
    else:
        candidates = normalized.select_rows(candidate_rows)

    def create_scorer(batch: slice) -> TileScorer:
        return partial(candidates.compute_cosines, normalized[query_rows[batch]])

    # Search for k + 1 rows, since one of them may be the query itself.
    shape = len(query_rows), len(candidate_rows), normalized.matrix.shape[1]
    indices, scores = find_top_rows_batched(create_scorer, shape, k + 1, threads)
    rows = candidate_rows[indices]
    rows[rows == query_rows[:, None]] = _NO_NEIGHBOUR
    order = np.argsort(rows == _NO_NEIGHBOUR, axis=1, kind="stable")[:, :k]
    rows, scores = np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)
    query_words = [vocabulary[row] for row in query_rows.tolist()]
    return Neighbours(query_words, vocabulary, rows, scores.clip(-1, 1))

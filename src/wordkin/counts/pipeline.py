"""The stages that produced a matrix from text, stored so that fold-in can repeat them."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles
from wordkin.counts.options import WeightingOptions, WindowOptions
from wordkin.errors import validate_integer, validate_number
from wordkin.io.schema import StoredFile, decode_options, encode_options
from wordkin.text.options import TokenizerName, Word
from wordkin.text.phrases import Phrases

if TYPE_CHECKING:
    from wordkin.text.corpus import AnyCorpus


class Marginals(NamedTuple):
    """The statistics that a weighting computes for the matrix, each row and each column."""

    total: float
    rows: Doubles
    columns: Doubles


@dataclass(frozen=True, eq=False)
class CountPipeline:
    tokenizer: TokenizerName | None
    phrases: Phrases
    stop_words: frozenset[Word]
    window: WindowOptions | None
    """None for the word-document matrix."""
    weighting: WeightingOptions
    marginals: Marginals

    @classmethod
    def from_corpus(cls, corpus: AnyCorpus, window: WindowOptions | None) -> Self:
        """Return the pipeline of the unweighted counts of `corpus`."""
        word_count = len(corpus.vocabulary)
        marginals = Marginals(
            0, np.zeros(word_count), np.zeros(word_count if window else len(corpus))
        )
        return cls(
            corpus.tokenizer,
            corpus.phrases,
            corpus.stop_words,
            window,
            WeightingOptions(),
            marginals,
        )

    def get_text_options(self) -> dict[str, Any]:
        """Return the arguments of `Vectors` that configure text preprocessing."""
        return {
            "tokenizer": self.tokenizer,
            "phrases": self.phrases,
            "stop_words": self.stop_words,
            "has_custom_tokens": self.tokenizer is None,
        }

    def to_stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata = {
            "stop_words": sorted(self.stop_words, key=repr),
            "window": self.window and encode_options(self.window),
            "weighting": encode_options(self.weighting),
            "total": self.marginals.total,
        }
        return metadata, {
            "row_margins": self.marginals.rows,
            "column_margins": self.marginals.columns,
        }

    @classmethod
    def from_stored(cls, stored: StoredFile, column_count: int) -> Self:
        window_metadata = stored.get_value("window")
        total = stored.get_value("total")
        row_count = len(stored.words)
        window = None if window_metadata is None else decode_options(WindowOptions, window_metadata)
        if window:  # the columns are a prefix of the rows
            validate_integer("The length of column_vectors", column_count, 1, row_count)
        validate_number("total", total, 0, sys.float_info.max)
        rows = stored.get_array("row_margins", row_count)
        columns = stored.get_array("column_margins", column_count)
        return cls(
            stored.get_value("tokenizer"),
            Phrases.from_stored(stored.get_value("phrases")),
            frozenset(stored.get_value("stop_words")),
            window,
            decode_options(WeightingOptions, stored.get_value("weighting")),
            Marginals(total, rows, columns),
        )

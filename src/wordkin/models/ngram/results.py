"""The results of scoring text with a language model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles


@dataclass(frozen=True)
class Evaluation:
    """A model's perplexity on a text. `tokens` includes a </s> for each sentence."""

    perplexity: float
    perplexity_known: float
    """The perplexity with unknown words excluded."""
    tokens: int
    unknown: int
    sentences: int


class RowScores(NamedTuple):
    """Arrays with an element for each input row. `tokens` includes the row's </s>."""

    log_probability: Doubles
    tokens: NDArray[np.int64]
    unknown: NDArray[np.int64]
    perplexity: Doubles

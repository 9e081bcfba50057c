"""The options of a language model, with their defaults and limits."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wordkin.errors import InputError, validate_integer
from wordkin.io.files import PathLike, require_suffix
from wordkin.options import Options, ThreadOptions, declare_option

Smoothing = Literal["kneser-ney", "add-k", "none"]
type Seed = int | np.random.Generator | None  # lazy, since numpy.random is slow to import

MAX_ORDER = 20  # each order costs a counting pass and a trie level
MIN_COUNT = 1  # by default no word becomes <unk>
MAX_WORDS = 100  # terminates a generated sentence that never samples </s>


@dataclass(frozen=True, kw_only=True)
class NgramSettings(Options):
    """The options that determine the probabilities. They are saved with the model."""

    order: int = declare_option(
        3, "1 for unigrams, 2 for bigrams and so on.", limits=(1, MAX_ORDER)
    )
    smoothing: Smoothing = declare_option(
        "kneser-ney", "Interpolated modified Kneser-Ney, add-k, or none for maximum likelihood."
    )
    k: float = declare_option(1.0, "The pseudocount of add-k smoothing.", limits=(1e-9, 1e6))

    def validate_combination(self) -> None:
        if self.k != NgramSettings.k and self.smoothing != "add-k":
            raise InputError(
                f"k={self.k:g} applies to add-k smoothing only, but smoothing={self.smoothing!r}; "
                "select add-k or omit k."
            )


@dataclass(frozen=True, kw_only=True)
class CutoffOptions(Options):
    min_count: int | None = declare_option(
        None,
        "Words that occur less often become <unk>.",
        limits=(1, math.inf),
        default_help=f"the min_count given to the corpus, or else {MIN_COUNT}",
    )


@dataclass(frozen=True, kw_only=True)
class NgramOptions(NgramSettings, CutoffOptions, ThreadOptions):
    """The keywords of `train_ngram`."""


def create_generator(seed: Seed) -> np.random.Generator:
    if not isinstance(seed, np.random.Generator | None):
        validate_integer("seed", seed, 0)
    return np.random.default_rng(seed)


def get_output_format(path: PathLike) -> str:
    return require_suffix(path, (".wk", ".arpa"), "a language model")

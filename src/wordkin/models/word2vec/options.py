"""The options of word2vec. The keywords, flags and stored settings all derive from these."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wordkin.arrays import Ids
from wordkin.errors import InputError, validate_integer
from wordkin.options import declare_option
from wordkin.sgd.batch import MAX_WINDOW
from wordkin.sgd.encoder import Encoder, Pooling, RowComposition
from wordkin.sgd.losses.factory import LossName, create_loss
from wordkin.sgd.options import LEARNING_RATE_LIMITS, MAX_DIM, RunOptions, SgdSettings
from wordkin.sgd.protocols import Counts, Loss
from wordkin.text.options import Word
from wordkin.vectors.subwords import MAX_NGRAM_LENGTH
from wordkin.vectors.vectors import Vectors

Architecture = Literal["skipgram", "cbow"]
Preset = Literal["best"]
Window = int | Literal["document"]
FrozenWords = Literal["all"] | Iterable[Word] | None

MAX_NEGATIVE = 1_000  # scratch memory grows with it
NO_SUBWORDS = 0, 0
# Skip-gram makes an update for each word of a window where CBOW makes one, so it needs fewer.
SKIPGRAM_DEFAULTS = {"window": 8, "negative": 5}

_FITTED = "fitted to the corpus"
_FREEZE_HELP = "Words whose vectors stay unchanged, or 'all'. The flag takes a file of words."


@dataclass(frozen=True, kw_only=True)
class Word2VecSettings(SgdSettings):
    """Saved with the model. `defaults.resolve_settings` fits those not given to the corpus."""

    architecture: Architecture = declare_option(
        "cbow", "The context predicts the word (cbow), or the word its context (skipgram)."
    )
    loss: LossName = declare_option(
        "negative", "Negative sampling, hierarchical softmax, both, or the full softmax."
    )
    dim: int = declare_option(
        100, "The length of each vector.", limits=(1, MAX_DIM), default_help="100, or that of start"
    )
    window: Window = declare_option(
        12,
        "The number of context words on each side, or 'document' for all.",
        limits=(1, MAX_WINDOW),
        default_help=f"12; {SKIPGRAM_DEFAULTS['window']} for skipgram",
        flag_type=str,
    )
    left: int | None = declare_option(None, "Replaces window on the left.", limits=(0, MAX_WINDOW))
    right: int | None = declare_option(
        None, "Replaces window on the right.", limits=(0, MAX_WINDOW)
    )
    shrink_window: bool = declare_option(
        True, "Draw each window's size from 1 to window, so that near words count more."
    )
    position_weights: bool = declare_option(
        False, "Let CBOW learn a weight for each position in the window and each dimension."
    )
    subwords: tuple[int, int] = declare_option(
        NO_SUBWORDS,
        "The minimum and maximum length of character n-grams, such as 3 and 6; 0 and 0 for none.",
        default_help="none",
    )
    negative: int = declare_option(
        7,
        "The number of negative samples per target.",
        limits=(0, MAX_NEGATIVE),
        default_help=f"7; {SKIPGRAM_DEFAULTS['negative']} for skipgram",
    )
    noise_power: float = declare_option(
        0.75,
        "Negative samples are drawn by their count raised to this power.",
        limits=(-2, 2),
        default_help=_FITTED,
    )
    sample: float = declare_option(
        1e-4,
        "Words with a higher frequency are subsampled; 0 keeps all.",
        limits=(0, 1),
        default_help=_FITTED,
    )
    epochs: int = declare_option(
        5, "The number of passes over the corpus.", limits=(1, math.inf), default_help=_FITTED
    )
    learning_rate: float = declare_option(
        0.025, "The initial learning rate.", limits=LEARNING_RATE_LIMITS, default_help=_FITTED
    )
    vectors: Literal["input", "output", "sum"] = declare_option(
        "input",
        "Which matrix becomes the word vectors.",
        default_help="sum for cbow with negative sampling, otherwise input",
    )
    center: bool = declare_option(False, "Subtract the mean from the word vectors.")
    remove_top: int = declare_option(0, "Remove the mean and this many principal components.")
    whiten: float = declare_option(
        0.0,
        "From 0 to 1: how far to equalize the variances of the principal components.",
        limits=(0, 1),
        default_help="0",
    )
    cbow_mean: bool = declare_option(
        True, "If false, h is the sum of the context's vectors. For `compat`.", is_public=False
    )

    def validate_combination(self) -> None:
        super().validate_combination()
        if self.left == self.right == 0:
            raise InputError("left and right are both 0, so no word has a context.")
        if self.position_weights and (self.architecture != "cbow" or self.window == "document"):
            raise InputError("position_weights requires architecture='cbow' and a numeric window.")
        self._validate_subwords()
        if self.loss in ("negative", "both"):
            validate_integer("negative", self.negative, 1, MAX_NEGATIVE)
        if self.vectors != "input" and self.has_tree:
            raise InputError(
                f"loss={self.loss!r} has no output vector for a word; use vectors='input'."
            )
        validate_integer("remove_top", self.remove_top, 0, self.dim - 1)

    def _validate_subwords(self) -> None:
        if not isinstance(self.subwords, tuple | list) or len(self.subwords) != 2:
            raise InputError(
                f"subwords must be two lengths, such as (3, 6), not {self.subwords!r}."
            )
        if tuple(self.subwords) != NO_SUBWORDS:
            min_length, max_length = self.subwords
            validate_integer("The minimum length in subwords", min_length, 1, MAX_NGRAM_LENGTH)
            validate_integer(
                "The maximum length in subwords", max_length, min_length, MAX_NGRAM_LENGTH
            )
            if self.vectors == "output":
                raise InputError("Output vectors have no subwords; use vectors='input' or 'sum'.")
        object.__setattr__(self, "subwords", tuple(map(int, self.subwords)))

    @property
    def has_tree(self) -> bool:
        return self.loss in ("hierarchical", "both")

    @property
    def has_subwords(self) -> bool:
        return self.subwords != NO_SUBWORDS

    @property
    def pooling(self) -> Pooling:
        """In skip-gram with a logistic loss, each context word predicts the centre. Over a corpus
        those are the same pairs as the reverse, and a window's pairs then share output rows."""
        if self.architecture == "cbow":
            return "mean" if self.cbow_mean else "sum"
        return "centre" if self.loss == "softmax" else "none"

    def count_position_rows(self) -> int:
        return sum(int(self.window if side is None else side) for side in (self.left, self.right))

    def create_encoder(self, composition: RowComposition | None = None) -> Encoder:
        return Encoder(self.pooling, composition, self.has_subwords, self.position_weights)

    def create_loss(self, counts: Counts, tree: Ids | None = None) -> Loss:
        return create_loss(self.loss, counts, self.negative, self.noise_power, tree)


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Word2VecSettings, RunOptions):
    """The keywords of `train_word2vec`."""

    preset: Preset | None = declare_option(
        None, "best trades time for quality. Options that are given override it."
    )
    start: Vectors | None = declare_option(
        None, "Initial vectors for the corpus's words. The flag takes a file.", flag_type=Path
    )
    freeze: FrozenWords = declare_option(None, _FREEZE_HELP, flag_type=str)


@dataclass(frozen=True, kw_only=True)
class UpdateOptions(RunOptions):
    """The keywords of `Word2Vec.update`."""

    epochs: int | None = declare_option(
        None, "The number of passes over the new text.", default_help="the model's"
    )
    learning_rate: float | None = declare_option(
        None,
        "The initial learning rate.",
        default_help="the model's; for CBOW, down to half of it if the new text is small",
    )
    seed: int | None = declare_option(
        None,
        "Makes the result bit-identical with any number of threads.",
        default_help="the model's",
    )
    min_count: int | None = declare_option(
        None,
        "The count, over all texts, at which a word is added.",
        limits=(1, math.inf),
        default_help="that given to the new corpus, or else the model's",
    )
    max_vocabulary: int | None = declare_option(
        None, "No word is added beyond this many.", limits=(1, math.inf), default_help="the model's"
    )
    blend: bool = declare_option(
        True,
        "Scale a known word's update by the new text's fraction of its occurrences. "
        "Without this, the model fits the new text and forgets much of the old.",
    )
    freeze: FrozenWords = declare_option(None, _FREEZE_HELP, flag_type=str)
    drop: Iterable[Word] | None = declare_option(
        None,
        "Words to remove, and to keep out during this update. The flag takes a file of words.",
        flag_type=Path,
    )

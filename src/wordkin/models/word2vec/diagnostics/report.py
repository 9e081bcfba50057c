"""Whether a run is likely to have given good vectors."""

from dataclasses import dataclass

import numpy as np

from wordkin.arrays import Floats
from wordkin.vectors.matrices import compute_row_lengths

_MAX_MEAN_COSINE = 0.8  # above it, the common direction dominates all similarities
_MAX_LOSS_RATIO = 0.99  # loss / baseline_loss: a smaller improvement is no evidence of learning


@dataclass(frozen=True)
class Report:
    """Statistics of a model's last run. `print` shows them.

    Attributes:
        tokens: The number of tokens in the text, without stop words.
        tokens_dropped: How many of those are not in the vocabulary.
        subsampled: The fraction of the other tokens that an epoch skips.
        new_words: The number of words that had no vector before.
        loss: The mean loss of `epoch`.
        summed_loss: The sum over all examples of all epochs.
        chance_loss: The loss with zero weights.
        mean_cosine: The mean over all pairs of words, before any centring.
        epoch: The epoch, counted from 1, whose weights the model has.
        held_out_loss: The loss on `held_out` after `epoch`, or None.
        held_out_coverage: The fraction of its tokens that are in the vocabulary, or None.
        unigram_loss: The loss of the best model that ignores context; None if the file lacks it.
        isolated_words: The number of words that never had a context, and so have a zero vector.
        has_independent_words: Whether adjacent words are as independent as shuffled ones.
    """

    tokens: int
    tokens_dropped: int
    subsampled: float
    new_words: int
    loss: float
    summed_loss: float
    chance_loss: float
    mean_cosine: float
    epoch: int
    held_out_loss: float | None
    held_out_coverage: float | None
    unigram_loss: float | None = None
    isolated_words: int = 0
    has_independent_words: bool = False

    @property
    def baseline_loss(self) -> float:
        """The loss that a useful model must be below."""
        return self.chance_loss if self.unigram_loss is None else self.unigram_loss

    @property
    def coverage(self) -> float:
        """The fraction of the tokens that have a vector."""
        return 1 - self.tokens_dropped / self.tokens

    @property
    def problems(self) -> list[str]:
        """Reasons to distrust the vectors. Training issues them as warnings."""
        remedy = "raise epochs or the learning rate, or add text"
        is_collapsed = self.mean_cosine > _MAX_MEAN_COSINE
        if self.loss > _MAX_LOSS_RATIO * self.baseline_loss:
            collapse_clause = ", and its vectors have collapsed" if is_collapsed else ""
            return [
                f"The model has learned next to nothing{collapse_clause}: its loss is "
                f"{self.loss:.3f}, against {self.baseline_loss:.3f} for a model that ignores "
                f"context. Check that the word order is meaningful, or {remedy}."
            ]
        if self.has_independent_words:
            return [
                "Adjacent words of the text are statistically independent, so the model can only "
                "have memorized it. Check that the tokens were not shuffled across documents."
            ]
        if is_collapsed:
            return [f"The vectors have collapsed: they all point nearly the same way; {remedy}."]
        return []

    def __str__(self) -> str:
        lines = [
            f"The vocabulary covers {self.coverage:.1%} of the text; {self.tokens_dropped:,} "
            f"tokens were dropped. Each epoch skipped {self.subsampled:.0%} of the rest.",
            f"Loss {self.loss:.3f} in epoch {self.epoch}, against {self.baseline_loss:.3f} without "
            f"context. Mean cosine between words {self.mean_cosine:.2f}.",
        ]
        if self.isolated_words:
            lines.append(f"{self.isolated_words:,} words had no context, and have a zero vector.")
        if self.held_out_loss is not None:
            covered = f"{self.held_out_coverage:.1%} of that text covered"
            lines.append(f"Held-out loss {self.held_out_loss:.3f}, with {covered}.")
        return "\n".join(lines)


def compute_mean_cosine(matrix: Floats) -> float:
    """Over all pairs: |sum of n unit vectors|^2 = n + the sum of their n (n - 1) cosines."""
    unit_sum = np.einsum("i,ij->j", 1 / np.maximum(compute_row_lengths(matrix), 1e-20), matrix)
    return float(
        (np.sum(unit_sum.astype(np.float64) ** 2) - len(matrix)) / (len(matrix) * (len(matrix) - 1))
    )

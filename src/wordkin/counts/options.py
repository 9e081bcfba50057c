"""The options of counting, weighting and factorization. They are saved with a model."""

from dataclasses import dataclass
from typing import Literal

from wordkin.errors import InputError
from wordkin.options import Options, declare_option

Ramp = Literal["flat", "linear", "harmonic"]
WeightingName = Literal["count", "ppmi", "pearson", "coals", "tfidf", "log-entropy"]

MAX_WINDOW = 10_000  # counting time is linear in the window size
MAX_DIM = 2_000  # the solver's convergence check is cubic in the number of components
DEFAULT_DIM = 100  # trades explained variance against time and memory
COALS_COLUMNS = 14_000  # as in Rohde, Gonnerman and Plaut (2006)


@dataclass(frozen=True, kw_only=True)
class WindowOptions(Options):
    """The size of the context window and the weight at each distance."""

    window: int = declare_option(
        10,
        "The number of context words on each side.",
        limits=(1, MAX_WINDOW),
        default_help="10; 4 for coals",
    )
    left: int | None = declare_option(None, "Replaces window on the left.", limits=(0, MAX_WINDOW))
    right: int | None = declare_option(
        None, "Replaces window on the right.", limits=(0, MAX_WINDOW)
    )
    ramp: Ramp = declare_option(
        "harmonic",
        "The weight at distance d: 1 (flat), window + 1 - d (linear) or 1 / d (harmonic).",
        default_help="harmonic; linear for coals",
    )

    def validate_combination(self) -> None:
        if not any(self.widths):
            raise InputError("left and right are both 0, so the window is empty; increase one.")

    @property
    def widths(self) -> tuple[int, int]:
        return (
            self.window if self.left is None else self.left,
            self.window if self.right is None else self.right,
        )

    @property
    def weights(self) -> list[float]:
        """The weight of a context word at distance 1, 2 and so on."""
        max_width = max(self.widths)
        return [
            {"flat": 1.0, "linear": max_width + 1.0 - distance, "harmonic": 1 / distance}[self.ramp]
            for distance in range(1, max_width + 1)
        ]


@dataclass(frozen=True, kw_only=True)
class PpmiOptions(Options):
    shift: float = declare_option(
        1.0, "PPMI subtracts the logarithm of this.", limits=(1e-3, 1e6), default_help="1"
    )
    context_power: float = declare_option(
        0.75, "PPMI raises the context counts to this power.", limits=(0, 1), default_help="0.75"
    )


@dataclass(frozen=True, kw_only=True)
class WeightingOptions(PpmiOptions):
    weighting: WeightingName = declare_option("count", "The weighting scheme.", key="name")
    normalize: bool = declare_option(True, "TF-IDF and log-entropy scale documents to unit length.")


@dataclass(frozen=True, kw_only=True)
class ComponentOptions(Options):
    """The number of components and their scaling."""

    dim: int | None = declare_option(
        None,
        "The number of components.",
        limits=(1, MAX_DIM),
        default_help=f"{DEFAULT_DIM}, or the rank of the matrix if that is lower",
    )
    variance: float | None = declare_option(
        None,
        "Replaces dim: keep the fewest components that explain this fraction of the variance.",
        limits=(0, 1),
    )
    power: float = declare_option(
        0.2,
        "The vectors are the rows of U S^power; 1 best preserves the cosines of the rows.",
        limits=(-1, 2),
    )

    def validate_combination(self) -> None:
        if self.dim is not None and self.variance is not None:
            raise InputError(
                f"dim={self.dim} and variance={self.variance} are mutually exclusive; omit one."
            )


@dataclass(frozen=True, kw_only=True)
class FactorizationOptions(ComponentOptions):
    center: bool = declare_option(False, "Subtract each column's mean first, which makes it PCA.")

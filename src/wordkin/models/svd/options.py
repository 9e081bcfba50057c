"""The options of `svd`, `pca` and `train_svd`, and the stages that they select."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from wordkin.counts.options import (
    ComponentOptions,
    FactorizationOptions,
    PpmiOptions,
    WeightingName,
    WeightingOptions,
    WindowOptions,
)
from wordkin.errors import InputError
from wordkin.options import Options, ThreadOptions, declare_option, select_given

_COALS_WINDOW = WindowOptions(window=4, ramp="linear")  # as in Rohde, Gonnerman and Plaut (2006)


@dataclass(frozen=True, kw_only=True)
class MatrixOptions(Options):
    matrix: Literal["window", "document"] = declare_option(
        "window", "Count words in context windows, or in documents (latent semantic analysis)."
    )
    weighting: WeightingName | None = declare_option(
        None, "The weighting scheme.", default_help="ppmi for windows, tfidf for documents"
    )


@dataclass(frozen=True, kw_only=True)
class CountOptions(MatrixOptions, WindowOptions, PpmiOptions):
    """The options that determine the weighted count matrix."""


@dataclass(frozen=True, kw_only=True)
class DecompositionOptions(ComponentOptions, ThreadOptions):
    """The keywords of `svd` and `pca`."""


@dataclass(frozen=True, kw_only=True)
class SvdOptions(CountOptions, FactorizationOptions, ThreadOptions):
    """The keywords of `train_svd`."""


def select_count_stages(
    options: Mapping[str, Any],
) -> tuple[WindowOptions | None, WeightingOptions]:
    """Return the window, or None for the word-document matrix, and the weighting."""
    matrix_options = MatrixOptions.select_from(options)
    has_window = matrix_options.matrix == "window"
    weighting = matrix_options.weighting or ("ppmi" if has_window else "tfidf")
    window_options = _select_applicable(WindowOptions, options, "window counts", has_window)
    ppmi_options = _select_applicable(PpmiOptions, options, "PPMI", weighting == "ppmi")
    default_window = _COALS_WINDOW if weighting == "coals" else WindowOptions()
    return (
        replace(default_window, **window_options) if has_window else None,
        WeightingOptions(weighting=weighting, **ppmi_options),
    )


def _select_applicable(
    cls: type[Options], options: Mapping[str, Any], stage_name: str, is_applicable: bool
) -> dict[str, Any]:
    given = select_given(cls, options)
    if given and not is_applicable:
        raise InputError(f"{next(iter(given))} is an option of {stage_name} only; omit it.")
    return given

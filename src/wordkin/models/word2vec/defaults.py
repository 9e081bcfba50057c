"""The settings for a corpus: those given, then a preset's, then those fitted to its size.

`docs/quality.md` lists the rules, and the data that they were tuned on.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import NDArray

from wordkin.errors import InputError, validate_choice
from wordkin.models.word2vec.options import SKIPGRAM_DEFAULTS, Preset, Word2VecSettings
from wordkin.options import select_given
from wordkin.sgd.sources.subsampling import compute_keep_probabilities

if TYPE_CHECKING:
    from wordkin.text.corpus import AnyCorpus

_CBOW_NEGATIVE_RATE = 0.05  # CBOW makes fewer updates, so with negative sampling larger ones pay
_TYPICAL_CONTEXT_SIZE = 12  # of the default window, after shrinking
# Epochs are this over the square root of a word's mean kept count: too few updates leave its vector
# untrained, and too many overfit it to its few contexts.
_EPOCH_FACTORS = {"cbow": 150, "skipgram": 120}
_MIN_EPOCHS, _MAX_EPOCHS = 5, 100  # bound the quality on large corpora, and the time on tiny ones
_MIN_RATE_FACTOR, _MAX_RATE_FACTOR = 0.7, 1.4  # the rate compensates for other epochs only partly
_NOISE_POWERS = (-4, -3), (0.4, 0.75)  # by log10(sample): the noise flattens as the text does
_MIN_TOKENS_FOR_SUM = 1_000_000  # with `start`: on less text, adding the outputs lowers scores

# The preset, tuned on the Google analogies, WordSim-353 and MEN.
_BEST_SETTINGS: dict[str, Any] = {"dim": 150}
_BEST_SUBWORDS = 4, 6
_BEST_WHITEN = (3e6, 15e6), (0, 0.5)  # by tokens: in a small corpus the minor components are noise
_BEST_EPOCH_FACTOR = 1.5


def resolve_settings(
    options: Mapping[str, Any], corpus: AnyCorpus | None = None
) -> Word2VecSettings:
    """`options` are keywords of `train_word2vec`. Without a corpus, this only validates them."""
    given = select_given(Word2VecSettings, options)
    start, is_best = options.get("start"), options.get("preset") is not None
    if is_best:
        validate_choice("preset", options["preset"], get_args(Preset))
    if start is not None:
        given["dim"] = start.dim
    defaults: dict[str, Any] = SKIPGRAM_DEFAULTS if given.get("architecture") == "skipgram" else {}
    settings = Word2VecSettings(**defaults | (_BEST_SETTINGS if is_best else {}) | given)
    is_frozen = start is not None and options.get("freeze") is not None
    if is_frozen:
        _require_unchanged_space(settings)
    if corpus is None:
        return settings

    epoch_factor = _BEST_EPOCH_FACTOR if is_best else 1
    fitted = _fit_schedule(settings, given, corpus.vocabulary.counts, epoch_factor)
    keeps_start = start is not None and (is_frozen or corpus.text.token_count < _MIN_TOKENS_FOR_SUM)
    if _is_cbow_negative(settings) and not keeps_start:
        fitted["vectors"] = "sum"
    if is_best and corpus.tokenizer is not None and settings.vectors != "output":
        fitted["subwords"] = _BEST_SUBWORDS
        if fitted.get("vectors") == "sum":
            fitted["whiten"] = _round_to_two_digits(
                np.interp(corpus.text.token_count, *_BEST_WHITEN)
            )
    return replace(settings, **fitted | given)


def _require_unchanged_space(settings: Word2VecSettings) -> None:
    """Frozen words keep their `start` vectors, so no option may move the others to a new space."""
    for name in "vectors", "center", "remove_top", "whiten":
        if (value := getattr(settings, name)) != getattr(Word2VecSettings, name):
            raise InputError(
                f"{name}={value!r} would change the space of all vectors but the frozen ones; "
                f"leave out {name} or freeze."
            )


def _fit_schedule(
    settings: Word2VecSettings,
    given: Mapping[str, Any],
    counts: NDArray[np.int64],
    epoch_factor: float,
) -> dict[str, Any]:
    # In a small vocabulary, no word below 1.3 times the mean count is subsampled.
    sample = given.get("sample", _round_to_two_digits(max(settings.sample, 0.5 / len(counts))))
    kept_counts = counts * compute_keep_probabilities(counts, sample)
    mean_count = float(kept_counts.mean())
    ideal_epochs = epoch_factor * _EPOCH_FACTORS[settings.architecture] / math.sqrt(mean_count)
    epochs = given.get("epochs", min(max(round(ideal_epochs), _MIN_EPOCHS), _MAX_EPOCHS))
    rate = Word2VecSettings.learning_rate
    if _is_cbow_negative(settings):  # a word that repeats in a window gets its update many times
        repeats = _TYPICAL_CONTEXT_SIZE * float(np.sum((kept_counts / kept_counts.sum()) ** 2))
        rate = max(rate, _CBOW_NEGATIVE_RATE / (1 + repeats))
    rate *= min(max(math.sqrt(ideal_epochs / epochs), _MIN_RATE_FACTOR), _MAX_RATE_FACTOR)
    noise_power = np.interp(math.log10(sample or 1), *_NOISE_POWERS)
    return {
        "sample": sample,
        "epochs": epochs,
        "learning_rate": _round_to_two_digits(rate),
        "noise_power": _round_to_two_digits(noise_power),
    }


def _is_cbow_negative(settings: Word2VecSettings) -> bool:
    return (settings.architecture, settings.loss) == ("cbow", "negative")


def _round_to_two_digits(number: float) -> float:
    return float(f"{number:.2g}")

"""Continuing training on new text: the vocabulary changes, and each kept row keeps its values."""

import math
from dataclasses import replace
from typing import Any

from wordkin.errors import InputError
from wordkin.models.word2vec.fitting import build_untrained_state, fit_state
from wordkin.models.word2vec.options import UpdateOptions, Word2VecSettings
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.models.word2vec.state import EmbeddingState
from wordkin.options import select_given
from wordkin.sgd.protocols import Counts
from wordkin.text.corpus import Corpus
from wordkin.text.documents import Documents
from wordkin.text.model_input import Text, encode_tokens, scan_text
from wordkin.text.selection import count_words
from wordkin.text.tokenization.scan import Scan
from wordkin.text.vocabulary import Vocabulary, to_word_list

# Of the model's learning rate. On a small text, CBOW gains more from a lower rate than by blending.
_MIN_CBOW_RATE_FACTOR = 0.5


def update_state(state: EmbeddingState, text: Text, options: UpdateOptions) -> EmbeddingState:
    """Train on `text`. If it is empty, only drop words, and change no other vector."""
    spec = read_update_spec(state, text, options)
    if spec.token_count:
        return fit_state(spec, options)
    report = state.report and replace(state.report, new_words=0)
    reduced = build_untrained_state(replace(spec, freeze="all"))
    return replace(reduced, held_out_history=state.held_out_history, report=report)


def read_update_spec(
    state: EmbeddingState, text: Text, options: UpdateOptions, *, keeps_order: bool = False
) -> TrainingSpec:
    """If it `keeps_order`, the old words keep their indices."""
    _override_settings(state.settings, options)  # validates them before a long read
    min_count = options.min_count or (text.min_count if isinstance(text, Corpus) else None)
    dropped = to_word_list(() if options.drop is None else options.drop)
    state.vectors.preprocessor.validate_spellings(dropped)
    scan = _scan_new_text(state, text, options.threads, may_be_empty=options.drop is not None)
    options = replace(options, min_count=min_count, drop=dropped)
    return build_update_spec(state, scan, count_words(scan, ()), options, keeps_order=keeps_order)


def build_update_spec(
    state: EmbeddingState, scan: Scan, counts: Counts, options: UpdateOptions, *, keeps_order: bool
) -> TrainingSpec:
    """`counts` are those of `scan.words`."""
    settings, old_policy = _override_settings(state.settings, options), state.vocabulary_policy
    policy = replace(
        old_policy,
        min_count=options.min_count or old_policy.min_count,
        max_vocabulary=options.max_vocabulary or old_policy.max_vocabulary,
    )
    vocabulary, policy = policy.update_vocabulary(
        state.vocabulary, scan.words, counts, set(options.drop or ()), keeps_order=keeps_order
    )
    spec = _create_spec(state, scan, int(counts.sum()), vocabulary)
    if settings.architecture == "cbow" and options.learning_rate is None:
        fraction = spec.text.token_count / max(int(vocabulary.counts.sum()), 1)
        factor = max(math.sqrt(fraction), _MIN_CBOW_RATE_FACTOR)
        first, final = factor * settings.learning_rate, factor * settings.final_learning_rate
        settings = replace(settings, learning_rate=first, final_learning_rate=final)
    # The limits in `options` apply to this update only.
    policy = replace(
        policy, min_count=old_policy.min_count, max_vocabulary=old_policy.max_vocabulary
    )
    blend = bool(options.blend and state.history)
    return replace(
        spec, settings=settings, vocabulary_policy=policy, freeze=options.freeze, blend=blend
    )


def read_fixed_vocabulary_spec(
    state: EmbeddingState, text: Text, threads: int | None
) -> TrainingSpec:
    """Return the spec for more training that changes neither the vocabulary nor its counts."""
    scan = _scan_new_text(state, text, threads)
    return _create_spec(state, scan, len(scan.ids), state.vocabulary)


def _create_spec(
    state: EmbeddingState, scan: Scan, token_count: int, vocabulary: Vocabulary
) -> TrainingSpec:
    tree, old_output_rows = state.tree, None
    if vocabulary is not state.vocabulary and len(vocabulary) > 1:  # one word is refused later
        old_words = state.vocabulary.indices(vocabulary, -1)
        tree, old_output_rows = state.create_loss().remap_outputs(old_words, vocabulary.counts)
    return TrainingSpec(
        text=Documents(*encode_tokens(scan, vocabulary)),
        token_count=token_count,
        vocabulary=vocabulary,
        vocabulary_policy=state.vocabulary_policy,
        tokenizer=state.vectors.tokenizer,
        phrases=state.vectors.phrases,
        settings=state.settings,
        tree=tree,
        start=state.vectors,
        previous=state,
        old_output_rows=old_output_rows,
    )


def _override_settings(settings: Word2VecSettings, options: UpdateOptions) -> Word2VecSettings:
    overrides: dict[str, Any] = select_given(Word2VecSettings, vars(options))
    return replace(settings, **overrides)


def _scan_new_text(
    state: EmbeddingState, text: Text, threads: int | None, *, may_be_empty: bool = False
) -> Scan:
    preprocessor = state.vectors.preprocessor
    scan = scan_text(text, preprocessor, threads)
    if len(scan.ids) == 0:
        if may_be_empty:
            return scan
        raise InputError("The new text is empty or has no words.")
    if scan.tokenizer and preprocessor.has_integer_words:
        for word in scan.words:
            if isinstance(word, str) and word not in state.vocabulary_policy.stop_words:
                raise InputError(
                    "This model was trained on your own tokens, such as "
                    f"{state.vocabulary.words[0]}, and the new text has {word!r}; "
                    "give both as integers."
                )
    # Ids that were read as strings would all be added as new words, beside their integer forms.
    if set(map(type, scan.words)).isdisjoint(map(type, state.vocabulary)):
        raise InputError(
            f"The model has words such as {state.vocabulary.words[0]!r} and the new text such as "
            f"{scan.words[0]!r}; give both as integers, or both as strings."
        )
    return scan

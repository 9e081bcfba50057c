"""From a `TrainingSpec`, through the SGD core, to a trained model and its report."""

import json
import math
import warnings
from dataclasses import replace

import numpy as np

from wordkin.arrays import Doubles
from wordkin.errors import PACKAGE_PREFIXES, InputError
from wordkin.limits import require_memory
from wordkin.models.word2vec.diagnostics.independence import has_independent_words
from wordkin.models.word2vec.diagnostics.isolation import ContextMasks, find_contexts
from wordkin.models.word2vec.diagnostics.report import Report
from wordkin.models.word2vec.embedding.builder import EmbeddingBuilder
from wordkin.models.word2vec.embedding.interpolation import WeightInterpolator
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.models.word2vec.state import EmbeddingState
from wordkin.sgd.backends.selection import validate_backend
from wordkin.sgd.checkpoint import TRAINING_DATA, RunIdentity
from wordkin.sgd.options import RunOptions
from wordkin.sgd.protocols import Problem
from wordkin.sgd.sources.subsampling import compute_keep_probabilities
from wordkin.sgd.sources.windows import WindowSource
from wordkin.sgd.training import create_generator, train_weights
from wordkin.text.documents import Documents, compute_max_document_length, require_contexts
from wordkin.text.model_input import encode_tokens, scan_text


def fit_state(spec: TrainingSpec, options: RunOptions, *, warns: bool = True) -> EmbeddingState:
    """Train a model. If it `warns`, the problems in the model's report become warnings."""
    validate_backend(spec.settings.create_encoder(), spec.settings.seed, options)
    _validate_vocabulary(spec)
    require_contexts(spec.text)
    held_out, held_out_coverage = _read_held_out(spec, options)
    builder = EmbeddingBuilder(spec, find_contexts(spec.text, spec.text_counts, spec.settings))
    source = create_source(spec)
    encoder = spec.settings.create_encoder(builder.layout.composition)
    result = train_weights(
        Problem(source, encoder, spec.loss, spec.settings, builder.count_result_rows()),
        options,
        held_out=held_out and source.replace_text(held_out),
        initialize=builder.initialize_weights,
        previous_epoch_count=len(spec.previous_history),
        finalize=WeightInterpolator(spec, builder).interpolate_weights if spec.blend else None,
        identity=None if options.checkpoint is None else _describe_run(spec, builder),
    )
    state, mean_cosine = builder.build_state(result.weights)
    held_out_history = result.state.held_out_history
    report = Report(
        tokens=spec.token_count,
        tokens_dropped=spec.token_count - spec.text.token_count,
        subsampled=1 - float(np.average(source.keep_probabilities, weights=spec.text_counts)),
        new_words=int(np.sum(spec.start_rows < 0)),
        loss=result.loss,
        summed_loss=result.state.summed_loss,
        chance_loss=result.chance_loss,
        mean_cosine=mean_cosine,
        epoch=result.epoch,
        held_out_loss=held_out_history[result.epoch - 1] if held_out else None,
        held_out_coverage=held_out_coverage,
        isolated_words=int(np.sum(~state.vectors.matrix.any(axis=1))),
        has_independent_words=has_independent_words(spec.text),
        unigram_loss=_compute_unigram_loss(spec, source.keep_probabilities),
    )
    for problem in report.problems if warns else ():
        warnings.warn(problem, skip_file_prefixes=PACKAGE_PREFIXES)
    history = state.history + result.state.history
    return replace(state, history=history, held_out_history=held_out_history, report=report)


def build_untrained_state(spec: TrainingSpec) -> EmbeddingState:
    """Return the model that `fit_state` would start from, if every word had a context."""
    _validate_vocabulary(spec)
    all_words = np.ones(len(spec.vocabulary), np.bool_)
    builder = EmbeddingBuilder(spec, ContextMasks(all_words, all_words))
    shapes = builder.list_shapes()
    size, remedy = 4 * sum(map(math.prod, shapes)), "lower dim, or raise min_count"
    require_memory(size, f"A model of {len(all_words):,} words", remedy)
    weights = [np.zeros(shape, np.float32) for shape in shapes]
    random = create_generator(spec.settings.seed, len(spec.previous_history))
    builder.initialize_weights(weights, random)
    return builder.build_state(weights)[0]


def create_source(spec: TrainingSpec) -> WindowSource:
    settings = spec.settings
    left, right = settings.left, settings.right
    if settings.pooling == "none":  # a word's context on the left has that word on its right
        left, right = right, left
    return WindowSource(
        spec.text,
        spec.text_counts,
        compute_keep_probabilities(spec.vocabulary.counts, settings.sample),
        settings.window,
        left=left,
        right=right,
        shrinks=settings.shrink_window,
    )


def _validate_vocabulary(spec: TrainingSpec) -> None:
    word_count, remove_top = len(spec.vocabulary), spec.settings.remove_top
    if word_count < 2:
        raise InputError("The vocabulary has only one word; lower min_count or add text.")
    if remove_top >= word_count - 1:
        raise InputError(f"remove_top={remove_top} would leave nothing of {word_count} vectors.")


def _compute_unigram_loss(spec: TrainingSpec, keep_probabilities: Doubles) -> float:
    """The frequencies are fitted to all of the model's text, since an update's may be too short."""
    fitted, actual = (
        counts * keep_probabilities / np.sum(counts * keep_probabilities)
        for counts in (spec.vocabulary.counts, spec.text_counts)
    )
    return spec.loss.compute_unigram_loss(fitted, actual)


def _read_held_out(
    spec: TrainingSpec, options: RunOptions
) -> tuple[Documents | None, float | None]:
    """Return the held-out text, and the fraction of its tokens that are in the vocabulary."""
    if options.held_out is None:
        return None, None
    scan = scan_text(options.held_out, spec.preprocessor, options.threads)
    text = Documents(*encode_tokens(scan, spec.vocabulary))
    if compute_max_document_length(text) < 2:
        raise InputError("No document of the held-out text has two words of the vocabulary.")
    return text, text.token_count / len(scan.ids)


def _describe_run(spec: TrainingSpec, builder: EmbeddingBuilder) -> RunIdentity:
    """The names and the order of these arrays are part of the checkpoint format."""
    words = np.frombuffer(json.dumps(spec.vocabulary.words).encode(), np.uint8)
    return RunIdentity(
        {"blend": spec.blend},
        {
            TRAINING_DATA: [words, spec.vocabulary.counts],
            "start": [rows.values for rows in builder.initial_rows],
            "set of frozen words": [builder.frozen_rows],
        },
    )

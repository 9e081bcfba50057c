"""gensim's `Word2Vec`, which builds its vocabulary and trains in separate steps."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from wordkin.arrays import Floats
from wordkin.compat.arguments import parse_mmap_mode, require_defaults
from wordkin.compat.keyed_vectors import KeyedVectors
from wordkin.compat.sentences import build_corpus, build_corpus_from_counts
from wordkin.compat.state import DEFAULT_ONLY_ARGUMENTS, Word2VecState
from wordkin.errors import PACKAGE_PREFIXES, InputError, NoPairsError, validate_integer
from wordkin.io import container
from wordkin.io.files import PathLike
from wordkin.io.schema import GENSIM_ATTRIBUTES, StoredFile
from wordkin.io.validation import report_invalid
from wordkin.jit.forking import get_fork_guard
from wordkin.jit.locks import synchronize_method
from wordkin.jit.threads import resolve_thread_count
from wordkin.models.word2vec.diagnostics.isolation import find_contexts
from wordkin.models.word2vec.fitting import build_untrained_state, fit_state
from wordkin.models.word2vec.model import Word2Vec as NativeWord2Vec
from wordkin.models.word2vec.options import UpdateOptions, Word2VecSettings
from wordkin.models.word2vec.serialization import KIND, decode_state, encode_state
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.models.word2vec.updating import (
    build_update_spec,
    read_fixed_vocabulary_spec,
    read_update_spec,
)
from wordkin.sgd.backends.cpu import REPLICA_COUNT
from wordkin.sgd.options import RunOptions
from wordkin.text.corpus import Corpus
from wordkin.text.options import Word
from wordkin.vectors import formats
from wordkin.vectors.search import Ranking, find_top_words

Sentences = Iterable[Iterable[Word]]


class CallbackAny2Vec:
    """Base class of training callbacks. A method may read and change the model."""

    def on_train_begin(self, model: Word2Vec) -> None:
        """Called with the `model` before the first epoch."""

    def on_epoch_begin(self, model: Word2Vec) -> None:
        """Called with the `model` before each epoch."""

    def on_epoch_end(self, model: Word2Vec) -> None:
        """Called with the `model` after each epoch."""

    def on_train_end(self, model: Word2Vec) -> None:
        """Called with the `model` after the last epoch."""


class Word2Vec(Word2VecState):
    """A word2vec model with gensim's interface and defaults. `native` is wordkin's own model.

    Args:
        sentences: Lists of words to build the vocabulary from and to train on.
        corpus_file: Instead, a file with a sentence of whitespace-separated words on each line.
        vector_size: The length of each vector.
        alpha, min_alpha: The initial and the final learning rate.
        window: The number of context words on each side.
        min_count: Words that occur less often are dropped.
        sample: Words with a higher frequency are subsampled; from 1 on, it is a count.
        seed: Makes the result bit-identical, if `workers` is at most 4.
        workers: The maximum number of threads.
        sg: 1 for skip-gram, 0 for CBOW.
        hs: 1 for hierarchical softmax.
        negative: The number of negative samples per target; 0 for none.
        ns_exponent: Negative samples are drawn by their count raised to this power.
        cbow_mean: 1 for the mean of the context's vectors, 0 for their sum.
        epochs: The number of passes over the sentences.
        batch_words, compute_loss: Stored, with no effect. The loss is always computed.
        callbacks: Instances of `CallbackAny2Vec`.
        max_final_vocab: Keep only this many of the most frequent words.
        shrink_windows: Draw each window's size from 1 to `window`.
        keywords: gensim's other arguments, which must have their default values.
    """

    _initial_values: Floats | None = None
    """Each row's first element as `build_vocab` left it, to recognize an untrained row."""

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        *,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 1e-4,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        epochs: int = 5,
        batch_words: int = 10_000,
        compute_loss: bool = False,
        callbacks: Sequence[CallbackAny2Vec] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        **keywords: Any,
    ) -> None:
        require_defaults(keywords, comment=None, **DEFAULT_ONLY_ARGUMENTS)
        self.vector_size, self.window, self.shrink_windows = vector_size, window, shrink_windows
        self.sg, self.hs, self.cbow_mean = sg, hs, cbow_mean
        self.negative, self.ns_exponent, self.sample = negative, ns_exponent, sample
        self.alpha, self.min_alpha, self.epochs = alpha, min_alpha, epochs
        self.min_count, self.max_final_vocab = min_count, max_final_vocab
        self.seed, self.workers, self.batch_words = seed, workers, batch_words
        self.compute_loss, self.running_training_loss = compute_loss, 0.0
        self.corpus_count = self.corpus_total_words = 0
        self.wv = KeyedVectors(vector_size)
        self._create_settings()  # validates them before a long read
        if sentences is not None or corpus_file is not None:
            self._train_epochs(
                self._build_vocabulary(sentences, corpus_file, update=False), callbacks
            )

    @synchronize_method
    def build_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: PathLike | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        **keywords: Any,
    ) -> None:
        """Count the words of a corpus, and initialize their vectors.

        Args:
            corpus_iterable, corpus_file: Lists of words, or a file of sentences.
            update: Add words to the existing vocabulary.
            progress_per: Has no effect.
            keywords: gensim's other arguments, which must have their default values.
        """
        require_defaults(keywords, keep_raw_vocab=False, trim_rule=None)
        self._build_vocabulary(corpus_iterable, corpus_file, update)

    @synchronize_method
    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Word, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: None = None,
        update: bool = False,
    ) -> None:
        """Initialize the vectors of words whose counts are known.

        Args:
            word_freq: The count of each word.
            keep_raw_vocab, trim_rule: Must have their default values.
            corpus_count: The value for the attribute `corpus_count`.
            update: Add words to the existing vocabulary.
        """
        values = {"keep_raw_vocab": keep_raw_vocab, "trim_rule": trim_rule}
        require_defaults(values, keep_raw_vocab=False, trim_rule=None)
        if update:
            corpus = build_corpus_from_counts(word_freq, min_count=1, max_vocabulary=None)
            arguments = corpus.to_scan(), corpus.vocabulary.counts, self._create_update_options()
            self._initialize_weights(
                build_update_spec(self._get_synchronized_model(), *arguments, keeps_order=True)
            )
        else:
            corpus = build_corpus_from_counts(word_freq, **self._get_vocabulary_limits())
            self._initialize_weights(TrainingSpec.from_corpus(corpus, self._create_settings()))
        self.corpus_count = corpus_count or 0

    @synchronize_method
    def train(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: PathLike | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        *,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Sequence[CallbackAny2Vec] = (),
        **keywords: Any,
    ) -> tuple[int, int]:
        """Train, and return about how many words were used and how many were read, in all epochs.

        Args:
            corpus_iterable, corpus_file: Lists of words, or a file of sentences.
            total_examples, total_words: Not required, since the text is read before training.
            epochs, start_alpha, end_alpha: If given, they replace `epochs`, `alpha`, `min_alpha`.
            queue_factor, report_delay, compute_loss: Have no effect.
            callbacks: Instances of `CallbackAny2Vec`.
            keywords: gensim's other arguments, which must have their default values.
        """
        require_defaults(keywords, word_count=0)
        model = self._get_synchronized_model()
        self.alpha = self.alpha if start_alpha is None else start_alpha
        self.min_alpha = self.min_alpha if end_alpha is None else end_alpha
        self.epochs = self.epochs if epochs is None else epochs
        self.compute_loss = compute_loss
        self._create_settings()  # validates them before a long read
        corpus = self._read_corpus(corpus_iterable, corpus_file)
        return self._train_epochs(
            read_fixed_vocabulary_spec(model, corpus, self._count_threads()), callbacks
        )

    def get_latest_training_loss(self) -> float:
        """Return the loss summed over the last call of `train` so far."""
        return self.running_training_loss

    def predict_output_word(
        self, context_words_list: Iterable[Word], topn: int = 10
    ) -> Ranking | None:
        """Return the most probable centre words by gensim's softmax, or None if no word is known.

        Args:
            context_words_list: The context words.
            topn: The number of words to return.
        """
        model = self._get_synchronized_model()
        if not self.negative:
            raise RuntimeError("This needs negative sampling; model.native.predict does not.")
        if not (known_words := [word for word in context_words_list if word in self.wv]):
            return None
        hidden = self.wv[known_words].sum(axis=0) / (len(known_words) if self.cbow_mean else 1)
        with get_fork_guard():
            scores = self.syn1neg @ hidden
        return find_top_words(model.vocabulary, np.exp(scores - np.logaddexp.reduce(scores)), topn)

    @synchronize_method
    def save(self, fname_or_handle: PathLike) -> None:
        """Write the model in wordkin's `.wk` format.

        Args:
            fname_or_handle: The path, with any suffix.
        """
        stored = encode_state(self._get_synchronized_model())
        attributes = {
            key: np.asarray(value).item()
            for key, value in GENSIM_ATTRIBUTES.encode_attributes(self).items()
        }
        metadata = {**stored.metadata, "compat": attributes}
        arrays = {**stored.arrays, "vectors_lockf": self.wv.vectors_lockf}
        container.write_container(
            fname_or_handle, replace(stored, metadata=metadata, arrays=arrays)
        )

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None) -> Self:
        """Open a model that `save` wrote.

        Args:
            fname: The path.
            mmap: "r" maps the file, with read-only arrays; "c" and None copy it.
        """
        is_mapped = parse_mmap_mode(mmap)
        stored = formats.read_vector_file(fname, None, KIND, mmap=is_mapped)
        if not isinstance(stored, StoredFile) or "compat" not in stored.metadata:
            raise InputError(
                f"{fname} was not saved by this class; KeyedVectors.load opens its vectors."
            )
        model = cls()
        with report_invalid(fname):
            attributes = GENSIM_ATTRIBUTES.decode_attributes(stored.get_value("compat"))
            for name, value in attributes.items():
                setattr(model, name, value)
            model._set_native_model(
                NativeWord2Vec.from_state(decode_state(stored)), copy=not is_mapped
            )
            model.wv.vectors_lockf = np.array(stored.arrays.get("vectors_lockf", 1))
        return model

    def _create_settings(self) -> Word2VecSettings:
        sample = self.sample or 0
        if sample >= 1:  # gensim then takes it for the count above which a word is subsampled
            token_count = self.native.vocabulary.counts.sum() if self.native else 1
            sample = min(int(sample * (3 + math.sqrt(5)) / 2) / token_count, 1)
        validate_integer("workers", self.workers, 1)
        validate_integer("min_count", self.min_count, 0)
        if not self.hs and not self.negative:
            raise InputError("With hs=0 and negative=0 nothing is learned; set one of them.")
        settings = Word2VecSettings(
            architecture="skipgram" if self.sg else "cbow",
            loss="negative" if not self.hs else "both" if self.negative else "hierarchical",
            dim=self.vector_size,
            window=self.window,
            shrink_window=bool(self.shrink_windows),
            negative=self.negative,
            noise_power=self.ns_exponent,
            sample=sample,
            epochs=self.epochs,
            learning_rate=self.alpha,
            final_learning_rate=self.min_alpha,
            cbow_mean=bool(self.cbow_mean),
            # A seeded run uses at most REPLICA_COUNT threads; gensim's seed holds only for one.
            seed=self.seed if self.workers <= REPLICA_COUNT else None,
        )
        if self.native and settings.loss != self.native.settings.loss:
            raise InputError("With hs=1, negative cannot change to or from 0 after build_vocab.")
        return settings

    def _count_threads(self) -> int:
        return min(self.workers, resolve_thread_count(None))

    def _read_corpus(self, sentences: Sentences | None, corpus_file: PathLike | None) -> Corpus:
        return build_corpus(sentences, corpus_file, self._count_threads(), min_count=1)

    def _get_vocabulary_limits(self) -> dict[str, Any]:
        return {"min_count": max(self.min_count, 1), "max_vocabulary": self.max_final_vocab}

    def _create_update_options(self) -> UpdateOptions:
        return UpdateOptions(blend=False, **self._get_vocabulary_limits())

    def _build_vocabulary(
        self, sentences: Sentences | None, corpus_file: PathLike | None, update: bool
    ) -> TrainingSpec:
        if update:
            model = self._get_synchronized_model()
            corpus = self._read_corpus(sentences, corpus_file)
            spec = read_update_spec(model, corpus, self._create_update_options(), keeps_order=True)
        else:
            corpus = build_corpus(
                sentences, corpus_file, self._count_threads(), **self._get_vocabulary_limits()
            )
            spec = TrainingSpec.from_corpus(corpus, self._create_settings())
        self._initialize_weights(spec)
        self.corpus_count, self.corpus_total_words = len(corpus), spec.token_count
        return spec

    def _initialize_weights(self, spec: TrainingSpec) -> None:
        old_values = self._initial_values
        self._set_native_model(NativeWord2Vec.from_state(build_untrained_state(spec)))
        if spec.previous is None:  # gensim's range, 1 / dim, leaves less noise after an epoch
            self.wv.vectors /= math.sqrt(self.vector_size)
        self._initial_values = self.wv.vectors[:, 0].copy()
        if spec.previous is not None:
            old_count = len(spec.previous.vocabulary)
            self._initial_values[:old_count] = np.nan if old_values is None else old_values

    def _train_epochs(
        self, spec: TrainingSpec, callbacks: Sequence[CallbackAny2Vec]
    ) -> tuple[int, int]:
        def notify_callbacks(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        # Callbacks may read and change the model between epochs, so each is then a run of its own.
        epochs, trained_count = self.epochs, 0.0
        run_count = epochs if callbacks else 1
        self.running_training_loss = 0.0
        notify_callbacks("on_train_begin")
        for run in range(run_count):
            notify_callbacks("on_epoch_begin")
            first, last = np.interp([run, run + 1], [0, run_count], [self.alpha, self.min_alpha])
            settings = replace(
                self._create_settings(),
                epochs=epochs // run_count,
                learning_rate=first,
                final_learning_rate=last,
            )
            trained_count += self._fit_once(spec, settings, is_last=run == run_count - 1)
            notify_callbacks("on_epoch_end")
        notify_callbacks("on_train_end")
        return round(trained_count), spec.token_count * epochs

    def _fit_once(self, spec: TrainingSpec, settings: Word2VecSettings, *, is_last: bool) -> float:
        model, is_locked = self._get_synchronized_model(), self.wv.find_locked_rows()
        spec = replace(
            spec,
            settings=settings,
            vocabulary=model.vocabulary,
            tree=model.tree,
            previous=model,
            start=model.vectors,
            freeze=[self.wv.index_to_key[row] for row in np.flatnonzero(is_locked)] or None,
        )
        try:
            state = fit_state(spec, RunOptions(threads=self._count_threads()), warns=is_last)
        except NoPairsError as error:  # scripts train on a sentence or two, and continue
            warnings.warn(f"Nothing was learned. {error}", skip_file_prefixes=PACKAGE_PREFIXES)
            return 0
        self._set_native_model(NativeWord2Vec.from_state(state))
        if self._initial_values is not None:  # a word with no context keeps no random vector
            is_input = find_contexts(spec.text, spec.text_counts, settings).is_input
            is_initial = self.wv.vectors[:, 0] == self._initial_values
            self.wv.vectors[is_initial & ~is_input & ~is_locked] = 0
        assert state.report is not None
        self.running_training_loss += state.report.summed_loss
        return spec.text.token_count * (1 - state.report.subsampled) * settings.epochs

"""The mutable attributes of gensim's `Word2Vec`, synchronized with the native model."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wordkin.arrays import Floats
from wordkin.compat.arguments import reject_unsupported_attribute, require_defaults
from wordkin.compat.keyed_vectors import KeyedVectors
from wordkin.errors import InputError
from wordkin.models.word2vec import model as engine
from wordkin.text.vocabulary import Vocabulary

DEFAULT_ONLY_ARGUMENTS = {  # gensim's names, and the only values that are supported
    "max_vocab_size": None,
    "hashfxn": hash,
    "null_word": 0,
    "trim_rule": None,
    "sorted_vocab": 1,
}
_UNSUPPORTED_ATTRIBUTES = "cum_table", "random", "raw_vocab", "layer1_size", "size", "iter", "syn0"
_FIXED_AFTER_BUILD_VOCAB = "sg", "hs", "vector_size"


class Word2VecState:
    wv: KeyedVectors
    native: engine.Word2Vec | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        reject_unsupported_attribute(name, _UNSUPPORTED_ATTRIBUTES)
        if name in DEFAULT_ONLY_ARGUMENTS:
            require_defaults({name: value}, **DEFAULT_ONLY_ARGUMENTS)
        if self.native and name in _FIXED_AFTER_BUILD_VOCAB and value != getattr(self, name):
            raise InputError(
                f"{name} cannot change from {getattr(self, name)!r} to {value!r} after "
                "build_vocab; create a new model."
            )
        super().__setattr__(name, value)

    @property
    def syn1neg(self) -> Floats:
        """The output matrix of negative sampling, with a row for each word."""
        return self._get_output_matrix("negative")

    @syn1neg.setter
    def syn1neg(self, matrix: ArrayLike) -> None:
        _assign_rows("syn1neg", self.syn1neg, matrix)

    @property
    def syn1(self) -> Floats:
        """The output matrix of hierarchical softmax, with a row for each inner node of wordkin's
        Huffman tree, which differs from gensim's."""
        return self._get_output_matrix("hierarchical")

    @syn1.setter
    def syn1(self, matrix: ArrayLike) -> None:
        _assign_rows("syn1", self.syn1, matrix)

    def _get_output_matrix(self, loss: str) -> Floats:
        if self.native is None or self.native.settings.loss not in (loss, "both"):
            raise AttributeError(f"The model has no output matrix for loss={loss!r}.")
        outputs = self.native.output_matrix
        return (
            outputs[int(loss != "negative") :: 2]
            if self.native.settings.loss == "both"
            else outputs
        )

    def _set_native_model(self, model: engine.Word2Vec, *, copy: bool = True) -> None:
        """Set `native` and `wv` from `model`. With `copy`, their matrices are writable."""
        outputs, previous = model.output_matrix, self.native.output_matrix if self.native else None
        if previous is not None and previous.shape == outputs.shape and previous.flags.writeable:
            previous[:], outputs = outputs, previous  # callers may hold a reference to `syn1neg`
        elif copy and not outputs.flags.writeable:
            outputs = outputs.copy()
        self.native = replace(model, output_matrix=outputs)
        self.wv.set_native_vectors(model.vectors, model.vocabulary.counts.tolist(), copy=copy)

    def _get_synchronized_model(self) -> engine.Word2Vec:
        """Return `native` with the current keys and vectors of `wv`, which callers can modify."""
        if self.native is None:
            raise RuntimeError("The model has no vocabulary yet; call build_vocab first.")
        vocabulary, vectors = self.native.vocabulary, self.wv.native
        if vectors.matrix.shape != self.native.input_matrix.shape:
            raise InputError(
                f"wv.vectors has shape {vectors.matrix.shape}, but the model requires "
                f"{self.native.input_matrix.shape}; add words with build_vocab(update=True)."
            )
        if vectors.words != vocabulary.words:  # keys were renamed
            vocabulary = Vocabulary(vectors, vocabulary.counts)
        return replace(
            self.native, vectors=vectors, input_matrix=vectors.matrix, vocabulary=vocabulary
        )


def _assign_rows(name: str, target: Floats, matrix: ArrayLike) -> None:
    if np.shape(matrix) != target.shape:
        raise InputError(f"{name} must have shape {target.shape}, not {np.shape(matrix)}.")
    target[:] = matrix

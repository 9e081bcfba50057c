"""`.wk` files with a valid checksum and invalid content raise only `InputError`."""

import contextlib
import copy
import random
from dataclasses import replace

import numpy as np
import pytest

from wordkin import (
    Corpus,
    InputError,
    NgramModel,
    SvdVectors,
    UnknownWordError,
    Vectors,
    Word2Vec,
    compat,
    train_word2vec,
)
from wordkin.cli.conversion import info
from wordkin.io import container
from wordkin.io.schema import KINDS
from wordkin.sgd.checkpoint import HELD_OUT_DATA, CheckpointFile, RunIdentity
from wordkin.sgd.options import SgdSettings
from wordkin.sgd.state import TrainerState

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

DOCUMENTS = [["otter", "swims"], ["heron", "waits"], ["mink", "swims"]] * 6
JSON_VALUES = [None, True, -1, 0, 1, 2**70, 0.5, float("nan"), "", "x", [], [[1]], [1, 2], {}]
MUTATION_COUNT = 150


def exercise_vectors(path):
    vectors = Vectors.load(path)
    vectors.nearest(vectors.words[0])
    vectors.mean_vector(["otters", *vectors.words])
    vectors.nearest_many(threads=1)


def exercise_word2vec(path):
    model = Word2Vec.load(path)
    model.predict("otter swims")
    str(model.report)
    model.update(DOCUMENTS, epochs=1, threads=1).save(path)


def exercise_compat(path):
    model = compat.Word2Vec.load(path)
    model.wv.most_similar("otter")
    model.train(DOCUMENTS, epochs=1)
    model.build_vocab([["vole", "swims"]] * 5, update=True)


def exercise_svd(path):
    model = SvdVectors.load(path).fold_in(DOCUMENTS, threads=1)
    assert model.explained_variance.shape == (model.dim,)
    if model.pipeline.window is None:
        model.search("otter")


def exercise_ngram(path):
    model = NgramModel.load(path)
    model.evaluate(DOCUMENTS, threads=1)
    model.predict(["otter"])
    model.generate(seed=0, max_words=3)
    model.save(path.with_suffix(".arpa"), threads=1)


def exercise_checkpoint(path):
    train_word2vec(
        Corpus.from_tokens([[1, 2], [3, 4]] * 500), architecture="skipgram", dim=4, window=1,
        negative=2, noise_power=0.5, sample=0, epochs=2, learning_rate=0.025, seed=0,
        checkpoint=path, threads=1,
    )  # fmt: skip


EXERCISE_BY_SAMPLE = {
    **dict.fromkeys(["vectors", "sparse"], exercise_vectors),
    **dict.fromkeys(["negative", "hierarchical", "softmax", "subwords"], exercise_word2vec),
    **dict.fromkeys(["window", "document"], exercise_svd),
    "compat": exercise_compat,
    "ngram": exercise_ngram,
    "checkpoint": exercise_checkpoint,
}


@pytest.fixture
def read_sample(data, tmp_path):
    def read_stored(name):
        if name != "compat":
            return container.read_container(data / "version1" / f"{name}.wk", *KINDS)
        compat.Word2Vec(DOCUMENTS, vector_size=4, hs=1, sample=0).save(tmp_path / "compat.wk")
        return container.read_container(tmp_path / "compat.wk", "word2vec")

    return read_stored


def create_setter(index, value):
    def copy_and_set(array):
        array = array.copy()
        array.flat[index] = value
        return array

    return copy_and_set


@pytest.mark.parametrize(
    ("sample", "name", "mutate", "cause"),
    [
        ("hierarchical", "tree", np.zeros_like, "tree has no root"),
        ("hierarchical", "tree", create_setter(3, 2**30), "tree has an index outside 0 to 5"),
        ("hierarchical", "tree", create_setter(3, -1), "tree has an index outside 0 to 5"),
        ("hierarchical", "tree", lambda _: np.int32([0, 0, 2, 3, -1, 1, 1]), "exactly 2 children"),
        ("hierarchical", "tree", lambda _: np.int32([0, 1, 2, 4, -1, 5, 3]), "tree has a cycle"),
        ("hierarchical", "output", lambda rows: rows[1:], "output is float32 of shape (2,"),
        ("compat", "tree", create_setter(3, 2**30), "tree has an index outside"),
        ("negative", "counts", create_setter(0, 0), "counts has a value below 1"),
        ("negative", "counts", np.int32, "counts is int32"),
        ("subwords", "positions", lambda rows: rows[1:], "expected float32 of shape (4, 4)"),
        ("subwords", "ngram_rule", create_setter(2, 0), "ngram_rule is"),
        ("subwords", "ngram_keys", np.flip, "ngram_keys is not sorted"),
        ("sparse", "starts", lambda _: np.int32([0, 9, 2]), "starts does not ascend"),
        ("sparse", "columns", create_setter(0, -1), "columns has an index outside"),
        ("window", "column_margins", lambda sums: sums[1:], "column_margins is float64"),
        ("ngram", "words2", create_setter(0, 99), "words2 has an index outside"),
        ("ngram", "children1", create_setter(0, 1), "children1 does not ascend"),
        ("ngram", "log_probabilities1", lambda logs: logs[1:], "log_probabilities1 is float32"),
        ("checkpoint", "matrix1", lambda rows: rows[:, :1], "fewer than dim=4 columns"),
    ],
)
def test_invalid_array_is_rejected_with_cause(sample, name, mutate, cause, read_sample, tmp_path):
    stored = read_sample(sample)
    stored.arrays[name] = mutate(stored.arrays[name])
    container.write_container(tmp_path / "model.wk", stored)
    with pytest.raises(InputError, match=r"model\.wk is damaged") as error:
        EXERCISE_BY_SAMPLE[sample](tmp_path / "model.wk")
    assert cause in str(error.value)


def test_duplicate_word_is_rejected(read_sample, tmp_path):
    container.write_container(
        tmp_path / "model.wk", replace(read_sample("vectors"), words=["a", "b", "a"])
    )
    with pytest.raises(InputError, match="'a' is listed more than once"):
        exercise_vectors(tmp_path / "model.wk")


def test_checkpoint_row_count_mismatch_is_rejected(tmp_path):
    identity = RunIdentity({}, {HELD_OUT_DATA: []})
    checkpoint = CheckpointFile(tmp_path / "state.wk", SgdSettings(dim=4), identity)
    checkpoint.save_state(
        TrainerState(0), [np.ones((3, 4), np.float32), np.ones((1, 4), np.float32)]
    )
    assert checkpoint.load_state([3, 1])[0] == TrainerState(0)
    with pytest.raises(InputError, match=r"matrix1 is float32 of shape \(1, 4\), expected"):
        checkpoint.load_state([3, 3])


def mutate_array(array, generator):
    if array.size and generator.random() < 0.6:
        values = [0, 1, -1, 2, 7, 99, 2**30, -(2**31)]
        values += [np.nan, np.inf, 1e30] if array.dtype.kind == "f" else [np.iinfo(array.dtype).max]
        return create_setter(generator.randrange(array.size), generator.choice(values))(array)
    return generator.choice(
        [
            *(array[1:], array[:0], array[::-1], np.concatenate([array, array])),
            *(array[..., :1], array[None], array.ravel(), np.zeros_like(array)),
            *(np.zeros(array.shape, dtype) for dtype in ("u1", "i4", "i8", "f4", "f8")),
        ]
    )


def mutate_json(node, generator):
    """Replace or delete one value at any depth of `node`, a dict or a list."""
    key = generator.choice([*(node if isinstance(node, dict) else range(len(node)))])
    if isinstance(node[key], dict | list) and node[key] and generator.random() < 0.8:
        mutate_json(node[key], generator)
    elif generator.random() < 0.15:
        del node[key]
    else:
        node[key] = generator.choice(JSON_VALUES)


def mutate_stored(original, generator):
    stored = copy.deepcopy(original)
    name, variate = generator.choice(sorted(stored.arrays)), generator.random()
    if variate < 0.05:
        del stored.arrays[name]
    elif variate < 0.5:
        stored.arrays[name] = mutate_array(stored.arrays[name], generator)
    else:
        mutate_json(stored.words if variate < 0.6 and stored.words else stored.metadata, generator)
    return stored


@pytest.mark.parametrize("sample", EXERCISE_BY_SAMPLE)
def test_mutated_model_works_or_is_rejected(sample, read_sample, tmp_path):
    original, path = read_sample(sample), tmp_path / "model.wk"
    generator, success_count = random.Random(0), 0
    for _ in range(MUTATION_COUNT):
        container.write_container(path, mutate_stored(original, generator))
        with contextlib.suppress(InputError):
            info(path)
        with contextlib.suppress(InputError, UnknownWordError):
            EXERCISE_BY_SAMPLE[sample](path)
            success_count += 1
    assert 0 < success_count < MUTATION_COUNT

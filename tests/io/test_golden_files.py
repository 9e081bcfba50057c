"""Files written by released versions must open completely in every later one."""

import pickle
import shutil
import warnings

import pytest

import wordkin
from wordkin import (
    Corpus,
    NgramModel,
    ShardedCorpus,
    SvdVectors,
    Vectors,
    Word2Vec,
    compat,
    train_word2vec,
)
from wordkin.io.container import read_container
from wordkin.io.schema import KINDS

CHECKPOINT_OPTIONS = {
    "architecture": "skipgram", "dim": 4, "window": 1, "negative": 2, "noise_power": 0.5,
    "sample": 0, "epochs": 2, "learning_rate": 0.025, "seed": 0,
}  # fmt: skip
COMPAT_OTTER = [-3.0785003, -1.7448591, 0.77669525, 1.2072726]


def test_golden_files_cover_every_kind(data):
    kinds = {read_container(path, *KINDS).kind for path in (data / "version1").glob("*.wk")}
    assert kinds == set(KINDS)


def test_vectors_load(data):
    vectors = Vectors.load(data / "version1" / "vectors.wk")
    assert vectors.words == ["otter", "выдра", 7]
    assert vectors.matrix.tolist() == [[1, 2], [3, 4], [5, 6]]
    sparse = Vectors.load(data / "version1" / "sparse.wk")
    assert (sparse.words, sparse.matrix.toarray().tolist()) == (["otter", 7], [[1, 0], [0, 1]])


@pytest.mark.parametrize("loss", ["negative", "hierarchical", "both", "softmax"])
def test_word2vec_loads_and_predicts(data, loss):
    model = Word2Vec.load(data / "version1" / f"{loss}.wk")
    assert (model.settings.loss, len(model.history)) == (loss, 3)
    assert model.vocabulary.counts.tolist() == [603 if loss == "both" else 600, 600, 400, 400]
    assert model.predict("Otter", k=1)[0][0] == "swims"
    assert model.predict("Heron", k=1)[0][0] == "waits"


def test_update_uses_stored_pending_counts(data):
    model = Word2Vec.load(data / "version1" / "hierarchical.wk")
    assert "mink" in model.update(["Otter swims"] * 50 + ["Mink swims"] * 2).vectors


def test_subwords_phrases_and_position_weights_load(data):
    model = Word2Vec.load(data / "version1" / "subwords.wk")
    assert model.vectors["swimz"] == pytest.approx(
        [-0.28873813, 0.7485926, -2.3847826, -2.761964], rel=1e-5
    )
    assert model.vectors.mean_vector("Sea otter").tolist() == model.vectors["sea_otter"].tolist()
    assert model.position_weights.shape == (4, 4)


def test_checkpoint_resumes(data, tmp_path):
    path, states = shutil.copy(data / "version1" / "checkpoint.wk", tmp_path), []
    corpus = Corpus.from_tokens([[1, 2], [3, 4]] * 500)
    model = train_word2vec(corpus, checkpoint=path, progress=states.append, **CHECKPOINT_OPTIONS)
    assert ({state.epoch for state in states}, model.predict([1])[0][0]) == ({2}, 2)


def test_svd_loads_and_folds_in(data):
    """Both come from "The otter swims" and "The heron waits", with English stop words."""
    windows = SvdVectors.load(data / "version1" / "window.wk").fold_in(["The mink swims"])
    assert windows.words == ["otter", "swims", "heron", "waits", "mink"]
    assert windows.similarity("mink", "otter") == pytest.approx(1)
    documents = SvdVectors.load(data / "version1" / "document.wk")
    assert documents.search("Heron", k=1) == [(1, pytest.approx(1))]
    assert documents.explained_variance == pytest.approx([0.5, 0.5])


def test_ngram_loads_and_scores(data):
    model = NgramModel.load(data / "version1" / "ngram.wk")
    assert (model.order, model.training["smoothing"]) == (3, "add-k")
    assert model.probability("swims", "The otter") == pytest.approx(2 / 7)


def test_update_checkpoint_resumes(data, tmp_path):
    path, states = shutil.copy(data / "version1" / "update_checkpoint.wk", tmp_path), []
    model = Word2Vec.load(data / "version1" / "before_update.wk")
    otter = model.vectors["otter"].tolist()
    model.update(
        ["Mink swims"] * 300 + ["Heron waits"] * 300, held_out=["Heron waits"], patience=2,
        freeze=["otter"], checkpoint=path, progress=states.append,
    )  # fmt: skip
    assert (states[0].epoch, states[0].resumed) == (2, True)
    assert (model.vectors["otter"].tolist(), model.predict("mink")[0][0]) == (otter, "swims")


@pytest.mark.cluster
def test_sharded_checkpoint_resumes(data, tmp_path, two_nodes):
    path, states = shutil.copy(data / "version1" / "sharded_checkpoint.wk", tmp_path), []
    (tmp_path / "text.txt").write_text("otter swims\nheron waits\n" * 500)
    corpus = ShardedCorpus.read(
        tmp_path / "text.txt", cluster=two_nodes.address, workers=2, threads=1
    )
    model = train_word2vec(corpus, checkpoint=path, progress=states.append, **CHECKPOINT_OPTIONS)
    assert ({state.epoch for state in states}, model.predict("otter")[0][0]) == ({2}, "swims")


def test_compat_models_load_and_train(data):
    keyed_vectors = compat.KeyedVectors.load(data / "version1" / "keyed_vectors.wk")
    model = compat.Word2Vec.load(data / "version1" / "compat.wk")
    assert keyed_vectors["otter"] == pytest.approx(COMPAT_OTTER)
    assert model.wv["otter"] == pytest.approx(COMPAT_OTTER)
    assert (model.sg, model.hs, model.min_alpha, model.corpus_count) == (1, 1, 0.001, 1003)
    assert model.train([["otter", "swims"]] * 10, epochs=1) == (20, 20)


@pytest.fixture
def unpickled(data):
    """One object of each public class, by name. Each had answered queries when it was pickled."""
    exceptions = pytest.importorskip("sklearn.exceptions")
    with warnings.catch_warnings(action="ignore", category=exceptions.InconsistentVersionWarning):
        return pickle.loads((data / "version1" / "objects.pickle").read_bytes())


@pytest.mark.filterwarnings("ignore:The (model|vectors)")  # the corpus has four words
def test_pickled_word2vec_loads_and_updates(unpickled, tmp_path):
    model = unpickled["word2vec"]
    assert type(model) is Word2Vec
    assert model.vectors["swimz"] == pytest.approx([1.2948751, -2.3588367, 1.5662693, 0.6232422])
    assert model.vectors.nearest("otter", k=1) == [("heron", pytest.approx(-0.3307026))]
    model.update(["Otter swims"] * 50 + ["Mink swims"] * 2).save(tmp_path / "model.wk")
    assert "mink" in Word2Vec.load(tmp_path / "model.wk").vectors


def test_pickled_adapters_load(unpickled):
    [row] = unpickled["vectorizer"].transform(["otter"])
    assert row == pytest.approx([-2.2775142, -2.0282826, 1.0520073, -1.1799461])
    assert unpickled["keyed_vectors"]["otter"] == pytest.approx(COMPAT_OTTER)
    assert len(unpickled["keyed_vectors"].most_similar("otter")) == 3
    assert unpickled["compat"].train([["otter", "swims"]] * 10, epochs=1) == (20, 20)


def test_pickled_count_models_load(unpickled, tmp_path):
    assert type(unpickled["window"]) is SvdVectors
    windows = unpickled["window"].fold_in(["The mink swims"])
    assert windows.similarity("mink", "otter") == pytest.approx(1)
    unpickled["document"].save(tmp_path / "model.wk")
    assert SvdVectors.load(tmp_path / "model.wk").search("Heron", k=1) == [(1, pytest.approx(1))]
    assert wordkin.svd(unpickled["counts"]).words == ["otter", "swims", "heron", "waits"]
    assert unpickled["ngram"].probability("swims", "The otter") == pytest.approx(2 / 7)


def test_pickled_corpus_and_results_load(unpickled):
    corpus = unpickled["corpus"]
    assert wordkin.cooccurrence(corpus).rows == ["sea_otter", "heron_waits", "swims", "dives"]
    assert [phrase.word for phrase in corpus.phrases][:2] == ["sea_otter", "heron_waits"]
    assert len(corpus.with_rare_words()) == 60
    assert next(iter(unpickled["neighbours"].iter_records()))[:3] == ("swims", 1, "waits")
    assert (unpickled["analogies"].accuracy, unpickled["similarity"].spearman) == (1, 1)
    assert unpickled["evaluation"].perplexity == pytest.approx(3.6593058)

"""Updates of one model run in sequence, and readers see the model before or after an update."""

import copy
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wordkin import Corpus, InputError, Word2Vec, compat, train_word2vec
from wordkin.vectors.vectors import Vectors

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the corpora are tiny

DOCUMENTS = [["otter", "swims"], ["heron", "waits"]] * 200


@pytest.fixture
def model():
    return train_word2vec(Corpus.from_tokens(DOCUMENTS), sample=0, epochs=1)


def generate_documents_slowly(word):
    time.sleep(0.1)  # the other thread starts its update meanwhile
    yield from [[word, "otter"]] * 50


def test_concurrent_updates_are_both_applied(model):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(model.update, map(generate_documents_slowly, ["beaver", "crane"])))
    assert {"beaver", "crane"} < set(model.vectors)
    assert len(model.history) == 3


def test_concurrent_compat_updates_are_both_applied():
    model = compat.Word2Vec()
    model.build_vocab(DOCUMENTS)

    def add_word(word):
        model.build_vocab(generate_documents_slowly(word), update=True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add_word, ["beaver", "crane"]))
    assert {"beaver", "crane"} < set(model.wv.index_to_key)


def test_update_from_own_callback_is_refused(model):
    def update_again(progress):
        if progress.ends_epoch:
            model.update([["crane", "otter"]] * 50)

    with pytest.raises(InputError, match="callback of this model's own update"):
        model.update([["beaver", "otter"]] * 50, progress=update_again)
    assert ("crane" in model.vectors, "beaver" in model.vectors) == (True, False)


def test_save_during_update_writes_one_version(model, monkeypatch, tmp_path):
    to_stored = Vectors.to_stored

    def serialize_then_update(vectors):
        thread = threading.Thread(target=model.update, args=([["crane", "otter"]] * 50,))
        thread.start()
        thread.join()
        return to_stored(vectors)

    monkeypatch.setattr(Vectors, "to_stored", serialize_then_update)
    model.save(tmp_path / "model.wk")
    assert (len(Word2Vec.load(tmp_path / "model.wk").vocabulary), len(model.vocabulary)) == (4, 5)


def test_model_can_be_copied_during_update(model):
    copies = []

    def copy_model(_progress):
        copies[:] = copy.deepcopy(model), pickle.loads(pickle.dumps(model))

    model.update([["beaver", "otter"]] * 50, progress=copy_model)
    assert [len(each.update(DOCUMENTS).vocabulary) for each in copies] == [4, 4]

"""Files from older and newer versions, and the separation of stored keys from Python names."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from wordkin import InputError, NgramModel, SvdVectors, Vectors, Word2Vec
from wordkin.io.container import compute_checksum, read_container, write_container
from wordkin.io.schema import KINDS, StoredFile, decode_options, encode_options
from wordkin.options import Options, declare_option


@dataclass(frozen=True, kw_only=True)
class ExampleSettings(Options):
    step_count: int = declare_option(3, "Renamed since it was first stored.", key="steps")
    momentum: float = declare_option(0.9, "Added later.", default_if_absent=0.0)


def write_future_file(path, kind):
    header = json.dumps({"version": 1, "kind": kind, "details": {}})
    tensors = {"words": np.frombuffer(b"[]", np.uint8), "weights": np.ones(3, np.float16)}
    tensors["checksum"] = np.frombuffer(compute_checksum(header, tensors), np.uint8)
    save_file(tensors, path, metadata={"wordkin": header})


@pytest.mark.parametrize("cls", [Vectors, Word2Vec, SvdVectors, NgramModel])
def test_unknown_kind_is_reported_as_newer(cls, tmp_path):
    write_future_file(tmp_path / "model.wk", "hologram")
    with pytest.raises(InputError, match=r"newer wordkin: it has the unknown kind 'hologram'"):
        cls.load(tmp_path / "model.wk")


def test_corrupted_kind_is_reported_as_damage(data, tmp_path):
    content = (data / "version1" / "negative.wk").read_bytes()
    (tmp_path / "model.wk").write_bytes(content.replace(b"word2vec", b"word3vec"))
    with pytest.raises(InputError, match="damaged"):
        Word2Vec.load(tmp_path / "model.wk")


@pytest.mark.parametrize(
    ("name", "key", "cls"),
    [
        ("negative", "settings", Word2Vec),
        ("negative", "report", Word2Vec),
        ("window", "weighting", SvdVectors),
    ],
)
def test_unknown_setting_is_reported_as_newer(name, key, cls, data, tmp_path):
    stored = read_container(data / "version1" / f"{name}.wk", *KINDS)
    stored.metadata[key]["momentum"] = 0.9
    write_container(tmp_path / "model.wk", stored)
    with pytest.raises(InputError, match=r"newer wordkin: it has the unknown key 'momentum'"):
        cls.load(tmp_path / "model.wk")


def test_stored_key_is_independent_of_field_name():
    assert encode_options(ExampleSettings(step_count=5)) == {"steps": 5, "momentum": 0.9}


def test_absent_setting_gets_its_declared_value():
    expected = ExampleSettings(step_count=5, momentum=0.0)
    assert decode_options(ExampleSettings, {"steps": 5}) == expected
    with pytest.raises(KeyError, match="steps"):
        decode_options(ExampleSettings, {"momentum": 0.5})


@pytest.mark.parametrize("part", ["metadata", "arrays"])
def test_undeclared_key_is_not_written(part, tmp_path):
    stored = replace(StoredFile("vectors", ["a"], {}, {}), **{part: {"renamed": np.ones(1)}})
    with pytest.raises(ValueError, match=r"does not declare \['renamed'\]"):
        write_container(tmp_path / "model.wk", stored)
    assert not (tmp_path / "model.wk").exists()


@pytest.mark.parametrize(
    ("name", "cls"), [("negative", Word2Vec), ("window", SvdVectors), ("ngram", NgramModel)]
)
def test_model_without_stop_words_is_refused(name, cls, data, tmp_path):
    stored = read_container(data / "version1" / f"{name}.wk", *KINDS)
    del stored.metadata["stop_words"]
    write_container(tmp_path / "model.wk", stored)
    with pytest.raises(InputError, match="damaged: 'stop_words' is missing"):
        cls.load(tmp_path / "model.wk")


def test_sparse_indices_of_different_types_are_refused(data, tmp_path):
    stored = read_container(data / "version1" / "sparse.wk", "vectors")
    stored.arrays["starts"] = stored.arrays["starts"].astype(np.int64)
    stored.arrays["columns"] = stored.arrays["columns"].astype(np.int32)
    write_container(tmp_path / "vectors.wk", stored)
    with pytest.raises(InputError, match="damaged: starts is int64, expected int32"):
        Vectors.load(tmp_path / "vectors.wk")

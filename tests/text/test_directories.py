import json

import pyarrow
import pyarrow.parquet
import pytest

from wordkin import Corpus, InputError


def write_parquet(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table({"text": [text]}), path)


def write_commits(directory, *commits, first_version=0):
    (directory / "_delta_log").mkdir()
    for version, actions in enumerate(commits, first_version):
        lines = "".join(f"{json.dumps(action)}\n" for action in actions)
        (directory / "_delta_log" / f"{version:020}.json").write_text(lines)


def read_words(directory, column="text"):
    return [word for [word] in Corpus.read(directory, column=column, min_count=1)]


def test_spark_metadata_is_skipped(tmp_path):
    for name in "_day=1/part-0.parquet", "_temporary/0/part-0.parquet", "_metadata":
        write_parquet(tmp_path / name, "otter")
    (tmp_path / "_committed_123").write_text('{"added": ["part-0.parquet"]}')
    (tmp_path / "_SUCCESS").write_text('{"committer": "magic"}')
    assert read_words(tmp_path) == ["otter"]


def test_backups_are_skipped_but_other_underscore_names_are_read(tmp_path):
    for name in "_intro.txt", "_intro.txt~", "desktop.ini":
        (tmp_path / name).write_text("otter")
    assert read_words(tmp_path, column=None) == ["otter"]


def test_delta_log_selects_current_files(tmp_path):
    for name, text in ("a b/0", "kept"), ("1", "removed"), ("2", "added"), ("3", "uncommitted"):
        write_parquet(tmp_path / f"{name}.parquet", text)
    write_commits(
        tmp_path,
        [{"add": {"path": "a%20b/0.parquet"}}, {"add": {"path": "1.parquet"}}],
        [{"commitInfo": {}}, {"add": {"path": "2.parquet"}}, {"remove": {"path": "1.parquet"}}],
    )
    assert read_words(tmp_path) == ["added", "kept"]


@pytest.mark.parametrize(
    ("action", "first_version", "message"),
    [
        ({"add": {"path": "0.parquet"}}, 10, "early commits are deleted"),
        ({"add": {"path": "0.parquet", "deletionVector": {"size": 1}}}, 0, "deletion vectors"),
        ({"add": {"path": "../0.parquet"}}, 0, "files outside its directory"),
        ({"metaData": {"configuration": {"delta.columnMapping.mode": "id"}}}, 0, "column mapping"),
        ({"add": {"size": 1}}, 0, "damaged: 'path' is missing"),
    ],
)
def test_unsupported_delta_table_is_rejected(tmp_path, action, first_version, message):
    write_commits(tmp_path, [action], first_version=first_version)
    with pytest.raises(InputError, match=message):
        read_words(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/1.commit", "Hudi")]
)
def test_other_versioned_tables_are_rejected(tmp_path, name, message):
    write_parquet(tmp_path / name, "otter")
    with pytest.raises(InputError, match=message):
        read_words(tmp_path)

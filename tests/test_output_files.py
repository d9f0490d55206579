"""An output file is replaced whole, or not at all."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from demur.core.errors import InputError
from demur.offline.collecting.store import open_store
from demur.runtime.files import writing_whole


def write(path, text, then_raise=None):
    with writing_whole(path) as file:
        file.write(text)
        file.flush()
        if then_raise:
            raise then_raise


@pytest.mark.parametrize(
    ("fault", "reported"),
    [(OSError(28, "No space left on device"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_write_that_fails_leaves_the_previous_file_and_nothing_else(tmp_path, fault, reported):
    path = tmp_path / "out.jsonl"
    path.write_text("before")
    with pytest.raises(reported):
        write(path, "half of", then_raise=fault)
    assert path.read_text() == "before"
    assert list(tmp_path.iterdir()) == [path]


def test_an_export_that_fails_leaves_the_previous_one(gateway, configure, demur, tmp_path, monkeypatch):
    def records(*_, **__):
        yield {"sampling": "selected"}
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("demur.ledger.export.records", records)
    (tmp_path / "out.jsonl").write_text("before")
    assert "No space left" in demur("export", "--out", "out.jsonl", "--config", configure(), status=2).err
    assert (tmp_path / "out.jsonl").read_text() == "before"


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    path, link = tmp_path / "private.jsonl", tmp_path / "latest.jsonl"
    path.touch(0o600)
    link.symlink_to(path)
    write(link, "after")
    assert link.is_symlink()
    assert path.read_text() == "after"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as threads:
        received = threads.submit(pipe.read_text)
        write(pipe, "through")
    assert received.result() == "through"
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", ["missing/out.jsonl", "."])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"{tmp_path / name}: it can't be written"):
        write(tmp_path / name, "text")


def test_a_collection_leaves_only_its_records(tmp_path):
    path = tmp_path / "out.jsonl"
    with open_store(path, print) as store:
        store.save({"id": "1", "model": "main"}, None)
        store.save({"id": "1", "model": "main", "answer": "C"}, 0)
        with pytest.raises(InputError, match="another run"), open_store(path, print):
            pass
        assert (tmp_path / "out.jsonl.lock").exists()
    assert list(tmp_path.iterdir()) == [path]

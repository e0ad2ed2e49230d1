import errno
import os
import stat

import pytest

from sparring.errors import StorageError
from sparring.storage import atomic
from sparring.storage.atomic import remove_leftovers, write_atomic, writing


def failing(error):
    def fail(*args):
        raise error

    return fail


def test_a_file_is_replaced_and_follows_the_umask(tmp_path):
    path, previous = tmp_path / "é a.bin", os.umask(0o027)
    try:
        write_atomic(path, b"old")
        write_atomic(path, b"new")
    finally:
        os.umask(previous)
    assert path.read_bytes() == b"new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert list(tmp_path.iterdir()) == [path]


def test_the_data_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, seen = tmp_path / "a", []
    monkeypatch.setattr(
        os, "fsync", lambda fd: seen.append((stat.S_ISDIR(os.fstat(fd).st_mode), path.exists()))
    )
    write_atomic(path, b"data")
    assert seen == [(False, False), (True, True)]


@pytest.mark.parametrize(
    ("error", "raised", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), StorageError, "kept.bin: the disk is full"),
        (OSError(errno.EIO, "Input/output error"), StorageError, "kept.bin: Input/output error"),
        (KeyboardInterrupt(), KeyboardInterrupt, None),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, error, raised, words):
    path = tmp_path / "kept.bin"
    write_atomic(path, b"old")
    monkeypatch.setattr(os, "fsync", failing(error))
    with pytest.raises(raised, match=words):
        write_atomic(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_other_writers_get_the_same_message(tmp_path):
    path = tmp_path / "absent" / "a"
    with pytest.raises(StorageError, match="its folder does not exist"), writing(path):
        path.write_text("")


def test_only_leftovers_are_removed(tmp_path):
    (tmp_path / "members").mkdir()
    for name in [".a.json.12ab.tmp", "members/.b.34cd.tmp", "notes.tmp", "a.json", ".lock"]:
        (tmp_path / name).touch()
    remove_leftovers(tmp_path)
    assert {path.name for path in tmp_path.rglob("*")} == {"members", "notes.tmp", "a.json", ".lock"}


def test_on_windows_a_write_waits_for_a_reader_to_close_the_file(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "Access is denied")] * 3, os.replace

    def replace_once_closed(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(atomic, "_READER_SECONDS", 5.0)
    monkeypatch.setattr(os, "replace", replace_once_closed)
    write_atomic(tmp_path / "a", b"new")
    assert ((tmp_path / "a").read_bytes(), refusals) == (b"new", [])

import errno
import os
import socket
import subprocess
import sys
import threading

import portalocker
import pytest

from sparring.errors import InputError, StorageError
from sparring.storage.atomic import write_atomic
from sparring.storage.lock import Lock, is_locked

# The forked child lives until its standard input closes, and so outlives the holder.
HOLDER = """
import os, pathlib, sys
from sparring.storage.lock import Lock
with Lock(pathlib.Path(sys.argv[1])):
    if os.fork() == 0:
        print("held", flush=True)
    sys.stdin.read()
"""


def test_a_second_lock_is_refused_until_the_first_is_released(tmp_path):
    path = tmp_path / "lock"
    with Lock(path):
        with pytest.raises(InputError, match=f"process {os.getpid()} on {socket.gethostname()}"), Lock(path):
            pass
        assert is_locked(path)
    assert not is_locked(path)
    with Lock(path):
        assert is_locked(path)


def test_the_lock_dies_with_its_holder_even_if_a_child_lives_on(tmp_path):
    path = tmp_path / "lock"
    command = [sys.executable, "-c", HOLDER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        with pytest.raises(InputError, match=f"process {holder.pid} "), Lock(path):
            pass
        holder.kill()
        holder.wait()
        assert not is_locked(path)
        with Lock(path):
            assert str(os.getpid()) in path.read_text()


def test_asking_writes_nothing(tmp_path):
    path = tmp_path / "lock"
    assert not is_locked(path)
    assert not path.exists()
    with Lock(path):
        path.chmod(0o444)
        before = path.stat().st_mtime_ns, path.read_bytes()
        assert is_locked(path)
        assert (path.stat().st_mtime_ns, path.read_bytes()) == before


def test_a_lock_waits_for_someone_who_is_only_asking(tmp_path):
    path = tmp_path / "lock"
    path.touch()
    with path.open() as asker:
        portalocker.lock(asker, portalocker.LOCK_SH)
        threading.Timer(0.05, portalocker.unlock, [asker]).start()
        with Lock(path):
            assert is_locked(path)


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    def refuse(*args):
        raise portalocker.LockException from OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(portalocker, "lock", refuse)
    with pytest.raises(StorageError, match="No locks available"), Lock(tmp_path / "lock"):
        pass


@pytest.mark.parametrize("moment", ["before the write", "during the write"])
def test_a_holder_writes_nothing_into_a_folder_that_has_taken_its_own_s_place(tmp_path, monkeypatch, moment):
    (folder := tmp_path / "run").mkdir()

    def replace_folder(*_):
        folder.rename(tmp_path / "moved")
        folder.mkdir()
        for name in ("lock", "policy"):
            (folder / name).write_text("another's")

    def write():
        with Lock(folder / "lock"):
            if moment == "before the write":
                replace_folder()
            else:
                monkeypatch.setattr(os, "fsync", replace_folder)
            write_atomic(folder / "policy", b"mine")

    with pytest.raises(StorageError, match="run was moved"):
        write()
    assert [file.read_text() for file in folder.iterdir()] == ["another's"] * 2

"""Worker processes by themselves. The tests of pools and of hosted games cover signals and dead parents."""

import socket
from contextlib import closing

import numpy as np
import pytest

import sparring
from sparring.plugins import Sources
from sparring.workers import WorkerProcess, pack_code, unpack_code, worker_environment

from toys import worker_programs
from toys.pool_handlers import gone, until


def test_messages_of_any_size_arrive_whole_whatever_the_default_timeout():
    socket.setdefaulttimeout(1e-6)
    try:
        worker = WorkerProcess(worker_programs.echo, worker_environment())
    finally:
        socket.setdefaulttimeout(None)
    with closing(worker):
        for size in (0, 1, 2**16 - 1, 2**16, 3_000_000):
            assert not worker.poll(0)
            worker.send(message := np.random.default_rng(size).bytes(size))
            assert worker.poll(60)
            assert worker.receive() == message


def test_a_death_is_seen_although_a_fork_holds_the_connection_and_the_fork_is_killed(monkeypatch):
    monkeypatch.setattr("sparring.workers.EXIT_SECONDS", 0.01)
    with closing(WorkerProcess(worker_programs.leave_a_fork_behind, worker_environment())) as worker:
        fork = int(worker.receive())
        until(lambda: worker.poll(0.01))
        with pytest.raises(ConnectionError, match=r"died \(exit status 5\)"):
            worker.receive()
    until(lambda: gone(fork))


def test_a_worker_that_is_given_time_exits_by_itself(tmp_path):
    worker = WorkerProcess(worker_programs.write_at_exit, worker_environment())
    worker.send(bytes(tmp_path / "file"))
    assert worker.receive() == b"ready"
    worker.hang_up()
    worker.close(grace=60)
    assert (tmp_path / "file").read_text() == "closed"


def test_code_from_another_version_is_refused(monkeypatch):
    packed, version = pack_code(print, Sources()), sparring.__version__
    monkeypatch.setattr(sparring, "__version__", "0.0.1")
    with pytest.raises(sparring.InputError, match=f"has Sparring 0.0.1. Install {version} there"):
        unpack_code(packed)

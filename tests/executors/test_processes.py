"""Pools of real processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import psutil
import pytest
from jaxlib import xla_client

from sparring.errors import InputError, SettingError, SparringError
from sparring.executors import worker
from sparring.executors.backends import open_executor
from sparring.executors.contract import Resources, WorkerError
from sparring.executors.pool import Pool, wait
from sparring.executors.worker import is_interrupted, scratch_folder
from sparring.plugins import call_factory, load_factory

from toys.hosted_games import host
from toys.pool_handlers import drain, gone, hang_once, obedient, ready_pids, run, signal_once, until


@pytest.fixture(scope="module")
def executor():
    with open_executor(None) as opened:
        yield opened


@pytest.fixture(scope="module")
def pool(executor):
    with Pool(executor, "shared", 1, obedient) as opened:
        yield opened


def test_arrays_go_there_and_back(pool):
    weights = np.random.default_rng(0).random(500_000, np.float32)
    result = run(pool, lambda job: {"doubled": 2 * job["weights"]}, {"weights": weights}).result
    np.testing.assert_array_equal(result["doubled"], weights + weights)


def test_a_worker_is_bounded_and_has_no_jax(pool):
    variables, modules = run(pool, lambda: (dict(os.environ), list(sys.modules))).result
    assert variables["PJRT_NPROC"] == variables["OMP_NUM_THREADS"] == variables["OPENBLAS_NUM_THREADS"] == "1"
    assert (variables["CUDA_VISIBLE_DEVICES"], variables["JAX_PLATFORMS"]) == ("", "cpu")
    assert "jax" not in modules


def test_a_worker_outlives_slurms_warning_of_the_time_limit(pool):
    pids = ready_pids(pool)
    assert run(pool, signal.raise_signal, signal.SIGUSR2).error is None
    assert ready_pids(pool) == pids


def test_an_interruption_ends_the_job_that_runs_and_drops_those_that_wait(pool):
    ready_pids(pool)
    for name in ("runs", "waits"):
        pool.submit(name, (until, is_interrupted))
    assert not wait([pool], 0)
    pool.interrupt()
    assert {id: job.error for id, job in drain(pool).items()} == {"runs": None}
    assert run(pool, is_interrupted).result is False


def test_a_killed_worker_leaves_no_scratch_folder(pool, tmp_path):
    def use_scratch():
        with scratch_folder() as folder:
            (folder / "file").touch()
            (tmp_path / folder.name).symlink_to(folder)
            signal_once(tmp_path / "killed", signal.SIGKILL)

    assert run(pool, use_scratch).error is None
    first, second = tmp_path.glob("sparring*")
    until(lambda: not first.exists() and not second.exists())


def test_errors_come_back_and_the_worker_lives_on(pool):
    def refuse():
        raise SettingError("game.size", "is too small")

    pids = ready_pids(pool)
    own = run(pool, refuse).error
    assert (type(own), own.key) == (SettingError, "game.size")
    foreign = run(pool, lambda: 1 / 0).error
    assert isinstance(foreign, WorkerError)
    assert "ZeroDivisionError" in str(foreign)
    assert "in <lambda>" in str(foreign)
    assert "SystemExit" in str(run(pool, sys.exit, 3).error)
    assert "cannot be sent" in str(run(pool, id, threading.Lock()).error)
    assert "cannot pickle" in str(run(pool, lambda: threading.Lock()).error)
    assert ready_pids(pool) == pids


def test_workers_ignore_ctrl_c(pool):
    (pid,) = ready_pids(pool)
    os.kill(pid, signal.SIGINT)
    assert run(pool, os.getpid).result == pid
    assert pool.workers()[0]["host"] == socket.gethostname()


def test_a_killed_workers_job_runs_again(pool, tmp_path):
    (first,) = ready_pids(pool)
    assert run(pool, signal_once, tmp_path / "marker", signal.SIGKILL).result not in (first, None)


def test_a_job_that_always_kills_its_worker_fails(pool):
    error = run(pool, os._exit, 7).error
    assert "all 3 attempts" in str(error)
    assert "exit status 7" in str(error)


def test_a_stopped_worker_blocks_no_large_send(executor):
    with Pool(executor, "frozen", 1, obedient, silence=2.0) as pool:
        (first,) = ready_pids(pool)
        os.kill(first, signal.SIGSTOP)
        assert run(pool, len, bytes(30_000_000)).result == 30_000_000
        until(lambda: gone(first))


def test_a_worker_stopped_half_way_through_a_result_is_replaced(executor, tmp_path):
    def stop_while_sending(marker):
        whole = socket.socket.sendall

        def send_half(connection, data):
            whole(connection, data[: len(data) // 2])
            os.kill(os.getpid(), signal.SIGSTOP)

        if not marker.exists():
            marker.touch()
            socket.socket.sendall = lambda to, data: (send_half if len(data) > 1e6 else whole)(to, data)
        return bytes(10_000_000)

    with Pool(executor, "frozen", 1, obedient, silence=2.0) as pool:
        (first,) = ready_pids(pool)
        assert len(run(pool, stop_while_sending, tmp_path / "marker").result) == 10_000_000
        until(lambda: gone(first))


def test_a_hung_job_is_ended_by_its_timeout(executor, tmp_path):
    with Pool(executor, "hung", 1, obedient, job_timeout=1.5) as pool:
        (first,) = ready_pids(pool)
        assert run(pool, hang_once, tmp_path / "marker").result not in (first, None)


def test_a_failing_factory_fails_the_jobs(executor):
    with Pool(executor, "broken", 2, partial(load_factory, "python:/no/such/game.py:make")) as pool:
        pool.submit(1, None)
        pool.submit(2, None)
        errors = [job.error for job in drain(pool).values()]
    assert [(type(error), str(error)) for error in errors] == 2 * [
        (InputError, "There is no file /no/such/game.py")
    ]


def test_a_factory_that_cannot_be_pickled_is_refused(executor):
    with pytest.raises(InputError, match="cannot be sent to a worker"):
        Pool(executor, "locked", 1, partial(print, threading.Lock()))


def test_files_and_their_neighbours_are_shipped(executor, tmp_path):
    folder = tmp_path / "project"
    (folder / "shipped_rules" / "deep").mkdir(parents=True)
    (folder / "game.py").write_text(
        "def make():\n    import shipped_size\n    return shipped_size.SIZE, __file__"
    )
    (folder / "shipped_size.py").write_text("from shipped_rules.deep import rows\nSIZE = rows.ROWS + 1")
    (folder / "shipped_rules" / "deep" / "rows.py").write_text("from ..base import BASE\nROWS = 2 * BASE")
    (folder / "shipped_rules" / "base.py").write_text("BASE = 3")
    reference = f"python:{folder / 'game.py'}:make"
    make = load_factory(reference)
    with Pool(executor, "shipped", 1, obedient, code=[reference]) as pool:
        shutil.rmtree(folder / "shipped_rules")
        (folder / "shipped_size.py").write_text("SIZE = 'a stale copy'")
        (folder / "game.py").unlink()
        assert run(pool, make).result == (7, str(folder / "game.py"))
        assert run(pool, call_factory, reference).result == (7, str(folder / "game.py"))
    with pytest.raises(InputError, match=r"game\.py cannot be sent"):
        Pool(executor, "missing", 1, obedient, code=[reference])


def test_a_worker_hands_the_shipped_code_on_to_a_hosted_games_workers(executor, tmp_path):
    def start_game(reference):
        with host(call_factory, reference, workers=1).batch(1) as batch:
            return batch.workers, batch.reset(0).acting.shape

    (file := tmp_path / "game.py").write_text("from toys.hosted_games import Pile")
    reference = f"python:{file}:Pile"
    with Pool(executor, "nested", 1, obedient, code=[reference]) as pool:
        file.unlink()
        finished = run(pool, start_game, reference)
    assert (finished.error, finished.result) == (None, (1, (1, 2)))


def test_gpus_are_divided_and_handed_on(monkeypatch, tmp_path):
    def seen(pool, name):
        return [psutil.Process(pid).environ().get(name) for pid in ready_pids(pool)]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    with open_executor(None) as executor:
        whole = Pool(executor, "whole", 1, obedient, Resources(cpus=2, gpus=2))
        halves = Pool(executor, "halves", 2, obedient, Resources(gpus=0.5))
        assert seen(halves, "CUDA_VISIBLE_DEVICES") == ["6", "6"]
        assert seen(halves, "XLA_CLIENT_MEM_FRACTION") == ["0.375", "0.375"]
        with pytest.raises(InputError, match="shows 3, and other workers hold 3"):
            Pool(executor, "extra", 1, obedient, Resources(gpus=1))
        run(whole, signal_once, tmp_path / "marker", signal.SIGKILL)
        assert (seen(whole, "CUDA_VISIBLE_DEVICES"), seen(whole, "PJRT_NPROC")) == (["4,5"], ["2"])


@pytest.mark.parametrize("name", ["XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"])
def test_workers_share_the_part_of_a_gpus_memory_that_the_user_has_allowed(monkeypatch, name):
    monkeypatch.setenv(name, "0.9")
    monkeypatch.setattr(worker, "WorkerProcess", lambda _, variables: variables)
    monkeypatch.setattr(os, "environ", worker.start_process(Resources(gpus=0.25), "0"))
    assert xla_client.generate_pjrt_gpu_plugin_options()["memory_fraction"] == 0.225


def test_workers_end_with_their_pool_and_with_their_executor():
    with open_executor(None) as executor:
        closed, left_open = Pool(executor, "closed", 1, obedient), Pool(executor, "open", 1, obedient)
        grandchild = run(closed, lambda: subprocess.Popen(["sleep", "600"]).pid).result
        (first,), (second,) = ready_pids(closed), ready_pids(left_open)
        os.kill(first, signal.SIGSTOP)
        closed.close()
        until(lambda: gone(first) and gone(grandchild))
    assert gone(second)
    for pool in (closed, left_open):
        with pytest.raises(SparringError, match="is closed"):
            wait([pool], 1)


UNGUARDED = """
import os, signal
from sparring.executors.backends import open_executor
from sparring.executors.pool import Pool, wait

with open_executor(None) as executor, Pool(executor, "owned", 2, lambda: lambda job: print("noise")) as pool:
    pool.submit(0, None)
    while pool.pending() or not all(worker["ready"] for worker in pool.workers()):
        wait([pool], 0.05)
    pids = [worker["pid"] for worker in pool.workers()]
    os.kill(pids[0], signal.SIGSTOP)
    print(*pids, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_no_worker_outlives_a_killed_script_that_has_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, timeout=120)
    pids = [int(pid) for pid in done.stdout.split()]
    assert (done.returncode, len(pids)) == (-signal.SIGKILL, 2)
    until(lambda: all(map(gone, pids)))


@pytest.mark.parametrize("address", ["auto", "local", "", "head", "head:port", "ray://head:10001", ":6379"])
def test_ray_is_never_started_or_looked_for(address):
    with pytest.raises(InputError, match="neither starts nor looks for one"), open_executor(address):
        pass


def test_a_wrong_ray_address_is_reported():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Ray cluster answers at {address}"), open_executor(address):
            pass

        def answer():
            with server.accept()[0] as connection:
                connection.recv(100)
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        server.listen()
        threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(InputError, match="not the head of a Ray cluster"), open_executor(address):
            pass

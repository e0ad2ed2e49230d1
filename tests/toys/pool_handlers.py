"""A handler whose jobs say what it should do, and ways to watch a pool. Workers import this: no JAX."""

import os
import signal
import time
from pathlib import Path

import psutil

from sparring.executors.pool import wait

PATIENCE = 90.0  # Only a failing test waits this long.


def obedient():
    """Each job is `(function, *arguments)`."""
    return lambda job: job[0](*job[1:])


def signal_once(marker, number):
    """The first attempt sends its own process a signal. Every attempt that lives returns its pid."""
    if not Path(marker).exists():
        Path(marker).write_text(str(os.getpid()))
        os.kill(os.getpid(), number)
    return os.getpid()


def hang_once(marker):
    if not Path(marker).exists():
        Path(marker).write_text(str(os.getpid()))
        signal.pause()
    return os.getpid()


def drain(pool):
    """Every pending job's `Finished`, by id."""
    finished = []
    until(lambda: finished.extend(wait([pool], 0.05)) or not pool.pending())
    assert len({job.id for job in finished}) == len(finished)
    return {job.id: job for job in finished}


def run(pool, *job):
    pool.submit("job", job)
    return drain(pool)["job"]


def ready_pids(pool):
    """Once all workers are ready."""
    until(lambda: not wait([pool], 0.05) and all(worker["ready"] for worker in pool.workers()))
    return [worker["pid"] for worker in pool.workers()]


def until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

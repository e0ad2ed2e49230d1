"""Contenders train at the same time on one core, and each is timed by the CPU time that it uses.

A shared machine's speed drifts by tens of percent from second to second. The system switches between the
contenders hundreds of times a second, so they all meet the same drift, and it leaves their ratio alone.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Barrier, BrokenBarrierError
from types import SimpleNamespace
from typing import Any

from measuring import run_folder

_CHECKPOINT_SECONDS = 5  # Sparring's default.

Training = Callable[[Callable[[int], None]], object]
"""A training runs until it is stopped, and after each update calls its argument with its steps so far."""


class _AllTimedError(Exception):
    """It stops a training, which has no end of its own."""


class Stopwatch:
    """Each contender has a stopwatch in its own process, and all take the same number of measurements."""

    def __init__(self, core: int, start: Barrier, timed: list[int]) -> None:
        self._core, self._start, self._timed, self._measurements = core, start, timed, 0

    def rate(self, training: Training, warm_up: int, steps: int) -> float:
        """Give the steps for each CPU second, from `warm_up` steps until every contender has `steps` more.

        An update that compiles anything is left out.
        """
        import jax

        self._measurements += 1
        own_cores, compiled = os.sched_getaffinity(0), False
        last: tuple[int, float] | None = None
        counted, seconds = 0, 0.0

        def note_compilation(event: str, _: float, **__: Any) -> None:
            nonlocal compiled
            compiled |= event.endswith("backend_compile_duration")

        def after_update(so_far: int) -> None:
            nonlocal compiled, last, counted, seconds
            if so_far < warm_up:
                return
            if last is None:
                self._start.wait()
                _move_threads({self._core})
            elif not compiled:
                before, counted = counted, counted + so_far - last[0]
                seconds += time.process_time() - last[1]
                if before < steps <= counted:
                    self._timed.append(self._measurements)
            if self._start.broken or self._timed.count(self._measurements) == self._start.parties:
                raise _AllTimedError
            compiled, last = False, (so_far, time.process_time())

        jax.monitoring.register_event_duration_secs_listener(note_compilation)
        with suppress(_AllTimedError):
            training(after_update)
            raise RuntimeError("A training came to its end before all the contenders had been timed.")
        _move_threads(own_cores)
        return counted / max(seconds, sys.float_info.min)


def sparring_training(experiment: str | Path, overrides: dict[str, Any], contenders: int) -> Training:
    """Checkpoints go by the clock, so they are spaced out to come as often for each CPU second as usual."""
    overrides = overrides | {"checkpoint.seconds": _CHECKPOINT_SECONDS * contenders}

    def training(after_update: Callable[[int], None]) -> None:
        import sparring

        callback = SimpleNamespace(on_update=lambda progress: after_update(progress.position.steps))
        with run_folder(None, "run") as out:
            sparring.train(
                experiment, out=out, seed=1, overrides=overrides, callbacks=[callback], progress=False
            )

    return training


def side_by_side(*contenders: tuple[Path, Callable[[Stopwatch], Any]]) -> list[Any]:
    """Call each function in a new process that imports `sparring` from its folder, and give the results.

    They compile and warm up on a core each, if there are enough. The main script must not import `sparring`.
    """
    cores, context = sorted(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(contenders), context) as pool:
        start, timed = manager.Barrier(len(contenders)), manager.list()
        futures = [
            pool.submit(_contend, *each, cores[index % len(cores)], Stopwatch(cores[0], start, timed))
            for index, each in enumerate(contenders)
        ]
        for future in futures:
            future.add_done_callback(lambda done: done.exception() and start.abort())
        for future in sorted(futures, key=lambda each: isinstance(each.exception(), BrokenBarrierError)):
            future.result()  # The first failure is the cause of the others.
        return [future.result() for future in futures]


def _contend(source: Path, contender: Callable[[Stopwatch], Any], core: int, stopwatch: Stopwatch) -> Any:
    os.sched_setaffinity(0, {core})
    os.environ["PJRT_NPROC"] = "1"  # So JAX has one thread and one device.
    sys.path.insert(0, str(source))
    import sparring

    if not Path(sparring.__file__).is_relative_to(source):
        raise RuntimeError(f"sparring was imported from {sparring.__file__}, and not from {source}.")
    if hasattr(sparring, "configure"):  # In the first release, `train` sets the process up.
        sparring.configure()
    return contender(stopwatch)


def _move_threads(cores: set[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):  # The thread has just ended.
            os.sched_setaffinity(int(thread.name), cores)

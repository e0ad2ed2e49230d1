"""Where a batch's shards run: in this process, or in spawned workers."""

import mmap
import os
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from multiprocessing import Pipe
from typing import Any, Protocol

import cloudpickle

from sparring.errors import InputError
from sparring.games.contract import HostedGame
from sparring.games.hosted.record import FaultError
from sparring.games.hosted.shard import Shard
from sparring.games.hosted.watchdog import CHECKS_PER_TIMEOUT, HEARTBEAT_BYTES, Heartbeat, supervise
from sparring.games.spec import GameSpec

_STARTUP_SECONDS = 120.0
_FAREWELL_SECONDS = 2.0

# `multiprocessing` would run the user's main script again, so a worker is a plain new interpreter.
# It ignores the signals that ask a run to stop: the parent needs it until the run is saved.
_PROGRAM = """# sparring worker
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.path[:] = sys.argv[4:]
from sparring.games.hosted.worker import serve
serve(*map(int, sys.argv[1:4]))
"""
_ENVIRONMENT = {
    "JAX_PLATFORMS": "cpu",  # A game that imports JAX must not claim the learner's accelerator.
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")},
}


class ShardRunner(Protocol):
    """The shards of one batch. A game's failure comes out as a `FaultError`."""

    def call(self, method: str, *per_game: Sequence[Any]) -> list[Any]:
        """Each shard's answer, when given its own games' part of each argument."""

    def close(self) -> None: ...


class InProcess:
    """One shard, in this process."""

    def __init__(self, make: Callable[[], HostedGame], spec: GameSpec, count: int, timeout: float) -> None:
        self._heartbeat, self._timeout = Heartbeat(), timeout
        self._shard = Shard(make, spec, count, self._heartbeat)
        supervise(self._heartbeat, max(timeout, _STARTUP_SECONDS), self._shard.open)

    def call(self, method: str, *per_game: Sequence[Any]) -> list[Any]:
        return [supervise(self._heartbeat, self._timeout, getattr(self._shard, method), *per_game)]

    def close(self) -> None:
        with suppress(FaultError):  # A game that has failed may fail to close too; the first error matters.
            self.call("close")


class InWorkers:
    """A shard in each of several processes."""

    def __init__(
        self, make: Callable[[], HostedGame], spec: GameSpec, count: int, timeout: float, workers: int
    ) -> None:
        self._timeout = timeout
        self._workers: list[_Worker] = []
        self._dismiss = weakref.finalize(self, _dismiss, self._workers)
        try:
            self._start(cloudpickle.dumps(make), spec, [count * n // workers for n in range(workers + 1)])
        except Exception as error:
            self.close()
            reason = f"it {error.what}" if isinstance(error, FaultError) else error
            raise InputError(
                f"{spec.name} cannot be made in a worker process: {reason}\n"
                "Set game.workers to 0, or make the game with a function that can be imported."
            ) from error

    def call(self, method: str, *per_game: Sequence[Any]) -> list[Any]:
        return self._call(method, per_game, self._timeout)

    def close(self) -> None:
        self._dismiss()

    def _start(self, make: bytes, spec: GameSpec, bounds: list[int]) -> None:
        self._workers.extend(_Worker(slice(*pair)) for pair in pairwise(bounds))
        for worker in self._workers:
            worker.send((make, spec, worker.games.stop - worker.games.start))
        self._call("open", (), max(self._timeout, _STARTUP_SECONDS))

    def _call(self, method: str, per_game: Sequence[Sequence[Any]], timeout: float) -> list[Any]:
        for worker in self._workers:
            worker.send((method, [values[worker.games] for values in per_game]))
        return [worker.receive(timeout) for worker in self._workers]


class _Worker:
    """The parent's handle on one process, which steps the batch's `games`."""

    def __init__(self, games: slice) -> None:
        self.games = games
        self._busy = False
        self._connection, channel = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        with channel, lifeline, tempfile.TemporaryFile() as memory:
            memory.truncate(HEARTBEAT_BYTES)
            self._heartbeat = Heartbeat(mmap.mmap(memory.fileno(), HEARTBEAT_BYTES))
            descriptors = [channel.fileno(), lifeline.fileno(), memory.fileno()]
            self._process = subprocess.Popen(
                [sys.executable, "-uP", "-c", _PROGRAM, *map(str, descriptors), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=2,  # Standard output may be promised to one JSON document.
                env=os.environ | _ENVIRONMENT,
                pass_fds=descriptors,
                start_new_session=True,  # Out of reach of Ctrl-C, even before it can ignore that.
            )

    def send(self, request: Any) -> None:
        self._busy = True
        with suppress(ConnectionError):  # `receive` reports the death.
            self._connection.send(request)

    def receive(self, timeout: float) -> Any:
        answer = self._await(timeout)
        if isinstance(answer, FaultError):
            raise FaultError(self.games.start + answer.game, answer.what, answer.resetting)
        return answer

    def hang_up(self) -> None:
        self._connection.close()

    def end(self) -> None:
        """Let an idle worker close its games, then kill whatever is left of it."""
        try:
            self._process.wait(0 if self._busy else _FAREWELL_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._lifeline.close()

    def _await(self, timeout: float) -> Any:
        while not self._connection.poll(timeout / CHECKS_PER_TIMEOUT):
            if self._process.poll() is not None:
                return self._death()
            if self._heartbeat.stalled():
                return self._heartbeat.hang(timeout)
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            return self._death()
        self._busy = False
        return answer

    def _death(self) -> FaultError:
        self._busy = False
        self.end()
        code = self._process.returncode
        cause = f"exit status {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"
        return self._heartbeat.fault(f"was running when its worker process died ({cause}).")


def _dismiss(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.hang_up()
    for worker in workers:
        worker.end()

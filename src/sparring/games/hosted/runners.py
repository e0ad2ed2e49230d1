"""A runner holds the shards of one batch, either in this process or in worker processes."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import pairwise
from typing import Any, Protocol

from sparring import plugins
from sparring.errors import InputError
from sparring.games.contract import HostedGame
from sparring.games.hosted.record import FaultError, describe
from sparring.games.hosted.shard import Shard
from sparring.games.hosted.watchdog import CHECKS_PER_TIMEOUT, HEARTBEAT_BYTES, Heartbeat, supervise
from sparring.games.spec import GameSpec
from sparring.workers import (
    EXIT_SECONDS,
    Connection,
    WorkerProcess,
    pack_code,
    unpack_code,
    worker_environment,
)

_STARTUP_SECONDS = 120.0


class ShardRunner(Protocol):
    """A runner calls a method on every shard of a batch. A game's failure comes out as a `FaultError`."""

    def call(self, method: str, *per_game: Sequence[Any]) -> list[Any]:
        """Give each shard its own games' part of each argument, and return the shards' answers."""

    def close(self) -> None: ...


class InProcess:
    """This runner has one shard, in this process."""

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
    """This runner has a shard in each of several worker processes, which step at the same time."""

    def __init__(
        self, make: Callable[[], HostedGame], spec: GameSpec, count: int, timeout: float, workers: int
    ) -> None:
        self._timeout = timeout
        self._shards: list[_RemoteShard] = []
        self.close = weakref.finalize(self, _close, self._shards)
        try:
            self._start(make, spec, [count * n // workers for n in range(workers + 1)])
        except Exception as error:
            self.close()
            reason = f"it {error.what}" if isinstance(error, FaultError) else error
            raise InputError(
                f"{spec.name} cannot be made in a worker process: {reason}\n"
                "Set game.workers to 0, or make the game with a function that can be imported."
            ) from error

    def call(self, method: str, *per_game: Sequence[Any]) -> list[Any]:
        return self._call(method, per_game, self._timeout)

    def _start(self, make: Callable[[], HostedGame], spec: GameSpec, bounds: list[int]) -> None:
        code = pack_code(make, plugins.shipped)  # If this is a worker too, it hands on what it was given.
        self._shards.extend(_RemoteShard(slice(*pair)) for pair in pairwise(bounds))
        for shard in self._shards:
            shard.send((code, spec, shard.games.stop - shard.games.start))
        self._call("open", (), max(self._timeout, _STARTUP_SECONDS))

    def _call(self, method: str, per_game: Sequence[Sequence[Any]], timeout: float) -> list[Any]:
        for shard in self._shards:
            shard.send((method, [values[shard.games] for values in per_game]))
        return [shard.receive(timeout) for shard in self._shards]


class _RemoteShard:
    """This is the parent's handle on the worker that steps some `games` of the batch."""

    def __init__(self, games: slice) -> None:
        self.games, self.busy = games, False
        with tempfile.TemporaryFile() as memory:
            memory.truncate(HEARTBEAT_BYTES)
            self._heartbeat = Heartbeat(mmap.mmap(memory.fileno(), HEARTBEAT_BYTES))
            self.process = WorkerProcess(_serve, worker_environment(), [memory.fileno()])

    def send(self, request: Any) -> None:
        self.busy = True
        self.process.send(pickle.dumps(request))

    def receive(self, timeout: float) -> Any:
        answer = self._await(timeout)
        if isinstance(answer, FaultError):
            raise FaultError(self.games.start + answer.game, answer.what, answer.resetting)
        return answer

    def _await(self, timeout: float) -> Any:
        while not self.process.poll(timeout / CHECKS_PER_TIMEOUT):
            if self._heartbeat.stalled():
                return self._heartbeat.hang(timeout)
        try:
            message = self.process.receive()
        except ConnectionError as death:
            return self._heartbeat.fault(f"was running when its worker process {death}.")
        self.busy = False
        return pickle.loads(message)


def _close(shards: list[_RemoteShard]) -> None:
    """Let the idle workers close their games, and kill the busy ones."""
    for shard in shards:
        shard.process.hang_up()
    for shard in shards:
        shard.process.close(0 if shard.busy else EXIT_SECONDS)


def _serve(parent: Connection, memory: int) -> None:
    """In a worker, hold one shard and answer the parent's `(method, arguments)` requests."""
    heartbeat = Heartbeat(mmap.mmap(memory, HEARTBEAT_BYTES))
    code, spec, count = pickle.loads(parent.receive())
    # The code is unpacked late, so that a failed import is reported like any failure of the game.
    with closing(Shard(lambda: unpack_code(code)(), spec, count, heartbeat)) as shard:
        while True:
            method, arguments = pickle.loads(parent.receive())
            try:
                answer = getattr(shard, method)(*arguments)
            except (Exception, SystemExit) as error:
                answer = heartbeat.fault(describe(error))
            parent.send(pickle.dumps(answer))

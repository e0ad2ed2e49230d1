"""Sparring holds a hosted game as a way to make copies, and one copy to play on."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sparring import plugins
from sparring.errors import GameError, InputError
from sparring.games.abilities import hosted_abilities
from sparring.games.contract import Frame, HostedGame
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.moves import is_legal, random_actions
from sparring.games.hosted.record import FaultError, Record
from sparring.games.hosted.watchdog import Heartbeat, supervise
from sparring.games.settings import GameSettings
from sparring.user_code import describe_methods, with_place

LONGEST_GAME = 100_000
_LONGEST_OWN_GAME = 10_000  # A game that is being written may well be endless, and should fail early.
_ROUND_TRIP_SECONDS = 300e-6  # What each worker adds to a step of a batch.
_TRANSFER_SECONDS = 10e-6  # What each game adds to it by being in a worker.
_WORTHWHILE_SHARE = 0.7  # Workers take a second to start, so they must save a good part of each step.
_TRIAL_GAMES, _TRIAL_STEPS, _TRIAL_SECONDS = 4, 15, 0.2


class Hosted:
    """`make` gives a new, independent copy of the game at each call, in this process or another."""

    def __init__(self, make: Callable[[], HostedGame], settings: GameSettings) -> None:
        self.make, self.settings = make, settings
        self.instance = make()
        self.spec = self.instance.spec
        self.abilities = hosted_abilities(self.instance, settings.graph)
        self.failure: GameError | None = None
        """What went wrong in the random games that were to settle its teams. No batch can be played then."""
        rules = getattr(getattr(self.instance, "env", None), "unwrapped", self.instance)
        self._code = describe_methods(rules, "reset", "step", "observe")
        self._heartbeat = Heartbeat()
        self._record: Record | None = None

    @property
    def max_steps(self) -> int:
        """A game that is longer than this counts as endless."""
        is_own = plugins.names_code(self.settings.name)
        return self.settings.max_steps or (_LONGEST_OWN_GAME if is_own else LONGEST_GAME)

    def endless(self) -> GameError:
        """Make the error for a game that has passed `max_steps`."""
        problem = (
            f"A game of {self.spec.name} had not ended after {self.max_steps:,} steps. "
            "Give it a step limit or, if it is only long, raise game.max_steps."
        )
        return GameError(with_place(problem, self._code))

    def require_playable(self) -> None:
        if self.failure is not None:
            raise self.failure

    def close(self) -> None:
        """Close `instance`. Batches have their own copies."""
        if hasattr(self.instance, "close"):
            self.instance.close()

    def reset(self, seed: int) -> Frame:
        """Start a game on `instance`."""
        self._record = Record(seed)
        return self._call(self._record, self.instance.reset, seed)

    def step(self, actions: Mapping[int, Any]) -> Frame:
        """Play native actions, keyed by seat, on `instance`."""
        if self._record is None:
            raise InputError(f"{self.spec.name} has no game in progress. Call reset first.")
        self._record.add(dict(actions))
        return self._call(self._record, self._checked_step, actions)

    def batch(self, count: int) -> HostedBatch:
        """Open `count` copies of the game, in as many workers as the settings ask for."""
        asked = self.settings.workers
        workers = self._workers_that_pay(count) if asked == "auto" else asked
        return self._batch(count, workers)

    def single(self) -> HostedBatch:
        """Open one game for a short trial, which is in a worker only if the settings insist."""
        return self._batch(1, 0 if self.settings.workers == "auto" else self.settings.workers)

    def shown(self) -> tuple[HostedBatch, HostedGame]:
        """Give a batch of one game that keeps its last position, and the copy that it plays on."""
        copy, timeout, graph = self.make(), self.settings.timeout, self.abilities.graph
        return HostedBatch(lambda: _Once(copy), self.spec, 1, timeout=timeout, has_graph=graph), copy

    def _batch(self, count: int, workers: int) -> HostedBatch:
        self.require_playable()
        return HostedBatch(
            self.make,
            self.spec,
            count,
            timeout=self.settings.timeout,
            workers=workers,
            workers_optional=self.settings.workers == "auto",
            has_graph=self.abilities.graph,
            code=self._code,
        )

    def _call(self, record: Record, method: Callable[[Any], Frame], argument: Any) -> Frame:
        self._heartbeat.beat(0)
        try:
            self._frame = supervise(self._heartbeat, self.settings.timeout, method, argument)
        except FaultError as fault:
            self._record = None
            raise record.error(self.spec.name, fault.what, self._code) from fault.__cause__
        if self._frame.terminated or self._frame.truncated:
            self._record = None
        return self._frame

    def _checked_step(self, actions: Mapping[int, Any]) -> Frame:
        for seat in self._frame.observations:
            if seat not in actions or not is_legal(self.spec, self._frame, seat, actions[seat]):
                raise GameError(f"seat {seat} was given the illegal action {actions.get(seat)}.")
        return self.instance.step(actions)

    def _workers_that_pay(self, count: int) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return best_workers(self._step_seconds, count, cores) if min(cores, count) > 1 else 0

    @cached_property
    def _step_seconds(self) -> float:
        """Time one game's step in a short trial of random play."""
        generator = np.random.default_rng(0)
        times: list[float] = []
        try:
            with self._batch(_TRIAL_GAMES, workers=0) as batch:
                view = batch.reset(0)
                while len(times) < _TRIAL_STEPS and sum(times) < _TRIAL_SECONDS:
                    actions, start = random_actions(self.spec, view, generator), time.perf_counter()
                    _, view = batch.step(actions)
                    times.append(time.perf_counter() - start)
        except GameError:
            return 0.0  # Whether a run fails must not depend on whether there were cores to try.
        return statistics.median(times) / _TRIAL_GAMES


class _Once:
    """A batch restarts a game that has ended. This wrapper only repeats the game's first frame."""

    def __init__(self, game: HostedGame) -> None:
        self._game = game
        self._opening: Frame | None = None

    def reset(self, seed: int) -> Frame:
        self._opening = self._opening or self._game.reset(seed)
        return self._opening

    def __getattr__(self, name: str) -> Any:
        return getattr(self._game, name)


def best_workers(step_seconds: float, count: int, cores: int) -> int:
    """Find the number of workers w that minimises ceil(G / w) step + G transfer + w round trip, or 0."""

    def seconds(workers: int) -> float:
        longest_shard = -(-count // workers)
        return longest_shard * step_seconds + count * _TRANSFER_SECONDS + workers * _ROUND_TRIP_SECONDS

    best = min(range(1, cores + 1), key=seconds)
    return best if seconds(best) < _WORTHWHILE_SHARE * count * step_seconds else 0

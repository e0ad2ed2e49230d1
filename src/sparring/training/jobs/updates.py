"""A learner's update, done here or on workers.

A job carries the learner's whole state and returns the next, so every update is published. One that is
lost is done again, on any worker, from the same state.
"""

from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

import jax
import numpy as np

from sparring.algorithms.algorithm import Numbers
from sparring.algorithms.learner import nothing_open
from sparring.games.hosted.game import Hosted
from sparring.playing.players import Players
from sparring.playing.referee import new_key
from sparring.playing.rollout import Draw, HostedArena, Rollout, Running, Trajectory
from sparring.playing.table import Results
from sparring.policies.weights import Tensors, from_tensors, to_tensors
from sparring.training.config.stages import Stage
from sparring.training.desk import Desk
from sparring.training.jobs.tasks import Request, Task, done
from sparring.training.jobs.worker_state import Workshop

Learned = tuple[Results, dict[str, float]]
"""The games that ended, and the losses."""


class Practice(Protocol):
    def update(
        self, stage: Stage, numbers: Numbers, draw: Draw, random: np.random.Generator
    ) -> Task[Learned]:
        """Leaves the new state in the desk's learner."""

    def running(self) -> Running: ...

    def abandon_games(self) -> None: ...


class Here:
    def __init__(self, desk: Desk) -> None:
        self._desk, self.running, self.abandon_games = desk, desk.learner.running, desk.learner.abandon_games

    def update(
        self, stage: Stage, numbers: Numbers, draw: Draw, random: np.random.Generator
    ) -> Task[Learned]:
        desk = self._desk
        return done(desk.learner.update(stage.game, desk.plan(stage), numbers, desk.opposition(draw), random))


class OnWorker:
    """A compiled game: one job plays and learns."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self.running, self.abandon_games = desk, desk.learner.running, desk.learner.abandon_games

    def update(
        self, stage: Stage, numbers: Numbers, draw: Draw, random: np.random.Generator
    ) -> Task[Learned]:
        desk = self._desk
        job = _Update(desk.name, stage.index, desk.learner.save(), desk.bench.arrays, numbers, draw, random)
        ((state, learned),) = yield [Request(job, f"train {desk.name}", "learner")]
        desk.learner.restore(state)
        return learned


class OnRolloutWorkers:
    """A hosted game: each worker steps a shard of the batch, and then one learns from them all.

    Python games cannot travel, so a shard whose worker is lost starts new games.
    """

    def __init__(self, desk: Desk, shards: int) -> None:
        self._desk, self._marks = desk, count()
        self._homes = np.array_split(desk.learner.home, min(shards, len(desk.learner.home)))
        self.abandon_games()

    def abandon_games(self) -> None:
        self._mark = next(self._marks)
        self._running: Running = None
        self._unclosed: Trajectory | None = None

    def running(self) -> Running:
        return self._running

    def update(
        self, stage: Stage, numbers: Numbers, draw: Draw, random: np.random.Generator
    ) -> Task[Learned]:
        desk, marks = self._desk, (self._mark, next(self._marks))
        shared = (
            desk.name,
            stage.index,
            to_tensors(desk.learner.weights.networks),
            desk.bench.arrays,
            numbers,
            draw,
        )
        rolled = yield [
            Request(
                _Roll(*shared, shard, home, marks, (new_key(random), new_key(random))),
                f"play for {desk.name}, shard {shard}",
                "learner",
                home=(desk.name, shard),
            )
            for shard, home in enumerate(self._homes)
        ]
        rollouts, running, continued = zip(*rolled, strict=True)
        rollout = _joined(rollouts)
        unclosed = self._unclosed or nothing_open(stage.game.spec, rollout.trajectory)
        kept = np.repeat(continued, [len(home) for home in self._homes])
        unclosed = unclosed._replace(own=unclosed.own & kept[None, :, None])
        job = _Learn(desk.name, stage.index, desk.learner.save(), numbers, unclosed, rollout, new_key(random))
        ((state, self._unclosed, learned),) = yield [
            Request(job, f"train {desk.name}", "learner", home=(desk.name, 0))
        ]
        desk.learner.restore(state)
        self._mark, self._running = marks[1], jax.tree.map(lambda *each: np.concatenate(each), *running)
        return learned


@dataclass(frozen=True)
class _Update:
    learner: str
    stage: int
    state: Tensors
    bench: Tensors
    numbers: Numbers
    draw: Draw
    random: np.random.Generator

    def __call__(self, workshop: Workshop) -> tuple[Tensors, Learned]:
        desk, stage = workshop.desk(self.learner), workshop.setup.stages[self.stage]
        desk.learner.restore(self.state)
        desk.bench.fill(self.bench)
        opposition = desk.opposition(self.draw)
        learned = desk.learner.update(stage.game, desk.plan(stage), self.numbers, opposition, self.random)
        return desk.learner.save(), learned


@dataclass(frozen=True)
class _Roll:
    learner: str
    stage: int
    networks: Tensors
    bench: Tensors
    numbers: Numbers
    draw: Draw
    shard: int
    home: np.ndarray
    marks: tuple[int, int]
    """That of the games to go on with, and the one to leave on them."""
    keys: tuple[Any, Any]

    def __call__(self, workshop: Workshop) -> tuple[Rollout, Running, bool]:
        desk, game = workshop.desk(self.learner), workshop.setup.stages[self.stage].game
        assert isinstance(game, Hosted)
        mark, arena = desk.shards.pop(self.shard, (None, None))
        if arena is None or mark != self.marks[0]:
            if arena is not None:
                arena.close()
            arena = HostedArena(game, self.home, self.keys[0])
        desk.shards[self.shard] = self.marks[1], arena
        rollout = arena.roll(self._players(desk), self.draw, desk.settings.length, self.keys[1])
        return rollout, arena.running(), mark == self.marks[0]

    def _players(self, desk: Desk) -> Players:
        desk.bench.fill(self.bench)
        networks = from_tensors(desk.learner.weights.networks, self.networks, "A job")
        return desk.opposition(self.draw).players(networks, self.numbers)


@dataclass(frozen=True)
class _Learn:
    learner: str
    stage: int
    state: Tensors
    numbers: Numbers
    unclosed: Trajectory
    rollout: Rollout
    key: Any

    def __call__(self, workshop: Workshop) -> tuple[Tensors, Trajectory, Learned]:
        desk = workshop.desk(self.learner)
        desk.learner.restore(self.state)
        plan = desk.plan(workshop.setup.stages[self.stage])
        unclosed, learned = desk.learner.learn_from(plan, self.numbers, self.unclosed, self.rollout, self.key)
        return desk.learner.save(), jax.device_get(unclosed), learned


def _joined(rollouts: tuple[Rollout, ...]) -> Rollout:
    """Side by side. Each shard has already checked its faults."""
    parts = [(each.trajectory, each.results) for each in rollouts]
    trajectory, results = jax.tree.map(lambda *each: np.concatenate(each, axis=1), *parts)
    return Rollout(trajectory, results, rollouts[0].faults)

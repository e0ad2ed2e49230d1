"""Hosted games stay in their processes, so an update is a job that plays each shard, and one that learns."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from numpy.random import Generator

from sparring.algorithms.algorithm import Weights
from sparring.algorithms.updating import (
    nothing_open,
)
from sparring.playing.batches import Batch, open_batch, take_infos
from sparring.playing.rollout import Arena, Rollout, Running, open_arena, roll
from sparring.policies.network import Networks
from sparring.training.config.setup import Setup
from sparring.training.jobs.tasks import Request, Task
from sparring.training.jobs.updates import (
    Improved,
    Learn,
    TrainingGames,
    UpdateInputs,
    kept_outline,
    update_keys,
    versions_of_games,
)
from sparring.training.jobs.worker_state import Portable, WorkerState


class HostedGames(TrainingGames):
    """Hosted games cannot travel, so each worker steps a shard of them, and one learns from all.

    A shard whose worker is lost starts new games, and so does a run that is resumed.
    """

    def __init__(self, setup: Setup, homes: list[np.ndarray]) -> None:
        self._spec, self._homes = setup.spec, homes
        self.reset()

    def reset(self) -> None:
        self._version, self._unclosed = next(versions_of_games), None
        self.running: Running = None

    def play_and_learn(self, weights: Weights, inputs: UpdateInputs, random: Generator) -> Task[Improved]:
        name, versions, requests = inputs.learner, (self._version, next(versions_of_games)), []
        keys = [update_keys(random) for _ in self._homes]
        for shard, home in enumerate(self._homes):
            play = Play(inputs, Portable(weights.networks), shard, home, versions, keys[shard])
            requests.append(Request(play, f"play for {name}, shard {shard}", "learner", home=(name, shard)))
        rollouts, running, continued, infos = zip(*(yield requests), strict=True)
        rollout, kept = _side_by_side(rollouts), np.repeat(continued, [len(home) for home in self._homes])
        unclosed = self._unclosed or nothing_open(self._spec, rollout.trajectory)
        unclosed = unclosed._replace(own=unclosed.own & kept[None, :, None])
        job = Learn(name, inputs.stage, inputs.numbers, Portable(weights), unclosed, rollout, keys[0][1])
        (done,) = yield [Request(job, f"train {name}", "learner", home=(name, 0))]
        improved, self._unclosed, learned = done
        self.infos = np.concatenate(infos, axis=1)[np.asarray(rollout.trajectory.done)]
        self._version, self.running = versions[1], jax.tree.map(lambda *each: np.concatenate(each), *running)
        return improved.tree(lambda: weights), *learned


@dataclass(frozen=True)
class Play:
    inputs: UpdateInputs
    networks: Portable[Networks]
    shard: int
    home: np.ndarray
    versions: tuple[int, int]
    """That of the games to go on with, and the one that they have afterwards."""
    keys: tuple[Any, Any]

    def __call__(self, worker: WorkerState) -> tuple[Rollout, Running, bool, np.ndarray | None]:
        """It also says whether the games were those of the update before, and gives their last infos."""
        name, stage, _, draw, _ = self.inputs
        game, length = worker.setup.stages[stage].game, worker.setup.experiment.playing.length
        networks = self.networks.tree(lambda: kept_outline(worker, name).networks)
        players = self.inputs.players(worker, networks, self.shard)
        place, size = (name, self.shard), len(self.home)
        shard = worker.keep_open(place, self.versions, lambda: _Shard(open_batch(game, size)))
        continued = shard.arena is not None
        arena = shard.arena or open_arena(shard.batch, players, draw, self.home, self.keys[0])
        shard.arena, rollout = roll(shard.batch, players, draw, arena, length, self.keys[1])
        return rollout, shard.arena.running(), continued, take_infos(shard.batch)


@dataclass
class _Shard:
    """A shard is the part of a learner's hosted games that one worker keeps between updates."""

    batch: Batch
    arena: Arena | None = None

    def close(self) -> None:
        self.batch.close()


def _side_by_side(rollouts: tuple[Rollout, ...]) -> Rollout:
    """Each shard has already checked its own faults."""
    parts = [(each.trajectory, each.results) for each in rollouts]
    trajectory, results = jax.tree.map(lambda *each: np.concatenate(each, axis=1), *parts)
    return Rollout(trajectory, results, rollouts[0].faults)

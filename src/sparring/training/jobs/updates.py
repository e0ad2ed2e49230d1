"""A learner's update as jobs, which are the same in the run's own process and on workers.

A job carries the learner's whole state and returns the next. One that is lost is done again, on any worker.
"""

import logging
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from numpy.random import Generator

from sparring.algorithms import devices
from sparring.algorithms.algorithm import Numbers, Weights, weights_outline
from sparring.algorithms.updating import (
    InProgress,
    Learned,
    learn,
    no_steps_yet,
    play_and_learn,
)
from sparring.compiling import new_key, shapes_of
from sparring.errors import InputError
from sparring.playing.batches import Batch, open_batch
from sparring.playing.players import NetworkActor, Players
from sparring.playing.results import Results
from sparring.playing.rollout import Draw, Rollout, Running, Trajectory, open_arena
from sparring.policies.network import Networks
from sparring.policies.weights import Tensors
from sparring.training.jobs.tasks import Request, Task
from sparring.training.jobs.worker_state import Portable, WorkerState
from sparring.training.opponents import OpponentCache, cache_shape

logger = logging.getLogger("sparring")
versions_of_games = count()
_arena_shapes = shapes_of(open_arena)


class UpdateInputs(NamedTuple):
    """What the jobs of an update need, beside the learner's weights and games."""

    learner: str
    stage: int
    opponents: dict[int, Tensors]
    """These are the weights of the opponents that can play in this update, by their places in the cache."""
    draw: Draw
    numbers: Numbers

    def players(self, worker: WorkerState, networks: Networks, shard: int = 0) -> Players:
        """Give the batch's players, with these networks as the learner."""
        # Learners share a cache of one shape, except that an engine finishes their games between updates.
        shape, owner = cache_shape(worker.setup, self.learner), self.learner if worker.setup.engine else None
        cache = worker.keep(("cache", shape, owner), lambda: OpponentCache(worker.setup, *shape))
        for index, weights in self.opponents.items():
            cache.put(index, weights)
        others, exploration = cache.seating.players, self.numbers.settings.get("exploration")
        bots = worker.keep(("bots", self.learner, shard), lambda: tuple(map(_apart, others.bots)))
        stacks = others.networks.stacks
        actor = NetworkActor(networks, stacks, exploration=exploration, wiring=self.numbers.wiring)
        settings = worker.setup.experiment.playing
        learner = settings.actor(worker.setup.spec, networks, self.numbers)
        return Players(actor, bots, learner, settings.reads_state)


Improved = tuple[Weights, Results, dict[str, float]]
"""The new weights, the games that ended, and the losses."""


class TrainingGames(Protocol):
    """A learner's games in progress, and the jobs that play them on and learn from them."""

    running: Running
    infos: np.ndarray | None = None
    """Each hosted game that ended in the last update has its `Info`."""

    def play_and_learn(self, weights: Weights, inputs: UpdateInputs, random: Generator) -> Task[Improved]: ...

    def reset(self) -> None:
        """Start new games at the next update."""

    def save(self) -> Tensors:
        return {}

    def restore(self, saved: Tensors) -> None:
        """Take up the games that `save` gave."""
        return


class CompiledGames(TrainingGames):
    """Compiled games are arrays, so they are saved and sent, and one compiled program plays and learns.

    If a bot keeps Python objects for them, they `stay` in the process that holds those, or start again.
    """

    def __init__(self, home: np.ndarray, stay: bool) -> None:
        self._home, self._stay = home, stay
        self.reset()

    def reset(self) -> None:
        self._games: Portable[InProgress] | None = None
        self._version = next(versions_of_games)
        self.running: Running = None

    def play_and_learn(self, weights: Weights, inputs: UpdateInputs, random: Generator) -> Task[Improved]:
        name, versions = inputs.learner, (self._version, next(versions_of_games))
        job = PlayAndLearn(inputs, Portable(weights), self._games, self._home, update_keys(random))
        request = Request(job, f"train {name}", "learner")
        (done,) = yield [
            request._replace(job=InPlace(job, versions), home=(name, 0)) if self._stay else request
        ]
        (improved, self._games, self.running, learned), self._version = done, versions[1]
        return improved.tree(lambda: weights), *learned

    def save(self) -> Tensors:
        games = self._games.tensors() if self._games and not self._stay else {}
        return {f"games.{name}": array for name, array in games.items()}

    def restore(self, saved: Tensors) -> None:
        games = {name.removeprefix("games."): saved[name] for name in saved if name.startswith("games.")}
        if "arena.table.seating" in games and "arena.table.home" in games:
            self._games = Portable(None, games)
            self.running = games["arena.table.seating"], games["arena.table.home"]


@dataclass(frozen=True)
class PlayAndLearn:
    inputs: UpdateInputs
    weights: Portable[Weights]
    games: Portable[InProgress] | None
    home: np.ndarray
    keys: tuple[Any, Any]

    def __call__(self, worker: WorkerState) -> tuple[Portable[Weights], Portable[Any], Running, Learned]:
        (name, stage, _, draw, numbers), setup = self.inputs, worker.setup
        batch, plan = open_batch(setup.stages[stage].game, len(self.home)), setup.plan(stage, name)
        weights = devices.placed(plan.devices, self.weights.tree(partial(kept_outline, worker, name)))
        players = self.inputs.players(worker, weights.networks)
        games = devices.placed(plan.devices, self._games(worker, batch, players))
        update = devices.compiled(plan.devices, play_and_learn)
        weights, games, summary = update(batch, plan, numbers, weights, games, players, draw, self.keys[1])
        summary.faults.check(plan.spec, players)
        return Portable(weights), Portable(games), games.arena.running(), summary.checked(plan.spec.name)

    def _games(self, worker: WorkerState, batch: Batch, players: Players) -> InProgress:
        draw, key = self.inputs.draw, self.keys[0]

        def shapes() -> InProgress:
            arena = _arena_shapes(batch, players, draw, self.home, key)
            length = worker.setup.experiment.playing.length
            return InProgress(arena, no_steps_yet(batch, players, draw, arena, length))

        outline = partial(worker.keep, ("games", self.inputs.learner, self.inputs.stage), shapes)
        if self.games is not None:
            try:
                return self.games.tree(outline, "The saved state of the games")
            except InputError as error:
                logger.warning("%s. The games in progress start again.", error)
        return outline()._replace(arena=open_arena(batch, players, draw, self.home, key))


@dataclass(frozen=True)
class InPlace:
    """This job goes on with a learner's compiled games only in the process that last played them."""

    job: PlayAndLearn
    versions: tuple[int, int]

    def __call__(self, worker: WorkerState) -> Any:
        played_here: set[int] = worker.keep(("versions", self.job.inputs.learner), set)
        games = self.job.games if self.versions[0] in played_here else None
        played_here.clear()
        played_here.add(self.versions[1])
        return replace(self.job, games=games)(worker)


@dataclass(frozen=True)
class Learn:
    learner: str
    stage: int
    numbers: Numbers
    weights: Portable[Weights]
    unclosed: Trajectory
    rollout: Rollout
    key: Any

    def __call__(self, worker: WorkerState) -> tuple[Portable[Weights], Trajectory, Learned]:
        plan = worker.setup.plan(self.stage, self.learner)
        weights = self.weights.tree(partial(kept_outline, worker, self.learner))
        experience = self.unclosed, self.rollout
        weights, unclosed, summary = devices.compiled(plan.devices, learn)(
            plan, self.numbers, weights, *experience, self.key
        )
        if plan.devices > 1:  # Otherwise each step of play would run on all of them.
            weights = jax.device_get(weights)
        return Portable(weights), jax.device_get(unclosed), summary.checked(plan.spec.name)


def _apart(bot: Any) -> Any:
    return bot.apart() if hasattr(bot, "apart") else bot


def update_keys(random: Generator) -> tuple[Any, Any]:
    """Draw a key for any new games, and one for the update."""
    return new_key(random), new_key(random)


def kept_outline(worker: WorkerState, learner: str) -> Weights:
    setup = worker.setup
    outline = partial(weights_outline, setup.algorithm, setup.spec, setup.outlines[learner])
    return worker.keep(("weights", learner), outline)

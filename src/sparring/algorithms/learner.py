"""A learner: weights, games in progress, and the step that plays and then updates."""

import logging
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from sparring.algorithms.algorithm import Algorithm, Numbers, Plan, Weights
from sparring.algorithms.updating import InProgress, Summary, learn, require_finite
from sparring.compiling import jit, shapes_of
from sparring.errors import InputError
from sparring.games.catalog import Game
from sparring.games.contract import CompiledGame
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec
from sparring.playing.players import Players, Stack
from sparring.playing.referee import new_key
from sparring.playing.rollout import (
    Draw,
    HostedArena,
    Rollout,
    Running,
    Trajectory,
    open_arena_jit,
    roll_compiled,
)
from sparring.playing.table import Results
from sparring.policies.bots import Bot
from sparring.policies.network import Networks
from sparring.policies.weights import Tensors, from_tensors, to_tensors

logger = logging.getLogger("sparring")


class Opposition(NamedTuple):
    """Whom a learner may meet in one rollout, and how they are drawn."""

    stacks: tuple[Stack, ...]
    bots: tuple[Bot, ...]
    draw: Draw

    def players(self, networks: Networks, numbers: Numbers) -> Players:
        exploration = numbers.settings.get("exploration")
        return Players(networks, self.stacks, self.bots, exploration=exploration, wiring=numbers.wiring)


class Learner:
    """Trains a network for each of its roles. A failed update leaves the weights as they were."""

    weights: Weights

    def __init__(self, spec: GameSpec, algorithm: Algorithm, games: int, teams: tuple[int, ...]) -> None:
        self._spec, self._algorithm = spec, algorithm
        self.home = np.resize(np.roll(np.array(teams, np.int32), 1), games)
        """For each game, the team before its first home team."""
        self._games: InProgress | None = None
        self._saved_games: Tensors = {}
        self._hosted: HostedArena | None = None
        self._unclosed: Trajectory | None = None
        """Of the hosted games."""
        self._first_games: InProgress | None = None
        """They give saved games their shapes, which a worker needs for every job."""

    def start(self, networks: Networks, random: np.random.Generator) -> None:
        """Begin from these weights, with a new optimiser and new games."""
        self.abandon_games()
        self.weights = Weights(networks, _first_state(self._algorithm, self._spec, networks, new_key(random)))

    def published(self) -> Tensors:
        return to_tensors(self._algorithm.published(self.weights))

    def playing(self) -> Tensors:
        """The weights that play its games, which under NFSP are not those that it publishes."""
        return to_tensors(self.weights.networks)

    def running(self) -> Running:
        if self._hosted is not None:
            return self._hosted.running()
        if self._games is not None:
            return self._games.arena.running()
        seating, home = (self._saved_games.get(f"games.arena.table.{name}") for name in ("seating", "home"))
        return None if seating is None or home is None else (seating, home)

    def update(
        self, game: Game, plan: Plan, numbers: Numbers, opposition: Opposition, random: np.random.Generator
    ) -> tuple[Results, dict[str, float]]:
        """Play `plan.length` steps of every game, and learn. Gives the games that ended, and the losses."""
        players, keys = opposition.players(self.weights.networks, numbers), (new_key(random), new_key(random))
        if isinstance(game, Hosted):
            self._hosted = self._hosted or HostedArena(game, self.home, keys[0])
            rollout = self._hosted.roll(players, opposition.draw, plan.length, keys[1])
            unclosed = self._unclosed or nothing_open(self._spec, rollout.trajectory)
            self._unclosed, learned = self.learn_from(plan, numbers, unclosed, rollout, keys[1])
            return learned
        games = self._games or self._open_compiled(game, players, opposition.draw, keys[0])
        weights, games, summary = _update_compiled(
            game, plan, numbers, self.weights, games, opposition, keys[1]
        )
        summary.faults.check(plan.spec, players)
        learned = _checked(plan, summary)
        self.weights, self._games = weights, games
        return learned

    def learn_from(
        self, plan: Plan, numbers: Numbers, unclosed: Trajectory, rollout: Rollout, key: PRNGKeyArray
    ) -> tuple[Trajectory, tuple[Results, dict[str, float]]]:
        """The second half of an update, for a hosted rollout. It also gives the steps that are still open."""
        weights, unclosed, summary = _learn(plan, numbers, self.weights, unclosed, rollout, key)
        learned = _checked(plan, summary)
        self.weights = weights
        return unclosed, learned

    def abandon_games(self) -> None:
        """Start new games at the next update, and end any worker processes."""
        if self._hosted is not None:
            self._hosted.close()
        self._games, self._saved_games, self._hosted, self._unclosed = None, {}, None, None

    def save(self) -> Tensors:
        """The weights, the algorithm's state and, unless they are hosted, the games in progress."""
        games = to_tensors(self._games, "games.") if self._games else self._saved_games
        return to_tensors(self.weights, "weights.") | games

    def restore(self, tensors: Tensors) -> None:
        """After `start`, which gives the shapes."""
        self.abandon_games()
        self.weights = from_tensors(self.weights, tensors, "The checkpoint", "weights.")
        self._saved_games = {name: array for name, array in tensors.items() if name.startswith("games.")}

    def _open_compiled(
        self, game: CompiledGame, players: Players, draw: Draw, key: PRNGKeyArray
    ) -> InProgress:
        saved, self._saved_games = self._saved_games, {}
        if not saved or self._first_games is None:
            arena = open_arena_jit(game, self._spec, players, draw, self.home, key)
            if self._first_games is None:
                _, rollout = _rollout_shapes(game, players, draw, arena, 1, key)
                self._first_games = InProgress(arena, nothing_open(self._spec, rollout.trajectory))
            if not saved:
                return self._first_games._replace(arena=arena)
        try:
            return from_tensors(self._first_games, saved, "The saved state of the games", "games.")
        except InputError as error:
            logger.warning("%s. The games in progress start again.", error)
            return self._open_compiled(game, players, draw, key)


def nothing_open(spec: GameSpec, like: Trajectory) -> Trajectory:
    """The steps left open before the first rollout, which hold no decision."""
    return jax.tree.map(lambda x: np.zeros((spec.num_seats, *x.shape[1:]), x.dtype), like)


def _checked(plan: Plan, summary: Summary) -> tuple[Results, dict[str, float]]:
    summary = jax.tree.map(np.asarray, summary)
    require_finite(plan.spec.name, summary.finite)
    return summary.results.where(np.nonzero(summary.done)), jax.tree.map(float, summary.losses)


@jit
def _update_compiled(
    game: CompiledGame,
    plan: Plan,
    numbers: Numbers,
    weights: Weights,
    games: InProgress,
    opposition: Opposition,
    key: PRNGKeyArray,
) -> tuple[Weights, InProgress, Summary]:
    play_key, learn_key = jax.random.split(key)
    players = opposition.players(weights.networks, numbers)
    arena, rollout = roll_compiled(game, players, opposition.draw, games.arena, plan.length, play_key)
    weights, unclosed, summary = learn(plan, numbers, weights, games.unclosed, rollout, learn_key)
    return weights, InProgress(arena, unclosed), summary


@jit
def _first_state(algorithm: Algorithm, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Any:
    return algorithm.start(spec, networks, key)


_learn, _rollout_shapes = jit(learn), shapes_of(roll_compiled)

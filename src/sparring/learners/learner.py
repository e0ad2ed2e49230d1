"""A learner: weights, games in progress, and the step that plays and then updates."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Int, PRNGKeyArray

from sparring.compiling import jit
from sparring.games.catalog import Game
from sparring.games.contract import CompiledGame, View
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec
from sparring.learners.algorithm import Algorithm, Numbers, Plan, Weights
from sparring.learners.updating import InProgress, Summary, learn, require_finite
from sparring.playing.players import Players, Stack
from sparring.playing.referee import new_key
from sparring.playing.rollout import Draw, Trajectory, open_arena, roll_compiled, roll_hosted
from sparring.playing.table import Results
from sparring.policies.bots import Bot
from sparring.policies.network import Networks
from sparring.policies.weights import Tensors, from_tensors, to_tensors

Running = tuple[Int[np.ndarray, "G P"], Int[np.ndarray, "G"]] | None
"""The seating and the home team of the games in progress, if there are any."""


class Opposition(NamedTuple):
    """Whom a learner may meet in one rollout, and how they are drawn."""

    stacks: tuple[Stack, ...]
    bots: tuple[Bot, ...]
    draw: Draw

    def players(self, weights: Weights, numbers: Numbers) -> Players:
        return Players(
            weights.networks, self.stacks, self.bots, exploration=numbers.settings.get("exploration")
        )


class Learner:
    """Trains a network for each of its roles. A failed update leaves the weights as they were."""

    weights: Weights

    def __init__(self, spec: GameSpec, algorithm: Algorithm, games: int, teams: tuple[int, ...]) -> None:
        self._spec, self._algorithm = spec, algorithm
        self._home = np.resize(np.array(teams, np.int32), games)
        self._games: InProgress | None = None
        self._saved_games: Tensors = {}
        self._hosted: tuple[HostedBatch, View] | None = None
        self._nothing_open: Trajectory | None = None

    def start(self, networks: Networks, random: np.random.Generator) -> None:
        """Begin from these weights, with a new optimiser and new games."""
        self.abandon_games()
        self.weights = Weights(networks, _first_state(self._algorithm, self._spec, networks, new_key(random)))

    def published(self) -> Tensors:
        return to_tensors(self._algorithm.published(self.weights))

    def running(self) -> Running:
        if self._games is not None:
            return np.asarray(self._games.arena.table.seating), np.asarray(self._games.arena.table.home)
        saved = self._saved_games
        return (saved["games.arena.table.seating"], saved["games.arena.table.home"]) if saved else None

    def update(
        self, game: Game, plan: Plan, numbers: Numbers, opposition: Opposition, random: np.random.Generator
    ) -> tuple[Results, dict[str, float]]:
        """Play `plan.length` steps of every game, and learn. Gives the games that ended, and the losses."""
        players, keys = opposition.players(self.weights, numbers), (new_key(random), new_key(random))
        if isinstance(game, Hosted):
            updated = self._update_hosted(game, plan, numbers, players, opposition.draw, keys)
        else:
            games = self._games or self._open_compiled(game, players, opposition.draw, keys[0])
            updated = _update_compiled(game, plan, numbers, self.weights, games, opposition, keys[1])
        summary = jax.tree.map(np.asarray, updated[2])
        summary.faults.check(plan.spec, players)
        require_finite(plan.spec.name, summary.finite)
        self.weights, self._games, _ = updated
        return summary.results.where(np.nonzero(summary.done)), jax.tree.map(float, summary.losses)

    def abandon_games(self) -> None:
        """Start new games at the next update, and end any worker processes."""
        if self._hosted is not None:
            self._hosted[0].close()
        self._games, self._saved_games, self._hosted = None, {}, None

    def save(self) -> Tensors:
        """The weights, the algorithm's state and, unless they are hosted, the games in progress."""
        games = to_tensors(self._games, "games.") if self._games and not self._hosted else self._saved_games
        return to_tensors(self.weights, "weights.") | games

    def restore(self, tensors: Tensors) -> None:
        """After `start`, which gives the shapes."""
        self.weights = from_tensors(self.weights, tensors, "The checkpoint", "weights.")
        self._saved_games = {name: array for name, array in tensors.items() if name.startswith("games.")}

    def _open_compiled(
        self, game: CompiledGame, players: Players, draw: Draw, key: PRNGKeyArray
    ) -> InProgress:
        arena = _open_arena(game, self._spec, players, draw, self._home, key)
        if self._nothing_open is None:
            self._nothing_open = self._blank(
                eqx.filter_eval_shape(roll_compiled, game, players, draw, arena, 1, key)[1].trajectory
            )
        games, saved, self._saved_games = InProgress(arena, self._nothing_open), self._saved_games, {}
        return from_tensors(games, saved, "The checkpoint's game state", "games.") if saved else games

    def _update_hosted(
        self, game: Hosted, plan: Plan, numbers: Numbers, players: Players, draw: Draw, keys: tuple[Any, Any]
    ) -> tuple[Weights, InProgress, Summary]:
        if self._hosted is None:
            batch = game.batch(len(self._home))
            self._hosted = batch, batch.reset(int(keys[0][0]) >> 1)
        batch, view = self._hosted
        arena, unclosed = self._games or (
            _open_arena(None, plan.spec, players, draw, self._home, keys[0]),
            None,
        )
        arena, view, rollout = roll_hosted(batch, plan.spec, players, draw, arena, view, plan.length, keys[1])
        self._hosted = batch, view
        games = InProgress(arena, unclosed or self._blank(rollout.trajectory))
        return _learn(plan, numbers, self.weights, games, rollout, keys[1])

    def _blank(self, like: Trajectory) -> Trajectory:
        """The steps left open before the first rollout, which hold no decision."""
        return jax.tree.map(lambda x: np.zeros((self._spec.num_seats, *x.shape[1:]), x.dtype), like)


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
    players = opposition.players(weights, numbers)
    arena, rollout = roll_compiled(game, players, opposition.draw, games.arena, plan.length, play_key)
    return learn(plan, numbers, weights, games._replace(arena=arena), rollout, learn_key)


@jit
def _first_state(algorithm: Algorithm, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Any:
    return algorithm.start(spec, networks, key)


_learn, _open_arena = jit(learn), jit(open_arena)

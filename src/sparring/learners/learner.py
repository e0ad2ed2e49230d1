"""A learner: weights, games in progress, and the step that plays and then updates."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from sparring.compiling import jit
from sparring.errors import DivergenceError
from sparring.games.catalog import Game
from sparring.games.contract import CompiledGame, View
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.game import Hosted
from sparring.learners import ppo
from sparring.learners.ppo import Coefficients, Losses, Plan, Weights
from sparring.playing.players import Players, Stack
from sparring.playing.referee import new_key
from sparring.playing.rollout import Arena, Draw, Rollout, Trajectory, open_arena, roll_compiled, roll_hosted
from sparring.playing.table import Faults, Results
from sparring.policies.bots import Bot
from sparring.policies.network import Networks
from sparring.policies.weights import Tensors, from_tensors, to_tensors


class Opposition(NamedTuple):
    """Whom a learner may meet in one rollout, and how they are drawn."""

    stacks: tuple[Stack, ...]
    bots: tuple[Bot, ...]
    draw: Draw


class Report(NamedTuple):
    """What came of one update."""

    results: Results
    """The games that ended, in order."""
    losses: dict[str, Losses]


class _Games(NamedTuple):
    arena: Arena
    unclosed: Trajectory


class _Summary(NamedTuple):
    done: Array
    results: Results
    faults: Faults
    losses: dict[str, Losses]
    finite: dict[str, Array]


class Learner:
    """Trains a network for each of its roles. A failed update leaves the weights as they were."""

    def __init__(self, networks: Networks, games: int, teams: tuple[int, ...]) -> None:
        self.weights: Weights = _with_moments(networks)
        self._home = np.resize(np.array(teams, np.int32), games)
        self._games: _Games | None = None
        self._saved_games: Tensors = {}
        self._hosted: tuple[HostedBatch, View] | None = None

    def running(self) -> tuple[Int[np.ndarray, "G P"], Int[np.ndarray, "G"]] | None:
        """The seating and the home team of the games in progress, if there are any."""
        if self._games is not None:
            return jax.device_get((self._games.arena.table.seating, self._games.arena.table.home))
        saved = self._saved_games
        return (saved["games.arena.table.seating"], saved["games.arena.table.home"]) if saved else None

    def update(
        self,
        game: Game,
        plan: Plan,
        numbers: Coefficients,
        opposition: Opposition,
        random: np.random.Generator,
    ) -> Report:
        """Play `plan.length` steps of every game, and learn from them."""
        players = Players(self.weights.networks, opposition.stacks, opposition.bots)
        open_key, key = new_key(random), new_key(random)
        if isinstance(game, Hosted):
            weights, games, summary = self._update_hosted(
                game, plan, numbers, players, opposition.draw, open_key, key
            )
        else:
            games = self._games or self._open_compiled(game, plan, players, opposition.draw, open_key)
            weights, games, summary = _update_compiled(
                game, plan, numbers, self.weights, games, opposition, key
            )
        summary = jax.device_get(summary)
        summary.faults.check(plan.spec, players)
        _require_finite(plan.spec.name, summary.finite)
        self.weights, self._games = weights, games
        return Report(summary.results.where(np.nonzero(summary.done)), summary.losses)

    def abandon_games(self) -> None:
        """Start new games at the next update, and end any worker processes."""
        if self._hosted is not None:
            self._hosted[0].close()
        self._games, self._saved_games, self._hosted = None, {}, None

    def save(self) -> Tensors:
        """Adam's moments and, unless they are hosted, the games in progress."""
        games = (
            self._saved_games if self._games is None or self._hosted else to_tensors(self._games, "games.")
        )
        return to_tensors(self.weights.moments, "moments.") | games

    def restore(self, tensors: Tensors) -> None:
        moments = from_tensors(self.weights.moments, tensors, "The checkpoint", "moments.")
        self.weights = self.weights._replace(moments=moments)
        self._saved_games = {name: array for name, array in tensors.items() if name.startswith("games.")}

    def _open_compiled(
        self, game: CompiledGame, plan: Plan, players: Players, draw: Draw, key: PRNGKeyArray
    ) -> _Games:
        arena = _open_arena(game, plan.spec, players, draw, self._home, key)
        outline = eqx.filter_eval_shape(roll_compiled, game, players, draw, arena, 1, key)[1].trajectory
        games = _Games(arena, _nothing_open(plan, outline))
        saved, self._saved_games = self._saved_games, {}
        return from_tensors(games, saved, "The checkpoint's game state", "games.") if saved else games

    def _update_hosted(
        self,
        game: Hosted,
        plan: Plan,
        numbers: Coefficients,
        players: Players,
        draw: Draw,
        open_key: PRNGKeyArray,
        key: PRNGKeyArray,
    ) -> tuple[Weights, _Games, _Summary]:
        if self._hosted is None:
            batch = game.batch(len(self._home))
            self._hosted = batch, batch.reset(int(open_key[0]) >> 1)
        batch, view = self._hosted
        arena = (
            self._games.arena
            if self._games
            else _open_arena(None, plan.spec, players, draw, self._home, open_key)
        )
        arena, view, rollout = roll_hosted(batch, plan.spec, players, draw, arena, view, plan.length, key)
        self._hosted = batch, view
        unclosed = self._games.unclosed if self._games else _nothing_open(plan, rollout.trajectory)
        return _learn_jit(plan, numbers, self.weights, _Games(arena, unclosed), rollout, key)


@jit
def _update_compiled(
    game: CompiledGame,
    plan: Plan,
    numbers: Coefficients,
    weights: Weights,
    games: _Games,
    opposition: Opposition,
    key: PRNGKeyArray,
) -> tuple[Weights, _Games, _Summary]:
    play_key, learn_key = jax.random.split(key)
    players = Players(weights.networks, opposition.stacks, opposition.bots)
    arena, rollout = roll_compiled(game, players, opposition.draw, games.arena, plan.length, play_key)
    return _learn(plan, numbers, weights, games._replace(arena=arena), rollout, learn_key)


def _learn(
    plan: Plan, numbers: Coefficients, weights: Weights, games: _Games, rollout: Rollout, key: PRNGKeyArray
) -> tuple[Weights, _Games, _Summary]:
    trajectory = rollout.trajectory
    weights, unclosed, losses = ppo.update(plan, numbers, weights, games.unclosed, trajectory, key)
    finite = {
        "observations": _finite([decisions.observation for decisions in trajectory.decisions.values()]),
        "rewards": _finite(trajectory.reward),
        "update": _finite((losses, weights.networks)),
    }
    return (
        weights,
        games._replace(unclosed=unclosed),
        _Summary(trajectory.done, rollout.results, rollout.faults, losses, finite),
    )


_learn_jit = jit(_learn)
_open_arena = jit(open_arena)


def _with_moments(networks: Networks) -> Weights:
    outline = eqx.filter_eval_shape(Weights.of, networks)
    return Weights(networks, jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), outline.moments))


def _nothing_open(plan: Plan, like: Trajectory) -> Trajectory:
    return jax.tree.map(lambda x: np.zeros((plan.spec.num_seats, *x.shape[1:]), x.dtype), like)


def _finite(tree: Any) -> Array:
    floats = jax.tree.leaves(eqx.filter(tree, eqx.is_inexact_array))
    return jax.numpy.array([jax.numpy.isfinite(leaf).all() for leaf in floats], bool).all()


def _require_finite(game: str, finite: dict[str, Array]) -> None:
    for part in ("observations", "rewards"):
        if not finite[part]:
            raise DivergenceError(
                f"The loss is not finite, because the {part} of {game} are not. Run: sparring check GAME"
            )
    if not finite["update"]:
        raise DivergenceError(
            "The loss or the weights are no longer finite, though the game's numbers are. The likely "
            "cause is too high a ppo.learning_rate, or huge rewards or observations (see network.normalise)."
        )

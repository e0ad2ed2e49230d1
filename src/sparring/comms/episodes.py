"""Whole episodes, step by step. Trial k has the same map and the same luck whoever plays it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Shaped

from sparring.compiling import jit
from sparring.games import compiled
from sparring.games.catalog import Game
from sparring.games.contract import CompiledGame, Outcome, State, View
from sparring.games.finite import require_finite
from sparring.games.hosted.game import Hosted
from sparring.playing.players import NOBODY, Moves, Players, decide
from sparring.playing.referee import new_key, require_going_on
from sparring.playing.rollout import step_hosted
from sparring.playing.table import Faults, Table
from sparring.policies.messages import sent

WIDTH = 50
"""Trials in a batch. It is fixed, since a trial's random numbers depend on its place in one."""


class Episodes(NamedTuple):
    """Steps after the end of an episode hold zeros, and nobody acts in them."""

    reward: Float[np.ndarray, "N T S"]
    acting: Bool[np.ndarray, "N T S"]
    observation: dict[str, Shaped[np.ndarray, "N T L D"]] | None = None
    message: Float[np.ndarray, "N T S _"] | None = None


def play(
    game: Game, players: Players, player: int, trials: int, seed: tuple[int, ...], *, overhear: bool = False
) -> Iterator[Episodes]:
    """Batch by batch, with that player in every seat. `overhear` keeps the observations and messages."""
    players = jax.tree.map(lambda x: jax.device_put(x) if eqx.is_array(x) else x, players)
    with ExitStack() as stack:
        games = _Hosted(game, stack) if isinstance(game, Hosted) else _Compiled(game)
        for first in range(0, trials, WIDTH):
            steps = _steps(games, players, player, np.random.default_rng((*seed, first)), overhear)
            yield jax.tree.map(lambda *each, left=trials - first: np.stack(each, axis=1)[:left], *steps)


def _steps(
    games: "_Compiled | _Hosted", players: Players, player: int, random: np.random.Generator, overhear: bool
) -> list[Episodes]:
    spec, view, running = games.spec, games.reset(random), np.ones(WIDTH, bool)
    steps: list[Episodes] = []
    table = Table.new(
        spec, players, *jax.device_put((np.zeros((WIDTH, 1), np.int32), np.zeros(WIDTH, np.int32)))
    )
    while running.any():
        require_going_on(games.game, len(steps))
        seating = np.repeat(np.where(running, player, NOBODY)[:, None], spec.num_teams, axis=1)
        table = table._replace(seating=jax.device_put(seating.astype(np.int32)))
        moves, outcome, next_view = games.step(players, table, view, new_key(random), running)
        overheard = jax.device_get((view.observation, _overheard(players, moves))) if overhear else ()
        live = running[:, None]
        reward = np.where(live, outcome.reward, 0)
        require_finite(spec.name, rewards=reward)
        steps.append(Episodes(reward, np.asarray(view.acting) & live, *overheard))
        table, view, running = (
            table._replace(memory=moves.memory),
            next_view,
            running & ~np.asarray(outcome.done),
        )
    return steps


def _overheard(players: Players, moves: Moves) -> Float[Array, "N S _"]:
    *_, network = next(iter(players.talkers()))
    assert network.channel is not None
    return sent(network.channel, moves.talk.message)


class _Compiled:
    def __init__(self, game: CompiledGame) -> None:
        self.spec, self.game = game.spec, game

    def reset(self, random: np.random.Generator) -> View:
        self._states, view = _reset(self.game, new_key(random))
        return view

    def step(
        self, players: Players, table: Table, view: View, key: PRNGKeyArray, running: np.ndarray
    ) -> tuple[Moves, Outcome, View]:
        self._states, faults, stepped = _step(self.game, players, table, self._states, view, key)
        faults.check(self.spec, players)
        return stepped


class _Hosted:
    def __init__(self, game: Hosted, stack: ExitStack) -> None:
        self.spec, self.game = game.spec, game
        self._batch = stack.enter_context(closing(game.batch(WIDTH)))

    def reset(self, random: np.random.Generator) -> View:
        return self._batch.reset(int(random.integers(2**31)))

    def step(
        self, players: Players, table: Table, view: View, key: PRNGKeyArray, running: np.ndarray
    ) -> tuple[Moves, Outcome, View]:
        return step_hosted(self._batch, self.spec, players, table, view, key, running)


@jit
def _reset(game: CompiledGame, key: PRNGKeyArray) -> tuple[State, View]:
    states = compiled.reset(game, key, WIDTH)
    return states, compiled.view(game, states)


@jit
def _step(
    game: CompiledGame, players: Players, table: Table, states: State, view: View, key: PRNGKeyArray
) -> tuple[State, Faults, Any]:
    """A game that has ended keeps its last running position, so that none is stepped past its end."""
    decide_key, step_key = jax.random.split(key)
    moves = decide(game, game.spec, players, table.seating, table.memory, view, states, decide_key)
    stepped, outcome = compiled.step_in_place(game, states, moves.actions, step_key)
    states = compiled.select(outcome.done | jnp.equal(table.seating[:, 0], NOBODY), states, stepped)
    return states, Faults.of(game.spec, table, moves), (moves, outcome, compiled.view(game, states))

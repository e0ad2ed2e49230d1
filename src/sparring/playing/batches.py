"""A batch is many games of one kind in progress. `open_batch` is where the kinds of game part.

A batch steps its games, and also runs the loops around that step, since only it knows whether they can be
compiled. It may show any seats as acting, or none, and it replaces a finished game by itself.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from sparring.compiling import GPU_BATCHES, default_device, jit, new_key, on_device, staged
from sparring.errors import GameError
from sparring.games import compiled
from sparring.games.catalog import Game, is_compiled
from sparring.games.compiled import Deals
from sparring.games.contract import CompiledGame, Outcome, State, View
from sparring.games.engines.game import Engine
from sparring.games.hosted.batch import HostedBatch
from sparring.games.hosted.game import LONGEST_GAME, Hosted
from sparring.playing.players import Players
from sparring.playing.stopping import LONG_GAME, give_up_if_due
from sparring.search.hosted import HostedSimulator

logger = logging.getLogger("sparring")

_SUSPICIOUS_LENGTH = 10_000


class Carry(NamedTuple):
    """The carry is what `Batch.loop` hands from one step to the next."""

    states: State
    progress: Any
    """The driver's own state, which has a flag `running` for each game."""
    last: Any = None
    """The latest step, where the host sees every one."""


Advance = Callable[["Batch", Players, Carry, Any], Carry]
"""It takes one step, given a key for the players and one for the games."""


class Batch(Protocol):
    """A batch of compiled games can be an argument of compiled code, and its states can be saved and sent.

    A batch of hosted games keeps its states itself, and passes None around in their place.
    """

    @property
    def game(self) -> Game: ...

    @property
    def size(self) -> int: ...

    @property
    def rules(self) -> CompiledGame | HostedSimulator | None:
        """Actors in compiled code may consult a compiled game, or simulate a hosted one that has copies."""

    def reset(self, key: PRNGKeyArray) -> State: ...

    def view(self, states: State, graph: bool) -> View:
        """Show what the players see. The view may lack a graph that was not asked for."""

    def step(self, states: State, actions: Any, running: Any, key: PRNGKeyArray) -> tuple[State, Outcome]:
        """Play the actions. Games where `running` is false no longer count, and may stand still."""

    def scan(self, body: Callable[[Any, Any], Any], carry: Any, length: int, key: Any) -> tuple[Any, Any]:
        """Work as `jax.lax.scan` over steps. Each has a key for the players, the games and the seating."""

    def loop(
        self, advance: Advance, players: Players, progress: Any, random: Any, deals: Deals = None
    ) -> Iterator[Carry]:
        """Start new games and step them. It yields at first, and then whenever the host can look.

        Games of one deal get the same seed, if the batch can give any.
        """

    def raise_deferred(self) -> None:
        """Raise any error that a game made while it was being simulated."""

    def close(self) -> None: ...


def open_batch(game: Game, size: int, *, stepwise: bool = False) -> Batch:
    """Open `size` games. If `stepwise`, the host sees every step of a loop. Close the batch after use."""
    if isinstance(game, Hosted):
        return _HostedGames(game, game.batch(size))
    if isinstance(game, Engine):
        from sparring.playing.engines.evaluation import open_engine

        return open_engine(game, stepwise)
    return _SteppedGames(game, size) if stepwise else _CompiledGames(game, size)


def open_single(game: Game) -> tuple[Batch, Any]:
    """Open one game, stepwise, that keeps its last position. Also give the object that can show it."""
    if isinstance(game, Hosted):
        copies, shown = game.shown()
        return _HostedGames(game, copies), shown
    return open_batch(game, 1, stepwise=True), game


def take_infos(batch: Batch) -> np.ndarray | None:
    """Give hosted games' last infos by step and game. They are objects, so they go round compiled code."""
    return batch.copies.take_infos() if isinstance(batch, _HostedGames) else None


def batch_size(game: Game, compiled: int | None = None, hosted: int = 64) -> int:
    """Say how many games to play at a time. Each hosted game is an object, so fewer of them pay."""
    if not is_compiled(game):
        return hosted
    return compiled or 256 * (1 if default_device().platform == "cpu" else GPU_BATCHES)


class _CompiledGames(eqx.Module):
    """These games are arrays, and whole loops over them are compiled."""

    game: CompiledGame
    size: int = eqx.field(static=True)
    deals: Deals = None

    @property
    def rules(self) -> CompiledGame:
        return self.game

    def reset(self, key: PRNGKeyArray) -> State:
        return _new_games(self.game, self.size, jax.random.split(key)[0])  # The seating has the other half.

    def view(self, states: State, graph: bool) -> View:
        return _view(self.game, states)

    def step(self, states: State, actions: Any, running: Any, key: PRNGKeyArray) -> tuple[State, Outcome]:
        return compiled.step(self.game, states, actions, key, self.deals)

    def scan(self, body: Callable[[Any, Any], Any], carry: Any, length: int, key: Any) -> tuple[Any, Any]:
        return jax.lax.scan(body, carry, jax.random.split(key, (length, 3)))

    def loop(
        self, advance: Advance, players: Players, progress: Any, random: Any, deals: Deals = None
    ) -> Iterator[Carry]:
        """The host looks after every `LONG_GAME` steps, since compiled code cannot raise or be stopped."""
        key, reset_key = _split(new_key(random))
        carry = Carry(_new_games(self.game, self.size, reset_key, deals), progress)
        dealt = replace(self, deals=deals)
        for steps in count(0, LONG_GAME):
            yield carry
            _require_going_on(self.game, steps)
            carry, key = _advance_far(advance, dealt, players, carry, key)

    def raise_deferred(self) -> None:
        """Compiled games raise nothing."""

    def close(self) -> None:
        """Arrays need no closing."""


class _SteppedGames(_CompiledGames):
    """These compiled games are stepped from the host, and one that ends is not replaced."""

    def step(self, states: State, actions: Any, running: Any, key: PRNGKeyArray) -> tuple[State, Outcome]:
        return _step_in_place(self.game, states, actions, running, key, self.deals)

    def loop(
        self, advance: Advance, players: Players, progress: Any, random: Any, deals: Deals = None
    ) -> Iterator[Carry]:
        carry = Carry(_new_games(self.game, self.size, new_key(random), deals), progress)
        players, dealt = on_device(players), replace(self, deals=deals)
        for steps in count():
            yield carry
            _require_going_on(self.game, steps)
            carry = advance(dealt, players, carry, _split(new_key(random)))


class _HostedGames:
    """These games are Python objects. The loops run on the host, and draw their keys with NumPy."""

    def __init__(self, game: Hosted, copies: HostedBatch) -> None:
        self.game, self.copies, self.size = game, copies, copies.count
        self.rules = HostedSimulator.of(copies) if game.abilities.copy else None

    def reset(self, key: PRNGKeyArray) -> None:
        self._view = self.copies.reset(int(key[0]) >> 1)

    def view(self, states: None, graph: bool) -> View:
        return self.copies.with_graph(self._view) if graph else self._view

    def step(self, states: None, actions: Any, running: Any, key: Any) -> tuple[None, Outcome]:
        outcome, self._view = self.copies.step({role: np.asarray(x) for role, x in actions.items()}, running)
        return None, outcome

    def scan(self, body: Callable[[Any, Any], Any], carry: Any, length: int, key: Any) -> tuple[Any, Any]:
        random, rows = np.random.default_rng(np.asarray(key)), []
        for _ in range(length):
            carry, row = body(carry, (new_key(random), None, new_key(random)))
            rows.append(row)
        return carry, jax.tree.map(lambda *each: np.stack(each), *rows)

    def loop(
        self, advance: Advance, players: Players, progress: Any, random: Any, deals: Deals = None
    ) -> Iterator[Carry]:
        self._view, carry = self.copies.reset(int(random.integers(2**31)), deals), Carry(None, progress)
        players = on_device(players)
        for steps in count():
            yield carry
            give_up_if_due(steps)
            if steps >= self.game.max_steps:
                raise self.game.endless()
            carry = advance(self, players, carry, (new_key(random), None))

    def raise_deferred(self) -> None:
        self.copies.raise_deferred()

    def close(self) -> None:
        self.copies.close()


def _require_going_on(game: CompiledGame, steps: int) -> None:
    """Raise if games that are unfinished after so many steps are endless, or are in the way of a stop."""
    give_up_if_due(steps)
    name = game.spec.name
    if steps >= LONGEST_GAME:
        raise GameError(f"A game of {name} had not ended after {steps:,} steps. Give it a step limit.")
    if steps == _SUSPICIOUS_LENGTH:
        logger.warning("A game of %s has not ended after %s steps, and may never.", name, f"{steps:,}")


@jax.jit
def _split(key: PRNGKeyArray) -> tuple[PRNGKeyArray, PRNGKeyArray]:
    first, second = jax.random.split(key)
    return first, second


@staged
def _new_games(game: CompiledGame, size: int, key: PRNGKeyArray, deals: Deals = None) -> State:
    return compiled.reset(game, key, size, deals)


@jit
def _advance_far(advance: Advance, batch: Batch, players: Players, carry: Carry, key: Any) -> Any:
    def going(state: tuple[Any, Carry, PRNGKeyArray]) -> Any:
        return (state[0] < LONG_GAME) & state[1].progress.running.any()

    def once(state: tuple[Any, Carry, PRNGKeyArray]) -> Any:
        steps, carry, key = state
        key, *keys = jax.random.split(key, 3)
        return steps + 1, advance(batch, players, carry, keys)._replace(last=None), key

    return jax.lax.while_loop(going, once, (jnp.int32(0), carry, key))[1:]


@jit
def _step_in_place(
    game: CompiledGame, states: State, actions: Any, running: Any, key: Any, deals: Deals
) -> Any:
    """A game must not be stepped from its final position, so it shows that only when all have ended."""
    stepped, outcome = compiled.step_in_place(game, states, actions, key, deals)
    running &= ~outcome.done
    return compiled.select(running | ~running.any(), stepped, states), outcome


_view = staged(compiled.view)

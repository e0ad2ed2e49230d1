"""Players that do not learn: random, the game's own script, tree search, and the user's Python."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray, Shaped

from sparring import plugins
from sparring.errors import InputError
from sparring.games import search, spaces
from sparring.games.catalog import Game
from sparring.games.contract import State
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec, Role
from sparring.policies.distributions import random_actions


class Turn(NamedTuple):
    """Rows of decisions of one role that a bot has to make. Rows that are not `real` are padding."""

    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    seat: Int[Array, "N"]
    real: Bool[Array, "N"]
    state: State
    """The true state of each row's game; None in a hosted game."""


class Bot(Protocol):
    """Hashable, since a compiled rollout is specialised to its bots."""

    @property
    def name(self) -> str: ...

    def actions(self, game: Any, role: Role, turn: Turn, key: PRNGKeyArray) -> Array:
        """One action a row, within a box's bounds or counted from zero."""


@dataclass(frozen=True)
class RandomBot:
    """Uniform over the legal actions. A box's unbounded elements stay within [-1, 1]."""

    name: str = "random"

    def actions(self, game: Any, role: Role, turn: Turn, key: PRNGKeyArray) -> Array:
        return random_actions(role.layout, turn.legal, key)


@dataclass(frozen=True)
class ScriptedBot:
    """The game's own `scripted`."""

    name: str = "scripted"

    def actions(self, game: Any, role: Role, turn: Turn, key: PRNGKeyArray) -> Array:
        seats = game.spec.seats_of(role.name)

        def scripted(state: State, seat: Any, key: PRNGKeyArray) -> Array:
            return role.layout.from_native(game.scripted(state, seat, key), jnp)

        def one(state: State, seat: Array, key: PRNGKeyArray) -> Array:
            if game.spec.roles_are_alike:
                return scripted(state, seat, key)
            each = jnp.stack([scripted(state, number, key) for number in seats])
            return each[jnp.argmax(jnp.array(seats) == seat)]

        keys = jax.random.split(key, len(turn.seat))
        return role.layout.clip(jax.vmap(one)(turn.state, turn.seat, keys), jnp)


@dataclass(frozen=True)
class SearchBot:
    """Monte Carlo tree search with random rollouts. In a hosted game, the game itself searches."""

    simulations: int

    @property
    def name(self) -> str:
        return f"mcts:{self.simulations}"

    def actions(self, game: Any, role: Role, turn: Turn, key: PRNGKeyArray) -> Array:
        if turn.state is None:
            return jnp.argmax(turn.legal, axis=1)  # The hosted batch replaces this move by its search.
        keys = jax.random.split(key, len(turn.seat))
        return jax.vmap(lambda state, key: search.mcts(game, state, key, self.simulations))(turn.state, keys)


@dataclass(frozen=True, eq=False)
class PythonBot:
    """The user's `act(observation, legal)`, called on the host for each decision."""

    name: str
    spec: GameSpec
    act: Callable[..., Any]
    failures: list[str] = field(default_factory=list)
    """What `act` raised. Compiled code cannot pass it on, so the bot makes an impossible move instead."""

    def actions(self, game: Any, role: Role, turn: Turn, key: PRNGKeyArray) -> Array:
        shape, dtype = role.layout.shape, role.layout.dtype
        result = jax.ShapeDtypeStruct((len(turn.seat), *shape), dtype)
        seeds = jax.random.bits(key, turn.seat.shape, jnp.uint32)
        return jax.pure_callback(
            lambda *rows: self._rows(role, *rows), result, turn._replace(state=None), seeds
        )

    def _rows(self, role: Role, turn: Turn, seeds: Any) -> np.ndarray:
        (observations, masks, seats, real, _), seeds = jax.tree.map(np.array, (turn, seeds))
        shape, dtype = role.layout.shape, role.layout.dtype
        actions = np.full((len(seats), *shape), np.nan if dtype.kind == "f" else -1, dtype)
        wanted = inspect.signature(self.act).parameters
        for row in np.flatnonzero(real):
            observation = spaces.unflatten(role.observation, observations[row])
            if role.mask_key:
                observation[role.mask_key] = masks[row].astype(np.int8)
            extras = {"seat": int(seats[row])} if "seat" in wanted else {}
            generator = {"rng": np.random.default_rng(seeds[row])} if "rng" in wanted else {}
            try:
                native = self.act(observation, masks[row], **extras, **generator)
                actions[row] = role.layout.from_native(native)
            except Exception as error:
                self.failures.append(f"{type(error).__name__}: {error}")
                break
        return role.layout.clip(actions)


def scripted_bot(game: Game) -> ScriptedBot:
    if not hasattr(game, "scripted"):
        raise InputError(
            f"{game.spec.name} has no scripted bot. Use random, or your own: python:FILE:FACTORY."
        )
    return ScriptedBot()


def search_bot(simulations: int, game: Game) -> SearchBot:
    search.require_searchable(game.spec)
    if isinstance(game, Hosted) and not game.searchable:
        raise InputError(f"mcts needs to copy the game's state, which {game.spec.name} does not offer")
    return SearchBot(simulations)


def python_bot(reference: str, spec: GameSpec) -> PythonBot:
    wants_spec = "spec" in inspect.signature(plugins.load_factory(reference)).parameters
    made = plugins.call_factory(reference, **({"spec": spec} if wants_spec else {}))
    act = getattr(made, "act", made)
    if not callable(act):
        raise InputError(
            f"{reference} should return a function act(observation, legal), or an object with one"
        )
    if any(callable(getattr(owner, "reset", None)) for owner in (made, getattr(act, "__self__", None))):
        raise InputError(
            f"{reference} has a `reset` method, so it seems to keep the state of a game. One bot plays many "
            "games at once, and their turns would be mixed in that state. Have `act` decide from the "
            "observation alone, and remove `reset`."
        )
    return PythonBot(reference, spec, act)

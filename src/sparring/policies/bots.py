"""A bot plays at random, by the game's own script, or by the user's Python."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from sparring import plugins, user_code
from sparring.errors import GameError, InputError
from sparring.games import spaces
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.contract import State
from sparring.games.spec import GameSpec, Role
from sparring.policies.actors import Choice, Inputs
from sparring.policies.distributions import random_actions


@dataclass(frozen=True)
class RandomBot:
    """This bot is uniform over the legal actions."""

    name, on_host, memory_size = "random", False, 0

    def act(self, game: Any, role: Role, inputs: Inputs, random: PRNGKeyArray) -> Choice:
        return Choice(random_actions(role.layout, inputs.legal, random))


@dataclass(frozen=True)
class ScriptedBot:
    """This bot plays a compiled game's own `scripted`."""

    name, on_host, memory_size = "scripted", False, 0

    def act(self, game: Any, role: Role, inputs: Inputs, random: PRNGKeyArray) -> Choice:
        seats = game.spec.seats_of(role.name)

        def scripted(state: State, seat: Any, key: PRNGKeyArray) -> Array:
            return role.layout.from_native(game.scripted(state, seat, key), jnp)

        def one(state: State, seat: Array, key: PRNGKeyArray) -> Array:
            if game.spec.roles_are_alike:
                return scripted(state, seat, key)
            each = jnp.stack([scripted(state, number, key) for number in seats])
            return each[jnp.argmax(jnp.array(seats) == seat)]

        keys = jax.random.split(random, len(inputs.seat))
        return Choice(role.layout.clip(jax.vmap(one)(inputs.state(), inputs.seat, keys), jnp))


@dataclass(frozen=True, eq=False)
class PythonBot:
    """This bot calls the user's `act(observation, legal)` for each decision."""

    name: str
    spec: GameSpec
    function: Callable[..., Any]
    on_host, memory_size = True, 0

    def act(self, game: Any, role: Role, inputs: Inputs, random: np.ndarray) -> Choice:
        wanted, actions = inspect.signature(self.function).parameters, []
        for row, legal in enumerate(inputs.legal):
            observation = spaces.unflatten(role.observation, inputs.observation[row])
            if role.mask_key:
                observation[role.mask_key] = legal.astype(np.int8)
            extras = {"seat": int(inputs.seat[row])} if "seat" in wanted else {}
            generator = {"rng": np.random.default_rng(random[row])} if "rng" in wanted else {}
            try:
                native = self.function(observation, legal, **extras, **generator)
                actions.append(role.layout.from_native(native))
            except Exception as error:
                what = user_code.describe_error(error)
                raise GameError(f"In {self.spec.name}, the bot {self.name} {what}") from error
        return Choice(role.layout.clip(np.array(actions)))


def scripted_bot(game: Game) -> ScriptedBot:
    if not abilities(game).scripted:
        raise InputError(
            f"{game.spec.name} has no scripted bot. Use random, or your own: python:FILE:FACTORY."
        )
    return ScriptedBot()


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

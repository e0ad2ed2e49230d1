"""A bot plays at random, or by the game's own script."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sparring.errors import InputError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.contract import State
from sparring.games.spec import Role
from sparring.policies.actors import Choice, Inputs
from sparring.policies.distributions import random_actions


@dataclass(frozen=True)
class RandomBot:
    """This bot is uniform over the legal actions."""

    name, on_host, memory_size = "random", False, 0

    def act(self, game: Any, role: Role, inputs: Inputs, random: PRNGKeyArray) -> Choice:
        return Choice(inputs.drawn(partial(random_actions, role.layout), random, inputs.legal))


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

        def many(states: State, seats: Array, key: PRNGKeyArray) -> Array:
            return jax.vmap(one)(states, seats, jax.random.split(key, len(seats)))

        return Choice(role.layout.clip(inputs.drawn(many, random, inputs.state(), inputs.seat), jnp))


def scripted_bot(game: Game) -> ScriptedBot:
    if not abilities(game).scripted:
        raise InputError(
            f"{game.spec.name} has no scripted bot. Use random, or your own: python:FILE:FACTORY."
        )
    return ScriptedBot()

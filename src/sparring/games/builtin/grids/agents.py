"""The grid games share how their agents are seated, how long they play, and who hears whom."""

from dataclasses import fields
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.arguments import require_within
from sparring.games.builtin.grids import grid
from sparring.games.contract import Status
from sparring.games.spec import COOPERATIVE, SELF_INTERESTED, GameSpec, Role, Seat

_STRETCH = 1.1
_LIMITS = {
    "size": (5, 64),
    "cooperators": (1, 32),
    "self_interested": (0, 32),
    "length": (1, 10_000),
    "view": (3, 127),
    "reach": (0.1, 1000),
    "presence": (0, 1),
}


class Agents(eqx.Module):
    """The self-interested agents take the first seats, as team 0, and the cooperators the rest."""

    size: int = eqx.field(static=True)
    cooperators: int = eqx.field(static=True)
    self_interested: int = eqx.field(static=True)
    length: int = eqx.field(static=True)
    view: int = eqx.field(static=True)
    locate: bool = eqx.field(static=True)
    """An observation also says in which cell the agent is."""
    reach: Float[Any, ""]
    stretch: bool = eqx.field(static=True)
    presence: Float[Any, ""]
    """The chance that the self-interested agents take part in a game."""

    @classmethod
    def checked(cls, game: str, *values: Any) -> "Agents":
        """Make the agents from a value for each field, in order, and refuse one that is out of range."""
        given = {field.name: value for field, value in zip(fields(cls), values, strict=True)}
        for name, (low, high) in _LIMITS.items():
            require_within(game, name, given[name], low, high)
        if given["view"] % 2 == 0:
            raise InputError(
                f"{game}: 'view' should be odd, so that it has a centre, but is {given['view']}."
            )
        for name in ("reach", "presence"):
            given[name] = np.asarray(given[name], np.float32)
        return cls(**given)

    @property
    def seats(self) -> int:
        return self.self_interested + self.cooperators

    @property
    def is_cooperator(self) -> Bool[np.ndarray, "S"]:
        return np.arange(self.seats) >= self.self_interested

    def spec(self, name: str, channels: int, places: int, layers: int) -> GameSpec:
        """A view has `channels`, and with `locate` this many cells too. The critic's map has `layers`."""
        seen: spaces.Space = spaces.Box((channels, self.view, self.view), 0, 1, "int8", channels_first=True)
        if self.locate:
            seen = spaces.Dict({"view": seen, "cells": spaces.MultiDiscrete((self.size**2,) * places)})
        counts = {SELF_INTERESTED: self.self_interested, COOPERATIVE: self.cooperators}
        roles = [role for role, count in counts.items() if count]
        whole = spaces.Box((layers, self.size, self.size), 0, 3, "uint8", channels_first=True)
        seats = [Seat(f"{r}_{i}", team, r) for team, r in enumerate(roles) for i in range(counts[r])]
        return GameSpec(
            name,
            tuple(seats),
            tuple(Role(role, seen, grid.ACTION) for role in roles),
            turn_based=False,
            perfect_information=False,
            global_state=spaces.Dict({"map": whole, "time": spaces.Box((1,), 0, 255, "uint8")}),
        )

    def present(self, key: PRNGKeyArray) -> Bool[Array, "S"]:
        """Draw the seats that take part in a new game."""
        return self.is_cooperator | (jax.random.uniform(key) < self.presence)

    def observation(self, view: Int[Array, "_ V V"], *places: Int[Array, "2"]) -> Any:
        return {"view": view, "cells": grid.cell(jnp.stack(places), self.size)} if self.locate else view

    def views(self, observations: np.ndarray, channels: int) -> Bool[np.ndarray, "channels N V V"]:
        """Recover the views from rows of encoded observations."""
        shape = (channels, self.view, self.view)
        return np.moveaxis(observations[:, : np.prod(shape)].reshape(-1, *shape), 1, 0) > 0

    def whole(self, layers: list[Array], clock: Int[Array, ""]) -> dict[str, Array]:
        """The global state includes the time, since a critic has to foresee the game's end."""
        time = clock[None] * 255 // self.length  # Like a pixel, which networks scale, so that it is one byte.
        # Under vmap, stacking the layers would put the games second, and cost a transpose.
        flat = jnp.concatenate([jnp.ravel(layer).astype(jnp.uint8) for layer in layers])
        return {"map": flat.reshape(-1, self.size, self.size), "time": time.astype(jnp.uint8)}

    def status(self, state: Any, over_early: Any = False) -> Status:
        over = (state.clock >= self.length) | over_early
        return Status(state.present & ~over, over, state.earned, alive=state.present)

    def graph(self, position: Int[Array, "S 2"], present: Bool[Array, "S"]) -> Bool[Array, "S S"]:
        """Agents within `reach` are linked, even through walls. `stretch` adds tenths until all connect."""
        distance = jnp.sqrt(((position[:, None] - position[None]) ** 2).sum(axis=2))
        pairs = present[:, None] & present[None]
        near = distance < self.reach
        if self.stretch:
            needed = _longest_link(distance, pairs)
            times = jnp.floor(jnp.log(jnp.maximum(needed, 1e-3) / self.reach) / np.log(_STRETCH)) + 1
            near |= (distance < self.reach * _STRETCH**times) | (distance <= needed)
        return near & pairs & ~np.eye(self.seats, dtype=bool)


def _longest_link(distance: Float[Array, "S S"], pairs: Bool[Array, "S S"]) -> Float[Array, ""]:
    """The least range that connects everyone: Floyd and Warshall's loop, with max in place of plus."""

    def relay(via: Array, longest: Array) -> Array:
        return jnp.minimum(longest, jnp.maximum(longest[:, via, None], longest[None, via]))

    longest = jax.lax.fori_loop(0, len(distance), relay, jnp.where(pairs, distance, jnp.inf))
    return jnp.where(pairs, longest, 0.0).max()

"""A step has two layouts, with a value for each seat or for each lane of a role. These functions convert.

A turn-based game runs a network once a step, for the mover, where a lane for each seat would waste
half of the work. Every function here takes the seats' or lanes' axis right after the axes of `acting`
that precede its last.
"""

from itertools import groupby
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from sparring.games.compiled import select
from sparring.games.spec import GameSpec


def lane_seats(spec: GameSpec, role: str, acting: Bool[Array, "... S"]) -> Int[Array, "... L"]:
    """Give the seat in each lane."""
    every_seat = jnp.broadcast_to(jnp.arange(spec.num_seats), acting.shape)
    return to_lanes(spec, role, acting, every_seat)


def to_lanes(spec: GameSpec, role: str, acting: Bool[Array, "... S"], by_seat: Array) -> Array:
    """Turn [..., S, ...] into [..., L, ...]. If the mover has another role, the lane is a waiting seat's."""
    axis, seats = acting.ndim - 1, spec.seats_of(role)
    if not spec.turn_based:
        return of_role(spec, role, by_seat, axis)
    each = jnp.unstack(by_seat, axis=axis)
    lane = each[seats[0]]
    for seat in seats[1:]:
        lane = select(acting[..., seat], each[seat], lane)
    return jnp.expand_dims(lane, axis)


def of_role(spec: GameSpec, role: str, by_seat: Array, axis: int) -> Array:
    """Keep a role's seats. Neighbours are sliced, since the gradient of indexing is a slow scatter."""
    seats = spec.seats_of(role)
    if seats[-1] - seats[0] == len(seats) - 1:
        return jax.lax.slice_in_dim(by_seat, seats[0], seats[-1] + 1, axis=axis)
    return jnp.take(by_seat, np.array(seats), axis=axis)


def to_seats(spec: GameSpec, by_role: dict[str, Array], axis: int) -> Array:
    """Join each role's [..., L, ...] as [..., S, ...], right for acting seats and zero for absent roles."""
    nothing = jnp.zeros_like(jax.lax.slice_in_dim(next(iter(by_role.values())), 0, 1, axis=axis))
    parts = []
    for role, neighbours in groupby(range(spec.num_seats), lambda seat: spec.seats[seat].role):
        lanes, places = by_role.get(role, nothing), [spec.seats_of(role).index(seat) for seat in neighbours]
        if lanes.shape[axis] == 1:
            parts += [lanes] * len(places)
        else:
            parts.append(jax.lax.slice_in_dim(lanes, places[0], places[-1] + 1, axis=axis))
    return jnp.concatenate(parts, axis=axis)


def seated(spec: GameSpec, seating: Int[Any, "G _"]) -> Int[Any, "G S"]:
    """Give each seat's slot. A seating has a column for each team or, in mixed line-ups, for each seat."""
    return seating[:, spec.teams] if seating.shape[1] == spec.num_teams else seating


def as_seating(spec: GameSpec, slots: Int[Any, "G S"]) -> Int[Any, "G S"]:
    """Undo `seated`. Where every seat is a team, the columns go by team."""
    return slots[:, np.argsort(spec.teams)] if spec.num_seats == spec.num_teams else slots


def as_rows(lanes: Array) -> Array:
    """Turn [G, L, ...] into [G * L, ...]."""
    return lanes.reshape(lanes.shape[0] * lanes.shape[1], *lanes.shape[2:])


def as_decisions(steps: Array) -> Array:
    """Turn [T, G, L, ...] into [T * G * L, ...]."""
    return as_rows(as_rows(steps))


def as_lanes(rows: Array, games: int) -> Array:
    """Turn [G * L, ...] into [G, L, ...]."""
    return rows.reshape(games, len(rows) // games, *rows.shape[1:])


def padded(values: Array, width: int) -> Array:
    """Fill the last axis up with zeros, since networks of different widths share one array."""
    return jnp.pad(values, ((0, 0),) * (values.ndim - 1) + ((0, width - values.shape[-1]),))

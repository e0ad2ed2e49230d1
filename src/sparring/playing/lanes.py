"""A step has two layouts, with a value for each seat or for each lane of a role. These functions convert.

A turn-based game runs a network once a step, for the mover, where a lane for each seat would waste
half of the work. Every function here takes the seats' or lanes' axis right after the axes of `acting`
that precede its last.
"""

from typing import Any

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
        return by_seat if len(seats) == spec.num_seats else jnp.take(by_seat, np.array(seats), axis=axis)
    each = jnp.unstack(by_seat, axis=axis)
    lane = each[seats[0]]
    for seat in seats[1:]:
        lane = select(acting[..., seat], each[seat], lane)
    return jnp.expand_dims(lane, axis)


def to_seats(spec: GameSpec, by_role: dict[str, Array], axis: int) -> Array:
    """Join each role's [..., L, ...] as [..., S, ...], right for acting seats and zero for absent roles."""
    each = {role: jnp.unstack(lanes, axis=axis) for role, lanes in by_role.items()}
    nothing = jnp.zeros_like(next(iter(each.values()))[0])

    def of(seat: int, role: str) -> Array:
        if role not in each:
            return nothing
        return each[role][spec.seats_of(role).index(seat) if len(each[role]) > 1 else 0]

    return jnp.stack([of(index, seat.role) for index, seat in enumerate(spec.seats)], axis=axis)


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

"""The scripted footballers attack, guard or support. `side` is +1 for a team that attacks to the right."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int

from sparring.games.builtin.physics import pitch
from sparring.games.builtin.physics.pitch import HALF_LENGTH, PitchState
from sparring.games.builtin.physics.vectors import Vector, where

_FORESIGHT_SECONDS = 0.25
_CLOSE = 2.5  # Within this distance a player faces its target's way; further off it faces where it runs.


class Target(NamedTuple):
    spot: Vector
    """The player goes to this point."""
    facing: Vector
    """The player faces this way there."""


def _attack(play: PitchState, seat: Any, side: Any) -> Target:
    """Get behind the ball, round it if need be, and then run through it at the goal."""
    ball = _ball_soon(play)
    aim = (Vector(side * HALF_LENGTH, 0.0) - ball).unit()
    place = (play.players.position[seat] - ball).seen_along(aim)
    lined_up = (place.x < -0.3) & (jnp.abs(place.y) < 0.3 - 0.5 * place.x)
    beside = aim.left() * jnp.where(place.x > -0.3, jnp.where(place.y > 0, 1.1, -1.1), 0.0)
    return Target(where(lined_up, ball, ball - aim * 1.1 + beside), aim)


def guard(play: PitchState, seat: Any, side: Any, distance: Any = 1.5) -> Target:
    """Stand this far out on the line from one's own goal to the ball, and face the ball."""
    goal, ball = Vector(-side * HALF_LENGTH, 0.0), _ball_soon(play)
    return Target(goal + (ball - goal).capped(distance), (ball - play.players.position[seat]).unit())


def support(play: PitchState, side: Any) -> Target:
    """Wait for a rebound, behind the ball and on the other wing."""
    ball = _ball_soon(play)
    return Target(Vector(ball.x - 2 * side, jnp.where(ball.y > 0, -1.5, 1.5)), Vector(side, 0.0))


def attack_if_first(play: PitchState, seat: Any, side: Any, rivals: Array, otherwise: Target) -> Array:
    """Attack if none of the seats in the mask `rivals` is nearer to the ball, and return the action."""
    distance = (_ball_soon(play) - play.players.position).length()
    is_first = jnp.argmin(jnp.where(rivals, distance, jnp.inf)) == seat
    return _follow(play, seat, where(is_first, _attack(play, seat, side), otherwise))


def _follow(play: PitchState, seat: Any, target: Target) -> Int[Array, "3"]:
    """The action that comes nearest to the target, allowing for the player's momentum."""
    heading = play.heading[seat]
    way = target.spot - play.players.position[seat] - play.players.velocity[seat] * 0.1
    facing = where(way.length() > _CLOSE, way, target.facing).seen_along(heading)
    slack = jnp.maximum(0.38 * way.length(), 0.2)  # This is sin 22.5°, since there are eight ways to go.
    way = way.seen_along(heading)
    bearing = jnp.arctan2(facing.y, facing.x)
    return jnp.stack([_branch(way.x, slack), _branch(way.y, slack), _branch(bearing, pitch.TURN / 2)])


def _ball_soon(play: PitchState) -> Vector:
    return play.ball.position + play.ball.velocity * _FORESIGHT_SECONDS


def _branch(wish: Array, slack: Any) -> Int[Array, ""]:
    return jnp.select([wish > slack, wish < -slack], [1, 2], 0).astype(jnp.int32)

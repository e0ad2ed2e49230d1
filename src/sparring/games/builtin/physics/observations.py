"""A footballer's observation is made of these parts, which are scaled to about [-1, 1].

Directions are (ahead, to the left) of the player. Places on the pitch are turned so that the player's
side attacks to the right. So nothing tells the two ends apart, and one policy plays at both.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from sparring.games.builtin.physics import pitch
from sparring.games.builtin.physics.pitch import HALF_LENGTH, PitchState
from sparring.games.builtin.physics.vectors import Vector, features

OWN_SIZE, OTHER_SIZE = 22, 5

_PER_METRE, _PER_SPEED = 0.2, 1 / pitch.RUN_SPEED


def own(play: PitchState, seat: Any, side: Any, time_limit: int) -> Float[Array, "22"]:
    """A player sees itself, the ball, both goals and the clock."""
    position, heading = play.players.position[seat], play.heading[seat]
    goal, to_ball = Vector(side * HALF_LENGTH, 0.0), play.ball.position - position
    directions = (
        play.players.velocity[seat] * _PER_SPEED,
        to_ball * _PER_METRE,
        to_ball.capped(1.5),
        play.ball.velocity * _PER_SPEED,
        (goal - play.ball.position).unit(),
        (goal - position) * (_PER_METRE / 2),
        (goal * -1 - position).unit(),
    )
    return features(
        [each.seen_along(heading) for each in directions],
        [place * (side * _PER_METRE) for place in (position, play.ball.position)],
        heading * side,
        to_ball.length() * _PER_METRE - 1,
        play.clock / time_limit,
    )


def others(play: PitchState, seat: Any, seats: Int[Array, "N"]) -> Float[Array, "5*N"]:
    """A player sees where these others are, how they move, and how much further from the ball they are."""
    (position, velocity), heading = play.players, play.heading[seat]
    distance = pitch.distances_to_ball(play)
    return features(
        (position[seats] - position[seat]).seen_along(heading) * _PER_METRE,
        velocity[seats].seen_along(heading) * _PER_SPEED,
        jnp.clip((distance[seats] - distance[seat]) / 2, -1, 1),
    )


def whole_size(players: int) -> int:
    return 5 + 6 * players


def whole(play: PitchState, time_limit: int) -> Float[Array, "_"]:
    """A central critic sees everything."""
    bodies = [(body.position * _PER_METRE, body.velocity * _PER_SPEED) for body in (play.ball, play.players)]
    return features(bodies, play.heading, play.clock / time_limit)


def ends_changed(play: PitchState) -> PitchState:
    """The same position after half a turn of the pitch, with two equal teams in each other's seats."""
    ball, players, heading, goal = jax.tree.map(
        jnp.negative, (play.ball, play.players, play.heading, play.goal)
    )
    players, heading = jax.tree.map(lambda each: jnp.roll(each, len(each) // 2), (players, heading))
    return PitchState(ball, players, heading, goal, play.clock)

"""The physics of football, seen from above: a walled pitch with round corners, and a goal at each end.

An action is (forward, sideways, turn). In each branch 0 does nothing, 1 is forward or to the left, and
2 is the opposite. A player who runs forward into the ball kicks it the way that it faces.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from sparring.games.builtin.physics.vectors import Body, Vector, between, where
from sparring.games.spaces import MultiDiscrete

ACTION = MultiDiscrete((3, 3, 3))
HALF_LENGTH, HALF_WIDTH, CORNER_RADIUS, GOAL_HALF_WIDTH = 8.0, 5.0, 2.0, 2.0
BALL_RADIUS, PLAYER_RADIUS = 0.3, 0.5
REACH = BALL_RADIUS + PLAYER_RADIUS
RUN_SPEED, SHUFFLE_SPEED, KICK_SPEED, FASTEST_BALL = 5.0, 3.5, 10.0, 12.0
TURN = 0.4
"""A player turns by this many radians in a decision."""
SUBSTEPS, SUBSTEP_SECONDS = 4, 0.04

_GRIP = 0.25  # How much of the way to the wanted velocity a substep goes.
_ROLLING = math.exp(-0.8 * SUBSTEP_SECONDS)
_WALL_BOUNCE, _BODY_BOUNCE = 0.7, 0.4
_BANK_WIDTH, _BANK_PULL = 0.8, 1.5  # The ground rises towards the walls, so no ball stays beside one.
_KICKING_ARC = math.cos(math.radians(65))


class PitchState(NamedTuple):
    ball: Body
    players: Body
    heading: Vector
    """Each player faces along a unit vector."""
    goal: Float[Array, ""]
    """This is +1 once the ball is in the right-hand goal, and -1 in the left-hand one."""
    clock: Int[Array, ""]


def kick_off(ball: Vector, players: Vector, heading: Vector) -> PitchState:
    """Put the ball and the players at rest in these places."""
    return PitchState(
        Body(ball, ball * 0), Body(players, players * 0), heading.unit(), jnp.float32(0), jnp.int32(0)
    )


def advance(play: PitchState, actions: Int[Array, "S 3"]) -> PitchState:
    """Simulate until the next decision."""
    forward, sideways, turn = jnp.where(actions == 2, -1.0, actions).T
    stride = Vector(forward * jnp.where(forward > 0, RUN_SPEED, SHUFFLE_SPEED), sideways * SHUFFLE_SPEED)
    stride = stride.capped(RUN_SPEED)

    def substep(_: Any, play: PitchState) -> PitchState:
        heading = (play.heading + play.heading.left() * (turn * math.tan(TURN / SUBSTEPS))).unit()
        players = _run(play.players, heading * stride.x + heading.left() * stride.y)
        ball, goal = _bound(_touch(_roll(play.ball), players, heading, forward > 0))
        ball, goal = where(play.goal == 0, (ball, goal), (play.ball, play.goal))
        return PitchState(ball, players, heading, goal, play.clock)

    return jax.lax.fori_loop(0, SUBSTEPS, substep, play)._replace(clock=play.clock + 1)


def nearest_wall(position: Vector) -> tuple[Vector, Float[Array, "..."]]:
    """Give the nearest wall's outward normal, and its signed distance, which is at most `CORNER_RADIUS`."""
    x, y = HALF_LENGTH - CORNER_RADIUS, HALF_WIDTH - CORNER_RADIUS
    outward = position - Vector(jnp.clip(position.x, -x, x), jnp.clip(position.y, -y, y))
    return outward.unit(), CORNER_RADIUS - outward.length()


def distances_to_ball(play: PitchState) -> Float[Array, "S"]:
    return (play.ball.position - play.players.position).length()


def _confine(body: Body, radius: float, bounce: float) -> Body:
    """The pitch is convex, so a body is put back from any distance, and no speed takes it through."""
    normal, room = nearest_wall(body.position)
    impact = jnp.where(room < radius, jnp.maximum(body.velocity.dot(normal), 0), 0)
    position = body.position - normal * jnp.maximum(radius - room, 0)
    return Body(position, body.velocity - normal * ((1 + bounce) * impact))


def _run(players: Body, wanted: Vector) -> Body:
    """Two players who overlap each give way by half."""
    velocity = between(players.velocity, wanted, _GRIP)
    position = players.position + velocity * SUBSTEP_SECONDS
    apart = position[None, :] - position[:, None]
    shove = apart * (jnp.maximum(2 * PLAYER_RADIUS / apart.length() - 1, 0) / 2)
    return _confine(Body(position + shove.sum(), velocity), PLAYER_RADIUS, bounce=0)


def _roll(ball: Body) -> Body:
    normal, room = nearest_wall(ball.position)
    downhill = normal * jnp.where(room < _BANK_WIDTH, -_BANK_PULL * SUBSTEP_SECONDS, 0)
    velocity = ball.velocity * _ROLLING + downhill
    return Body(ball.position + velocity * SUBSTEP_SECONDS, velocity)


def _touch(ball: Body, players: Body, heading: Vector, charging: Array) -> Body:
    """The ball is kicked or bounces off. All touches count at once, so no seat comes before another."""
    offset = ball.position - players.position
    normal, overlap = offset.unit(), jnp.maximum(REACH - offset.length(), 0)
    impact = jnp.maximum((players.velocity - ball.velocity).dot(normal), 0)
    kicks = charging & (normal.dot(heading) > _KICKING_ARC)
    change = where(kicks, heading * KICK_SPEED - ball.velocity, normal * ((1 + _BODY_BOUNCE) * impact))
    touching = overlap > 0
    velocity = ball.velocity + (change * touching).sum() * (1 / jnp.maximum(touching.sum(), 1))
    return Body(ball.position + (normal * overlap).sum(), velocity.capped(FASTEST_BALL))


def _bound(ball: Body) -> tuple[Body, Float[Array, ""]]:
    """A ball that reaches the end of the pitch between the posts comes to rest in the net."""
    x, y = ball.position.x, ball.position.y
    between_posts = (jnp.abs(x) > HALF_LENGTH - BALL_RADIUS) & (jnp.abs(y) < GOAL_HALF_WIDTH)
    goal = jnp.where(between_posts, jnp.sign(x), 0)
    netted = Body(Vector(goal * (HALF_LENGTH + BALL_RADIUS), y), ball.velocity * 0)
    return where(goal != 0, netted, _confine(ball, BALL_RADIUS, _WALL_BOUNCE)), goal

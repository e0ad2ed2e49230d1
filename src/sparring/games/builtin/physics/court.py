"""The physics of tennis, seen from the side. The net stands at x = 0, and y is the height."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games.builtin.physics.vectors import Body, Vector, between, where

HALF_LENGTH, NET_HEIGHT = 8.0, 1.5
BALL_RADIUS, RACKET_RADIUS = 0.15, 0.55
REACH = BALL_RADIUS + RACKET_RADIUS
RACKET_HEIGHT = 0.6
RUN_SPEED, JUMP_SPEED = 3.5, 5.0
STAMINA = 100
"""The running speed halves in this many decisions. Players who never tired would always draw."""
LOWEST_TILT, HIGHEST_TILT = np.radians([0.0, 80.0]).tolist()
SUBSTEPS, SUBSTEP_SECONDS = 4, 0.03
SIDES = np.array([1, -1], np.float32)

_SWING_SPEED, _REBOUND, _CARRY = 8.5, 0.2, 0.6
_GRIP, _WRIST = 0.25, 0.4  # How much of the way to the wanted speed, and tilt, a substep goes.
_SERVE_HEIGHT = RACKET_HEIGHT + REACH


class Rally(NamedTuple):
    ball: Body
    rackets: Body
    """Each racket is in its own mirror image of the court, where it has x < 0 and hits to the right."""
    tilt: Float[Array, "2"]
    """The angle of each racket's face above the horizontal."""
    hitter: Float[Array, ""]
    """The side that hit the ball last: +1 for seat 0, and -1 for seat 1."""
    result: Float[Array, ""]
    """Seat 0's result is 0 while the ball is in play."""
    clock: Int[Array, ""]


def serve(key: PRNGKeyArray, gravity: float) -> Rally:
    """Either side has just served, from anywhere behind mid-court, a ball that is good and can be reached."""
    toss, start, wait, depth, arc = jax.random.uniform(key, (5,))
    hitter = jnp.where(toss < 0.5, 1.0, -1.0)
    origin, target = between(-7.0, -4.0, start), between(2.5, 6.5, depth)
    seconds = between(4.1, 5.0, arc) / jnp.sqrt(gravity)
    rise = (BALL_RADIUS - _SERVE_HEIGHT) / seconds + gravity * seconds / 2
    ball = Body(Vector(origin, jnp.float32(_SERVE_HEIGHT)), Vector((target - origin) / seconds, rise))
    x, still = jnp.where(hitter == SIDES, origin, between(-5.0, -3.0, wait)), jnp.zeros(2)
    rackets = Body(Vector(x, still + RACKET_HEIGHT), Vector(still, still))
    return Rally(mirrored(ball, hitter), rackets, tilt_of(still), hitter, jnp.float32(0), jnp.int32(0))


def advance(rally: Rally, actions: Float[Array, "2 3"], gravity: float) -> Rally:
    """Simulate until the next decision, while each seat holds its (move, jump, tilt)."""
    move, jump, tilt = jnp.clip(actions, -1, 1).T
    move *= 0.5 ** (rally.clock / STAMINA)

    def substep(_: Any, rally: Rally) -> Rally:
        rackets = _run(rally.rackets, move, jump, gravity)
        rally = rally._replace(rackets=rackets, tilt=between(rally.tilt, tilt_of(tilt), _WRIST))
        return where(rally.result == 0, _strike(_fly(rally, gravity)), rally)

    return jax.lax.fori_loop(0, SUBSTEPS, substep, rally)._replace(clock=rally.clock + 1)


def mirrored(body: Body, side: Any) -> Body:
    """Mirror a body between the court's coordinates and that side's."""
    return Body(*(Vector(part.x * side, part.y) for part in body))


def tilt_of(action: Any) -> Any:
    return between(LOWEST_TILT, HIGHEST_TILT, (action + 1) / 2)


def shot(ball_velocity: Vector, racket_velocity: Vector, tilt: Any) -> Vector:
    """The ball leaves along the racket's face, and takes on some of the racket's own motion."""
    speed = _SWING_SPEED + _REBOUND * ball_velocity.length()
    return Vector(jnp.cos(tilt), jnp.sin(tilt)) * speed + racket_velocity * _CARRY


def descent(ball: Body, height: float, gravity: float) -> tuple[Float[Array, "..."], Float[Array, "..."]]:
    """Where and in how long the ball comes down to this height, or is at its highest if it stays below."""
    rise = ball.velocity.y
    fall = jnp.sqrt(jnp.maximum(rise**2 + 2 * gravity * (ball.position.y - height), 0))
    seconds = jnp.maximum(rise + fall, 0) / gravity
    return ball.position.x + ball.velocity.x * seconds, seconds


def _run(rackets: Body, move: Array, jump: Array, gravity: float) -> Body:
    position, velocity = rackets
    standing = position.y <= RACKET_HEIGHT
    rise = jnp.where(standing, JUMP_SPEED * jnp.maximum(jump, 0), velocity.y) - gravity * SUBSTEP_SECONDS
    velocity = Vector(between(velocity.x, RUN_SPEED * move, _GRIP), rise)
    free = position + velocity * SUBSTEP_SECONDS
    held = Vector(jnp.clip(free.x, -HALF_LENGTH, -REACH), jnp.maximum(free.y, RACKET_HEIGHT))
    return Body(held, Vector(velocity.x * (held.x == free.x), velocity.y * (held.y == free.y)))


def _fly(rally: Rally, gravity: float) -> Rally:
    """The net and the ground stop the ball, and end the point."""
    start, velocity = mirrored(rally.ball, rally.hitter)
    pull = Vector(0.0, -gravity * SUBSTEP_SECONDS)
    end = start + (velocity + pull * 0.5) * SUBSTEP_SECONDS
    netted, landed = _meets_net(start, end), end.y <= BALL_RADIUS
    end = Vector(jnp.where(netted, -BALL_RADIUS, end.x), jnp.maximum(end.y, BALL_RADIUS))
    good = (end.x > 0) & (end.x <= HALF_LENGTH)
    result = jnp.where(netted | landed, jnp.where(good, rally.hitter, -rally.hitter), 0.0)
    return rally._replace(ball=mirrored(Body(end, velocity + pull), rally.hitter), result=result)


def _meets_net(start: Vector, end: Vector) -> Bool[Array, ""]:
    """The ball's whole path is tested, so that no ball is fast enough to pass through the net."""
    crosses = (start.x <= 0) & (end.x > 0)
    height = between(start.y, end.y, -start.x / jnp.where(crosses, end.x - start.x, 1.0))
    return crosses & (height < NET_HEIGHT + BALL_RADIUS)


def _strike(rally: Rally) -> Rally:
    """Only the receiver can hit the ball, so it cannot be carried or held."""
    receiver = -rally.hitter
    racket, tilt = jax.tree.map(
        lambda both: jnp.where(receiver > 0, both[0], both[1]), (rally.rackets, rally.tilt)
    )
    ball = mirrored(rally.ball, receiver)
    touches = (rally.result == 0) & ((ball.position - racket.position).length() < REACH)
    struck = ball._replace(velocity=shot(ball.velocity, racket.velocity, tilt))
    return where(touches, rally._replace(ball=mirrored(struck, receiver), hitter=receiver), rally)

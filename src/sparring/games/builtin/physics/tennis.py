"""Tennis: one point, played in volleys. An action is (move towards the net, jump, tilt), each in [-1, 1]."""

from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.games.arguments import require_within
from sparring.games.builtin.physics import court, rules
from sparring.games.builtin.physics.court import HALF_LENGTH, Rally
from sparring.games.builtin.physics.vectors import Body, Vector, features
from sparring.games.contract import Status
from sparring.games.spaces import Box
from sparring.games.spec import GameSpec

TIME_LIMIT = 200

_STRIKING_HEIGHT = court.RACKET_HEIGHT + 0.4
_TILTS = np.linspace(-1, 1, 33, dtype=np.float32)
_BOTS_TARGET, _BOTS_CLEARANCE = 0.65 * HALF_LENGTH, 0.5


class Tennis(eqx.Module):
    """A shot wins if it lands in the far half, and loses if it lands elsewhere or meets the net."""

    spec: ClassVar[GameSpec] = GameSpec.symmetric(
        "tennis", Box((22,)), Box((3,), -1, 1), turn_based=False, zero_sum=True, stake=1
    )
    gravity: float = 9.81
    shaping: float = 1.0

    def __check_init__(self) -> None:
        require_within("tennis", "gravity", self.gravity, 1, 20)
        require_within("tennis", "shaping", self.shaping, 0, rules.MOST_SHAPING)

    def reset(self, key: PRNGKeyArray) -> Rally:
        return court.serve(key, self.gravity)

    def step(
        self, state: Rally, actions: Float[Array, "2 3"], key: PRNGKeyArray
    ) -> tuple[Rally, Float[Array, "2"]]:
        after = court.advance(state, actions, self.gravity)
        return after, rules.reward(self.spec, self.status(after), *map(self.potential, (state, after)))

    def status(self, state: Rally) -> Status:
        return rules.status(self.spec, (state.result != 0) | (state.clock >= TIME_LIMIT), state.result)

    def potential(self, state: Rally) -> Float[Array, ""]:
        """Seat 0's potential values a shot more if it is far from the receiver, and less if it is wide."""
        landing, _ = court.descent(court.mirrored(state.ball, state.hitter), _STRIKING_HEIGHT, self.gravity)
        good = jnp.clip(landing, 1.0, HALF_LENGTH - 1)
        receiver = -jnp.where(state.hitter > 0, state.rackets.position.x[1], state.rackets.position.x[0])
        worth = 0.1 * jnp.abs(good - receiver) - 0.2 * jnp.minimum(jnp.abs(good - landing), 3)
        return self.shaping * state.hitter * worth

    def observe(self, state: Rally, seat: Any) -> Float[Array, "22"]:
        """A seat sees its own mirror image of the court, scaled to about [-1, 1]."""
        ball, own, receiving = _view(state, seat)
        other = jax.tree.map(lambda both: both[1 - seat], state.rackets)
        arrival, seconds = court.descent(ball, _STRIKING_HEIGHT, self.gravity)
        landing, _ = court.descent(ball, court.BALL_RADIUS, self.gravity)
        return features(
            _racket_features(own),
            _racket_features(other),
            state.tilt[seat] - court.tilt_of(0),
            ball.position * 0.2,
            ball.velocity * 0.12,
            (ball.position - own.position).capped(2) * 0.5,
            jnp.where(receiving, 1, -1),
            jnp.where(receiving, jnp.clip(arrival - own.position.x, -2, 2), 0),
            jnp.clip(HALF_LENGTH - jnp.abs(landing), -1, 1),
            arrival / HALF_LENGTH,
            seconds - 0.7,
            self.gravity / 9.81 - 1,
            state.clock / TIME_LIMIT,
        )

    def scripted(self, state: Rally, seat: Any, key: PRNGKeyArray) -> Float[Array, "3"]:
        """Run to where the ball comes down and return it deep. Leave one that is out, and wait mid-court."""
        ball, own, receiving = _view(state, seat)
        arrival, seconds = court.descent(ball, _STRIKING_HEIGHT, self.gravity)
        landing, _ = court.descent(ball, court.BALL_RADIUS, self.gravity)
        spot = jnp.where(receiving & (landing >= -HALF_LENGTH), arrival, -HALF_LENGTH / 2)
        move = jnp.clip(1.5 * (spot - own.position.x) - 0.15 * own.velocity.x, -1, 1)
        incoming = Body(Vector(arrival, _STRIKING_HEIGHT), ball.velocity - Vector(0, self.gravity * seconds))
        return jnp.stack([move, -1.0, self._best_tilt(incoming, own.velocity)])

    def render(self, state: Rally) -> np.ndarray:
        from sparring.games.builtin.physics import court_picture

        return court_picture.draw(state, self.gravity, TIME_LIMIT)

    def _best_tilt(self, ball: Body, racket_velocity: Vector) -> Float[Array, ""]:
        """Of the shots that clear the net safely, the one that lands nearest to the bot's target."""
        velocity = court.shot(ball.velocity, racket_velocity, court.tilt_of(_TILTS))
        landing, _ = court.descent(Body(ball.position, velocity), court.BALL_RADIUS, self.gravity)
        to_net = -ball.position.x / jnp.maximum(velocity.x, 0.1)
        height = ball.position.y + velocity.y * to_net - self.gravity * to_net**2 / 2
        too_low = jnp.maximum(court.NET_HEIGHT + _BOTS_CLEARANCE - height, 0)
        return jnp.asarray(_TILTS)[jnp.argmin(jnp.abs(landing - _BOTS_TARGET) + 20 * too_low)]


def _view(state: Rally, seat: Any) -> tuple[Body, Body, Any]:
    """The ball and the seat's racket, in the seat's mirror image, and whether it has to hit the ball."""
    side = 1 - 2 * seat
    own = jax.tree.map(lambda both: both[seat], state.rackets)
    return court.mirrored(state.ball, side), own, state.hitter != side


def _racket_features(racket: Body) -> tuple[Vector, Vector]:
    place = Vector(racket.position.x / (HALF_LENGTH / 4) + 2, racket.position.y - court.RACKET_HEIGHT)
    return place, racket.velocity * (1 / court.RUN_SPEED)

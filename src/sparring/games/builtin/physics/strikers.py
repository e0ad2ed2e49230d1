"""Two strikers against one goalie, who defends the right-hand goal. Actions are as in `pitch`."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games.arguments import require_within
from sparring.games.builtin.physics import observations, pitch, rules, tactics
from sparring.games.builtin.physics.pitch import PitchState
from sparring.games.builtin.physics.vectors import Vector, between, features
from sparring.games.contract import Status
from sparring.games.spaces import Box
from sparring.games.spec import GameSpec, Role, Seat

TIME_LIMIT = 60
CLEARING_LINE = -4.0
GOALIE = 2

_STRIKERS_SIZE = observations.OWN_SIZE + 2 * observations.OTHER_SIZE
_NEAREST = Vector(*np.array([[-4, -4, 6], [-3.5, 0.5, -1.5]], np.float32))
_FURTHEST = Vector(*np.array([[-2, -2, 7.3], [-0.5, 3.5, 1.5]], np.float32))
"""Opposite corners of the box in which each player starts."""


class StrikersVsGoalie(eqx.Module):
    """The strikers win by a goal. The goalie wins by clearing the ball or by holding out: nobody draws."""

    spec: ClassVar[GameSpec] = GameSpec(
        "strikers_vs_goalie",
        (Seat("striker_0", 0, "striker"), Seat("striker_1", 0, "striker"), Seat("goalie", 1, "goalie")),
        (
            Role("striker", Box((_STRIKERS_SIZE,)), pitch.ACTION),
            Role("goalie", Box((_STRIKERS_SIZE + 4,)), pitch.ACTION),
        ),
        turn_based=False,
        zero_sum=True,
        stake=1,
        global_state=Box((observations.whole_size(3),)),
    )
    shaping: float = 1.0

    def __check_init__(self) -> None:
        require_within("strikers_vs_goalie", "shaping", self.shaping, 0, rules.MOST_SHAPING)

    def reset(self, key: PRNGKeyArray) -> PitchState:
        drawn = jax.random.uniform(key, (11,))
        depth, across, look = drawn[2:].reshape(3, 3)
        return pitch.kick_off(
            Vector(between(-1, 1, drawn[0]), between(-3, 3, drawn[1])),
            Vector(between(_NEAREST.x, _FURTHEST.x, depth), between(_NEAREST.y, _FURTHEST.y, across)),
            Vector(jnp.asarray(rules.sides(self.spec)), between(-1.5, 1.5, look)),
        )

    def step(
        self, state: PitchState, actions: tuple[Int[Array, "3"], ...], key: PRNGKeyArray
    ) -> tuple[PitchState, Float[Array, "3"]]:
        after = pitch.advance(state, jnp.stack(actions))
        return after, rules.reward(self.spec, self.status(after), *map(self.potential, (state, after)))

    def status(self, state: PitchState) -> Status:
        scored = state.goal > 0
        saved = (state.ball.position.x < CLEARING_LINE) | (state.clock >= TIME_LIMIT)
        return rules.status(self.spec, scored | saved, jnp.select([scored, saved], [1.0, -1.0], 0.0))

    def potential(self, state: PitchState) -> Float[Array, ""]:
        """The strikers' potential grows as the ball nears the goal, and as one of them nears the ball."""
        to_goal = (state.ball.position - Vector(pitch.HALF_LENGTH, 0)).length()
        to_ball = pitch.distances_to_ball(state)[:GOALIE].min()
        return self.shaping * (0.08 * (pitch.HALF_LENGTH - to_goal) - 0.08 * to_ball)

    def observe(self, state: PitchState, seat: int) -> Float[Array, "D"]:
        """A striker sees its partner and the goalie. The goalie sees both strikers, and where they aim."""
        side, seats = (-1, np.array([0, 1])) if seat == GOALIE else (1, np.array([1 - seat, GOALIE]))
        own = observations.own(state, seat, side, TIME_LIMIT)
        others = observations.others(state, seat, jnp.asarray(seats))
        aims = state.heading[:GOALIE].seen_along(state.heading[GOALIE])
        return features(own, others, aims) if seat == GOALIE else features(own, others)

    def global_state(self, state: PitchState) -> Float[Array, "_"]:
        return observations.whole(state, TIME_LIMIT)

    def legal_actions(self, state: PitchState, seat: int) -> Bool[Array, "9"]:
        return jnp.ones(pitch.ACTION.size, bool)

    def scripted(self, state: PitchState, seat: int, key: PRNGKeyArray) -> Int[Array, "3"]:
        """One striker attacks and one supports. The goalie guards, and clears a ball that it is first to."""
        if seat == GOALIE:
            side, rivals, waiting = -1, jnp.ones(3, bool), tactics.guard(state, seat, -1)
        else:
            side, rivals, waiting = 1, jnp.arange(3) != GOALIE, tactics.support(state, 1)
        return tactics.attack_if_first(state, seat, side, rivals, otherwise=waiting)

    def render(self, state: PitchState) -> np.ndarray:
        from sparring.games.builtin.physics import pitch_picture

        return pitch_picture.draw(state, self.spec.teams, TIME_LIMIT, CLEARING_LINE)

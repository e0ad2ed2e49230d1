"""Soccer: the first goal wins, and the game is drawn at the time limit. Actions are as in `pitch`."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games.arguments import require_within
from sparring.games.builtin.physics import observations, pitch, rules, tactics
from sparring.games.builtin.physics.pitch import PitchState
from sparring.games.builtin.physics.vectors import Vector, between, features, where
from sparring.games.contract import Status
from sparring.games.spaces import Box
from sparring.games.spec import SOLE_ROLE, GameSpec, Role, Seat

TIME_LIMIT = 150
LARGEST_TEAM = 5


class Soccer(eqx.Module):
    """The blue team has the first `team_size` seats, and attacks to the right."""

    team_size: int = eqx.field(default=2, static=True)
    shaping: float = 1.0

    def __check_init__(self) -> None:
        require_within("soccer", "team_size", self.team_size, 1, LARGEST_TEAM)
        require_within("soccer", "shaping", self.shaping, 0, rules.MOST_SHAPING)

    @property
    def spec(self) -> GameSpec:
        teams = enumerate(("blue", "orange"))
        seats = tuple(Seat(f"{name}_{n}", team) for team, name in teams for n in range(self.team_size))
        observation = Box((observations.OWN_SIZE + observations.OTHER_SIZE * (len(seats) - 1),))
        return GameSpec(
            "soccer",
            seats,
            (Role(SOLE_ROLE, observation, pitch.ACTION),),
            turn_based=False,
            zero_sum=True,
            stake=1,
            global_state=Box((observations.whole_size(len(seats)),)),
        )

    def reset(self, key: PRNGKeyArray) -> PitchState:
        """The ball lies near the centre, and each player stands somewhere in a lane of its own half."""
        side, drawn = rules.sides(self.spec), jax.random.uniform(key, (2 + 6 * self.team_size,))
        depth, across, look = drawn[2:].reshape(3, -1)
        lane = (np.tile(np.arange(self.team_size), 2) + between(0.2, 0.8, across)) / self.team_size
        return pitch.kick_off(
            Vector(between(-2, 2, drawn[0]), between(-3, 3, drawn[1])),
            Vector(between(-7, -3, depth), between(-4, 4, lane)) * side,
            Vector(jnp.asarray(side), between(-1.5, 1.5, look)),
        )

    def step(
        self, state: PitchState, actions: Int[Array, "S 3"], key: PRNGKeyArray
    ) -> tuple[PitchState, Float[Array, "S"]]:
        after = pitch.advance(state, actions)
        return after, rules.reward(self.spec, self.status(after), *map(self.potential, (state, after)))

    def status(self, state: PitchState) -> Status:
        return rules.status(self.spec, (state.goal != 0) | (state.clock >= TIME_LIMIT), state.goal)

    def potential(self, state: PitchState) -> Float[Array, ""]:
        """Blue's potential grows as the ball nears orange's goal, and as a blue player nears the ball."""
        blue, orange = pitch.distances_to_ball(state).reshape(2, -1).min(axis=1)
        left, right = ((state.ball.position - Vector(end * pitch.HALF_LENGTH, 0)).length() for end in (-1, 1))
        return self.shaping * (0.04 * (left - right) + 0.05 * (orange - blue))

    def observe(self, state: PitchState, seat: Any) -> Float[Array, "D"]:
        """The player's own view, and then its team-mates and its opponents."""
        size = self.team_size
        team, number = seat // size, seat % size
        mates = team * size + (number + jnp.arange(1, size)) % size
        seats = jnp.concatenate([mates, (1 - team) * size + jnp.arange(size)])
        own = observations.own(state, seat, 1 - 2 * team, TIME_LIMIT)
        return features(own, observations.others(state, seat, seats))

    def global_state(self, state: PitchState) -> Float[Array, "_"]:
        """The pitch is turned to put the ball on the right, as players do not know their colour."""
        turned = where(state.ball.position.x < 0, observations.ends_changed(state), state)
        return observations.whole(turned, TIME_LIMIT)

    def legal_actions(self, state: PitchState, seat: Any) -> Bool[Array, "9"]:
        return jnp.ones(pitch.ACTION.size, bool)

    def scripted(self, state: PitchState, seat: Any, key: PRNGKeyArray) -> Int[Array, "3"]:
        """Whoever is nearest to the ball attacks, and the others guard, one behind another."""
        team = seat // self.team_size
        side, mates = 1 - 2 * team, jnp.asarray(self.spec.teams) == team
        depth = state.players.position.x * side
        guarding = tactics.guard(state, seat, side, 1.5 + 1.5 * (mates & (depth < depth[seat])).sum())
        return tactics.attack_if_first(state, seat, side, mates, otherwise=guarding)

    def render(self, state: PitchState) -> np.ndarray:
        from sparring.games.builtin.physics import pitch_picture

        return pitch_picture.draw(state, self.spec.teams, TIME_LIMIT)

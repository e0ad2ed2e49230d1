"""A simulator plays the moves that a search tries, and leaves the real games as they are."""

from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from sparring.games.contract import State
from sparring.games.spec import GameSpec


class Position(NamedTuple):
    """A position is all that a search reads of a state."""

    mover: Int[Array, "G"]
    """If a truncated game names no seat to move, this is the seat after the one that moved last."""
    observation: Shaped[Array, "G D"]
    legal: Bool[Array, "G A"]
    reward: Float[Array, "G P"]
    """The move to this position paid this, as the mean of each team's seats."""
    utility: Float[Array, "G P"]
    """This is such a mean too. It means something only where the game is over."""
    terminated: Bool[Array, "G"]
    truncated: Bool[Array, "G"]

    @classmethod
    def ongoing(cls, spec: GameSpec, mover: Array, observation: Array, legal: Array) -> "Position":
        nothing, over = jnp.zeros((len(mover), spec.num_teams)), jnp.zeros(len(mover), bool)
        return cls(mover, observation, legal, nothing, nothing, over, over)


class Simulator(Protocol):
    """A simulator's states have a row for each game. Rows that are not `moving` may give anything."""

    @property
    def spec(self) -> GameSpec: ...

    @property
    def deterministic(self) -> bool:
        """The game promises that a move always leads to the same state."""

    def step(
        self, states: State, action: Int[Array, "G"], moving: Bool[Array, "G"], key: PRNGKeyArray
    ) -> tuple[State, Position]:
        """Play the movers' actions, which count from zero, with chance drawn from the key."""

    def roll_out(self, states: State, moving: Bool[Array, "G"], key: PRNGKeyArray) -> Float[Array, "G P"]:
        """Give the teams' utilities after uniformly random moves to the end."""

    def endings(self, states: State, legal: Bool[Array, "G A"]) -> Float[Array, "A G P"] | None:
        """Give the utilities after each move that ends the game, and minus infinity after the others.

        A simulator gives None if trying every move would cost more than it saves.
        """


def team_means(spec: GameSpec, by_seat: Float[Array, "G S"]) -> Float[Array, "G P"]:
    seats = [[seat for seat, each in enumerate(spec.teams) if each == team] for team in range(spec.num_teams)]
    means = [sum(by_seat[:, seat] for seat in own) / len(own) for own in seats]
    return jnp.stack(means, axis=1).astype(jnp.float32)

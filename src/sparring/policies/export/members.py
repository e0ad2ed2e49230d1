"""An exported mixture draws a member at its first move, and keeps that member's number in its memory.

Members are numbered from 1 there, so the zeros with which a game's memory starts mean that none is drawn yet.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sparring.games.spec import GameSpec
from sparring.policies.files import Header


@dataclass(frozen=True)
class Members:
    """These are the members that may play some roles of a policy. A plain policy is its own only member."""

    spec: GameSpec
    odds: Float[np.ndarray, "P members"]
    """The odds are zero in the teams that have none of the roles."""
    by_role: dict[str, list[int]]

    @classmethod
    def of(cls, header: Header, roles: Collection[str]) -> "Members":
        spec, odds = header.game, header.odds()
        teams = {role: np.unique(spec.teams[list(spec.seats_of(role))]) for role in roles}
        by_role = {role: np.flatnonzero(odds[own].any(axis=0)).tolist() for role, own in teams.items()}
        played = np.isin(np.arange(spec.num_teams), np.concatenate(list(teams.values())))
        shares = odds / odds.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
        return cls(spec, shares * played[:, None], by_role)

    @property
    def draws(self) -> bool:
        """Some team has several members to draw from."""
        return bool(self._teams_that_draw.any())

    @property
    def shared(self) -> bool:
        """Some team that draws has several seats, which have to play the same member."""
        return bool((np.bincount(self.spec.teams)[self._teams_that_draw] > 1).any())

    @property
    def differ_by_team(self) -> bool:
        return bool(np.ptp(self.odds[self.odds.any(axis=1)], axis=0).any())

    def in_play(self, seats: dict[str, Array], memory: dict[str, Array], uniform: Any) -> dict[str, Array]:
        """Give the number of each row's member, from its one-hot seat and a random number for each team."""
        teams = {role: each @ np.eye(self.spec.num_teams)[self.spec.teams] for role, each in seats.items()}
        if not self.draws:
            return {role: each @ (1.0 + self.odds.argmax(axis=1)) for role, each in teams.items()}
        drawn = 1.0 + (uniform[:, None] >= self.odds.cumsum(axis=1)[:, :-1]).sum(axis=1)
        kept = jnp.vstack([each * memory[role][:, -1:] for role, each in teams.items()]).max(axis=0)
        return {role: each @ jnp.where(kept > 0, kept, drawn) for role, each in teams.items()}

    @property
    def _teams_that_draw(self) -> np.ndarray:
        return np.count_nonzero(self.odds, axis=1) > 1

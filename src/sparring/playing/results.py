"""Results are what is reported about games that have ended."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from sparring.games.spec import GameSpec
from sparring.games.zero_sum import team_means
from sparring.metagame.scoring import Scores, Scoring

UNRATED = -1
"""Every team has this rank in an engine's game that has no result to rate."""
_TOLERANCE = 1e-3
_ROUNDING = 1e-6  # What float32 can lose of a return at each step.


class Results(NamedTuple):
    """Results hold finished games along any leading axes. The seating holds each team's slot."""

    seating: Int[Any, "... P"]
    home: Int[Any, "..."]
    rank: Int[Any, "... P"]
    utility: Float[Any, "... S"]
    returns: Float[Any, "... S"]
    """The summed rewards, shaping included."""
    length: Int[Any, "..."]
    truncated: Bool[Any, "..."]

    @classmethod
    def blank(cls, spec: GameSpec, seating: Any, home: Any) -> "Results":
        """Give zeros as the results of these games."""
        seats, games = np.zeros((len(home), spec.num_seats), np.float32), np.zeros(len(home), np.int32)
        ranks = np.zeros((len(home), spec.num_teams), np.int32)
        return cls(seating, home, ranks, seats, seats, games, games > 0)

    @classmethod
    def none(cls, spec: GameSpec) -> "Results":
        return cls.blank(spec, np.zeros((0, spec.num_teams), int), np.zeros(0, int))

    @property
    def rated(self) -> Bool[np.ndarray, "..."]:
        return self.rank[..., 0] != UNRATED

    @property
    def utilities_differ_from_returns(self) -> bool:
        """A utility of 0 shows nothing, since a game that keeps no result has it too."""
        slack = _TOLERANCE * np.abs(self.returns).max() + _ROUNDING * self.length[:, None]
        return bool(((self.utility != 0) & (np.abs(self.utility - self.returns) > slack)).any())

    def ranks_overrule_utilities(self, spec: GameSpec) -> bool:
        """Say whether a team was ranked against its utility, or a game without any utility had a winner."""
        ahead = np.sign(self.rank[:, None, :] - self.rank[:, :, None])
        means = team_means(spec.teams, self.utility)
        lead = means[:, :, None] - means[:, None, :]
        clear = np.abs(lead) > _TOLERANCE * np.abs(self.utility).max(axis=1)[:, None, None]
        unpaid = ~self.utility.any(axis=1)[:, None, None]
        return bool(((clear | unpaid) & (np.sign(lead) != ahead)).any())

    def reversed(self) -> "Results":
        """Give the same games of two teams from the other one's side."""
        return self._replace(home=1 - self.home)

    def where(self, chosen: Any) -> "Results":
        return Results(*(np.asarray(column)[chosen] for column in self))

    def scored(self, spec: GameSpec, scoring: Scoring) -> Scores:
        return scoring.scores(spec, self.home, self.utility, self.rank)

    def home_mean(self, spec: GameSpec, by_seat: np.ndarray) -> np.ndarray:
        """Take the mean of a quantity over the home team's seats."""
        members = spec.teams[None] == self.home[:, None]
        return (by_seat * members).sum(axis=1, dtype=float) / members.sum(axis=1)

"""A finished game gets a score, which is 0.5 between equals. Ratings, matchmakers and gates read it.

A team's *margin* over another runs from −1 to 1, and its score is (1 + its mean margin over all others) / 2.
What the margin compares depends on the game:

- `ranks`: who finished ahead. The margin is 1, 0 or −1.
- `amounts`: the utilities of a constant-sum game, in units of its stake. The score is then linear in what is
  won, so a poker player who loses most hands and wins chips scores over 0.5.
- `baselines`: the utilities of sides that are paid on different scales, each measured from what random play
  earns on that side, in standard deviations. A lead of d gives the margin d / (1 + |d|), so that a
  larger lead always counts for more.

One more axis letter: O the other teams, in the order of the seating from the home team on.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from sparring.games.spec import GameSpec, ranks_of
from sparring.games.zero_sum import team_means

Measure = Literal["ranks", "amounts", "baselines"]

_ROUNDING = 1e-4  # Of the largest utility, since games compute in float32.
_FEES = 0.25
"""A game counts as zero-sum if a rake or the cost of moves takes at most this share of the top utility."""


class Scores(NamedTuple):
    """Scores describe finished games, from the side of each one's home team."""

    home: Int[np.ndarray, "N"]
    rank: Int[np.ndarray, "N P"]
    others: Int[np.ndarray, "N O"]
    """A game of one team lists that team itself, which is level with it."""
    margins: Float[np.ndarray, "N O"]

    @property
    def points(self) -> Float[np.ndarray, "N O"]:
        """The score against each other team."""
        return (1 + self.margins) / 2

    @property
    def score(self) -> Float[np.ndarray, "N"]:
        return self.points.mean(axis=1)

    @property
    def winners(self) -> Bool[np.ndarray, "N P"]:
        """The team that finished first alone, if one did."""
        first = self._first
        return first & (first.sum(axis=1, keepdims=True) == 1)

    @property
    def places(self) -> Float[np.ndarray, "N P"]:
        """The home team's share of each finishing place. Teams that tie split the places that they cover."""
        own, place = np.take_along_axis(self.rank, self.home[:, None], axis=1), np.arange(self.rank.shape[1])
        ahead, level = (each.sum(axis=1, keepdims=True) for each in (self.rank < own, self.rank == own))
        return ((ahead <= place) & (place < ahead + level)) / level

    def record(self) -> tuple[int, int, int]:
        """Count the games in which the home team was first alone, shared first place, and was not first."""
        games = np.arange(len(self.home))
        wins, firsts = (int(each[games, self.home].sum()) for each in (self.winners, self._first))
        return wins, firsts - wins, len(games) - firsts

    def of_others(self, by_team: np.ndarray) -> np.ndarray:
        """Pick the other teams' values, which turns [N, P] into [N, O]."""
        return np.take_along_axis(by_team, self.others, axis=1)

    def against(self, chosen: Bool[np.ndarray, "N O"]) -> Float[np.ndarray, "_"]:
        """Return the score against the chosen teams, for each game that has any."""
        return _mean_of_chosen(self.points, chosen)

    def tallies(self, chosen: Bool[np.ndarray, "N O"]) -> Float[np.ndarray, "_ 3"]:
        """Return the mean margin won, share drawn and mean margin lost in each game with chosen teams."""
        parts = self.margins.clip(0), self.margins == 0, (-self.margins).clip(0)
        return np.column_stack([_mean_of_chosen(part, chosen) for part in parts])

    @property
    def _first(self) -> Bool[np.ndarray, "N P"]:
        return self.rank == self.rank.min(axis=1, keepdims=True)


@dataclass(frozen=True)
class Scoring:
    """A scoring says how one game is scored. By default it is by ranks."""

    stake: float | None = None
    """For amounts: the most by which a team's utility differs from the mean of all the teams'."""
    baselines: tuple[tuple[float, float], ...] = ()
    """For baselines: the mean and the standard deviation of each team's utility under random play."""

    @property
    def measure(self) -> Measure:
        return "amounts" if self.stake else "baselines" if self.baselines else "ranks"

    @classmethod
    def inferred(
        cls, spec: GameSpec, utility: Float[np.ndarray, "N S"], rank: Int[np.ndarray, "N P"]
    ) -> "Scoring":
        """Choose the scoring that suits these random games. A result unlike the utilities stands."""
        paid = team_means(spec.teams, utility.astype(float))
        if (ranks_of(paid) != ranks_of(-rank)).any():
            return cls()
        if _add_up(utility.sum(axis=1, dtype=float), paid) or _add_up(paid.sum(axis=1), paid):
            return cls(stake=_largest_lead(paid) or None)
        if np.isin(paid, (-1, 0, 1)).all() or _share_a_scale(spec, paid):
            return cls()
        spreads = np.where(paid.std(axis=0) > 0, paid.std(axis=0), 1.0)
        return cls(baselines=tuple(zip(paid.mean(axis=0).tolist(), spreads.tolist(), strict=True)))

    def covering(self, spec: GameSpec, utility: Float[np.ndarray, "N S"]) -> "Scoring":
        """Raise the stake to cover these games, since skilled play may win what random play never does."""
        largest = _largest_lead(team_means(spec.teams, utility.astype(float)))
        return Scoring(largest) if self.stake and largest > self.stake * (1 + _ROUNDING) else self

    def scores(
        self,
        spec: GameSpec,
        home: Int[np.ndarray, "N"],
        utility: Float[np.ndarray, "N S"],
        rank: Int[np.ndarray, "N P"],
    ) -> Scores:
        teams, paid = spec.num_teams, team_means(spec.teams, utility.astype(float))
        others = (home[:, None] + 1 + np.arange(max(1, teams - 1))[None]) % teams

        def lead(by_team: np.ndarray) -> np.ndarray:
            return np.take_along_axis(by_team, home[:, None], 1) - np.take_along_axis(by_team, others, 1)

        if self.stake:
            margins = lead(paid) * (teams - 1) / (teams * self.stake)
        elif self.baselines:
            means, spreads = np.transpose(self.baselines)
            standardised = (paid - means) / spreads
            margins, rank = lead(standardised) / (1 + np.abs(lead(standardised))), ranks_of(standardised)
        else:
            margins = np.sign(lead(-rank)).astype(float)
        return Scores(home, rank, others, margins)


def mean_score(scores: Float[np.ndarray, "N"]) -> float:
    return float(scores.mean().clip(0, 1))


def variance(scores: Float[np.ndarray, "N"], home: Int[np.ndarray, "N"]) -> float:
    """Return the variance of one game's score. Seats are rotated, so their differences add none."""
    _, seats, counts = np.unique(home, return_inverse=True, return_counts=True)
    if len(scores) <= len(counts):
        return float(scores.var())
    deviations = scores - (np.bincount(seats, scores) / counts)[seats]
    return float(deviations @ deviations / (len(scores) - len(counts)) * (len(scores) - 1) / len(scores))


def _mean_of_chosen(values: np.ndarray, chosen: Bool[np.ndarray, "N O"]) -> Float[np.ndarray, "_"]:
    """Average each row's chosen values. Rows with none are left out."""
    counts = chosen.sum(axis=1)
    return (values * chosen).sum(axis=1)[counts > 0] / counts[counts > 0]


def _add_up(totals: Float[np.ndarray, "N"], paid: Float[np.ndarray, "N P"]) -> bool:
    """Say whether the totals are constant, or nearly zero."""
    largest = np.abs(paid).max()
    return bool(np.ptp(totals) <= _ROUNDING * largest or np.abs(totals).max() <= _FEES * largest)


def _largest_lead(paid: Float[np.ndarray, "N P"]) -> float:
    return float(np.abs(paid - paid.mean(axis=1, keepdims=True)).max(initial=0))


def _share_a_scale(spec: GameSpec, paid: Float[np.ndarray, "N P"]) -> bool:
    """Say whether the teams have the same roles, and none of them always earns more than another."""
    lineups = {tuple(sorted(s.role for s in spec.seats if s.team == team)) for team in range(spec.num_teams)}
    return len(lineups) == 1 and not (paid[:, :, None] > paid[:, None, :]).all(axis=0).any()

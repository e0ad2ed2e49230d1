"""A run's ratings, and its best member on each side, are pure functions of what it has stored."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import NormalDist

import numpy as np

from sparring.metagame import bradley_terry
from sparring.metagame.bradley_terry import Fit, Pairing
from sparring.metagame.elo import expected_score
from sparring.metagame.scoring import Scoring
from sparring.runs.records import Member, Rating, RunState, Standing

ANCHOR = "random"
_FALSE_CHOICES = 0.05
_RESOLUTION = 0.02
_LATER_SNAPSHOTS = 2
_COARSE = (1.5, 3.0)
"""An interval of so many resolutions hides too much, of the gain on a first snapshot and on a second."""


def rating_name(player: str | int, side: int) -> str:
    """Name a member or a bot on one side. On unequal sides, one bot has unequal strengths."""
    return f"{'@' if isinstance(player, int) else ''}{player}/{side}"


def without_side(name: str) -> str:
    return name.rpartition("/")[0]


def side_of(name: str) -> int:
    return int(name.rpartition("/")[2])


class Ratings:
    """Each player is rated against the random bot on the same side."""

    def __init__(self, pairings: Iterable[Pairing], dispersion: float = 1.0) -> None:
        self._pairings, self._dispersion = list(pairings), dispersion
        self._fits: dict[int, Fit] = {}

    def of(self, player: str | int, side: int) -> Rating | None:
        if side not in self._fits:
            self._fits[side] = bradley_terry.fit(self._pairings, rating_name(ANCHOR, side), self._dispersion)
        return rating_in(self._fits[side], rating_name(player, side))


def rating_in(fit: Fit, name: str) -> Rating | None:
    if name not in fit:
        return None
    low, high = fit.interval(name)
    return Rating(value=fit.rating(name), low=low, high=high)


def mixture_standing(state: RunState, mixture: dict[int, list[float]], baselines: Sequence[str]) -> Standing:
    """A mixture's score is the mean of its members'. Its rating rests on that against the anchor alone."""
    weights = {rating_name(n, state.members[n].side): sum(odds) / len(odds) for n, odds in mixture.items()}
    totals: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(2))
    for member, opponent, points, games, _ in state.pairings:  # There is one for each side that it filled.
        if member in weights and (baseline := without_side(opponent)) in baselines:
            totals[member, baseline] += points, games
    scores, variance = dict.fromkeys(baselines, 0.0), 0.0
    for (member, baseline), (points, games) in totals.items():
        scores[baseline] += weights[member] * points / games
        variance += (baseline == ANCHOR) * weights[member] ** 2 / games
    names, points = (rating_name("mixture", 0), rating_name(ANCHOR, 0)), min(scores[ANCHOR], 1.0) / variance
    rating = Ratings([Pairing(*names, points, 1 / variance)], state.dispersion.ratio).of("mixture", 0)
    assert rating is not None
    return Standing(steps=state.position.steps, rating=rating, scores=scores)


def rescore(state: RunState, scoring: Scoring) -> None:
    """Give the run this scoring. If its stake is larger, the run's ratings move to that scale."""
    if (factor := shrinkage(state.scoring, scoring)) < 1:
        state.pairings = [each.scaled(factor) for each in state.pairings]
        state.dispersion = state.dispersion.scaled(factor)
        for standing in filter(None, (record.standing for record in state.learners.values())):
            standing.pairings = [each.scaled(factor) for each in standing.pairings]
    state.scoring = scoring


def shrinkage(before: Scoring | None, after: Scoring) -> float:
    """Return the factor by which a score's distance from a half changes between two scorings of one game."""
    return before.stake / after.stake if before and before.stake and after.stake else 1.0


def resolution(state: RunState) -> float:
    """Return the gap in score that is worth measuring: 0.02 for wins and losses, and less for amounts."""
    return _RESOLUTION * math.sqrt(min(1.0, state.dispersion.ratio))


def score_radius(gap: Rating) -> float:
    """Return half the width of the interval of scores that a gap between two ratings stands for."""
    return (expected_score(gap.high, 0) - expected_score(gap.low, 0)) / 2


def lineage(state: RunState, side: int) -> tuple[str, list[Member]]:
    """Return the first learner of a side, and its members. All of them extend a mixture's lineage."""
    members = [member for member in state.members if member.side == side]
    learner = next(name for name in state.learners if any(member.learner == name for member in members))
    return learner, [member for member in members if state.mixture or member.learner == learner]


def final_name(state: RunState, side: int) -> str | None:
    """Name the rated player who stands for the final policy. A mixture's heaviest member does so."""
    learner, members = lineage(state, side)
    if heaviest := _heaviest(state, members):
        return rating_name(heaviest.number, side)
    if (standing := state.learners[learner].standing) and standing.pairings:
        return str(standing.pairings[0].first)
    return next((rating_name(member.number, side) for member in reversed(members) if member.rated), None)


def fit_about(state: RunState, anchor: str, final: str) -> Fit:
    """Fit the gaps to any player. A final policy that is no member brings its own games."""
    standings = filter(None, (record.standing for record in state.learners.values()))
    own = [each for standing in standings for each in standing.pairings if each.first == final]
    is_known = any(each.first == final for each in state.pairings)  # It is, once `rate` has added to them.
    return bradley_terry.fit(state.pairings + ([] if is_known else own), anchor, state.dispersion.ratio)


def unclear_gain(state: RunState) -> tuple[Member, Rating] | None:
    """Return a first or second snapshot and the gain on it, if the games are too few to confirm any.

    Exact exploitability needs no games, and more of them would not help with a gain that is known to be tiny.
    Snapshots in a cycle have equal ratings, but their own games tell them apart.
    """
    for index, coarse in enumerate(_COARSE) if state.exploitability is None else ():
        for early, gains in _gains(state, index):
            hidden = (g.low <= 0 <= g.high and score_radius(g) > coarse * resolution(state) for g in gains)
            if all(hidden) and not _has_setback(state, early.side):
                return early, gains[0]
    return None


def _has_setback(state: RunState, side: int) -> bool:
    """Say whether a snapshot has clearly lost to an older one, which it played when it was frozen."""
    names = {rating_name(member.number, side) for member in lineage(state, side)[1]}
    met = [each for each in state.pairings if each.first in names and each.second in names and each.games]
    z = NormalDist().inv_cdf(1 - _FALSE_CHOICES / max(1, len(met)))
    return any(
        each.games / 2 - each.points > z * math.sqrt(each.dispersion(state.dispersion.ratio) * each.games) / 2
        for each in met
    )


def has_gained(state: RunState) -> bool:
    """Say whether the final policy is clearly above the first snapshot, on every side."""
    sides = [gains[0].low > 0 for _, gains in _gains(state)]
    return bool(sides) and all(sides)


def _gains(state: RunState, index: int = 0) -> Iterator[tuple[Member, list[Rating]]]:
    """Yield an early snapshot of each side, with the final policy's gain on it and the newest snapshot's."""
    for side in sorted({member.side for member in state.members}):
        rated = [member for member in lineage(state, side)[1] if member.rated]
        if len(rated) > index + _LATER_SNAPSHOTS and (final := final_name(state, side)):
            early, newest = (rating_name(member.number, side) for member in (rated[index], rated[-1]))
            fit, later = fit_about(state, early, final), [name for name in (final, newest) if name != early]
            if gains := [gain for name in dict.fromkeys(later) if (gain := rating_in(fit, name))]:
                yield rated[index], gains


def best_member(state: RunState, side: int) -> Member | None:
    """Choose the least exploitable policy if that is known, or else a member clearly above the final one.

    None stands for the learner. A mixture is no single network, so its heaviest member takes that place.
    """
    members = [member for member in state.members if member.side == side]
    if values := [(m.exploitability, -m.number) for m in members if m.exploitability is not None]:
        least, newest = min(values)
        return None if _final_is_below(state, least) else state.members[-newest]
    final = final_name(state, side)
    return (_clearly_above(state, members, final) if final else None) or _heaviest(state, members)


def _heaviest(state: RunState, members: Iterable[Member]) -> Member | None:
    mixed = [member for member in members if member.number in state.mixture]
    return max(mixed, key=lambda member: sum(state.mixture[member.number]), default=None)


def _final_is_below(state: RunState, exploitability: float) -> bool:
    """A gate may leave the final policy unfrozen. Its figure compares with members' that play every team."""
    comparable = not state.mixture and all(member.side == 0 for member in state.members)
    return comparable and state.exploitability is not None and state.exploitability < exploitability - 1e-9


def _clearly_above(state: RunState, members: Sequence[Member], final: str) -> Member | None:
    """Of many equals, one would lead by luck, so the level of each test is divided by their number.

    A rating can also be won against weaker players alone, so a member that has lost to the final one is out.
    """
    fit = fit_about(state, final, final)
    names = {rating_name(member.number, member.side): member for member in members}
    z = NormalDist().inv_cdf(1 - _FALSE_CHOICES / len(members))
    ahead = [name for name in names if name in fit and fit.rating(name) > 0 and not fit.beats(final, name)]
    leads = {name: fit.interval(name, z)[0] for name in ahead}
    leader = max(leads, key=leads.__getitem__, default=None)
    return names[leader] if leader is not None and leads[leader] > 0 else None

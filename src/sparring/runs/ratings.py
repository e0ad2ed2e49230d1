"""A run's ratings, and its best member on each side, are pure functions of what it has stored."""

from collections.abc import Iterable, Sequence
from statistics import NormalDist

from sparring.metagame import bradley_terry
from sparring.runs.records import Member, Pairing, Rating, RunState

ANCHOR = "random"
_FALSE_CHOICES = 0.05


def rating_name(player: str | int, side: int) -> str:
    """Name a member or a bot on one side. On unequal sides, one bot has unequal strengths."""
    return f"{'@' if isinstance(player, int) else ''}{player}/{side}"


class Ratings:
    """Each player is rated against the random bot on the same side."""

    def __init__(self, pairings: Iterable[Pairing], dispersion: float = 1.0) -> None:
        self._pairings, self._dispersion = list(pairings), dispersion
        self._fits: dict[int, bradley_terry.Fit] = {}

    def of(self, player: str | int, side: int) -> Rating | None:
        fit, name = self._fit(side), rating_name(player, side)
        if name not in fit:
            return None
        low, high = fit.interval(name)
        return Rating(value=fit.rating(name), low=low, high=high)

    def _fit(self, side: int) -> bradley_terry.Fit:
        if side not in self._fits:
            self._fits[side] = bradley_terry.fit(self._pairings, rating_name(ANCHOR, side), self._dispersion)
        return self._fits[side]


def best_member(state: RunState, side: int) -> Member | None:
    """Choose the least exploitable policy if that is known, or else a member clearly above the final one.

    None stands for the learner. A mixture is no single network, so its heaviest member takes that place.
    """
    members = [member for member in state.members if member.side == side]
    if values := [(m.exploitability, -m.number) for m in members if m.exploitability is not None]:
        least, newest = min(values)
        return None if _final_is_below(state, least) else state.members[-newest]
    if mixed := [member for member in members if member.number in state.mixture]:
        heaviest = max(mixed, key=lambda member: sum(state.mixture[member.number]))
        return _clearly_above(state, members, rating_name(heaviest.number, side), []) or heaviest
    learner = next(name for name in state.learners if any(member.learner == name for member in members))
    if (standing := state.learners[learner].standing) and standing.pairings:
        return _clearly_above(state, members, standing.pairings[0][0], standing.pairings)
    rated = [member for member in members if member.learner == learner and member.rated]
    return _clearly_above(state, members, rating_name(rated[-1].number, side), []) if rated else None


def _final_is_below(state: RunState, exploitability: float) -> bool:
    """A gate may leave the final policy unfrozen. Its figure compares with members' that play every team."""
    comparable = not state.mixture and all(member.side == 0 for member in state.members)
    return comparable and state.exploitability is not None and state.exploitability < exploitability - 1e-9


def _clearly_above(
    state: RunState, members: Sequence[Member], final: str, its_games: Sequence[bradley_terry.Result]
) -> Member | None:
    """Of many equals, one would lead by luck, so the level of each test is divided by their number."""
    fit = bradley_terry.fit([*state.pairings, *its_games], final, state.dispersion.ratio)
    names = {rating_name(member.number, member.side): member for member in members}
    z = NormalDist().inv_cdf(1 - _FALSE_CHOICES / len(members))
    leads = {name: fit.interval(name, z)[0] for name in names if name in fit and fit.rating(name) > 0}
    leader = max(leads, key=leads.__getitem__, default=None)
    return names[leader] if leader is not None and leads[leader] > 0 else None

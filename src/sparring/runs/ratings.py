"""A run's ratings, which are a pure function of the rating games that it has stored."""

from collections.abc import Iterable

from sparring.metagame import bradley_terry
from sparring.runs.records import Member, Pairing, Rating

ANCHOR = "random"


def rating_name(player: str | int, side: int) -> str:
    """A member's number or a bot's name, on a side. On unequal sides, one bot has unequal strengths."""
    return f"{'@' if isinstance(player, int) else ''}{player}/{side}"


class Ratings:
    """Each player's rating above the random bot on the same side."""

    def __init__(self, pairings: Iterable[Pairing]) -> None:
        self._pairings = list(pairings)
        self._fits: dict[int, bradley_terry.Fit] = {}

    def of(self, player: str | int, side: int) -> Rating | None:
        fit, name = self._fit(side), rating_name(player, side)
        if name not in fit:
            return None
        low, high = fit.interval(name)
        return Rating(value=fit.rating(name), low=low, high=high)

    def best(self, members: Iterable[Member]) -> Member | None:
        """The highest rated of those that have played."""
        rated = [member for member in members if member.rated]
        return max(rated, key=lambda m: self._fit(m.side).rating(rating_name(m.number, m.side)), default=None)

    def _fit(self, side: int) -> bradley_terry.Fit:
        if side not in self._fits:
            self._fits[side] = bradley_terry.fit(self._pairings, rating_name(ANCHOR, side))
        return self._fits[side]

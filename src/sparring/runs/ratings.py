"""A run's ratings are a pure function of the rating games that it has stored."""

from collections.abc import Iterable

from sparring.metagame import bradley_terry
from sparring.runs.records import Pairing, Rating

ANCHOR = "random"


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

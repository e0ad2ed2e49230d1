"""This module says how sure a mean over games is, where the games come in deals.

A *deal* is the games that were started from one seed, with the players in other seats each time. Luck may
cancel within a deal, or may count twice, or the seed may fix nothing at all. Deals are independent in every
case, so each is one observation, and no formula here depends on which case it is.
"""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

_MISS = 0.05
_FEWEST_DEALS = 32
_LEAST_GROWTH, _MOST_GROWTH = 1.05, 4.0


def renumbered(lists: Sequence[Int[np.ndarray, "_"]]) -> Int[np.ndarray, "N"]:
    """Join lists of deals, which each count from 0, so that no two lists share a number."""
    firsts = np.cumsum([0, *(each[-1] + 1 for each in lists[:-1])])
    return np.concatenate([first + each for first, each in zip(firsts, lists, strict=True)])


def deviations(
    values: Float[np.ndarray, "N"], home: Int[np.ndarray, "N"], deals: Int[np.ndarray, "N"]
) -> Float[np.ndarray, "D"]:
    """Return how far each deal's total lies from what its seats get on average.

    The seats are taken in turn, so the differences between them are not chance.
    """
    _, seat, counts = np.unique(home, return_inverse=True, return_counts=True)
    residuals = values - (np.bincount(seat, values) / counts)[seat]
    return np.bincount(np.unique(deals, return_inverse=True)[1], residuals)


def variance_of_total(by_deal: Float[np.ndarray, "D"]) -> float | None:
    """Estimate the variance of the sum over all games, from their `deviations`. One deal shows none."""
    count = len(by_deal)
    return float(by_deal @ by_deal) * count / (count - 1) if count > 1 else None


def interval(
    values: Float[np.ndarray, "N"], home: Int[np.ndarray, "N"], deals: Int[np.ndarray, "N"]
) -> tuple[float, float]:
    """Return the 95% interval for the mean m of values between 0 and 1.

    It holds the means m + d for which d² ≤ t² (v + g d), where v is the variance of m and t is Student's
    quantile. The variance moves with the mean by the slope g, which is the third cumulant of m over v. That
    gives Student's interval for symmetric results, and nearly Wilson's for wins and losses.

    Results that are rare may not have come up at all. So it also holds the means that there would be if such
    deals scored 0 or 1, and were as common as could go unseen. That is about 3 in D, by the rule of three.
    """
    from scipy.special import stdtrit

    mean, by_deal = float(values.mean().clip(0, 1)), deviations(values, home, deals) / len(values)
    if (variance := variance_of_total(by_deal)) is None:
        return 0.0, 1.0
    unseen = 1 - _MISS ** (1 / len(by_deal))
    quantile = float(stdtrit(len(by_deal) - 1, 1 - _MISS / 2))
    shift = quantile**2 * float(np.sum(by_deal**3)) / variance / 2 if variance else 0.0
    radius = math.sqrt(shift**2 + quantile**2 * variance)
    low = min(mean + shift - radius, mean - mean * unseen)
    high = max(mean + shift + radius, mean + (1 - mean) * unseen)
    return max(0.0, low), min(1.0, high)


def deals_wanted(within: float, played: int = 0, latest: tuple[float, float] = (0.0, 1.0)) -> int:
    """Say how many deals to have played in all, for an interval of ± `within`. It is `played` at the end.

    This is Chow and Robbins's (1965) rule. It looks at the width alone, and never at where the interval lies,
    so stopping hardly changes the coverage. The first round is large enough that a few equal results cannot
    end the match.
    """
    if not played:
        return max(_FEWEST_DEALS, math.ceil(math.log(_MISS) / math.log1p(-min(2 * within, 0.5))))
    if (excess := (latest[1] - latest[0]) / (2 * within)) <= 1:
        return played
    # The width falls as 1 / sqrt(deals). Going only part of the way there spares games if it was misjudged.
    return math.ceil(played * min(max(excess**1.5, _LEAST_GROWTH), _MOST_GROWTH))

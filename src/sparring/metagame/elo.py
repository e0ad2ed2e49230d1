"""This module computes online Elo ratings, and the uncertainty of a match's score."""

import math
from collections.abc import Iterable

ELO_PER_LOGIT = 400 / math.log(10)
Z_95 = 1.959963984540054
"""A normal variable lies within this many standard deviations of its mean 95% of the time."""


def expected_score(a: float, b: float) -> float:
    """Return 1 / (1 + 10^((b - a) / 400)), written with tanh so that no gap overflows."""
    return 0.5 + 0.5 * math.tanh((a - b) / (2 * ELO_PER_LOGIT))


def update(rating: float, opponent: float, scores: Iterable[float], k: float) -> tuple[float, float]:
    """Return both ratings after these games. Each moves k (score - expected) from opponent to player."""
    rating, opponent = float(rating), float(opponent)
    for score in scores:
        gain = k * (float(score) - expected_score(rating, opponent))
        rating += gain
        opponent -= gain
    return rating, opponent


def score_interval(score: float, variance: float, games: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for the mean score s of n games, each with the variance v.

    With c = z² / n it is (s + c / 2 ± sqrt(c v + c² / 4)) / (1 + c). For wins and losses alone, v is
    s (1 - s). The term c² / 4 keeps the interval open when all games end alike.
    """
    if games == 0:
        return 0.0, 1.0
    c = Z_95**2 / games
    centre, radius = score + c / 2, math.sqrt(c * variance + c**2 / 4)
    low = (centre - radius) / (1 + c) if score > 0 else 0.0
    high = (centre + radius) / (1 + c) if score < 1 else 1.0
    return max(0.0, float(low)), min(1.0, float(high))

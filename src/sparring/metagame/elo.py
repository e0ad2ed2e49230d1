"""This module computes online Elo ratings."""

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

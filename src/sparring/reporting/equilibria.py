"""The Nash weights of a population that is known only by its rating games, as it grew."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from sparring.metagame import bradley_terry, elo, solvers
from sparring.reporting.crosstable import Crosstable, Group

_MOST_TIMES = 20
_ERRORS = 3.0
"""A table has about a hundred pairs that have met, so a lower bar would let chance through in most."""

Weights = dict[str, float]
"""Each group has a weight, under its label."""


def history(results: Crosstable, fit: bradley_terry.Fit, spread: float) -> list[tuple[int, list[Weights]]]:
    """Return the rows' weights and the columns', at some of the steps at which a group became whole.

    `spread` is the standard deviation of one game's score.
    """
    axes = results.rows, results.columns
    is_rated = all(name in fit for axis in axes for group in axis for name in group.rating_names)
    if not (is_rated and results.games[:, : len(results.columns)].any()):
        return []
    scores = _estimated_scores(results, fit, spread)
    frozen = [np.array([group.members[-1].steps for group in axis]) for axis in axes]
    times = [int(steps) for steps in np.union1d(*frozen) if steps >= max(1, *map(min, frozen))]
    times = times[:: -max(1, -(-len(times) // _MOST_TIMES))][::-1]
    present = {steps: [np.flatnonzero(each <= steps) for each in frozen] for steps in times}
    return [(steps, _solved(scores, axes, present[steps])) for steps in times]


def _estimated_scores(results: Crosstable, fit: bradley_terry.Fit, spread: float) -> np.ndarray:
    """Estimate each pair's score as what the ratings predict, unless its games refute that.

    Among equal players, the noise in the games makes rings, whose equilibrium would look like cycling.
    """
    rows = [fmean(map(fit.rating, group.rating_names)) for group in results.rows]
    columns = [fmean(map(fit.rating, group.rating_names)) for group in results.columns]
    predicted = np.array([[elo.expected_score(row, column) for column in columns] for row in rows])
    played, games = results.mean[:, : len(columns)], results.games[:, : len(columns)]
    is_refuted = np.abs(played - predicted) * np.sqrt(games) > _ERRORS * spread
    return np.where(is_refuted, played, predicted)


def _solved(scores: np.ndarray, axes: Sequence[list[Group]], present: list[np.ndarray]) -> list[Weights]:
    return [
        {groups[index].label: weight for index, weight in zip(indices, weights.tolist(), strict=True)}
        for groups, indices, weights in zip(axes, present, _nash(scores[np.ix_(*present)]), strict=True)
    ]


def _nash(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve the table. A population that only improves has a saddle point, and needs no linear programme."""
    floors, ceilings = scores.min(axis=1), scores.max(axis=0)
    if floors.max() < ceilings.min():
        return solvers.nash(scores)
    return np.eye(len(floors))[floors.argmax()], np.eye(len(ceilings))[ceilings.argmin()]

"""From the payoff table to a meta-strategy for each side, by a built-in solver or the user's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring import plugins, user_code
from sparring.metagame import solvers
from sparring.training.schemes.matchmakers import Vector, checked_weights

if TYPE_CHECKING:
    from sparring.training.population import Population

Policies = dict[int, np.ndarray]
"""The ids of some policies on each side. If there is one side, they play each other."""
Solver = Callable[[np.ndarray], Sequence[Any]]
"""It takes payoffs [players, rows, columns], and gives each player a weight for each of its policies."""

ZERO_SUM: dict[str, Solver] = {
    "nash": solvers.nash,
    "max_entropy_nash": partial(solvers.nash, max_entropy=True),
    "fictitious_play": solvers.fictitious_play,
}
_GENERAL_SUM: dict[str, Callable[[np.ndarray], Any]] = {
    "uniform": solvers.uniform,
    "replicator": solvers.replicator,
    "alpha_rank": solvers.alpha_rank,
}
_NEGLIGIBLE = 1e-9


class PayoffsPendingError(Exception):
    """Workers have yet to play some of the entries that are needed, or to solve them."""


class MetaSolver:
    """A meta-solver keeps its latest solution, since both sides ask for the same one in turn."""

    def __init__(self, name: str, *, shared: bool) -> None:
        self.name, self.shared, self._solver = name, shared, solver_named(name, shared)
        self._latest: tuple[bytes, list[Vector]] = b"", []

    def solve(self, population: Population, policies: Policies) -> dict[int, Vector]:
        """Give each side's meta-strategy, having asked for any payoffs that are missing."""
        if not population.payoffs.request(*axes(policies)):
            raise PayoffsPendingError
        return self.solve_known(population, policies)

    def solve_known(self, population: Population, policies: Policies) -> dict[int, Vector]:
        """Give the meta-strategies of the oldest policies, as far as their payoffs are known."""
        rows, columns = axes(policies)
        payoffs = population.payoffs.known(rows, columns)
        if np.isnan(payoffs[0]).any():
            row, column = np.nonzero(np.isnan(payoffs[0]))
            first_gap = np.maximum(rows[row], columns[column]).min()
            older = {side: ids[ids < first_gap] for side, ids in policies.items()}
            if all(map(len, older.values())):
                return self.solve_known(population, older)
            return {side: population.mixture([ids.min()]) for side, ids in policies.items()}
        if (key := payoffs.tobytes() + rows.tobytes()) != self._latest[0]:
            self._latest = key, self._checked(payoffs)
        return over_population(population, policies, self._latest[1])

    def _checked(self, payoffs: np.ndarray) -> list[Vector]:
        sizes, solver = payoffs.shape[1:], self._solver
        found = user_code.call(solver, payoffs)
        if not (hasattr(found, "__len__") and len(found) == 2 and all(np.iterable(each) for each in found)):
            raise user_code.wrong_return(solver, "two vectors of weights, one for each player", found)
        meaning = "one for each policy of player {}"
        return [checked_weights(found[p], sizes[p], solver, meaning.format(p)) for p in (0, 1)]


def over_population(
    population: Population, policies: Policies, strategies: list[Vector]
) -> dict[int, Vector]:
    """Give each side's strategy over its policies as a share for every id, without the negligible ones."""
    found = {side: np.zeros(len(population)) for side in policies}
    for (side, ids), strategy in zip(policies.items(), strategies[: len(policies)], strict=True):
        kept = strategy * (strategy > _NEGLIGIBLE * strategy.sum())
        found[side][ids] = kept / kept.sum()
    return found


def axes(policies: Policies) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows and the columns of the game between these policies."""
    sides = list(policies.values())
    return sides[0], sides[-1]


def solver_named(name: str, shared: bool) -> Solver:
    if name in ZERO_SUM:
        return lambda payoffs: ZERO_SUM[name]((payoffs[0] - payoffs[1]) / 2)
    if name in _GENERAL_SUM:  # One population has dynamics of its own, which are not those of two copies.
        return (lambda payoffs: [_GENERAL_SUM[name](payoffs[0])] * 2) if shared else _GENERAL_SUM[name]
    solver = plugins.load_factory(name)
    return plugins.call_factory(name) if isinstance(solver, type) else solver

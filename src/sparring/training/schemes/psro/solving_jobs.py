"""With workers, a large meta-game is solved by jobs, while its learner trains on against its old target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sparring import plugins
from sparring.metagame import solvers
from sparring.training.jobs.tasks import Request, Task, until
from sparring.training.schemes.matchmakers import Vector
from sparring.training.schemes.psro.meta_solver import (
    MetaSolver,
    PayoffsPendingError,
    Policies,
    axes,
    over_population,
    solver_named,
)

if TYPE_CHECKING:
    from sparring.training.jobs.worker_state import WorkerState
    from sparring.training.population import Population

_FEW = 50
"""A game between so few policies takes less time to solve than a learner would lose by waiting."""
_FIRST_TRIED = 32


@dataclass(frozen=True)
class Solve:
    solver: str
    shared: bool
    payoffs: np.ndarray

    def __call__(self, worker: WorkerState) -> list[Vector]:
        return list(solver_named(self.solver, self.shared)(self.payoffs))


class SolvingJobs:
    """Each learner has at most one meta-game under way. None of this is saved, so a resume asks again."""

    def __init__(self, here: MetaSolver) -> None:
        self._here = here
        self._solved: dict[str, tuple[Policies, list[Vector]]] = {}
        self._supports: dict[str, np.ndarray] = {}
        """The policies of each learner's last equilibrium are where its next is sought first."""

    def solve(self, population: Population, policies: Policies, learner: str) -> dict[int, Vector]:
        """Give the solution that has come back for the learner, or else ask for one and raise."""
        if learner in self._solved:
            return over_population(population, *self._solved.pop(learner))
        # The user's own solver may keep state, which must stay in one process.
        stays = self._here.name == "uniform" or self._here.name.startswith(plugins.PREFIX)
        if not population.dispatcher.running(("solve", learner)):
            if stays or not population.dispatcher.workers or max(map(len, policies.values())) <= _FEW:
                return self._here.solve(population, policies)
            if population.payoffs.request(*axes(policies)):
                population.dispatcher.start(("solve", learner), self._task(population, policies, learner))
        raise PayoffsPendingError

    def abandon(self, population: Population, learner: str) -> None:
        """Drop the learner's meta-game, which is no longer the one that it needs."""
        self._solved.pop(learner, None)
        if population.dispatcher.running(("solve", learner)):
            population.dispatcher.cancel(("solve", learner))

    def _task(self, population: Population, policies: Policies, learner: str) -> Task[None]:
        way = self._by_parts if self._here.name == "nash" else self._whole
        self._solved[learner] = policies, (yield from way(population, *axes(policies), learner))

    def _whole(
        self, population: Population, rows: np.ndarray, columns: np.ndarray, learner: str
    ) -> Task[list[Vector]]:
        job = Solve(self._here.name, self._here.shared, population.payoffs.known(rows, columns))
        (strategies,) = yield [Request(job, f"solve for {learner}", "learner", urgent=True)]
        return strategies

    def _by_parts(
        self, population: Population, rows: np.ndarray, columns: np.ndarray, learner: str
    ) -> Task[list[Vector]]:
        """Solve for a few of the policies, and add the best replies to that solution until there are none.

        So a job carries a small part of the table, and what is left to do here is linear in its size.
        """
        payoffs, support = population.payoffs, self._supports.get(learner, ())
        places = [np.flatnonzero(np.isin(ids, [*support, *ids[-_FIRST_TRIED:]])) for ids in (rows, columns)]
        while True:
            tried = rows[places[0]], columns[places[1]]
            row, column = yield from self._whole(population, *tried, learner)
            yield from until(lambda: payoffs.request(rows, columns))  # An exact entry is dropped to renew it.
            leads = payoffs.table.leads(tried[1], column)[rows], payoffs.table.leads(tried[0], row)[columns]
            grown = [
                solvers.with_replies(known, _gains(lead, known))
                for known, lead in zip(places, leads, strict=True)
            ]
            if all(len(new) == len(old) for new, old in zip(grown, places, strict=True)):
                break
            places = grown
        self._supports[learner] = np.union1d(tried[0][row > 0], tried[1][column > 0])
        shares = zip(places, (row, column), (rows, columns), strict=True)
        return [np.bincount(at, odds, len(among)).astype(float) for at, odds, among in shares]


def _gains(leads: Vector, tried: np.ndarray) -> Vector:
    """Give what each policy gains on the best of those that were tried, as a share of the whole range."""
    return (leads - leads[tried].max()) / (np.ptp(leads) or 1.0)

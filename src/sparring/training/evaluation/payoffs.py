"""Filling in a run's payoff table: exactly from the game's tree, or by playing games."""

from __future__ import annotations

from dataclasses import asdict
from itertools import product
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from sparring.errors import InputError
from sparring.exact import values
from sparring.exact.tree import Tree
from sparring.metagame.payoffs import PayoffTable
from sparring.playing.results import Results
from sparring.playing.seating import against
from sparring.playing.stopping import GivenUpError
from sparring.policies.weights import Tensors
from sparring.training.config.setup import Purpose, Setup
from sparring.training.jobs.evaluation_games import EvaluationGames, Shape
from sparring.training.jobs.tasks import Request, Task

if TYPE_CHECKING:
    from sparring.training.population import PolicyId, Population

    Group = tuple[PolicyId, ...]
    """A policy, and then the opponents that it meets in one job."""

_OPPONENTS_AT_ONCE = 8


class Payoffs:
    """The table runs over the population's ids, so a learner has entries too."""

    def __init__(self, setup: Setup, population: Population, saved: Tensors) -> None:
        self._setup, self._population, self._dispatcher = setup, population, population.dispatcher
        copied = {key: array.copy() for key, array in saved.items()}
        self.table = PayoffTable(**copied) if saved else PayoffTable.empty()
        method, self._games = setup.experiment.scheme.payoff_method
        self.tree = setup.stages[0].tree if method == "exact" else None
        self._under_way: set[Group] = set()

    @property
    def idle(self) -> bool:
        return not self._under_way

    def save(self) -> Tensors:
        return asdict(self.table) if len(self.table.mean) else {}

    def between(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """Give each row policy's mean utility against each column policy. Missing games are played now."""
        rows, columns, population = np.asarray(rows, int), np.asarray(columns, int), self._population
        if self._setup.spec.num_teams != 2 or any(stage.settings.args for stage in self._setup.stages):
            raise InputError("A payoff table needs a game of two teams, which no stage changes")
        if not all(len(population.fixed) <= policy < len(population) for policy in (*rows, *columns)):
            raise InputError("A payoff table has the ids of learners and members, and of no fixed opponent")
        teams = ({population.owner(policy).placement.teams for policy in each} for each in (rows, columns))
        if any({1 - team for team in own} != set(others) for own, others in product(*teams)):
            raise InputError("A payoff is between policies of opposite teams, and some of these share a side")
        groups = self._compute_or_list(rows, columns)
        for pair in {(max(one, other), min(one, other)) for one, *others in groups for other in others}:
            try:  # Two members' games depend on the pair alone, since a timed save may be the first to ask.
                self._enter(pair, self._job(pair, timeless=not self._is_live(pair))(self._dispatcher.here))
            except GivenUpError:  # The scheme is half-way through an answer, so nothing may be saved.
                raise KeyboardInterrupt from None
        return self.known(rows, columns)[0]

    def known(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Give the payoffs [2, rows, columns] of the row side and the column side, with NaN where unknown."""
        self.table.grow(len(self._population))
        return np.stack([self.table.mean[np.ix_(rows, columns)], self.table.mean[np.ix_(columns, rows)].T])

    def request(self, rows: np.ndarray, columns: np.ndarray) -> bool:
        """Start on the entries that are missing, and say whether all of them are known already."""
        self.table.grow(len(self._population))
        if self.table.knows(rows, columns):
            return True
        for group in self._compute_or_list(rows, columns):
            self._start(group)
        return self.table.knows(rows, columns)

    def forget(self, learner: PolicyId) -> None:
        """Drop a learner's entries, and the games under way for them, since its weights have changed."""
        for group in [group for group in self._under_way if learner in group]:
            self._dispatcher.cancel(group)
            self._under_way.remove(group)
        if learner < len(self.table.mean):
            self.table.forget(learner)

    def refresh(self, learner: PolicyId) -> None:
        """Renew a learner's entries. While evaluators play for them, the old ones stay in use."""
        if self.tree is not None or not self._dispatcher.workers:
            self.forget(learner)
        # Learners' games go first, so asking for more while members wait could starve those for ever.
        elif all(self._is_live(group) and learner not in group for group in self._under_way):
            self.table.grow(len(self._population))
            for group in _groups(learner, np.flatnonzero(np.isfinite(self.table.mean[learner])).tolist()):
                self._start(group)

    def _compute_or_list(self, rows: np.ndarray, columns: np.ndarray) -> list[Group]:
        """Compute the missing entries if they are exact, or else list those that nobody is playing for."""
        self.table.grow(len(self._population))
        if not (missing := self.table.missing(rows, columns)):
            return []
        pairs = {frozenset((policy, other)) for policy, *others in self._under_way for other in others}
        groups = []
        for policy, opponents in cast("dict[PolicyId, np.ndarray]", missing).items():
            if self.tree is not None:
                self._compute(self.tree, policy, opponents)
            else:
                free = [each for each in opponents.tolist() if frozenset((policy, each)) not in pairs]
                groups += _groups(policy, free)
        return groups

    def _compute(self, tree: Tree, policy: PolicyId, opponents: np.ndarray) -> None:
        """Plans are kept, so a row costs one pass over the tree, and then one product for each entry."""
        own, *others = (self._population.plans(tree, each) for each in (policy, *opponents.tolist()))
        by_seat = []
        for team in self._population.owner(policy).placement.teams:
            seat = self._setup.spec.teams.tolist().index(team)
            by_seat.append(values.payoffs_against(tree, seat, own[seat], [each[1 - seat] for each in others]))
        self.table.set_exact(policy, opponents, *np.mean(by_seat, axis=0))

    def _start(self, group: Group) -> None:
        self._under_way.add(group)
        self._dispatcher.start(group, self._sample(group))

    def _sample(self, group: Group) -> Task[None]:
        policy, *opponents = map(self._population.name, group)
        label = f"{policy} against {', '.join(opponents)}"
        (results,) = yield [Request(self._job(group), label, urgent=self._is_live(group))]
        self._under_way.remove(group)
        self._enter(group, results)

    def _job(self, group: Group, *, timeless: bool = False) -> EvaluationGames:
        setup, population, (policy, *opponents) = self._setup, self._population, group
        home = np.tile(np.resize(population.owner(policy).placement.teams, self._games), len(opponents))
        players = against(home, -1, np.repeat(-2 - np.arange(len(opponents)), self._games), teams=2)
        moment = 0 if timeless else population.position.updates
        random = setup.random(Purpose.PAYOFFS, moment, policy, opponents[0])
        shape = Shape(1 + _OPPONENTS_AT_ONCE, (), min(self._games, 64 if setup.hosted else 1024))
        return EvaluationGames(shape, 0, list(map(population.weights, group)), players, home, random)

    def _enter(self, group: Group, results: Results) -> None:
        spec, sides = self._setup.spec, (results, results.reversed())
        own, theirs = (side.home_mean(spec, results.utility).reshape(-1, self._games) for side in sides)
        for index, opponent in enumerate(group[1:]):
            self.table.set_sampled(group[0], opponent, own[index], theirs[index])

    def _is_live(self, group: Group) -> bool:
        return min(group) < self._population.first_member


def _groups(policy: PolicyId, opponents: list[Any]) -> list[Group]:
    starts = range(0, len(opponents), _OPPONENTS_AT_ONCE)
    return [(policy, *opponents[start : start + _OPPONENTS_AT_ONCE]) for start in starts]

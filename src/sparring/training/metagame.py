"""A run's empirical game: filling in the payoff table, and solving it."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from sparring.exact import values
from sparring.exact.tree import Strategy, Tree
from sparring.metagame import solvers
from sparring.metagame.payoffs import PayoffTable
from sparring.playing.players import Players
from sparring.playing.referee import Referee
from sparring.playing.roster import against
from sparring.policies import tables
from sparring.policies.network import outline_networks
from sparring.policies.weights import Tensors, from_tensors
from sparring.training.bench import Bench
from sparring.training.matchmakers import Vector
from sparring.training.population import Population
from sparring.training.schemes.settings import PSROSettings
from sparring.training.seeds import Purpose, generator
from sparring.training.setup import Setup

Policies = dict[int, np.ndarray]
"""The contestants on each side. With one side, they play each other."""

_OPPONENTS_AT_ONCE = 8
_NEGLIGIBLE = 1e-9
_ZERO_SUM: dict[str, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
    "nash": solvers.nash,
    "max_entropy_nash": lambda payoffs: solvers.nash(payoffs, max_entropy=True),
    "fictitious_play": solvers.fictitious_play,
}
_GENERAL_SUM = {
    "uniform": solvers.uniform,
    "replicator": solvers.replicator,
    "alpha_rank": solvers.alpha_rank,
}


class MetaGame:
    """The table runs over the population's contestants, so an active learner has entries too."""

    def __init__(self, setup: Setup, population: Population, settings: PSROSettings, saved: Tensors) -> None:
        self._setup, self._population, self._settings = setup, population, settings
        self.table = (
            PayoffTable(**{key: array.copy() for key, array in saved.items()})
            if saved
            else PayoffTable.empty()
        )
        self._strategies: dict[int, dict[int, Strategy]] = {}
        self._solved: tuple[bytes, list[np.ndarray]] = (b"", [])
        self._roles = tuple(role.name for role in setup.spec.roles)
        self._outlines = {
            name: outline_networks(setup.spec, part.roles, setup.experiment.network)
            for name, part in setup.cast.parts.items()
        }
        self._bench = Bench(setup.spec, self._roles, setup.experiment.network, 1 + _OPPONENTS_AT_ONCE)
        self._referee = Referee(setup.stages[0].game, min(settings.games, 64 if setup.hosted else 1024))

    def save(self) -> Tensors:
        return asdict(self.table)

    def close(self) -> None:
        self._referee.close()

    def forget(self, learner: str) -> None:
        self.table.grow(len(self._population))
        self.table.forget(self._population.current(learner))

    def measure(self, policies: Policies) -> None:
        """Play or compute the entries that are missing, and no others."""
        self.table.grow(len(self._population))
        sides = list(policies.values())
        tree = self._setup.stages[0].tree if self._settings.payoffs == "exact" else None
        for policy, opponents in self.table.missing(sides[0], sides[-1]).items():
            if tree is not None:
                self._compute(tree, policy, opponents)
                continue
            for start in range(0, len(opponents), _OPPONENTS_AT_ONCE):
                self._sample(policy, opponents[start : start + _OPPONENTS_AT_ONCE])

    def equilibrium(self, policies: Policies) -> dict[int, Vector]:
        """Each side's meta-strategy."""
        self.measure(policies)
        sides = list(policies.values())
        rows, columns = sides[0], sides[-1]
        payoffs = np.stack([self.table.mean[np.ix_(rows, columns)], self.table.mean[np.ix_(columns, rows)].T])
        if (key := payoffs.tobytes() + rows.tobytes()) != self._solved[0]:  # Both sides ask in turn.
            self._solved = key, _solve(self._settings.solver, payoffs, shared=len(sides) == 1)
        found = {side: np.zeros(len(self._population)) for side in policies}
        for (side, contestants), strategy in zip(policies.items(), self._solved[1], strict=False):
            kept = strategy * (strategy > _NEGLIGIBLE)
            found[side][contestants] = kept / kept.sum()
        return found

    def strategies(self, tree: Tree, contestant: int) -> dict[int, Strategy]:
        """By seat. A member's are kept, since they never change."""
        if contestant in self._strategies:
            return self._strategies[contestant]
        weights, layout = self._population.weights(contestant), self._setup.layout
        if layout is not None:
            found = layout.strategies(weights)
        else:
            found = tables.strategies(
                tree, from_tensors(self._outlines[self._population.owner(contestant)], weights, "A member")
            )
        if contestant >= self._population.first_member:
            self._strategies[contestant] = found
        return found

    def _homes(self, policy: int) -> tuple[int, ...]:
        return self._setup.cast.parts[self._population.owner(policy)].teams

    def _compute(self, tree: Tree, policy: int, opponents: np.ndarray) -> None:
        own, others = (
            self.strategies(tree, policy),
            [self.strategies(tree, each) for each in opponents.tolist()],
        )
        by_seat = []
        for seat in (self._setup.spec.teams.tolist().index(team) for team in self._homes(policy)):
            ours, theirs = [own[seat]], [each[1 - seat] for each in others]
            payoffs = values.payoff_matrix(tree, *((ours, theirs) if seat == 0 else (theirs, ours)))
            by_seat.append(payoffs.reshape(2, -1)[[seat, 1 - seat]])
        self.table.set_exact(policy, opponents, *np.mean(by_seat, axis=0))

    def _sample(self, policy: int, opponents: np.ndarray) -> None:
        spec, games, updates = self._setup.spec, self._settings.games, self._population.state.position.updates
        for slot, contestant in enumerate((policy, *opponents.tolist())):
            self._bench.put(slot, self._population.weights(contestant))
        home = np.tile(np.resize(self._homes(policy), games), len(opponents))
        seating = against(home, 1, np.repeat(2 + np.arange(len(opponents)), games), spec.num_teams)
        random = generator(self._setup.experiment.seed, Purpose.PAYOFFS, updates, policy, int(opponents[0]))
        results = self._referee.play(Players({}, (self._bench.stack,), ()), seating, home, random).results
        utilities = (
            each.home_mean(spec, results.utility).reshape(-1, games) for each in (results, results.reversed())
        )
        for opponent, own, theirs in zip(opponents.tolist(), *utilities, strict=True):
            self.table.set_sampled(policy, opponent, own, theirs)


def _solve(solver: str, payoffs: np.ndarray, *, shared: bool) -> list[np.ndarray]:
    """`payoffs` holds the row side's matrix and then the column side's."""
    if solver in _ZERO_SUM:
        return list(_ZERO_SUM[solver]((payoffs[0] - payoffs[1]) / 2))
    found = _GENERAL_SUM[solver](payoffs[0] if shared else payoffs)
    return list(found) if isinstance(found, tuple) else [found]

"""A run's empirical game: filling in the payoff table, and solving it."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from sparring.exact import values
from sparring.exact.tree import Strategy, Tree
from sparring.metagame import solvers
from sparring.metagame.payoffs import PayoffTable
from sparring.playing.roster import against
from sparring.policies import tables
from sparring.policies.network import outline_networks
from sparring.policies.weights import Tensors, from_tensors
from sparring.training.config.setup import Setup
from sparring.training.jobs.tasks import Dispatcher, Request, Task
from sparring.training.jobs.worker_state import OPPONENTS_AT_ONCE, Games
from sparring.training.population import Population
from sparring.training.schemes.matchmakers import Vector
from sparring.training.schemes.settings import PSROSettings
from sparring.training.seeds import Purpose, generator

Policies = dict[int, np.ndarray]
"""The contestants on each side. With one side, they play each other."""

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


class PayoffsPendingError(Exception):
    """Evaluators have yet to play some of the entries that are needed."""


class MetaGame:
    """The table runs over the population's contestants, so an active learner has entries too."""

    def __init__(
        self,
        setup: Setup,
        population: Population,
        settings: PSROSettings,
        saved: Tensors,
        dispatcher: Dispatcher,
    ) -> None:
        self._dispatcher = dispatcher
        self._asked: dict[tuple[int, ...], bool] = {}
        """Each policy and its opponents whose games are under way, and whether a learner is among them."""
        self._setup, self._population, self._settings = setup, population, settings
        self.table = (
            PayoffTable(**{key: array.copy() for key, array in saved.items()})
            if saved
            else PayoffTable.empty()
        )
        self._strategies: dict[int, dict[int, Strategy]] = {}
        self._solved: tuple[bytes, list[np.ndarray]] = (b"", [])
        self._outlines = {
            name: outline_networks(setup.spec, part.roles, setup.experiment.network)
            for name, part in setup.cast.parts.items()
        }
        self._tree = setup.stages[0].tree if settings.payoffs == "exact" else None

    @property
    def waiting(self) -> bool:
        return bool(self._asked)

    def save(self) -> Tensors:
        return asdict(self.table)

    def forget(self, learner: str) -> None:
        """The learner has restarted, so its entries are another's, and so are those under way."""
        contestant = self._population.current(learner)
        for players in [players for players in self._asked if contestant in players]:
            self._dispatcher.cancel(players)
            del self._asked[players]
        self.table.grow(len(self._population))
        self.table.forget(contestant)

    def refresh(self, learner: str) -> None:
        """The learner has moved on. While evaluators measure it again, its old entries stay in use."""
        if self._tree is not None or not self._dispatcher.workers:
            self.forget(learner)
            return
        contestant = self._population.current(learner)
        self.table.grow(len(self._population))
        # Live games go first, so asking for more while members wait could starve those for ever.
        if all(live and contestant not in players for players, live in self._asked.items()):
            self._ask(contestant, np.flatnonzero(np.isfinite(self.table.mean[contestant])).tolist())

    def measure(self, policies: Policies) -> bool:
        """Play or compute the entries that are missing, and no others. Says whether all are known now."""
        self.table.grow(len(self._population))
        sides = list(policies.values())
        if not (missing := self.table.missing(sides[0], sides[-1])):
            return True
        asked = {frozenset((policy, other)) for policy, *others in self._asked for other in others}
        for policy, opponents in missing.items():
            if self._tree is not None:
                self._compute(self._tree, policy, opponents)
            else:
                self._ask(
                    policy, [each for each in opponents.tolist() if frozenset((policy, each)) not in asked]
                )
        return not np.isnan(self.table.mean[np.ix_(sides[0], sides[-1])]).any()

    def known_equilibrium(self, policies: Policies) -> dict[int, Vector]:
        """That of the oldest policies, as far as their entries are known; at the least, each side's first."""
        if not self.measure(policies):
            sides = list(policies.values())
            rows, columns = np.nonzero(np.isnan(self.table.mean[np.ix_(sides[0], sides[-1])]))
            first_gap = np.maximum(sides[0][rows], sides[-1][columns]).min()
            if any(each.min() >= first_gap for each in sides):
                return {
                    side: np.eye(1, len(self._population), each.min())[0] for side, each in policies.items()
                }
            policies = {side: each[each < first_gap] for side, each in policies.items()}
        return self.equilibrium(policies)

    def equilibrium(self, policies: Policies) -> dict[int, Vector]:
        """Each side's meta-strategy."""
        if not self.measure(policies):
            raise PayoffsPendingError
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

    def profile(self, tree: Tree) -> list[Strategy] | None:
        """The run's mixture in every seat, if exact payoffs have already tabulated its members here."""
        mixture, first = self._population.state.mixture, self._population.first_member
        if tree is not self._tree or not mixture:
            return None
        found = []
        for index, seat in enumerate(tree.spec.seats):
            drawn = {number: odds[seat.team] for number, odds in mixture.items() if odds[seat.team]}
            members = [self.strategies(tree, first + number)[index] for number in drawn]
            found.append(values.mix(tree, index, members, list(drawn.values())))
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

    def _ask(self, policy: int, opponents: list[int]) -> None:
        for start in range(0, len(opponents), OPPONENTS_AT_ONCE):
            players = (policy, *opponents[start : start + OPPONENTS_AT_ONCE])
            self._asked[players] = min(players) < self._population.first_member
            self._dispatcher.start(players, self._sample(players))

    def _sample(self, players: tuple[int, ...]) -> Task[None]:
        population, spec, games = self._population, self._setup.spec, self._settings.games
        policy, *opponents = players
        home = np.tile(np.resize(self._homes(policy), games), len(opponents))
        entrants = against(home, -1, np.repeat(-2 - np.arange(len(opponents)), games), spec.num_teams)
        counters = population.state.position.updates, policy, opponents[0]
        random = generator(self._setup.experiment.seed, Purpose.PAYOFFS, *counters)
        job = Games("payoffs", 0, [population.weights(each) for each in players], entrants, home, random)
        label = f"{population.name(policy)} against {', '.join(map(population.name, opponents))}"
        (results,) = yield [Request(job, label, urgent=self._asked[players])]
        del self._asked[players]
        utilities = (
            each.home_mean(spec, results.utility).reshape(-1, games) for each in (results, results.reversed())
        )
        for opponent, own, theirs in zip(opponents, *utilities, strict=True):
            self.table.set_sampled(policy, opponent, own, theirs)


def _solve(solver: str, payoffs: np.ndarray, *, shared: bool) -> list[np.ndarray]:
    """`payoffs` holds the row side's matrix and then the column side's."""
    if solver in _ZERO_SUM:
        return list(_ZERO_SUM[solver]((payoffs[0] - payoffs[1]) / 2))
    found = _GENERAL_SUM[solver](payoffs[0] if shared else payoffs)
    return list(found) if isinstance(found, tuple) else [found]

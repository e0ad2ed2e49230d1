"""PSRO (Lanctot et al. 2017): a learner responds to a mixture of the members, and then joins them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from sparring.training.schemes.gates import Plateau, Steps
from sparring.training.schemes.matchmakers import Vector
from sparring.training.schemes.psro.meta_solver import MetaSolver, PayoffsPendingError, Policies
from sparring.training.schemes.psro.solving_jobs import SolvingJobs
from sparring.training.schemes.scheme import Scheme

if TYPE_CHECKING:
    from sparring.training.learner import Learner, Restart
    from sparring.training.population import Candidates, PolicyId
    from sparring.training.schemes.psro.settings import PSROSettings


class PSRO(Scheme):
    """A learner trains against its target, a mixture of opponents, until that is outdated.

    Each side's policies stand in levels: its members in order, and above them its learners.
    """

    parallel: ClassVar[bool] = False
    """Each side may have several learners."""
    solver: ClassVar[str | None] = None
    """The meta-solver, if the variant leaves no choice."""
    needs_zero_sum: ClassVar[bool] = False
    needs_shared_population: ClassVar[bool] = False
    oracle_updates: ClassVar[int | None] = None
    """How many updates an oracle takes for a response, if the variant decides that and not its progress."""

    def __init__(self, settings: PSROSettings) -> None:
        self.settings = settings
        self.meta_solver = MetaSolver(settings.solver, shared=settings.populations == "shared")
        self._jobs = SolvingJobs(self.meta_solver)
        self.waiting: set[str] = set()
        """The learners that train on their old target, while workers play or solve for the new one."""

    # What the variants change.

    def new_target(self, learner: Learner) -> Vector:
        """Give the mixture that the learner is to respond to: the meta-strategy of the levels below it."""
        level = self.level(learner)
        return self.solve_for(learner, {side: self.levels(side)[:level] for side in self.population.sides})

    def may_freeze(self, learner: Learner) -> bool:
        """Only the lowest learner may be frozen, since the targets of the others still move."""
        level = self.level(learner)
        lowest = all(len(self.population.members_on(side)) >= level for side in self.population.sides)
        return lowest and learner.name not in self.waiting

    def outdated_by_freezing(self, learner: Learner) -> Iterable[Learner]:
        """Give the learners that need a new target once this one is frozen."""
        return self.population.learners.values()

    def levels(self, side: int) -> np.ndarray:
        """Give a side's policies from the lowest up. A learner that is frozen goes to the top."""
        members, learners = self.population.members_on(side), self.population.learners_on(side)
        return np.append(members, np.roll([each.id for each in learners], 1 - len(members)))

    def answer_support(self) -> Policies:
        """Give the members that the answer may mix."""
        return {side: self.population.members_on(side) for side in self.population.sides}

    # The answers to the loop's questions.

    def founders(self) -> list[Learner]:
        return [self.population.learners_on(side)[0] for side in self.population.sides]

    def opponents(self, learner: Learner, candidates: Candidates) -> Vector:
        return self.population.padded(self.target(learner))

    def progress(self, learner: Learner) -> float:
        """The schedules run once for each response, and are over by the time that it can first be frozen."""
        gate = learner.gate
        horizon = gate.least if isinstance(gate, Plateau) else getattr(gate, "every", None)
        return super().progress(learner) if horizon is None else learner.spell.length / int(horizon)

    def after_update(self, learner: Learner) -> None:
        """A response's spell starts only once it may be frozen, so that each level gets a whole one."""
        if not self.may_freeze(learner):
            learner.start_spell()

    def should_freeze(self, learner: Learner) -> bool:
        if isinstance(learner.gate, Steps):  # Elsewhere it counts the learner's steps from the run's start.
            return learner.spell.length >= int(learner.gate.every)
        return learner.spell.length > 0 and super().should_freeze(learner)

    def restart(self, learner: Learner, random: np.random.Generator) -> Restart:
        self.request_payoffs()
        self.population.payoffs.forget(learner.id)
        self.outdate(outdated := list(self.outdated_by_freezing(learner)))
        for each in outdated:
            self._jobs.abandon(self.population, each.name)
        for name, target in self.old_targets.items():  # The learner in them has become the newest member.
            self.old_targets[name] = target = self.population.padded(target)
            target[-1], target[learner.id] = target[-1] + target[learner.id], 0.0
        if self.settings.restart != "member":
            return self.settings.restart
        strategy = self.meta_solver.solve_known(self.population, self.answer_support())[learner.side]
        return cast("PolicyId", random.choice(len(strategy), p=strategy))

    def request_payoffs(self) -> None:
        if len(self.population.members) > len(self.population.sides):  # The founders alone need none.
            sides = list(self.answer_support().values())
            self.population.payoffs.request(sides[0], sides[-1])

    def answer(self) -> Vector:
        strategies = self.meta_solver.solve_known(self.population, self.answer_support())
        return np.sum(list(strategies.values()), axis=0)

    # Targets.

    @property
    def targets(self) -> dict[str, Vector]:
        return self.state.setdefault("target", {})

    @property
    def old_targets(self) -> dict[str, Vector]:
        return self.state.setdefault("old", {})

    def target(self, learner: Learner) -> Vector:
        """Give the learner's target, or its old one for as long as a new one is awaited."""
        if learner.name not in self.targets:
            try:
                self.targets[learner.name] = self.new_target(learner)
            except PayoffsPendingError:
                self.waiting.add(learner.name)
                everyone = self.population.mixture(self.population.members_on(opposite(learner)))
                return self.old_targets.get(learner.name, everyone)
        self.waiting.discard(learner.name)
        return self.targets[learner.name]

    def outdate(self, learners: Iterable[Learner]) -> None:
        for learner in learners:
            if learner.name in self.targets:
                self.old_targets[learner.name] = self.targets.pop(learner.name)

    def solve_for(self, learner: Learner, policies: Policies) -> Vector:
        """Solve the game between these policies, and give the learner's opponents with some exploration."""
        side, share = opposite(learner), self.settings.exploration
        solved = self._jobs.solve(self.population, policies, learner.name)[side]
        return (1 - share) * solved + share * self.population.mixture(policies[side])

    def level(self, learner: Learner) -> int:
        return self.levels(learner.side).tolist().index(learner.id)


def opposite(learner: Learner) -> int:
    """Give the side that a learner plays against, which in a shared population is its own."""
    return next(iter(learner.placement.opponents))

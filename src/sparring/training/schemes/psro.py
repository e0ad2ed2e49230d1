"""The PSRO family. Its members differ in one rule: the mixture that each learner responds to."""

from collections.abc import Callable, Iterable

import numpy as np

from sparring.policies.weights import Tensors
from sparring.training.config.setup import Setup
from sparring.training.evaluation.payoffs import MetaGame, PayoffsPendingError
from sparring.training.population import Population
from sparring.training.schemes.contract import Restart
from sparring.training.schemes.gates import Plateau, Spell, Steps
from sparring.training.schemes.matchmakers import History, Vector
from sparring.training.schemes.settings import PSROSettings

_SUPPORT = 1e-4


class PSRO:
    """A learner keeps its target mixture until the scheme drops it, and then asks its `aim` for another.

    Each side has a ladder: its members in order, and above them its active learners. A learner's level is
    its place there.
    """

    def __init__(self, setup: Setup, population: Population, settings: PSROSettings, meta: MetaGame) -> None:
        self._setup, self._population, self._settings, self._meta = setup, population, settings, meta
        self._kind, self._sides = settings.kind, sorted(set(setup.cast.sides))
        self._workers = {
            side: [name for name in population.learners if setup.cast.side_of(name) == side]
            for side in self._sides
        }
        aims: dict[str, Callable[[str], Vector]] = {
            "naive": self._all_members,
            "rectified": self._next_job,
            "anytime": self._no_regret,
        }
        self._aim = aims.get(self._kind, self._all_below)
        self.saved: Tensors = {}
        self._waiting: set[str] = set()
        """The learners that train on their old target, while evaluators play the games for the new one."""

    def founders(self) -> list[str]:
        return [names[0] for names in self._workers.values()]

    def turns(self, learners: list[str]) -> list[str]:
        """In rectified PSRO a generation's jobs are shared out, and the next waits for the last of them."""
        if self._kind != "rectified":
            return learners
        if not (len(self.saved.get("jobs", ())) or any(f"target.{name}" in self.saved for name in learners)):
            if not self._meta.measure(self._finalists()):
                return []
            self.saved["jobs"] = self._generation()
        for name in learners:
            if len(self.saved["jobs"]):
                self._target(name)
        return [name for name in learners if f"target.{name}" in self.saved]

    def shares(self, learner: str, side: int, record: History) -> Vector:
        return self._padded(self._target(learner))

    def progress(self, learner: str, spell: Spell) -> float | None:
        """The schedules run once for each response, and are over by the time that it can first freeze."""
        gate = self._setup.gates[learner]
        horizon = gate.least if isinstance(gate, Plateau) else getattr(gate, "every", None)
        return None if self._kind == "dch" or horizon is None else spell.length / int(horizon)

    def after_update(self, learner: str) -> bool:
        updates = (
            self._population.state.learners[learner].steps // self._setup.experiment.training.steps_per_update
        )
        if self._kind == "anytime":
            self._reweigh(learner)
        elif self._kind in ("pipeline", "dch") and updates % self._settings.refresh == 0:
            self._meta.refresh(learner)
            above = [self._ladder(side)[self._level(learner) + 1 :] for side in self._sides]
            active = [each for each in np.concatenate(above).tolist() if each < self._population.first_member]
            self._drop(map(self._population.owner, active))
        if self._kind in ("naive", "rectified", "dch"):
            return self._kind == "dch" or learner not in self._waiting
        lowest = all(len(self._members(side)) >= self._level(learner) for side in self._sides)
        return lowest and learner not in self._waiting

    def opens(self, learner: str, spell: Spell, record: History) -> bool:
        """A response's steps count from the start of its spell, so that each level gets its own."""
        gate = self._setup.gates[learner]
        return spell.length >= int(gate.every) if isinstance(gate, Steps) else bool(gate.opens(spell))

    def after_freeze(self, learner: str, random: np.random.Generator) -> Restart | int:
        if f"total.{learner}" in self.saved:
            self.saved[f"answer.{self._away(learner)}"] = self.saved.pop(f"total.{learner}")
        self._meta.measure(self._finalists())
        if self._kind == "dch":
            return Restart.ITSELF
        self._meta.forget(learner)
        self._drop([learner] if self._kind in ("naive", "rectified") else self._population.learners)
        self._follow_into_population(learner)
        if self._settings.restart != "member":
            return Restart(self._settings.restart)
        strategy = self._meta.known_equilibrium(self._finalists())[self._setup.cast.side_of(learner)]
        return int(random.choice(len(strategy), p=strategy))

    def answer(self) -> dict[int, Vector]:
        finalists = self._finalists()
        if self._kind == "anytime":
            kept = {
                side: self.saved.get(f"answer.{side}", self._evenly(finalists[side][:1]))
                for side in self._sides
            }
            return {side: self._padded(total) / total.sum() for side, total in kept.items()}
        if all(len(members) == 1 for members in finalists.values()):
            return {side: self._evenly(members) for side, members in finalists.items()}
        return self._meta.known_equilibrium(finalists)

    # The aims.

    def _all_below(self, learner: str) -> Vector:
        """Pipeline PSRO (McAleer et al. 2020), and so sequential PSRO, fictitious play and DCH."""
        return self._against(
            learner, {side: self._ladder(side)[: self._level(learner)] for side in self._sides}
        )

    def _all_members(self, learner: str) -> Vector:
        return self._against(learner, self._finalists())

    def _next_job(self, learner: str) -> Vector:
        job, self.saved["jobs"] = self.saved["jobs"][0], self.saved["jobs"][1:]
        return job

    def _generation(self) -> np.ndarray:
        """Balduzzi et al. 2019: for each policy in the support, the mixture of those it beats or ties."""
        (side,) = self._sides
        strategy = self._meta.equilibrium(self._finalists())[side]
        lead = np.nan_to_num(self._meta.table.mean - self._meta.table.mean.T)
        jobs = strategy * (lead[strategy > _SUPPORT] >= -1e-9)
        return jobs / jobs.sum(axis=1, keepdims=True)

    def _no_regret(self, learner: str) -> Vector:
        """Anytime PSRO (McAleer et al. 2022) starts evenly, and `_reweigh` moves it."""
        members = self._members(self._away(learner))[: self._level(learner)]
        total = self.saved.get(f"total.{learner}")
        if total is not None and np.count_nonzero(total) == len(members):
            return self.saved[f"mixture.{learner}"]  # Another side's freeze has not changed its members.
        self.saved.pop(f"total.{learner}", None)
        return self._evenly(members)

    def _reweigh(self, learner: str) -> None:
        """σ ← σ exp(η u), by each member's payoff against the response. The time average is the answer."""
        mixture, current = self._padded(self._target(learner)), self._population.current(learner)
        members = np.flatnonzero(mixture)
        self.saved[f"total.{learner}"] = (
            self._padded(self.saved.get(f"total.{learner}", 0 * mixture)) + mixture
        )
        self._meta.refresh(learner)
        if not self._meta.measure({self._setup.cast.side_of(learner): np.array([current]), -1: members}):
            return
        logits = np.log(mixture[members]) + self._settings.eta * self._meta.table.mean[members, current]
        mixture[members] = np.exp((logits - logits.max()).clip(-30))
        self.saved[f"target.{learner}"] = self.saved[f"mixture.{learner}"] = mixture / mixture.sum()

    # What they share.

    def _target(self, learner: str) -> Vector:
        if f"target.{learner}" not in self.saved:
            try:
                self.saved[f"target.{learner}"] = self._aim(learner)
            except PayoffsPendingError:
                self._waiting.add(learner)
                return self.saved.get(f"old.{learner}", self._evenly(self._members(self._away(learner))))
        self._waiting.discard(learner)
        return self.saved[f"target.{learner}"]

    def _drop(self, learners: Iterable[str]) -> None:
        for name in learners:
            if f"target.{name}" in self.saved:
                self.saved[f"old.{name}"] = self.saved.pop(f"target.{name}")

    def _follow_into_population(self, learner: str) -> None:
        """Old targets that held the learner now hold the member that it has become."""
        current = self._population.current(learner)
        for key in [key for key in self.saved if key.startswith("old.")]:
            self.saved[key] = target = self._padded(self.saved[key])
            target[-1], target[current] = target[-1] + target[current], 0.0

    def _against(self, learner: str, policies: dict[int, np.ndarray]) -> Vector:
        side, exploration = self._away(learner), self._settings.exploration
        return (1 - exploration) * self._meta.equilibrium(policies)[side] + exploration * self._evenly(
            policies[side]
        )

    def _away(self, learner: str) -> int:
        return next(iter(self._setup.cast.parts[learner].opponents))

    def _members(self, side: int) -> np.ndarray:
        return self._population.snapshots(self._workers[side])

    def _ladder(self, side: int) -> np.ndarray:
        """Only the lowest learner freezes, and it then goes to the top. In DCH nobody ever does."""
        members, active = (
            self._members(side),
            [self._population.current(name) for name in self._workers[side]],
        )
        return (
            np.append(members[:1], active)
            if self._kind == "dch"
            else np.append(members, np.roll(active, 1 - len(members)))
        )

    def _level(self, learner: str) -> int:
        return (
            self._ladder(self._setup.cast.side_of(learner)).tolist().index(self._population.current(learner))
        )

    def _finalists(self) -> dict[int, np.ndarray]:
        """What the answer mixes: all the members or, in DCH, the newest snapshot of each level."""
        if self._kind != "dch":
            return {side: self._members(side) for side in self._sides}
        newest = {
            side: [self._population.snapshots([name])[-1:] for name in names]
            for side, names in self._workers.items()
        }
        return {side: np.concatenate(each) for side, each in newest.items()}

    def _evenly(self, contestants: np.ndarray) -> Vector:
        return np.bincount(contestants, minlength=len(self._population)) / len(contestants)

    def _padded(self, vector: Vector) -> Vector:
        return np.pad(vector, (0, len(self._population) - len(vector)))

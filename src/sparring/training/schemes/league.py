"""AlphaStar's league (Vinyals et al. 2019): main agents, and two kinds of exploiter that hunt their flaws."""

from typing import Literal

import numpy as np

from sparring.policies.weights import Tensors
from sparring.training.config.setup import Setup
from sparring.training.population import Population
from sparring.training.schemes.contract import Restart
from sparring.training.schemes.gates import Spell
from sparring.training.schemes.matchmakers import PFSP, History, Vector

MAIN, MAIN_EXPLOITER, LEAGUE_EXPLOITER = "main", "main_exploiter", "league_exploiter"
_BEATEN, _LOSING, _HOPELESS = 0.7, 0.3, 0.2
_LEAGUE_RESET = 0.25


class League:
    """A learner's kind is its name without the number. Its gate sets the least time between snapshots."""

    def __init__(self, setup: Setup, population: Population) -> None:
        self._setup, self._population = setup, population
        self.saved: Tensors = {}

    def founders(self) -> list[str]:
        return self._named(MAIN)

    def turns(self, learners: list[str]) -> list[str]:
        return learners

    def shares(self, learner: str, side: int, record: History) -> Vector:
        population, kind = self._population, _kind(learner)
        league = self._prioritised(record, population.snapshots(population.learners), "hard")
        if kind == LEAGUE_EXPLOITER:
            return league
        if kind == MAIN_EXPLOITER:
            return self._current_mains(record, _HOPELESS, 0.5)
        forgotten = [each for name in self._named(MAIN) for each in self._forgotten(record, name)]
        feared = [
            each for each in population.snapshots(self._named(MAIN_EXPLOITER)) if record.score[each] < _LOSING
        ]
        mains, weak_spots = self._current_mains(record, _LOSING, 1.0), np.array(forgotten + feared, int)
        return (
            0.35 * mains
            + 0.5 * league
            + 0.15 * (self._prioritised(record, weak_spots, "hard") if len(weak_spots) else mains)
        )

    def progress(self, learner: str, spell: Spell) -> float | None:
        return None if _kind(learner) == MAIN else spell.length / self._interval(learner)

    def after_update(self, learner: str) -> bool:
        return True

    def opens(self, learner: str, spell: Spell, record: History) -> bool:
        """An exploiter is frozen once it beats all its targets, or after twice the wait."""
        population, waited = self._population, spell.length / self._interval(learner)
        if _kind(learner) == MAIN or not 1 <= waited < 2:
            return waited >= 1
        mains = np.array([population.current(name) for name in self._named(MAIN)])
        targets = mains if _kind(learner) == MAIN_EXPLOITER else population.snapshots(population.learners)
        return bool(record.score[targets].min() > _BEATEN)

    def after_freeze(self, learner: str, random: np.random.Generator) -> Restart | int:
        """A reset goes back to the first member, which has the run's first weights."""
        chance = {MAIN: 0.0, MAIN_EXPLOITER: 1.0, LEAGUE_EXPLOITER: _LEAGUE_RESET}[_kind(learner)]
        return self._population.first_member if random.random() < chance else Restart.ITSELF

    def answer(self) -> None:
        return None

    def _forgotten(self, record: History, main: str) -> list[int]:
        """A main agent's snapshots that are not beaten, and are harder than a later one of its snapshots.

        Recent snapshots are hard only because they are nearly as good as the learner.
        """
        snapshots = self._population.snapshots([main])
        scores = record.score[snapshots]
        best_since = np.maximum.accumulate(scores[::-1])[::-1]
        return snapshots[scores < np.minimum(best_since, _BEATEN)].tolist()

    def _current_mains(self, record: History, too_strong: float, relief: float) -> Vector:
        """Evenly over the main agents. One that is too strong gives a share of its games to its own past."""
        population, mains = self._population, self._named(MAIN)
        shares = np.zeros(len(population))
        for name in mains:
            eased = relief * (record.score[population.current(name)] < too_strong)
            shares += eased * self._prioritised(record, population.snapshots([name]), "even")
            shares[population.current(name)] += 1 - eased
        return shares / len(mains)

    def _prioritised(
        self, record: History, members: np.ndarray, weighting: Literal["hard", "even"]
    ) -> Vector:
        shares = np.zeros(len(self._population))
        shares[members] = PFSP(weighting=weighting).shares(record.of(members))[:-1]
        return shares

    def _named(self, kind: str) -> list[str]:
        return [name for name in self._population.learners if _kind(name) == kind]

    def _interval(self, learner: str) -> int:
        return self._setup.gates[learner].every  # type: ignore[attr-defined]


def _kind(learner: str) -> str:
    return learner.rpartition("_")[0]

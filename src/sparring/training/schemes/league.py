"""AlphaStar's league (Vinyals et al. 2019): main agents, and two kinds of exploiter that hunt their flaws."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from sparring.errors import require
from sparring.settings import Count, Whole
from sparring.training.config.placement import LearnerSettings, makeup
from sparring.training.schemes.gates import Steps
from sparring.training.schemes.matchmakers import PFSP, History, Vector
from sparring.training.schemes.scheme import Scheme
from sparring.training.schemes.settings import SchemeSettings, require_two_teams, with_learners

if TYPE_CHECKING:
    from sparring.games.spec import GameSpec
    from sparring.training.config.experiment import Experiment
    from sparring.training.learner import Learner, Restart
    from sparring.training.population import Candidates

MAIN, MAIN_EXPLOITER, LEAGUE_EXPLOITER = "main", "main_exploiter", "league_exploiter"
_BEATEN, _LOSING, _HOPELESS = 0.7, 0.3, 0.2
_RESET_CHANCE = {MAIN: 0.0, MAIN_EXPLOITER: 1.0, LEAGUE_EXPLOITER: 0.25}


class LeagueSettings(SchemeSettings):
    """This is AlphaStar's league (Vinyals et al. 2019). The answer is the first main agent."""

    kind: Literal["league"] = "league"
    mains: Annotated[Count, Field(le=256)] = 1
    """The league has this many main agents, which are never reset."""
    main_exploiters: Annotated[Whole, Field(le=256)] = 1
    """This many learners play the current main agents, and are reset whenever they are frozen."""
    league_exploiters: Annotated[Whole, Field(le=256)] = 1
    """This many learners play the whole league, and are reset a quarter of the times that they freeze."""

    def build(self) -> Scheme:
        return League()

    def resolved(self, experiment: Experiment, spec: GameSpec) -> Experiment:
        require_two_teams(experiment, spec, self.kind)
        unequal = "in a league everyone plays everyone, so the teams need the same roles"
        require(makeup(spec, 0) == makeup(spec, 1), "scheme", unequal)
        is_paced = isinstance(experiment.gate, Steps | None)
        require(is_paced, "gate", "a league has its own gates, and takes only {every: STEPS}")
        counts = {MAIN: self.mains, MAIN_EXPLOITER: self.main_exploiters}
        counts[LEAGUE_EXPLOITER] = self.league_exploiters
        names = tuple(f"{kind}_{number}" for kind, count in counts.items() for number in range(count))
        return with_learners(experiment, dict.fromkeys(names, LearnerSettings(opponents=names)), self.kind)


class League(Scheme):
    """A learner's kind is its name without the number. Its gate sets the least time between snapshots."""

    def founders(self) -> list[Learner]:
        return self._of_kind(MAIN)

    def opponents(self, learner: Learner, candidates: Candidates) -> Vector:
        history = learner.history
        league = self._prioritised(history, candidates.members, "hard")
        if _kind(learner) == LEAGUE_EXPLOITER:
            return league
        if _kind(learner) == MAIN_EXPLOITER:
            return self._current_mains(history, _HOPELESS, 0.5)
        forgotten = [self._forgotten(history, main) for main in self._of_kind(MAIN)]
        exploiters = self.population.snapshots(self._of_kind(MAIN_EXPLOITER))
        hard = np.concatenate([*forgotten, exploiters[history.score[exploiters] < _LOSING]])
        mains = self._current_mains(history, _LOSING, 1.0)
        weaknesses = self._prioritised(history, hard, "hard") if len(hard) else mains
        return 0.35 * mains + 0.5 * league + 0.15 * weaknesses

    def progress(self, learner: Learner) -> float:
        return super().progress(learner) if _kind(learner) == MAIN else _intervals(learner)

    def should_freeze(self, learner: Learner) -> bool:
        """An exploiter is frozen once it beats all its targets, or after twice the interval."""
        if _kind(learner) == MAIN or not 1 <= _intervals(learner) < 2:
            return _intervals(learner) >= 1
        mains = np.array([main.id for main in self._of_kind(MAIN)])
        targets = mains if _kind(learner) == MAIN_EXPLOITER else self.population.members
        return bool(learner.history.score[targets].min() > _BEATEN)

    def restart(self, learner: Learner, random: np.random.Generator) -> Restart:
        """A reset goes back to the first member, which has the run's first weights."""
        return self.population.first_member if random.random() < _RESET_CHANCE[_kind(learner)] else "itself"

    def _forgotten(self, history: History, main: Learner) -> np.ndarray:
        """Find a main agent's snapshots that are not beaten, and are harder than a later one of them.

        Recent snapshots are hard only because they are nearly as good as the learner.
        """
        snapshots = self.population.snapshots([main])
        scores = history.score[snapshots]
        best_since = np.maximum.accumulate(scores[::-1])[::-1]
        return snapshots[scores < np.minimum(best_since, _BEATEN)]

    def _current_mains(self, history: History, too_strong: float, relief: float) -> Vector:
        """Mix the main agents evenly. One that is too strong gives a share of its games to its own past."""
        mains, shares = self._of_kind(MAIN), np.zeros(len(self.population))
        for main in mains:
            eased = relief * (history.score[main.id] < too_strong)
            shares += eased * self._prioritised(history, self.population.snapshots([main]), "even")
            shares[main.id] += 1 - eased
        return shares / len(mains)

    def _prioritised(self, history: History, members: np.ndarray, by: Literal["hard", "even"]) -> Vector:
        shares = np.zeros(len(self.population))
        shares[members] = PFSP(weighting=by).shares(history.of(members))[:-1]
        return shares

    def _of_kind(self, kind: str) -> list[Learner]:
        return [learner for learner in self.population.learners.values() if _kind(learner) == kind]


def _kind(learner: Learner) -> str:
    return learner.name.rpartition("_")[0]


def _intervals(learner: Learner) -> float:
    """Count the gate's intervals that have passed since the learner was last frozen."""
    assert isinstance(learner.gate, Steps)
    return learner.spell.length / int(learner.gate.every)

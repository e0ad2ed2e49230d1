"""An engine game's parameters move through their lessons as a run goes on, each by itself."""

import logging
from collections import defaultdict, deque
from statistics import fmean

import numpy as np

from sparring.games.engines.parameters import Lesson
from sparring.training.learner import Learner, Update
from sparring.training.state import TrainingState

logger = logging.getLogger("sparring")


class Curriculum:
    """The run stores the lessons that it has reached. A resume gathers the returns that end one anew."""

    def __init__(self, state: TrainingState) -> None:
        self._population, self._spec, self._game = state.population, state.setup.spec, state.setup.engine
        curricula = self._game.curricula if self._game else {}
        self._curricula = {name: lessons for name, lessons in curricula.items() if len(lessons) > 1}
        saved = state.population.state  # A resume under other settings may have fewer lessons.
        self._reached = saved.lessons = {
            name: min(saved.lessons.get(name, 0), len(lessons) - 1)
            for name, lessons in self._curricula.items()
        }
        self._returns: dict[str, deque[float]] = defaultdict(deque)
        self._teach()

    def advance(self, learner: Learner, update: Update) -> bool:
        """End each lesson whose threshold this update has reached, and say whether any has ended."""
        if self._population.position.finished:
            return False
        ended = [name for name in self._curricula if self._is_over(name, learner, update)]
        for name in ended:
            self._reached[name] += 1
            self._returns.pop(name, None)
            logger.info("%s goes on to its lesson %d.", name, self._reached[name])
        self._teach()
        return bool(ended)

    def _teach(self) -> None:
        if self._game:
            self._game.lessons = dict(self._reached)

    def _is_over(self, name: str, learner: Learner, update: Update) -> bool:
        lesson = self._curricula[name][self._reached[name]]
        if lesson.progress is not None:
            return self._population.progress >= lesson.progress
        if learner is not self._judged(lesson):
            return False
        if lesson.rating is not None:
            return (
                learner.record.standing is not None and learner.record.standing.rating.value >= lesson.rating
            )
        if lesson.reward is None:
            return False
        returns = self._returns[name] = deque(self._returns[name], lesson.games)
        returns.extend(self._returns_of(lesson.role, update))
        return len(returns) == lesson.games and fmean(returns) >= lesson.reward

    def _judged(self, lesson: Lesson) -> Learner:
        learners = self._population.learners.values()
        return next(each for each in learners if lesson.role in (None, *each.placement.roles))

    def _returns_of(self, role: str | None, update: Update) -> list[float]:
        """Give each game's mean return over the learner's seats that have the role."""
        spec, games = self._spec, update.ended
        seats = (spec.teams[None] == games.home[:, None]) & np.array(
            [[role in (None, s.role) for s in spec.seats]]
        )
        # Of a team's agents without a group, each game holds only one.
        own = seats.any(axis=1) & ((games.returns * seats).any(axis=1) | ~games.returns.any(axis=1))
        return ((games.returns * seats).sum(axis=1)[own] / seats.sum(axis=1)[own]).tolist()

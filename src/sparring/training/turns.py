"""Whose turn it is to train, when an evaluation is due, and when a stage ends."""

from collections.abc import Iterator

import numpy as np

from sparring.training.config.setup import Purpose
from sparring.training.evaluation.evaluator import Evaluator
from sparring.training.evaluation.metrics import Metrics
from sparring.training.jobs.tasks import Task, until
from sparring.training.learner import Learner
from sparring.training.state import TrainingState


class Turns:
    """Turns move the run's position on. Everything here goes by steps, and never by the clock."""

    def __init__(self, state: TrainingState, evaluator: Evaluator) -> None:
        self._state, self._evaluator, self._dispatcher = state, evaluator, state.dispatcher
        self._position, self._learners = state.population.position, state.population.learners
        self._closing = False
        """The stage's last update is in, and its last evaluation is not."""

    def take(self) -> Iterator[tuple[Learner, np.random.Generator]]:
        """Give the next learner or, with workers, every idle one, each with its update's random numbers."""
        position = self._position
        if position.stage_over:
            self._enter_next_stage()
        learners = self._state.scheme.turns([self._learners[name] for name in self._state.stage.learners])
        first, busy = position.updates % max(1, len(learners)), self._busy()
        for learner in (learners[first:] + learners[:first])[: None if self._dispatcher.workers else 1]:
            promised = position.steps + len(busy) * learner.steps_per_update
            budget_is_taken = busy and promised >= position.budget
            if self._closing or position.stage_over or position.finished or budget_is_taken:
                return
            if learner.name not in busy:
                yield learner, self._state.setup.random(Purpose.UPDATE, position.updates + len(busy))
                busy.update(filter(self._dispatcher.running, [learner.name]))

    def count(self, learner: Learner) -> None:
        """Add one of the learner's updates to the run's totals."""
        self._position.steps += learner.steps_per_update
        self._position.updates += 1
        if learner.is_done:
            self._position.budget = self._position.steps

    def evaluate_and_end_stage_if_due(self, learner: Learner) -> Task[dict[str, Metrics]]:
        """Do what falls due with the learner's update, and give the metrics of any finished evaluation."""
        position, every = self._position, int(self._state.setup.experiment.evaluation.every)
        if position.steps >= position.budget or self._stage_ends({}):
            yield from self._last_evaluation(learner)
        elif position.steps // every > (position.steps - learner.steps_per_update) // every:
            self._evaluator.begin()
        evaluation = self._evaluator.take_metrics()
        if self._stage_ends(evaluation):
            position.stage_over = True
            self._cancel_all_but(learner)
        position.finished = position.steps >= position.budget or (position.stage_over and self._in_last_stage)
        return evaluation

    def _last_evaluation(self, learner: Learner) -> Task[None]:
        """It waits for every payoff and rating, so that it judges the whole population."""
        self._closing = True
        self._cancel_all_but(learner)
        yield from until(self._all_measured)
        yield from self._evaluator.evaluate(self._state.stage)
        self._closing = False

    def _all_measured(self) -> bool:
        self._state.scheme.request_payoffs()
        self._evaluator.rate_new_members()
        return self._state.population.payoffs.idle and self._evaluator.idle

    def _stage_ends(self, evaluation: dict[str, Metrics]) -> bool:
        position, settings = self._position, self._state.stage.settings
        if position.stage_end is not None:
            return position.steps >= position.stage_end
        ratings = [row["rating"] for row in evaluation.values() if "rating" in row]
        if settings.rating is not None and ratings and min(ratings) >= settings.rating:
            return True
        if self._in_last_stage:
            return position.steps >= position.budget
        return settings.steps is not None and position.steps - position.stage_start >= settings.steps

    def _enter_next_stage(self) -> None:
        """This waits until the next turn, so that a checkpoint can mark the end of the stage before."""
        position = self._position
        position.stage, position.stage_start = position.stage + 1, position.steps
        position.stage_over = False
        if position.stage_end is not None and position.stage_end <= position.steps:
            position.stage_end = None  # A later end is the one that a resume has given to this stage.
        position.stage_name = self._state.stage.settings.name
        self._dispatcher.here.close()  # The last stage's hosted games may hold processes.
        self._evaluator.enter_stage()
        for learner in self._learners.values():
            learner.enter_stage()

    @property
    def _in_last_stage(self) -> bool:
        return self._state.stage is self._state.setup.stages[-1]

    def _busy(self) -> set[str]:
        return set(filter(self._dispatcher.running, self._learners))

    def _cancel_all_but(self, learner: Learner) -> None:
        for name in self._busy() - {learner.name}:
            self._dispatcher.cancel(name)

"""The one population loop. It owns the population and is the only writer of the run folder.

It is one thread, and a task runs unbroken between two of its yields. So taking a level, publishing an
update and freezing a policy are atomic, wherever the jobs are done.
"""

import time
from collections.abc import Callable
from typing import Any

from sparring.runs.writer import Writer
from sparring.training import staging
from sparring.training.callbacks import Callbacks, FinishedGames, Progress
from sparring.training.company import Company
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.engines import Update
from sparring.training.evaluation.evaluation import Evaluator
from sparring.training.evaluation.metrics import Metrics, update_metrics
from sparring.training.jobs.tasks import Task, until
from sparring.training.runtime import Stopwatch
from sparring.training.seeds import Purpose, generator
from sparring.training.trainee import Trainee

_PATIENCE = 0.25
"""The longest wait for workers before the loop looks for a request to stop."""
_ACTIVITY_SECONDS = 1.0


class Coordinator:
    def __init__(self, setup: Setup, writer: Writer, company: Company, callbacks: Callbacks) -> None:
        self._setup, self._writer, self._company, self._callbacks = setup, writer, company, callbacks
        self._experiment, self._dispatcher = setup.experiment, company.dispatcher
        self._population, self._state = company.population, company.population.state
        self._position = self._state.position
        self._evaluator = Evaluator(setup, company, writer)
        self._stopwatch = Stopwatch(self._position)
        self._closing = False
        """The stage's last update is in, and its last evaluation is not."""
        self._saved_at = self._shown_at = -float("inf")

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Train until the run is finished or is to stop. After an error, the last checkpoint stands."""
        position = self._position
        try:
            for name in [] if self._state.members else self._company.scheme.founders():
                self._freeze(self._company.trainees[name])
            with self._stopwatch:
                self._save(on_exit=False)
                while not (position.finished or should_stop() or self._writer.asked_to_stop):
                    updates = position.updates
                    self._launch()
                    self._stopwatch.deduct(self._dispatcher.wait(_PATIENCE * (position.updates == updates)))
                    self._keep_records()
                self._save(on_exit=True)
        finally:
            self._company.abandon_games()

    def _launch(self) -> None:
        """Start the next learner's update or, with workers, that of every learner that is idle."""
        position, stages = self._position, self._setup.stages
        if staging.advance(position, stages):
            self._evaluator.enter(stages[position.stage])
            for trainee in self._company.trainees.values():
                trainee.enter(stages[position.stage])
        stage = stages[position.stage]
        turns = self._company.scheme.turns(stage.learners)
        first, busy = position.updates % max(1, len(turns)), self._training()
        for name in (turns[first:] + turns[:first])[: None if self._dispatcher.workers else 1]:
            promised = position.steps + len(busy) * self._experiment.training.steps_per_update
            if (
                self._closing
                or position.stage_over
                or position.finished
                or (busy and promised >= position.budget)
            ):
                return
            if name not in busy:
                task = self._train(self._company.trainees[name], stage, position.updates + len(busy))
                self._dispatcher.start(name, task)
                busy = self._training()

    def _train(self, trainee: Trainee, stage: Stage, number: int) -> Task[None]:
        """One learner's update, and all that falls due with it."""
        position, every = self._position, int(self._experiment.evaluation.every)
        update = yield from trainee.update(stage, generator(self._experiment.seed, Purpose.UPDATE, number))
        before = position.steps
        position.steps += self._experiment.training.steps_per_update
        position.updates += 1
        self._announce_games(trainee, update)
        if trainee.passes_gate():
            self._freeze(trainee)
            self._evaluator.rate_new_members(stage)
            trainee.go_on()
        if position.steps >= position.budget or staging.ends(position, self._setup.stages, {}):
            yield from self._close_stage(trainee, stage)
        elif position.steps // every > before // every:
            self._evaluator.begin(stage)
        self._conclude(trainee, stage, update)

    def _close_stage(self, last: Trainee, stage: Stage) -> Task[None]:
        """The last evaluation waits for every payoff and rating, so that it judges the whole population."""
        self._closing = True
        self._halt_all_but(last)
        yield from until(lambda: self._company.measured() and self._evaluator.idle(stage))
        yield from self._evaluator.evaluate(stage)
        self._closing = False

    def _conclude(self, trainee: Trainee, stage: Stage, update: Update) -> None:
        position, stages, rows = self._position, self._setup.stages, self._evaluator.take_metrics()
        if staging.ends(position, stages, rows):
            position.stage_over = True
            self._halt_all_but(trainee)
            self._callbacks.notify("on_stage_end", stage.settings.name, position.steps)
        position.finished = position.steps >= position.budget or (position.stage_over and stage is stages[-1])
        row = update_metrics(self._setup.spec, self._population, trainee.name, update)
        rows[trainee.name] = row | self._callbacks.take_metrics() | rows.get(trainee.name, {})
        self._stopwatch.lap()
        self._log(trainee.name, rows)

    def _training(self) -> set[str]:
        return {name for name in self._company.trainees if self._dispatcher.running(name)}

    def _halt_all_but(self, trainee: Trainee) -> None:
        for name in self._training() - {trainee.name}:
            self._dispatcher.cancel(name)

    def _freeze(self, trainee: Trainee) -> None:
        side = self._setup.cast.side_of(trainee.name)
        member = self._population.freeze(self._writer, trainee.name, side, trainee.engine.weights())
        self._callbacks.notify(
            "on_snapshot", member.model_copy(), self._writer.folder.member_path(member.number)
        )

    def _announce_games(self, trainee: Trainee, update: Update) -> None:
        if len(update.opponents) and self._callbacks.wants("on_games"):
            name = self._population.name
            names = [", ".join(map(name, dict.fromkeys(others))) for others in update.opponents.tolist()]
            games = FinishedGames.of(
                trainee.name, self._position.steps, names, update.results, update.scores.score
            )
            self._callbacks.notify("on_games", games)

    def _log(self, trained: str, rows: dict[str, Metrics]) -> None:
        position = self._position
        common: dict[str, Any] = {
            "steps": position.steps,
            "seconds": position.seconds,
            "stage": position.stage_name,
        }
        lines = {name: common | {"learner": name} | row for name, row in rows.items()}
        for line in lines.values():
            self._writer.log(line)
        self._callbacks.notify("on_update", Progress.of(self._state, lines[trained]))

    def _keep_records(self) -> None:
        position, now = self._position, time.monotonic()
        due = position.stage_over or now - self._saved_at >= self._experiment.checkpoint.seconds
        if due and not position.finished:
            self._save(on_exit=False)
        if now - self._shown_at >= _ACTIVITY_SECONDS and (activity := self._dispatcher.activity()):
            self._writer.show_activity(activity)
            self._shown_at = now

    def _save(self, *, on_exit: bool) -> None:
        self._position.saved_on_exit = on_exit
        self._writer.save(self._company.checkpoint(), ends_stage=self._position.stage_over)
        self._saved_at = time.monotonic()

"""The one population loop. It owns the population and is the only writer of the run folder."""

import time
from collections.abc import Callable
from typing import Any

from sparring.runs.writer import Writer
from sparring.training import staging
from sparring.training.callbacks import Callbacks, FinishedGames, Progress
from sparring.training.company import Company
from sparring.training.engines import Update
from sparring.training.evaluation import Evaluator
from sparring.training.metrics import Metrics, update_metrics
from sparring.training.runtime import Stopwatch
from sparring.training.seeds import Purpose, generator
from sparring.training.setup import Setup
from sparring.training.trainee import Trainee


class Coordinator:
    def __init__(self, setup: Setup, writer: Writer, company: Company, callbacks: Callbacks) -> None:
        self._setup, self._writer, self._company, self._callbacks = setup, writer, company, callbacks
        self._experiment, self._population, self._state = (
            setup.experiment,
            company.population,
            company.population.state,
        )
        self._position = self._state.position
        self._evaluator = Evaluator(setup, company)

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Train until the run is finished or is to stop. After an error, the last checkpoint stands."""
        position, pause = self._position, self._experiment.checkpoint.seconds
        try:
            for name in [] if self._state.members else self._company.scheme.founders():
                self._freeze(self._company.trainees[name])
            with Stopwatch(position) as stopwatch:
                saved_at = self._save()
                while not (position.finished or should_stop() or self._writer.asked_to_stop):
                    name, rows = self._iterate()
                    stopwatch.lap()
                    self._log(name, rows)
                    if position.stage_over or time.monotonic() - saved_at >= pause:
                        saved_at = self._save()
                if not position.stage_over:
                    self._save()
        finally:
            self._evaluator.close()
            self._company.close()

    def _iterate(self) -> tuple[str, dict[str, Metrics]]:
        """One learner's update, and all that falls due with it. Gives its name, and metrics by learner."""
        position, stages = self._position, self._setup.stages
        if staging.advance(position, stages):
            self._company.abandon_games()
        stage = stages[position.stage]
        turns = self._company.scheme.turns(stage.learners)
        trainee, before = self._company.trainees[turns[position.updates % len(turns)]], position.steps

        update = trainee.update(stage, generator(self._experiment.seed, Purpose.UPDATE, position.updates))
        position.steps += self._experiment.training.steps_per_update
        position.updates += 1
        self._announce_games(trainee, update)
        if trainee.passes_gate():
            self._freeze(trainee)
            self._evaluator.rate_new_members(stage)
            trainee.go_on()

        rows = self._evaluator.evaluate(stage) if self._evaluation_due(before) else {}
        if staging.ends(position, stages, rows):
            position.stage_over = True
            self._callbacks.notify("on_stage_end", stage.settings.name, position.steps)
        position.finished = position.steps >= position.budget or (position.stage_over and stage is stages[-1])
        row = update_metrics(self._setup.spec, self._population, trainee.name, update)
        return trainee.name, rows | {
            trainee.name: row | self._callbacks.take_metrics() | rows.get(trainee.name, {})
        }

    def _evaluation_due(self, before: int) -> bool:
        position, every = self._position, int(self._experiment.evaluation.every)
        last = position.steps >= position.budget or staging.ends(position, self._setup.stages, {})
        return last or position.steps // every > before // every

    def _freeze(self, trainee: Trainee) -> None:
        side = self._setup.cast.side_of(trainee.name)
        member = self._population.freeze(self._writer, trainee.name, side, trainee.engine.weights())
        self._callbacks.notify(
            "on_snapshot", member.model_copy(), self._writer.folder.member_path(member.number)
        )

    def _announce_games(self, trainee: Trainee, update: Update) -> None:
        if len(update.opponents) and self._callbacks.wants("on_games"):
            names = [self._population.name(opponent) for opponent in update.opponents.tolist()]
            self._callbacks.notify(
                "on_games", FinishedGames.of(trainee.name, self._position.steps, names, update.results)
            )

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

    def _save(self) -> float:
        self._writer.save(self._company.checkpoint(), ends_stage=self._position.stage_over)
        return time.monotonic()

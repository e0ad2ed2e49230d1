"""The one population loop. It owns the population and is the only writer of the run folder."""

import time
from collections.abc import Callable
from typing import Any

from sparring.runs.checkpoints import Checkpoint
from sparring.runs.records import LearnerRecord, Position, RunState
from sparring.runs.writer import Writer
from sparring.training.callbacks import Callbacks, FinishedGames, Progress
from sparring.training.evaluation import Evaluator
from sparring.training.metrics import Metrics, standing_metrics, update_metrics
from sparring.training.population import Population
from sparring.training.runtime import Stopwatch
from sparring.training.seeds import Purpose, generator
from sparring.training.setup import Setup
from sparring.training.stages import Stage
from sparring.training.trainee import Trainee, Update


class Coordinator:
    """Continues from a checkpoint, or starts a run if there is none."""

    def __init__(
        self,
        setup: Setup,
        writer: Writer,
        checkpoint: Checkpoint | None,
        callbacks: Callbacks,
        budget: int | None,
    ) -> None:
        self._setup, self._writer, self._callbacks = setup, writer, callbacks
        self._experiment = setup.experiment
        self._state = checkpoint.state if checkpoint else first_state(setup, budget)
        self._position = self._state.position
        self._population = Population(self._state, writer.folder)
        self._trainees = {
            name: Trainee(setup, name, self._population, checkpoint) for name in self._state.learners
        }
        self._evaluator = Evaluator(setup, self._population)
        self._rated = setup.spec.num_teams > 1

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Train until the run is finished or is to stop. After an error, the last checkpoint stands."""
        try:
            if not self._state.members:
                for name in sorted(self._trainees):
                    self._freeze(self._trainees[name])
            with Stopwatch(self._position) as stopwatch:
                saved_at = self._save()
                while not (self._position.finished or should_stop() or self._writer.asked_to_stop):
                    self._iterate(stopwatch)
                    if (
                        self._position.stage_over
                        or time.monotonic() - saved_at >= self._experiment.checkpoint.seconds
                    ):
                        saved_at = self._save()
                self._save()
        finally:
            self._evaluator.close()
            self._abandon_games()

    def _iterate(self, stopwatch: Stopwatch) -> None:
        """One learner's update, and all that falls due with it."""
        position, stage = self._position, self._enter_stage()
        turns = sorted(stage.plans)
        trainee, before = self._trainees[turns[position.updates % len(turns)]], position.steps
        update = trainee.update(
            stage,
            before / int(self._experiment.steps),
            lambda other: self._trainees[other].weights(),
            generator(self._experiment.seed, Purpose.UPDATE, position.updates),
        )
        position.steps += self._experiment.ppo.steps_per_update
        position.updates += 1
        self._announce_games(trainee, update)
        if trainee.passes_gate():
            self._freeze(trainee)
            if self._rated:
                self._evaluator.rate_new_members(stage.game)
        every = int(self._experiment.evaluation.every)
        due = (
            position.steps // every > before // every
            or self._stage_ends(stage, evaluated=False)
            or position.steps >= position.budget
        )
        rows = self._evaluate(stage) if due and self._rated else {}
        if self._stage_ends(stage, evaluated=bool(rows)):
            position.stage_over = True
            self._callbacks.notify("on_stage_end", stage.settings.name, position.steps)
        position.finished = position.steps >= position.budget or (
            position.stage_over and stage is self._setup.stages[-1]
        )
        stopwatch.lap()
        row = (
            update_metrics(self._setup.spec, self._population, trainee.name, update)
            | self._callbacks.take_metrics()
        )
        self._log(rows | {trainee.name: row | rows.get(trainee.name, {})}, trainee.name)

    def _enter_stage(self) -> Stage:
        position = self._position
        if position.stage_over:
            position.stage, position.stage_start = position.stage + 1, position.steps
            position.stage_over, position.stage_end = False, None
            position.stage_name = self._setup.stages[position.stage].settings.name
            self._abandon_games()
        return self._setup.stages[position.stage]

    def _stage_ends(self, stage: Stage, *, evaluated: bool) -> bool:
        position, settings = self._position, stage.settings
        if position.stage_end is not None:
            return position.steps >= position.stage_end
        if evaluated and settings.rating is not None:
            standings = [self._state.learners[name].standing for name in stage.plans]
            if all(standing and standing.rating.value >= settings.rating for standing in standings):
                return True
        if stage is self._setup.stages[-1]:
            return position.steps >= position.budget
        return settings.steps is not None and position.steps - position.stage_start >= settings.steps

    def _freeze(self, trainee: Trainee) -> None:
        side = self._setup.cast.side_of(trainee.name)
        member = self._population.freeze(self._writer, trainee.name, side, trainee.weights())
        self._callbacks.notify(
            "on_snapshot", member.model_copy(), self._writer.folder.member_path(member.number)
        )

    def _evaluate(self, stage: Stage) -> dict[str, Metrics]:
        rows = {}
        for name in sorted(stage.plans):
            trainee = self._trainees[name]
            trainee.record.standing = self._evaluator.evaluate(stage.game, name, trainee.weights())
            rows[name] = standing_metrics(trainee.record.standing)
        return rows

    def _announce_games(self, trainee: Trainee, update: Update) -> None:
        results = update.results
        if len(results.home) and self._callbacks.wants("on_games"):
            names = [self._population.name(opponent) for opponent in update.opponents.tolist()]
            facts = (
                results.home,
                results.score,
                results.utility,
                results.returns,
                results.length,
                results.truncated,
            )
            self._callbacks.notify(
                "on_games", FinishedGames(trainee.name, self._position.steps, names, *facts)
            )

    def _log(self, rows: dict[str, Metrics], trained: str) -> None:
        position = self._position
        common: dict[str, Any] = {
            "steps": position.steps,
            "seconds": position.seconds,
            "stage": position.stage_name,
        }
        lines = {name: common | {"learner": name} | row for name, row in rows.items()}
        for line in lines.values():
            self._writer.log(line)
        standings = {name: record.standing for name, record in self._state.learners.items()}
        self._callbacks.notify(
            "on_update",
            Progress(
                position.model_copy(),
                len(self._state.members),
                standings,
                self._state.exploitability,
                lines[trained],
            ),
        )

    def _save(self) -> float:
        tensors = {
            name: array for trainee in self._trainees.values() for name, array in trainee.save().items()
        }
        self._writer.save(Checkpoint(self._state, tensors), ends_stage=self._position.stage_over)
        return time.monotonic()

    def _abandon_games(self) -> None:
        for trainee in self._trainees.values():
            trainee.learner.abandon_games()


def first_state(setup: Setup, budget: int | None) -> RunState:
    experiment, elo = setup.experiment, setup.experiment.evaluation.initial_elo
    return RunState(
        position=Position(budget=budget or int(experiment.steps), stage_name=experiment.stages[0].name),
        learners={name: LearnerRecord(header=setup.header(name), elo=elo) for name in experiment.learners},
        guest_elo=dict.fromkeys(experiment.opponents.fixed, elo),
    )

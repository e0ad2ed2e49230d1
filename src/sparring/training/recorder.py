"""What the loop tells the outside: the log, the user's callbacks, and checkpoints."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sparring.compiling import Compilations
from sparring.errors import ClusterLostError, suggest
from sparring.games.hosted import infos
from sparring.runs.records import Member
from sparring.runs.run import Run
from sparring.runs.writer import Writer
from sparring.training.callbacks import Callbacks, FinishedGames, Progress
from sparring.training.evaluation.metrics import Metrics, update_metrics
from sparring.training.learner import Learner, Update
from sparring.training.state import TrainingState

logger = logging.getLogger("sparring")

_LONGEST_WAIT = 0.25
"""The seconds that the loop waits for workers, before it looks for a request to stop."""
_ACTIVITY_SECONDS = 1.0


class Recorder:
    """All that goes by the clock is here, and none of it changes a result."""

    def __init__(self, state: TrainingState, writer: Writer, callbacks: Callbacks) -> None:
        self.writer, self._state, self._callbacks = writer, state, callbacks
        self._population, self._position = state.population, state.population.position
        self._compilations, self._compiled_elsewhere = Compilations(), state.dispatcher.compile_seconds
        self._timed_at = self._saved_at = self._shown_at = -float("inf")
        self._updates_seen, self._has_seen_infos = self._position.updates, False

    def announce_games(self, learner: Learner, update: Update) -> None:
        if len(update.opponents) and self._callbacks.wants("on_games"):
            name, steps = self._population.name, self._position.steps
            names = [", ".join(map(name, dict.fromkeys(others))) for others in update.opponents.tolist()]
            games = FinishedGames.of(
                learner.name, steps, names, update.results, update.scores.score, update.infos
            )
            self._callbacks.notify("on_games", games)

    def announce_member(self, member: Member) -> None:
        path = self.writer.folder.member_path(member.number)
        self._callbacks.notify("on_snapshot", member.model_copy(), path)

    def log(self, learner: Learner, update: Update, evaluation: dict[str, Metrics]) -> None:
        """Write a row for the learner's update, and one for each other learner that was just evaluated."""
        position = self._position
        if position.stage_over:
            self._callbacks.notify("on_stage_end", position.stage_name, position.steps)
        own = update_metrics(self._state.setup.spec, self._population, learner, update)
        own |= self._info_metrics(update) | self._callbacks.take_metrics() | evaluation.get(learner.name, {})
        rows = evaluation | {learner.name: own}
        self.add_time()
        common = position.model_dump(include={"steps", "seconds"}) | {"stage": position.stage_name}
        lines = {name: common | {"learner": name} | row for name, row in rows.items()}
        for line in lines.values():
            self.writer.log(line)
        self._callbacks.notify("on_update", Progress.of(self._population.state, lines[learner.name]))

    def add_time(self) -> None:
        """Add the time since the last call to the run's, and tell apart what was spent compiling."""
        position, now, elsewhere = self._position, time.perf_counter(), self._state.dispatcher.compile_seconds
        position.seconds += now - self._timed_at
        compiling = max(self._compilations.take(), elsewhere - self._compiled_elsewhere)
        position.compile_seconds = min(position.compile_seconds + compiling, 0.999 * position.seconds)
        self._compiled_elsewhere, self._timed_at = elsewhere, now

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Time the block, and save a checkpoint before it and, unless it fails, after it."""
        with self._compilations:
            self._timed_at = time.perf_counter()
            self._announce_start()
            self._save(on_exit=False)
            try:
                yield
            except ClusterLostError as error:  # It comes between two results, as a request to stop does.
                self._save(on_exit=True)
                remedy = "Go on with `sparring resume`, with or without --ray."
                raise error.after_saving(self.writer.folder.path, remedy) from error
            self._save(on_exit=True)

    def wait_and_save_if_due(self) -> None:
        """Let the workers' results come in. There is no wait if an update has just been done here."""
        position, dispatcher = self._position, self._state.dispatcher
        dispatcher.wait(_LONGEST_WAIT * (position.updates == self._updates_seen))
        self._updates_seen, now = position.updates, time.monotonic()
        due = position.stage_over or now - self._saved_at >= self._state.setup.experiment.checkpoint.seconds
        if due and not position.finished:
            self._save(on_exit=False)
        if now - self._shown_at >= _ACTIVITY_SECONDS and (activity := dispatcher.activity()):
            self.writer.show_activity(activity)
            self._shown_at = now

    def _info_metrics(self, update: Update) -> Metrics:
        setup = self._state.setup
        if update.infos is None or not len(update.infos) or not (keys := setup.experiment.metrics):
            return {}
        found = infos.means(setup.spec, update.infos, update.results.home)
        for key in () if self._has_seen_infos else (key for key in keys if key not in found):
            advice = suggest(key, found) if found else "It has no numbers at all."
            logger.warning("metrics: the first games had no number '%s' in their last info. %s", key, advice)
        self._has_seen_infos = True
        return {f"info/{key}": found[key] for key in keys if key in found}

    def _announce_start(self) -> None:
        position, folder = self._position, self.writer.folder
        if self._callbacks.wants("on_start"):
            self._callbacks.notify("on_start", Run(folder.path))
        if position.stage_over and not folder.stage_path(position.stage_name).exists():  # The resume ends it.
            self._callbacks.notify("on_stage_end", position.stage_name, position.steps)

    def _save(self, *, on_exit: bool) -> None:
        self._position.saved_on_exit = on_exit
        self.writer.save(self._state.checkpoint(), ends_stage=self._position.stage_over)
        self._saved_at = time.monotonic()

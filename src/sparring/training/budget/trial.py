"""A trial is a short run that is timed and thrown away. The code that it compiles serves the real run."""

import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path

from sparring.compiling import Compilations
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import Hardware
from sparring.runs.writer import Writer
from sparring.training import loop
from sparring.training.budget.costs import Costs
from sparring.training.callbacks import Callbacks, Progress
from sparring.training.config.setup import Setup, with_steps
from sparring.training.interrupts import Interrupts
from sparring.training.jobs.tasks import Dispatcher
from sparring.training.recorder import Recorder
from sparring.training.schemes.gates import Steps
from sparring.training.state import TrainingState

OpenDispatcher = Callable[[Setup], AbstractContextManager[Dispatcher]]

_ENDLESS = 10**15
_TIMED_SHARE, _SHORTEST, _LONGEST = 0.025, 1.5, 120.0
"""Updates are timed for this share of the budget, within these limits in seconds."""
_FEWEST_UPDATES = 2


def measure(setup: Setup, open_dispatcher: OpenDispatcher, budget: float) -> tuple[Costs, Hardware | None]:
    """Time the parts of a run of about `budget` seconds, and say which hardware they were timed on."""
    endless, opened = with_steps(setup, _ENDLESS), time.monotonic()
    unevaluated = endless.experiment.replace(evaluation=endless.experiment.evaluation.replace(every=_ENDLESS))
    endless = replace(endless, experiment=unevaluated)
    with (
        tempfile.TemporaryDirectory(prefix="sparring-") as path,
        open_dispatcher(endless) as dispatcher,
        Interrupts() as interrupts,
        closing(_Unsaved(RunFolder(Path(path)), None, 2)) as writer,
    ):
        with Compilations() as compilations:
            trial = _Trial(TrainingState(endless, writer.folder, dispatcher), writer, interrupts)
            trial.warm_up()
        start = time.monotonic() - opened - compilations.take()
        update = trial.time_updates(min(max(_TIMED_SHARE * budget, _SHORTEST), _LONGEST))
        saves = min(1.0, update / (setup.experiment.checkpoint.seconds or update))
        # The number of rating games depends on the length of the run, so they are timed at about that length.
        likely = with_steps(setup, (1 + int(budget / update)) * setup.experiment.training.steps_per_update)
        first, later = (trial.time_evaluation(likely) - update for _ in range(2))
        once = max(0.0, start - update * len(setup.placements)) + max(0.0, first - later)
        costs = Costs(once, update + saves * trial.time_saving(), max(0.0, later), dispatcher.workers > 0)
        return costs, dispatcher.hardware


class _Unsaved(Writer):
    """This writer saves no checkpoints, so that their time can be counted apart."""

    def save(self, checkpoint: Checkpoint, *, ends_stage: bool = False) -> None:
        pass


class _Trial:
    """A trial drives the real loop, and is the only callback."""

    def __init__(self, state: TrainingState, writer: Writer, interrupts: Interrupts) -> None:
        self._state, self._writer, self._interrupts = state, writer, interrupts
        self._position, self._learners = state.population.position, state.population.learners.values()
        self._clock: list[float] = []
        """These are the times of the updates, less the seconds spent compiling."""

    def on_update(self, progress: Progress) -> None:
        self._clock.append(time.monotonic() - progress.position.compile_seconds)

    def warm_up(self) -> None:
        """Let each learner whose turn it is compile its update."""
        self._run(lambda: bool(self._clock), snapshots_every=_ENDLESS)  # A scheme may first need members.
        learners = self._state.population.learners
        first = self._state.scheme.turns([learners[name] for name in self._state.stage.learners])
        self._run(lambda: all(learner.updates for learner in first), snapshots_every=_ENDLESS)

    def time_updates(self, seconds: float) -> float:
        """Give the mean time of an update, over about so many seconds."""
        first, fewest = len(self._clock) - 1, _FEWEST_UPDATES * len(self._learners)

        def enough() -> bool:
            return len(self._clock) - first > fewest and self._clock[-1] - self._clock[first] >= seconds

        self._run(enough, snapshots_every=_ENDLESS)
        return (self._clock[-1] - self._clock[first]) / (len(self._clock) - 1 - first)

    def time_evaluation(self, setup: Setup) -> float:
        """Time an update that ends the run, and so is followed by a snapshot and an evaluation."""
        position, before = self._position, self._clock[-1]
        self._state.setup = setup
        position.budget, position.finished, position.stage_over = position.steps + 1, False, False
        self._run(lambda: False, snapshots_every=1)
        return self._clock[-1] - before

    def time_saving(self) -> float:
        began = time.monotonic()
        Writer.save(self._writer, self._state.checkpoint())
        return time.monotonic() - began

    def _run(self, done: Callable[[], bool], snapshots_every: int) -> None:
        for learner in self._learners:
            learner.gate = Steps(every=snapshots_every)
        recorder = Recorder(self._state, self._writer, Callbacks([self]))
        loop.run(self._state, recorder, lambda: done() or self._interrupts.received)
        if self._interrupts.received:
            raise KeyboardInterrupt

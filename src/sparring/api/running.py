"""`train` and `resume` share these last steps: running the loop, and leaving the report."""

import logging
import math
import time
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from sparring.reporting.progress import ProgressDisplay
from sparring.reporting.report import leave_report
from sparring.runs import writer
from sparring.runs.added_games import AddedGames
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import RunState
from sparring.runs.run import Run
from sparring.training import loop
from sparring.training.callbacks import Callbacks
from sparring.training.config.hardware import mention_plain_jax
from sparring.training.config.setup import Setup
from sparring.training.interrupts import Interrupts
from sparring.training.jobs.tasks import Dispatcher
from sparring.training.recorder import Recorder
from sparring.training.state import TrainingState

logger = logging.getLogger("sparring")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the training, and the run has been saved."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"{run.path} is saved, and can be resumed")
        self.run = run


class Limit(NamedTuple):
    """A run is saved and stopped when it reaches either limit."""

    seconds: float
    """These count from the first update."""
    deadline: float = math.inf
    """At this `time.monotonic`, a budget of time has been overrun."""


def run_loop(
    setup: Setup,
    dispatcher: Dispatcher,
    folder: RunFolder,
    checkpoint: Checkpoint | None,
    limit: Limit,
    callbacks: list[Any],
    progress: bool,
    interrupts: Interrupts,
    total: int | None = None,
) -> None:
    """Train in a locked folder, from the checkpoint if there is one."""
    state, manifest = checkpoint.state if checkpoint else None, folder.manifest()

    def rated_state() -> RunState:
        return AddedGames(folder, manifest.experiment["stages"]).joined(training.population.state, {})

    if dispatcher.hardware:
        mention_plain_jax(dispatcher.hardware)
    with ExitStack() as stack:
        log = stack.enter_context(closing(writer.Writer(folder, state, setup.experiment.checkpoint.keep)))
        for reference, policy in setup.imported.items():
            if not folder.imported_path(reference).exists():
                policy.write(folder.imported_path(reference))
        if progress:
            start = f" from step {state.position.steps:,}" if state else ""
            on = f" on {dispatcher.hardware}" if dispatcher.hardware else ""
            title = f"Training {setup.spec.name} in {folder.path}{start}{on}"
            display = ProgressDisplay(title, manifest.description.simulations, rated_state)
            callbacks = [*callbacks, stack.enter_context(display)]
        training = TrainingState(setup, folder, dispatcher, checkpoint, total)
        training.population.state.manifest_sha256 = manifest.sha256
        recorder = Recorder(training, log, Callbacks(callbacks))
        deadline = min(time.monotonic() + limit.seconds, limit.deadline)
        loop.run(training, recorder, lambda: interrupts.received or time.monotonic() >= deadline)
    if time.monotonic() >= limit.deadline and not training.population.position.finished:
        logger.warning(
            "The run was slower than its trial, and is out of time. `sparring resume` finishes it."
        )


def finished(folder: RunFolder, held: ExitStack, callbacks: list[Any], interrupts: Interrupts) -> Run:
    """Let go of the workers and the lock, or the report would show a run that is still training."""
    held.close()
    leave_report(run := Run(folder.path))
    Callbacks(callbacks).notify("on_end", run)
    if interrupts.received:
        raise Interrupted(run)
    return run

"""A run's record in Weights & Biases."""

import os
from collections.abc import Sequence
from pathlib import Path

import wandb

from sparring.reporting.loggers.record import PROJECT, Ending, Point
from sparring.runs.run import Run


class WandbRecord:
    def __init__(self, run: Run, known_as: str | None) -> None:
        # By default the library would also send the terminal's text, and facts about the code and machine.
        settings = wandb.Settings(
            console="off",
            disable_code=True,
            disable_git=True,
            x_disable_meta=True,
            x_disable_stats=True,
            x_save_requirements=False,
            silent=True,
            symlink=False,
        )
        self._run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", PROJECT),
            name=run.path.resolve().name,
            id=known_as,
            resume="allow",
            reinit="create_new",  # The caller may have a run of their own open.
            config=run.experiment,
            settings=settings,
        )
        self.id = self._run.id

    def add(self, points: Sequence[Point]) -> None:
        for steps, numbers in points:
            self._run.log(numbers, step=steps)

    def finish(self, files: Sequence[Path], ending: Ending) -> None:
        for file in files:
            self._run.save(file.resolve(), base_path=file.resolve().parent, policy="now", glob=False)
        self._run.finish(exit_code=int(ending == "failed"))

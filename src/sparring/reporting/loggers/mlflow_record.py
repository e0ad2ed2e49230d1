"""A run's record in MLflow."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from sparring.experiments.documents import dotted
from sparring.reporting.loggers.record import PROJECT, Ending, Point
from sparring.runs.run import Run

_STATUSES = {"finished": "FINISHED", "stopped": "KILLED", "failed": "FAILED"}
_LONGEST_NAME, _LONGEST_VALUE = 250, 6000


class MlflowRecord:
    def __init__(self, run: Run, known_as: str | None) -> None:
        self._client = MlflowClient()
        self.id = known_as or self._create(run)
        self._client.update_run(self.id, status="RUNNING")

    def add(self, points: Sequence[Point]) -> None:
        now = int(1000 * time.time())
        metrics = [
            Metric(_accepted(name), value, now, steps)
            for steps, numbers in points
            for name, value in numbers.items()
        ]
        self._client.log_batch(self.id, metrics, synchronous=True)

    def finish(self, files: Sequence[Path], ending: Ending) -> None:
        for file in files:
            self._client.log_artifact(self.id, str(file))
        self._client.set_terminated(self.id, _STATUSES[ending])

    def _create(self, run: Run) -> str:
        client, name = self._client, os.environ.get("MLFLOW_EXPERIMENT_NAME", PROJECT)
        found = client.get_experiment_by_name(name)
        project = found.experiment_id if found else client.create_experiment(name)
        created: str = client.create_run(project, run_name=run.path.resolve().name).info.run_id
        settings = {_accepted(key): str(value) for key, value in dotted(run.experiment).items()}
        params = [Param(key, value[:_LONGEST_VALUE]) for key, value in settings.items()]
        client.log_batch(created, params=params, synchronous=True)
        return created


def _accepted(name: str) -> str:
    """MLflow takes few signs in a name. It may make it a path, where `games` and `games/self` would clash."""
    return re.sub(r"[^\w.\- ]", "_", name.replace("/", "."))[-_LONGEST_NAME:]

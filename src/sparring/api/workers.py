"""`--workers`, `--ray` and the options that go with them choose where a run's jobs are done."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import jax

from sparring.api.arguments import time_limit, whole_number
from sparring.errors import InputError
from sparring.executors.backends import open_executor
from sparring.executors.contract import Resources
from sparring.training.config.setup import Setup
from sparring.training.jobs.distributed import Distributed, WorkerPlan
from sparring.training.jobs.tasks import Dispatcher, Inline
from sparring.training.jobs.worker_state import WorkerState

logger = logging.getLogger("sparring")
_MOST_WORKERS = 4096


@dataclass(frozen=True)
class WorkerOptions:
    """These arguments of `train` and `resume` say where jobs run. They are checked before any work."""

    workers: int | None = None
    evaluators: int | None = None
    ray: str | None = None
    cpus: float | None = None
    gpus: float | None = None
    silence: float | None = None
    job_timeout: float | None = None

    def __post_init__(self) -> None:
        if self.inline and (given := [name for name, value in vars(self).items() if value is not None]):
            flag = given[0].replace("_", "-")
            raise InputError(f"--{flag} is for workers. Add --workers N or --ray ADDRESS.")
        for name, least in (("workers", 1), ("evaluators", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least, _MOST_WORKERS))
        time_limit("silence", self.silence)
        time_limit("job-timeout", self.job_timeout)
        if self.cpus is not None and not 0 < self.cpus < math.inf:
            raise InputError(f"--cpus {self.cpus}: should be above 0")
        if self.gpus is not None and not 0 <= self.gpus < math.inf:
            raise InputError(f"--gpus {self.gpus}: should be at least 0")
        if self.gpus and jax.default_backend() != "cpu":
            logger.warning(
                "This process has taken most of a GPU's memory, which the workers may need. "
                'Call sparring.configure(platform="cpu") before JAX starts.'
            )

    @property
    def inline(self) -> bool:
        return self.workers is None and self.ray is None

    @contextmanager
    def dispatcher(self, setup: Setup) -> Iterator[Dispatcher]:
        if self.inline:
            with closing(Inline(WorkerState(setup))) as inline:
                yield inline
            return
        with (
            open_executor(self.ray) as executor,
            closing(Distributed(setup, executor, self._plan(setup))) as workers,
        ):
            yield workers

    def _plan(self, setup: Setup) -> WorkerPlan:
        """A compiled game has no use for more workers than learners, unless they evaluate too."""
        learners, evaluators = len(setup.placements), 1 if self.evaluators is None else self.evaluators
        workers = self.workers or learners
        if workers > learners and evaluators and not setup.hosted:
            logger.warning("Starting %d of the %d workers, one for each learner.", learners, workers)
            workers = learners
        needs = Resources(self.cpus or 1, self.gpus or 0)
        return WorkerPlan(workers, evaluators, needs, self.silence or WorkerPlan.silence, self.job_timeout)

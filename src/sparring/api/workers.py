"""`--devices`, `--workers`, `--ray` and the options that go with them choose where a run's jobs are done."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from sparring.api.arguments import time_limit, whole_number
from sparring.compiling import default_device
from sparring.errors import InputError
from sparring.executors.backends import open_executor
from sparring.executors.contract import Resources
from sparring.process import MOST_DEVICES
from sparring.runs.records import Hardware
from sparring.training.config.hardware import device_count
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
    devices: int | None = None

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value is not None and name != "devices"]
        if self.inline and given:
            flag = given[0].replace("_", "-")
            raise InputError(f"--{flag} is for workers. Add --workers N or --ray ADDRESS.")
        if self.devices is not None and not self.inline:
            raise InputError("--devices is for one process. A worker's devices are its --cpus or --gpus.")
        if self.devices is not None:
            object.__setattr__(self, "devices", whole_number("devices", self.devices, 1, MOST_DEVICES))
        for name, least in (("workers", 1), ("evaluators", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least, _MOST_WORKERS))
        time_limit("silence", self.silence)
        time_limit("job-timeout", self.job_timeout)
        if self.cpus is not None and not 0 < self.cpus < math.inf:
            raise InputError(f"--cpus {self.cpus}: should be above 0")
        if self.gpus is not None and not 0 <= self.gpus < math.inf:
            raise InputError(f"--gpus {self.gpus}: should be at least 0")

    @property
    def inline(self) -> bool:
        return self.workers is None and self.ray is None

    @property
    def on_gpu(self) -> bool:
        return default_device().platform != "cpu" if self.inline else bool(self.gpus)

    @contextmanager
    def dispatcher(self, setup: Setup, before: Hardware | None = None) -> Iterator[Dispatcher]:
        """A run that is resumed has trained on the hardware `before`."""
        if self.inline:
            setup = replace(setup, devices=device_count(setup, self.devices, before))
            with closing(Inline(WorkerState(setup))) as inline:
                yield inline
            return
        if setup.engine:
            raise InputError(
                f"{setup.experiment.game.name} dials this process, so it trains without --workers or --ray. "
                "To use more cores, raise game.engine.processes."
            )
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

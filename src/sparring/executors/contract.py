"""An executor starts workers for a pool. A worker takes jobs, and reports what happens as events."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from sparring.errors import SparringError
from sparring.plugins import Sources

Handler = Callable[[Any], Any]

ROUNDING = 1e-6
"""Fractions of a CPU or GPU may add up to this much more than a whole one."""
INTERRUPTION = b""
"""This message, which no job's pickle equals, asks a worker to end its job early."""


class WorkerError(SparringError):
    """A job raised an unexpected error, or no worker lived to finish it."""


@dataclass(frozen=True)
class Resources:
    """One worker reserves these. Workers that ask for a fraction of a CPU or GPU share it."""

    cpus: float = 1
    gpus: float = 0

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs and {self.gpus:g} GPUs"

    def room_for(self, needs: "Resources") -> int:
        """Count the workers with these needs that fit in a machine that has this much."""
        by_gpus = self.gpus / needs.gpus if needs.gpus else math.inf
        return int(min(self.cpus / needs.cpus, by_gpus) + ROUNDING)


@dataclass(frozen=True)
class WorkerSpec:
    """A spec says how to make one of a pool's workers."""

    factory: Callable[[], Handler]
    resources: Resources = Resources()
    sources: Sources = field(default_factory=Sources)
    heartbeat: float = 1.0  # This many seconds pass between `Alive` reports.


class Alive(NamedTuple):
    """The worker's process is running. It repeats this as its heartbeat."""

    host: str
    pid: int


class Ready(NamedTuple):
    """The factory has returned, so jobs may come."""


class Done(NamedTuple):
    """The attempt that was sent with this ticket has ended, with a result or an error."""

    ticket: int
    result: Any = None
    error: SparringError | None = None


class Lost(NamedTuple):
    """The worker is gone. `error` is what its factory raised, which a second try would only repeat."""

    reason: str  # It completes the sentence "The worker ...".
    error: SparringError | None = None


Event = Alive | Ready | Done | Lost
Report = Callable[[Event], None]


class Worker(Protocol):
    """A pool holds this handle on each of its workers. No method may block."""

    def send(self, ticket: int, job: Any) -> None:
        """Begin a job. The next comes only after this one's `Done`."""

    def interrupt(self) -> None:
        """Ask the job to end early. Only a handler that calls `worker.is_interrupted` notices."""

    def kill(self) -> None:
        """End the worker, whatever state it is in. A second call does no harm."""


class Executor(Protocol):
    def start(self, spec: WorkerSpec, report: Report) -> Worker:
        """Ask for a worker without waiting for it. `report` may be called from any thread, even at once."""

    def room_for(self, needs: Resources) -> int:
        """Count the workers with these needs that would fill the machines."""

"""What a pool asks of an executor: to start workers, which take jobs and report what happens."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from sparring.errors import SparringError
from sparring.plugins import Sources

Handler = Callable[[Any], Any]


class WorkerError(SparringError):
    """A job raised an unexpected error, or no worker lived to finish it."""


@dataclass(frozen=True)
class Resources:
    """What one worker reserves. Workers that ask for a fraction of a CPU or GPU share it."""

    cpus: float = 1
    gpus: float = 0

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs and {self.gpus:g} GPUs"


@dataclass(frozen=True)
class WorkerSpec:
    """How to make one of a pool's workers."""

    factory: Callable[[], Handler]
    resources: Resources = Resources()
    sources: Sources = field(default_factory=Sources)
    heartbeat: float = 1.0  # Seconds between `Alive` reports.


class Alive(NamedTuple):
    """The heartbeat, from the moment that the worker's process runs."""

    host: str
    pid: int


class Ready(NamedTuple):
    """The factory has returned, so jobs may come."""


class Done(NamedTuple):
    """The outcome of the attempt that was sent with this ticket."""

    ticket: int
    result: Any = None
    error: SparringError | None = None


class Lost(NamedTuple):
    """The worker is gone. `error` is what its factory raised, which a second try would only repeat."""

    reason: str  # Completes "The worker ...".
    error: SparringError | None = None


Event = Alive | Ready | Done | Lost
Report = Callable[[Event], None]


class Worker(Protocol):
    """Neither method may block."""

    def send(self, ticket: int, job: Any) -> None:
        """Begin a job. The next comes only after this one's `Done`."""

    def kill(self) -> None:
        """End the worker, whatever state it is in. Harmless when repeated."""


class Executor(Protocol):
    def start(self, spec: WorkerSpec, report: Report) -> Worker:
        """Ask for a worker without waiting for it. `report` may be called from any thread, even at once."""

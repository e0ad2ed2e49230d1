"""A task is a generator that yields jobs and is sent their results.

The loop's logic is written once, as tasks. Inline, a task runs to its end as soon as it is
started, which makes a run deterministic. With workers, many are under way at once.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from sparring.playing.stopping import GivenUpError, give_up_if_due

if TYPE_CHECKING:
    from sparring.runs.records import Hardware
    from sparring.training.jobs.worker_state import WorkerState

Result = TypeVar("Result")


class Request(NamedTuple):
    job: Callable[[WorkerState], Any]
    """It holds all its inputs and changes nothing of the run's, so it can be repeated anywhere."""
    label: str
    worker: Literal["learner", "evaluator"] = "evaluator"
    urgent: bool = False
    home: Hashable | None = None
    """Jobs with one home go to one worker for as long as it lives."""


Task = Generator[Sequence[Request], Any, Result]
"""Yielding no requests waits for other tasks to move on."""


class Dispatcher(Protocol):
    """A dispatcher moves tasks on by having their jobs done."""

    workers: int
    """How many processes train. 0 means this one."""
    here: WorkerState
    """With this, a job that cannot wait for a worker is done in this process."""
    hardware: Hardware | None
    """What the learners train on. A worker tells that with its first result."""
    compile_seconds: float
    """Workers start and compile side by side, so this is the most that any learner's has spent on that."""

    def start(self, name: Hashable, task: Task[None]) -> None:
        """Begin a task, which has this name until it ends."""

    def cancel(self, name: Hashable) -> None:
        """Drop a task, and whatever its jobs return."""

    def running(self, name: Hashable) -> bool: ...

    def wait(self, seconds: float) -> None:
        """Move on the tasks whose jobs finish in this time."""

    def activity(self) -> dict[str, Any] | None:
        """Say what the workers are doing, if there are any."""

    def close(self) -> None: ...


class Inline:
    """This dispatcher does every job at once, in this process."""

    workers, compile_seconds = 0, 0.0

    def __init__(self, here: WorkerState) -> None:
        self.here, self.close = here, here.close
        self.hardware: Hardware | None = here.hardware

    def start(self, name: Hashable, task: Task[None]) -> None:
        results: list[Any] | None = None
        with suppress(GivenUpError):  # The run is then saved as it would be with the task on a worker.
            while (requests := advance(task, results)) is not None:
                if not requests:
                    give_up_if_due()  # It waits for a task that has been given up.
                assert requests, "no other task is under way, so there is nothing to wait for"
                results = []
                for request in requests:
                    results.append(request.job(self.here))

    def cancel(self, name: Hashable) -> None:
        """Every task has ended."""

    def running(self, name: Hashable) -> bool:
        return False

    def wait(self, seconds: float) -> None:
        """No job is under way."""

    def activity(self) -> None:
        return None


def advance(task: Task[None], results: list[Any] | None) -> Sequence[Request] | None:
    """Send a task the results that it waits for. Give its next requests, or None if it has ended."""
    try:
        return task.send(results)
    except StopIteration:
        return None


def until(condition: Callable[[], bool]) -> Task[None]:
    while not condition():
        yield ()


def done(result: Result) -> Task[Result]:
    """Make a task that needs no job."""
    yield from ()
    return result

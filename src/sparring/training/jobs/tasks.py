"""A task is a generator that yields jobs and is sent their results.

The coordinator's logic is written once, as tasks. Inline, a task runs to its end as soon as it is
started, which makes a run deterministic. With workers, many are under way at once.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from sparring.playing.stopping import GivenUpError, give_up_if_due

if TYPE_CHECKING:
    from sparring.training.jobs.worker_state import Workshop

Result = TypeVar("Result")


class Request(NamedTuple):
    job: Callable[[Workshop], Any]
    """It holds all its inputs and changes nothing of the run's, so it can be repeated anywhere."""
    label: str
    crew: Literal["learner", "evaluator"] = "evaluator"
    urgent: bool = False
    home: Hashable | None = None
    """Jobs with one home go to one worker for as long as it lives."""


Task = Generator[Sequence[Request], Any, Result]
"""Yielding no requests waits for other tasks to move on."""


class Dispatcher(Protocol):
    workers: int
    """How many processes train. 0 means this one."""

    def start(self, name: Hashable, task: Task[None]) -> None:
        """The name is its own until it ends."""

    def cancel(self, name: Hashable) -> None:
        """Drop a task, and whatever its jobs return."""

    def running(self, name: Hashable) -> bool: ...

    def wait(self, seconds: float) -> float:
        """Move on the tasks whose jobs finish in this time. Gives the time that compiling has cost."""

    def activity(self) -> dict[str, Any] | None:
        """What the workers are doing, if there are any."""

    def close(self) -> None: ...


class Inline:
    workers = 0

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self.close = workshop.close

    def start(self, name: Hashable, task: Task[None]) -> None:
        with suppress(GivenUpError):  # The run is then saved as it would be with the task on a worker.
            self.finish(task)

    def finish(self, task: Task[Result]) -> Result:
        results = None
        while True:
            try:
                requests = task.send(results)
            except StopIteration as end:
                return end.value
            if not requests:
                give_up_if_due()  # It waits for a task that has been given up.
            assert requests, "no other task is under way, so there is nothing to wait for"
            results = [request.job(self._workshop) for request in requests]

    def cancel(self, name: Hashable) -> None:
        """Every task has ended."""

    def running(self, name: Hashable) -> bool:
        return False

    def wait(self, seconds: float) -> float:
        return 0.0

    def activity(self) -> None:
        return None


def until(condition: Callable[[], bool]) -> Task[None]:
    while not condition():
        yield ()


def done(result: Result) -> Task[Result]:
    """A task that needs no job."""
    yield from ()
    return result

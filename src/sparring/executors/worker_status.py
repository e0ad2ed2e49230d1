"""A pool keeps track of what each worker is doing, and of whether it has kept its deadlines."""

import threading
import time
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sparring.executors.contract import Alive, Event, Lost, Resources, Worker


@dataclass(slots=True)
class Submission:
    """A submission is a job with its id, and the number of times that it has been sent to a worker."""

    id: Hashable
    job: Any
    attempts: int = 0


class Timeouts(NamedTuple):
    """A worker is replaced after this many seconds of silence, of starting, or of work on one job."""

    silence: float
    startup: float
    job: float | None


class Inbox:
    """An inbox carries events from the executor's threads to whoever waits on the pool."""

    def __init__(self) -> None:
        self.events: deque[tuple[WorkerStatus, Event]] = deque()
        self.arrived = threading.Event()


@dataclass(eq=False)
class WorkerStatus:
    """A status follows one worker from the request for it to its end. Its replacement takes its name."""

    name: str
    inbox: Inbox
    requested: float
    failures: int = 0  # So many workers of this name have failed to start since one was last ready.
    worker: Worker | None = None  # It is None once the worker is lost, and its reports are then ignored.
    ready: bool = False
    address: Alive | None = None
    heard: float | None = None
    submission: Submission | None = None  # A job that is withdrawn while it runs leaves only its ticket.
    ticket: int | None = None
    began: float = 0.0
    done: int = 0
    was_overdue: bool = False

    def report(self, event: Event) -> None:
        """Take an event, from any thread. A heartbeat wakes nobody."""
        self.heard = time.monotonic()
        if isinstance(event, Alive):
            self.address = event
        else:
            self.inbox.events.append((self, event))
            self.inbox.arrived.set()

    def overdue(self, now: float, timeouts: Timeouts, resources: Resources) -> Lost | None:
        """Return the loss to report if the worker has missed a deadline."""
        if self.heard is not None and now - self.heard > timeouts.silence:
            return Lost(f"was silent for {timeouts.silence:g} s")
        if self.ticket is not None and timeouts.job is not None and now - self.began > timeouts.job:
            return Lost(f"spent over {timeouts.job:g} s on one job")
        if not self.ready and now - self.requested > timeouts.startup:
            hint = f": is there a node with {resources} free?" if self.heard is None else ""
            return Lost(f"did not start within {timeouts.startup:g} s{hint}")
        return None

    def kill(self) -> None:
        worker, self.worker, self.ready = self.worker, None, False
        if worker is not None:
            worker.kill()

    def record(self, now: float) -> dict[str, Any]:
        host, pid = self.address if self.address and self.worker else (None, None)
        return {
            "name": self.name,
            "host": host,
            "pid": pid,
            "ready": self.ready,
            "job": self.submission.id if self.submission else None,
            "attempt": self.submission.attempts if self.submission else 0,
            "last_heard": max(0.0, now - (self.heard or self.requested)),
            "done": self.done,
        }

    def __str__(self) -> str:
        return self.name + (f" (process {self.address.pid} on {self.address.host})" if self.address else "")

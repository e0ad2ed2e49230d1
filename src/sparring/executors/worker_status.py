"""A pool's view of one worker: what it is doing, and whether it has kept its deadlines."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

from sparring.executors.contract import Alive, Event, Lost, Resources, Worker
from sparring.executors.job_queue import Task


class Limits(NamedTuple):
    """In seconds."""

    silence: float
    startup: float
    job: float | None


class Inbox:
    """Events on their way from the executor's threads to whoever waits on the pool."""

    def __init__(self) -> None:
        self.events: deque[tuple[Post, Event]] = deque()
        self.bell = threading.Event()


@dataclass(eq=False)
class Post:
    """One worker, from the request for it to its end. Its replacement gets a new post of the same name."""

    name: str
    inbox: Inbox
    requested: float
    failures: int = 0  # Of the workers before it, since one of this name was last ready.
    worker: Worker | None = None  # None once it is lost, after which its reports count for nothing.
    ready: bool = False
    address: Alive | None = None
    heard: float | None = None
    task: Task | None = None  # None with a ticket: the job was withdrawn, but is still running.
    ticket: int | None = None
    began: float = 0.0
    done: int = 0
    suspect: bool = False

    def report(self, event: Event) -> None:
        """Called from any thread. A heartbeat wakes nobody."""
        self.heard = time.monotonic()
        if isinstance(event, Alive):
            self.address = event
        else:
            self.inbox.events.append((self, event))
            self.inbox.bell.set()

    def overdue(self, now: float, limits: Limits, resources: Resources) -> Lost | None:
        """The deadline that it has missed, if any."""
        if self.heard is not None and now - self.heard > limits.silence:
            return Lost(f"was silent for {limits.silence:g} s")
        if self.ticket is not None and limits.job is not None and now - self.began > limits.job:
            return Lost(f"spent over {limits.job:g} s on one job")
        if not self.ready and now - self.requested > limits.startup:
            hint = f": is there a node with {resources} free?" if self.heard is None else ""
            return Lost(f"did not start within {limits.startup:g} s{hint}")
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
            "job": self.task.id if self.task else None,
            "attempt": self.task.attempt if self.task else 0,
            "last_heard": max(0.0, now - (self.heard or self.requested)),
            "done": self.done,
        }

    def __str__(self) -> str:
        return self.name + (f" (process {self.address.pid} on {self.address.host})" if self.address else "")

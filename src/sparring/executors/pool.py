"""A pool of workers finishes each job exactly once, whatever happens to the workers."""

import itertools
import logging
import math
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple, Self

from sparring.errors import InputError, SparringError
from sparring.executors.contract import (
    Done,
    Executor,
    Handler,
    Lost,
    Ready,
    Resources,
    WorkerError,
    WorkerSpec,
)
from sparring.executors.shipping import gather_sources
from sparring.executors.worker_status import Inbox, Submission, Timeouts, WorkerStatus

logger = logging.getLogger("sparring")


class Finished(NamedTuple):
    """A job has ended, with `error` or else with `result`."""

    pool: "Pool"
    id: Any
    result: Any = None
    error: SparringError | None = None


class Pool:
    """A pool has `size` workers, each of which calls `factory()` once for a `handler(job) -> result`.

    Jobs are sent and workers supervised only inside `wait`. Use a pool from one thread, and close it.

    Args:
        code: Workers import the user's code that these references name, as it is now.
        silence: A worker that is not heard from for so many seconds is replaced.
        attempts: A job fails once so many workers have been lost while running it.
        job_timeout: A worker that spends longer on one job is replaced.
        startup: A worker may take so many seconds to be scheduled and to call its factory. Jobs go on
            while any worker is left, and fail when none can be started.
    """

    def __init__(
        self,
        executor: Executor,
        name: str,
        size: int,
        factory: Callable[[], Handler],
        resources: Resources = Resources(),  # noqa: B008 - It is frozen.
        code: Collection[str] = (),
        silence: float = 30.0,
        attempts: int = 3,
        job_timeout: float | None = None,
        startup: float = 180.0,
    ) -> None:
        shortest = min(silence, startup, math.inf if job_timeout is None else job_timeout)
        if min(size, attempts) < 1 or shortest <= 0:
            raise InputError(f"The pool '{name}' needs a worker, an attempt, and time limits above 0.")
        self.name = name
        self._executor, self._attempts = executor, attempts
        self._timeouts = Timeouts(silence, startup, job_timeout)
        self._interval = min(1.0, shortest / 8)
        self._spec = WorkerSpec(factory, resources, gather_sources(code), heartbeat=min(1.0, silence / 8))
        self._inbox, self._tickets = Inbox(), itertools.count()
        self._urgent: OrderedDict[Hashable, Submission] = OrderedDict()
        self._regular: OrderedDict[Hashable, Submission] = OrderedDict()
        self._statuses: dict[str, WorkerStatus] = {}
        self._idle: OrderedDict[str, WorkerStatus] = OrderedDict()  # The longest idle comes first.
        self._running: dict[Hashable, WorkerStatus] = {}
        self._finished: dict[Hashable, Finished] = {}
        self._startup_error: SparringError | None = None
        self._next_check = 0.0
        self._kill_workers = weakref.finalize(self, _kill_workers, self._statuses)
        try:
            for number in range(size):
                self._start_worker(f"{name}-{number}")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill the workers, busy or not."""
        self._kill_workers()

    def submit(self, id: Hashable, job: Any, *, urgent: bool = False) -> None:
        """Queue a job, unless its id is pending. It is copied only when sent, so leave it unchanged."""
        if not any(id in jobs for jobs in (self._finished, self._running, self._urgent, self._regular)):
            (self._urgent if urgent else self._regular)[id] = Submission(id, job)

    def withdraw(self, id: Hashable) -> None:
        """Forget a job. If it is running it runs on, and its result is dropped."""
        for jobs in (self._finished, self._urgent, self._regular):
            jobs.pop(id, None)
        if status := self._running.pop(id, None):
            status.submission = None

    def interrupt(self) -> None:
        """Forget the jobs that wait, and ask those that run to end early."""
        self._urgent.clear()
        self._regular.clear()
        for status in self._running.values():
            assert status.worker is not None
            status.worker.interrupt()

    def pending(self) -> list[Any]:
        """List the ids that `wait` has yet to return: first the running, then the rest in their turn."""
        return [*self._finished, *self._running, *self._urgent, *self._regular]

    def workers(self) -> list[dict[str, Any]]:
        """Describe each worker. Its `job` is an id, and `last_heard` counts seconds."""
        now = time.monotonic()
        return [status.record(now) for status in self._statuses.values()]

    def _advance(self, now: float) -> None:
        while self._inbox.events:
            status, event = self._inbox.events.popleft()
            if status.worker is None:
                continue
            if isinstance(event, Ready) and not status.ready:
                status.ready, status.failures, self._startup_error = True, 0, None
                self._idle[status.name] = status
            elif isinstance(event, Done) and event.ticket == status.ticket:
                self._finish(status, event)
            elif isinstance(event, Lost):
                self._lose(status, event, now)
        if now >= self._next_check:
            self._supervise(now)
        while self._startup_error and (queue := self._urgent or self._regular):
            id, _ = queue.popitem(last=False)
            self._finished[id] = Finished(self, id, error=self._startup_error)
        while self._idle and (queue := self._urgent or self._regular):
            self._assign(self._idle.popitem(last=False)[1], queue.popitem(last=False)[1], now)

    def _assign(self, status: WorkerStatus, submission: Submission, now: float) -> None:
        assert status.worker is not None
        submission.attempts += 1
        status.submission, status.ticket, status.began = submission, next(self._tickets), now
        self._running[submission.id] = status
        status.worker.send(status.ticket, submission.job)

    def _release(self, status: WorkerStatus) -> Submission | None:
        submission, status.submission, status.ticket = status.submission, None, None
        if submission:
            del self._running[submission.id]
        return submission

    def _finish(self, status: WorkerStatus, done: Done) -> None:
        status.done += 1
        if submission := self._release(status):
            self._finished[submission.id] = Finished(self, submission.id, done.result, done.error)
        self._idle[status.name] = status

    def _supervise(self, now: float) -> None:
        self._next_check = now + self._interval
        for status in list(self._statuses.values()):
            if status.worker is None:
                self._replace(status, now)
                continue
            # It takes two checks, since every worker seems late just after this process was itself stopped.
            lost = status.overdue(now, self._timeouts, self._spec.resources)
            if lost and status.was_overdue:
                self._lose(status, lost, now)
            status.was_overdue = lost is not None

    def _lose(self, status: WorkerStatus, lost: Lost, now: float) -> None:
        message = f"{status} {lost.reason}" + ("" if lost.reason.endswith("?") else ".")
        logger.warning("Worker %s", message)
        if not status.ready:
            hopeless = lost.error is not None or now - status.requested > self._timeouts.startup
            status.failures = self._attempts if hopeless else status.failures + 1
        status.kill()
        self._idle.pop(status.name, None)
        if submission := self._release(status):
            self._retry(submission, message)
        if all(other.failures >= self._attempts for other in self._statuses.values()):
            summary = f"No worker of '{self.name}' can be started: {message}"
            self._startup_error = lost.error or WorkerError(summary)
        self._replace(status, now)

    def _retry(self, submission: Submission, message: str) -> None:
        id, attempts = submission.id, submission.attempts
        if attempts < self._attempts:
            self._urgent[id] = submission
            self._urgent.move_to_end(id, last=False)  # It has waited its turn once, so it goes first.
        else:
            error = WorkerError(f"Job {id} lost its worker in all {attempts} attempts. Last, {message}")
            self._finished[id] = Finished(self, id, error=error)

    def _replace(self, status: WorkerStatus, now: float) -> None:
        """Start another worker. If starts keep failing, try once in each `startup`, as a node may return."""
        if status.failures < self._attempts or now - status.requested > self._timeouts.startup:
            self._start_worker(status.name, status.failures)

    def _start_worker(self, name: str, failures: int = 0) -> None:
        status = WorkerStatus(name, self._inbox, time.monotonic(), failures)
        status.worker = self._executor.start(self._spec, status.report)
        self._statuses[name] = status

    def _collect(self) -> list[Finished]:
        finished, self._finished = self._finished, {}
        return list(finished.values())


def wait(pools: Iterable[Pool], timeout: float | None = None) -> list[Finished]:
    """Run the pools until some job finishes or `timeout` seconds pass, and return all that have finished.

    With no timeout, it also returns if nothing is pending.
    """
    pools, arrived = list(pools), threading.Event()
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    for pool in pools:
        if not pool._kill_workers.alive:
            raise SparringError(f"The pool '{pool.name}' is closed.")
        pool._inbox.arrived = arrived
    while True:
        arrived.clear()
        now = time.monotonic()
        for pool in pools:
            pool._advance(now)
        finished = [job for pool in pools for job in pool._collect()]
        if finished or now >= deadline:
            return finished
        if timeout is None and not any(pool._running or pool._urgent or pool._regular for pool in pools):
            return []
        arrived.wait(min([deadline, *(pool._next_check for pool in pools)]) - now)


def _kill_workers(statuses: dict[str, WorkerStatus]) -> None:
    for status in statuses.values():
        status.kill()

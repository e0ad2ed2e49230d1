"""A pool of workers that finishes each job exactly once, whatever happens to the workers."""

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
from sparring.executors.job_queue import Backlog, Task
from sparring.executors.shipping import gather_sources
from sparring.executors.worker_status import Inbox, Limits, Post

logger = logging.getLogger("sparring")
_PREFERENCES_PER_WORKER = 64


class Finished(NamedTuple):
    """How a job ended: with `error`, or else with `result`."""

    pool: "Pool"
    id: Any
    result: Any = None
    error: SparringError | None = None


class Pool:
    """`size` workers, each of which calls `factory()` once for a `handler(job) -> result`.

    Jobs are sent and workers supervised only inside `wait`. Use a pool from one thread, and close it.

    Args:
        code: References to the user's code, which workers import as it is now.
        silence: A worker that is not heard from for so many seconds is replaced.
        attempts: A job fails once so many workers have been lost while running it.
        job_timeout: A worker that spends longer on one job is replaced.
        startup: The seconds that a worker may take to be scheduled and to call its factory. Jobs go on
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
        if (
            min(size, attempts) < 1
            or min(silence, startup, math.inf if job_timeout is None else job_timeout) <= 0
        ):
            raise InputError(f"The pool '{name}' needs a worker, an attempt, and time limits above 0.")
        self.name = name
        self._executor, self._attempts = executor, attempts
        self._limits = Limits(silence, startup, job_timeout)
        self._interval = min(1.0, silence / 8, startup / 8, (job_timeout or math.inf) / 8)
        self._spec = WorkerSpec(factory, resources, gather_sources(code), heartbeat=min(1.0, silence / 8))
        self._inbox, self._backlog, self._tickets = Inbox(), Backlog(), itertools.count()
        self._posts: dict[str, Post] = {}
        self._idle: OrderedDict[str, Post] = OrderedDict()  # The longest idle comes first.
        self._held: list[Post] = []  # Idle, but kept for the caller's next job with the same preference.
        self._running: dict[Hashable, Post] = {}
        self._preferred: OrderedDict[Hashable, str] = OrderedDict()
        self._finished: dict[Hashable, Finished] = {}
        self._breakdown: SparringError | None = None
        self._next_round = 0.0
        self._dismiss = weakref.finalize(self, _dismiss, self._posts)
        try:
            for number in range(size):
                self._hire(f"{name}-{number}")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill the workers, busy or not."""
        self._dismiss()

    def submit(self, id: Hashable, job: Any, *, urgent: bool = False, prefer: Hashable | None = None) -> None:
        """Queue a job, unless its id is pending. It is copied only when sent, so leave it unchanged.

        Jobs with the same `prefer` go to the worker that ran the last of them, if that one is free.
        """
        if id not in self._running and id not in self._backlog and id not in self._finished:
            self._backlog.add(Task(id, job, prefer), urgent)

    def withdraw(self, id: Hashable) -> None:
        """Forget a job. If it is running it runs on, and its result is dropped."""
        self._backlog.remove(id)
        self._finished.pop(id, None)
        if post := self._running.pop(id, None):
            post.task = None

    def pending(self) -> list[Any]:
        """The ids that `wait` has yet to return: those that are running, then the rest in their turn."""
        return [*self._finished, *self._running, *self._backlog]

    def workers(self) -> list[dict[str, Any]]:
        """For each: name, host, pid, ready, job (an id), attempt, last_heard (seconds ago) and done."""
        now = time.monotonic()
        return [post.record(now) for post in self._posts.values()]

    def _attend(self, bell: threading.Event) -> None:
        if not self._dismiss.alive:
            raise SparringError(f"The pool '{self.name}' is closed.")
        self._inbox.bell = bell
        while self._held:
            if (post := self._held.pop()).ready:
                self._idle[post.name] = post

    def _advance(self, now: float) -> None:
        while self._inbox.events:
            post, event = self._inbox.events.popleft()
            if post.worker is None:
                continue
            if isinstance(event, Ready) and not post.ready:
                post.ready, post.failures, self._breakdown = True, 0, None
                self._idle[post.name] = post
            elif isinstance(event, Done) and event.ticket == post.ticket:
                self._finish(post, event)
            elif isinstance(event, Lost):
                self._lose(post, event, now)
        if now >= self._next_round:
            self._supervise(now)
        if self._breakdown:
            for task in self._backlog.take(len(self._backlog)):
                self._finished[task.id] = Finished(self, task.id, error=self._breakdown)
        self._dispatch(now)

    def _dispatch(self, now: float) -> None:
        others = []
        for task in self._backlog.take(len(self._idle)):  # Preferences first, so that none is taken away.
            if (name := self._preferred.get(task.prefer, "")) in self._idle:
                self._assign(self._idle.pop(name), task, now)
            else:
                others.append(task)
        for task in others:
            self._assign(self._idle.popitem(last=False)[1], task, now)

    def _assign(self, post: Post, task: Task, now: float) -> None:
        assert post.worker is not None
        task.attempt += 1
        post.task, post.ticket, post.began = task, next(self._tickets), now
        self._running[task.id] = post
        if task.prefer is not None:
            self._preferred[task.prefer] = post.name
            self._preferred.move_to_end(task.prefer)
            if len(self._preferred) > _PREFERENCES_PER_WORKER * len(self._posts):
                self._preferred.popitem(last=False)
        post.worker.send(post.ticket, task.job)

    def _release(self, post: Post) -> Task | None:
        task, post.task, post.ticket = post.task, None, None
        if task:
            del self._running[task.id]
        return task

    def _finish(self, post: Post, done: Done) -> None:
        post.done += 1
        if task := self._release(post):
            self._finished[task.id] = Finished(self, task.id, done.result, done.error)
        if task and task.prefer is not None:
            self._held.append(post)
        else:
            self._idle[post.name] = post

    def _supervise(self, now: float) -> None:
        self._next_round = now + self._interval
        for post in list(self._posts.values()):
            if post.worker is None:
                self._replace(post, now)
                continue
            # It takes two rounds, since every worker seems late just after this process was itself stopped.
            lost = post.overdue(now, self._limits, self._spec.resources)
            if lost and post.suspect:
                self._lose(post, lost, now)
            post.suspect = lost is not None

    def _lose(self, post: Post, lost: Lost, now: float) -> None:
        news = f"{post} {lost.reason}" + ("" if lost.reason.endswith("?") else ".")
        logger.warning("Worker %s", news)
        if not post.ready:
            hopeless = lost.error is not None or now - post.requested > self._limits.startup
            post.failures = self._attempts if hopeless else post.failures + 1
        post.kill()
        self._idle.pop(post.name, None)
        if task := self._release(post):
            self._retry(task, news)
        if all(other.failures >= self._attempts for other in self._posts.values()):
            self._breakdown = lost.error or WorkerError(f"No worker of '{self.name}' can be started: {news}")
        self._replace(post, now)

    def _retry(self, task: Task, news: str) -> None:
        if task.attempt < self._attempts:
            self._backlog.put_back(task)
        else:
            error = WorkerError(f"Job {task.id} lost its worker in all {task.attempt} attempts. Last, {news}")
            self._finished[task.id] = Finished(self, task.id, error=error)

    def _replace(self, post: Post, now: float) -> None:
        """At once, unless starting keeps failing: then once in each `startup`, in case a node comes back."""
        if post.failures < self._attempts or now - post.requested > self._limits.startup:
            self._hire(post.name, post.failures)

    def _hire(self, name: str, failures: int = 0) -> None:
        post = Post(name, self._inbox, time.monotonic(), failures)
        post.worker = self._executor.start(self._spec, post.report)
        self._posts[name] = post

    def _collect(self) -> list[Finished]:
        finished, self._finished = self._finished, {}
        return list(finished.values())


def wait(pools: Iterable[Pool], timeout: float | None = None) -> list[Finished]:
    """Run the pools until some job finishes or `timeout` seconds pass, and return all that have finished.

    With no timeout, it also returns if nothing is pending.
    """
    pools, bell = list(pools), threading.Event()
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    for pool in pools:
        pool._attend(bell)
    while True:
        bell.clear()
        now = time.monotonic()
        for pool in pools:
            pool._advance(now)
        finished = [job for pool in pools for job in pool._collect()]
        if finished or now >= deadline:
            return finished
        if timeout is None and not any(pool._running or pool._backlog for pool in pools):
            return []
        bell.wait(min([deadline, *(pool._next_round for pool in pools)]) - now)


def _dismiss(posts: dict[str, Post]) -> None:
    for post in posts.values():
        post.kill()

"""Tasks whose jobs run on workers: spawned processes, or actors on a Ray cluster."""

import logging
import time
from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from sparring.executors.contract import Executor, Resources
from sparring.executors.pool import Pool, wait
from sparring.runs.records import Hardware
from sparring.training.config.hardware import mention_plain_jax
from sparring.training.config.setup import Setup
from sparring.training.jobs.tasks import Request, Task, advance
from sparring.training.jobs.worker_state import WorkerState, start_worker

logger = logging.getLogger("sparring")
_PENDING_SHOWN = 50


@dataclass(frozen=True)
class WorkerPlan:
    """The workers of one call of `train` or `resume`. They are no part of the experiment."""

    workers: int
    evaluators: int = 1
    """With none, the learners' workers play the evaluation games too."""
    needs: Resources = field(default_factory=Resources)
    """Of each worker that trains. An evaluator takes one CPU."""
    silence: float = 30.0
    job_timeout: float | None = None


class _Ticket(NamedTuple):
    number: int
    label: str

    def __str__(self) -> str:
        return f"'{self.label}'"


@dataclass
class _Waiting:
    task: Task[None]
    jobs: dict[_Ticket, Pool] = field(default_factory=dict)
    results: dict[_Ticket, Any] = field(default_factory=dict)


class Distributed:
    def __init__(self, setup: Setup, executor: Executor, plan: WorkerPlan) -> None:
        self.workers, self.here = plan.workers, WorkerState(setup)
        self.hardware: Hardware | None = None
        self.compile_seconds, self._needs = 0.0, plan.needs
        self._tasks: dict[Hashable, _Waiting] = {}
        self._owners: dict[_Ticket, Hashable] = {}
        self._numbers = count()
        self._homes: dict[Hashable, Pool] = {}
        experiment = setup.experiment
        factory = partial(start_worker, experiment.model_dump(mode="json"), setup.imported)
        names = [*experiment.references(), *(each.header.network.trunk for each in setup.outside.values())]
        limits: dict[str, Any] = {"silence": plan.silence, "job_timeout": plan.job_timeout}
        with ExitStack() as stack:

            def pool(name: str, size: int, needs: Resources) -> Pool:
                return stack.enter_context(
                    Pool(executor, name, size, partial(factory, needs), needs, names, **limits)
                )

            if setup.hosted:  # Its games stay where they are, so each worker needs a queue of its own.
                self._learning = [pool(f"learner-{index}", 1, plan.needs) for index in range(self.workers)]
            else:
                self._learning = [pool("learner", self.workers, plan.needs)]
            self._evaluating = [pool("evaluator", plan.evaluators, Resources())] if plan.evaluators else []
            stack.callback(self.here.close)
            self.close = stack.pop_all().close
        self._pools = self._learning + self._evaluating

    def start(self, name: Hashable, task: Task[None]) -> None:
        self._tasks[name] = _Waiting(task)
        self._resume(name, None)

    def cancel(self, name: Hashable) -> None:
        waiting = self._tasks.pop(name)
        for ticket, pool in waiting.jobs.items():
            pool.withdraw(ticket)
            self._owners.pop(ticket, None)
        waiting.task.close()

    def running(self, name: Hashable) -> bool:
        return name in self._tasks

    def wait(self, seconds: float) -> None:
        for pool, ticket, outcome, error in wait(self._pools, seconds):
            if (name := self._owners.pop(ticket, None)) is None:
                continue  # A task that went before it in this round has cancelled it.
            if error is not None:
                raise error
            waiting = self._tasks[name]
            waiting.results[ticket], compile_seconds, hardware = outcome
            if pool in self._learning:
                self.compile_seconds = max(self.compile_seconds, compile_seconds)
                self._note(hardware)
            if len(waiting.results) == len(waiting.jobs):
                self._resume(name, [waiting.results[each] for each in waiting.jobs])
        for name in [name for name, waiting in self._tasks.items() if not waiting.jobs]:
            if name in self._tasks:
                self._resume(name, [])

    def activity(self) -> dict[str, Any]:
        workers = [worker for pool in self._pools for worker in pool.workers()]
        begun = {worker["job"] for worker in workers}
        pending = [each.label for pool in self._pools for each in pool.pending() if each not in begun]
        return {
            "written": time.time(),
            "workers": [_described(worker) for worker in workers],
            "pending": pending[:_PENDING_SHOWN],
            "pending_count": len(pending),
        }

    def _note(self, hardware: Hardware) -> None:
        if self.hardware is None and self._needs.gpus and hardware.platform == "cpu":
            logger.warning("The workers have GPUs, but train on the CPU. Install JAX's build for the GPU.")
        mention_plain_jax(hardware)
        self.hardware = self.hardware or hardware

    def _resume(self, name: Hashable, results: list[Any] | None) -> None:
        waiting = self._tasks[name]
        if (requests := advance(waiting.task, results)) is None:
            del self._tasks[name]
            return
        waiting.jobs, waiting.results = {}, {}
        for request in requests:
            ticket = _Ticket(next(self._numbers), request.label)
            waiting.jobs[ticket], self._owners[ticket] = (pool := self._pool_for(request, ticket)), name
            pool.submit(ticket, request.job, urgent=request.urgent)

    def _pool_for(self, request: Request, ticket: _Ticket) -> Pool:
        if request.worker == "evaluator" and self._evaluating:
            return self._evaluating[0]
        if request.home is None:
            return self._learning[ticket.number % len(self._learning)]
        return self._homes.setdefault(request.home, self._learning[len(self._homes) % len(self._learning)])


def _described(worker: dict[str, Any]) -> dict[str, Any]:
    job = worker["job"].label if worker["job"] else None if worker["ready"] else "starting"
    where = {key: worker[key] for key in ("name", "host", "pid")}
    return where | {"job": job, "silent_seconds": worker["last_heard"], "jobs_done": worker["done"]}

"""Harming a run's workers, and checking afterwards that nothing was lost or counted twice."""

import os
import pickle
import random
import signal
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import numpy as np

import sparring
from sparring.executors.contract import Alive, Done, Lost, Ready
from sparring.runs.selection import stored_policy
from sparring.storage.tensors import digest

from toys.pool_handlers import gone


def audit(run):
    """Of a finished run."""
    status, experiment, members = run.status(), run.experiment, run.members
    update = np.prod([experiment[experiment["algorithm"]][key] for key in ("games", "length")])
    assert status.state == "finished"
    assert status.steps == sum(learner.steps for learner in status.learners.values())
    assert [row["steps"] for row in run.metrics() if "games" in row] == [
        *range(update, status.steps + 1, update)
    ]
    assert [member.number for member in members] == [*range(len(members))]
    assert len([*run.path.glob("policies/*.safetensors")]) == len(members)
    assert all(digest(stored_policy(run, str(each.number)).weights) == each.sha256 for each in members)
    if experiment["evaluation"]["games"]:
        rated = Counter(first for first, second, *_ in run.pairings if second.startswith("random/"))
        assert [rated[f"@{each.number}/{each.side}"] for each in members] == [1] * len(members)
    if experiment["scheme"]["kind"] in ("pipeline", "sequential"):
        _audit_pipeline(run, experiment["scheme"])


def _audit_pipeline(run, scheme):
    sides = np.array([member.side for member in run.members])
    meet = (sides[:, None] != sides[None]) | (scheme["populations"] == "shared")
    assert np.isfinite(run.payoffs().mean[meet]).all()
    assert set(run.payoffs().games[meet]) == {scheme["games"] if scheme["payoffs"] == "sampled" else -1}
    for side in set(sides):
        levels = [int(each.learner.split("_")[1]) for each in run.members if each.side == side][1:]
        assert levels == [level % scheme["workers"] for level in range(len(levels))]


def survivors(pids, seconds=10):
    """Those of these processes that are still running after a short wait."""
    deadline = time.monotonic() + seconds
    while (left := [pid for pid in pids if not gone(pid)]) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


class Saboteur:
    """Starts `sparring train`, and harms its workers or the coordinator at seeded random moments.

    It signals only the coordinator that it started, and the workers that this run reports as its own.
    """

    def __init__(self, start, folder, flags, seed, cluster=None):
        self._start, self._folder, self._flags, self._cluster = start, folder, flags, cluster
        self._random = random.Random(seed)
        self.former_workers = set()

    def train(self, *arguments):
        self.process = self._start("train", *arguments, "--out", self._folder, *self._flags)

    def harm(self, kind):
        """`kill` or `freeze` with `learner` or `evaluator`; or `coordinator`; or `node`."""
        workers = self._await_health()
        time.sleep(self._random.random())
        if kind == "coordinator":
            self.process.kill()
            self.process.wait()
            self.former_workers |= {worker["pid"] for worker in workers}
            self.process = self._start("resume", self._folder, *self._flags)
        elif kind == "node":
            node = self._cluster.node_of(self._random.choice(workers)["pid"])
            self._cluster.kill_node(node)
            self._cluster.add_node(node)
        else:
            self._signal(workers, *kind.split())

    def finish(self):
        """Kill the coordinator one last time, and let the run end a few updates from its checkpoint."""
        self.former_workers |= {worker["pid"] for worker in self._await_health()}
        self.process.kill()
        self.process.wait()
        status = sparring.status(self._folder)
        assert status.state == "crashed"
        self.process = self._start("resume", self._folder, "--steps", status.steps + 20_000, *self._flags)
        assert self.process.wait() == 0
        return sparring.load_run(self._folder)

    def _signal(self, workers, harm, crew):
        pid = self._random.choice([each["pid"] for each in workers if each["name"].startswith(crew)])
        self.former_workers.add(pid)
        os.kill(pid, signal.SIGKILL if harm == "kill" else signal.SIGSTOP)
        if harm == "freeze":
            time.sleep(self._random.choice([1, 8]))  # Less or more than the silence that gets it replaced.
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def _await_health(self):
        """Until every worker is up, and a checkpoint that is newer than the last harm holds a new member."""
        began, population = time.time(), None
        while time.time() < began + 400:
            assert self.process.poll() is None, "The coordinator has ended."
            time.sleep(0.5)
            with suppress(sparring.InputError):  # There is no run yet.
                status = sparring.status(self._folder)
                if (activity := status.activity) and activity["written"] > began + 1:
                    population = population or status.population_size
                    up = all(each["pid"] and each["job"] != "starting" for each in activity["workers"])
                    if up and status.population_size > population:
                        return activity["workers"]
        raise AssertionError(f"The run has not recovered: {sparring.status(self._folder)}")


class Unreliable:
    """An executor in this process, whose workers answer late, twice, or never."""

    def __init__(self, seed, losses=0.03):
        self.random, self.losses, self.labels = random.Random(seed), losses, Counter()
        self._handlers = []

    @contextmanager
    def opened(self, ray):
        yield self

    def start(self, spec, report):
        return _StandIn(self, self._handlers.pop() if self._handlers else spec.factory(), report)


class _StandIn:
    def __init__(self, executor, handler, report):
        self._executor, self._handler, self._report = executor, handler, report
        report(Alive("here", os.getpid()))
        report(Ready())

    def send(self, ticket, job):
        chance = self._executor.random
        self._executor.labels[type(job).__name__] += 1
        done = Done(ticket, pickle.loads(pickle.dumps(self._handler(pickle.loads(pickle.dumps(job))))))
        events = [Lost("vanished"), done] if chance.random() < self._executor.losses else [done, done]
        threading.Timer(0.02 * chance.random(), lambda: [*map(self._report, events)]).start()

    def kill(self):
        self._executor._handlers.append(self._handler)

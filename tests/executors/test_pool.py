"""Scheduling and supervision, with stand-in workers that do only what a test tells them to."""

import threading
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.executors.contract import Alive, Done, Lost, Ready, Resources
from sparring.executors.pool import Pool, wait

from toys.pool_handlers import drain, obedient, until


class StandIn:
    def __init__(self, report):
        self.report, self.killed, self.ticket, self.job = report, False, None, None

    def send(self, ticket, job):
        assert not self.killed
        self.ticket, self.job = ticket, job

    def kill(self):
        self.killed = True

    def finish(self):
        self.report(Done(self.ticket, self.job))


class StandIns(list):
    def __init__(self, *greeting):
        self.greeting = greeting

    def start(self, spec, report):
        self.append(StandIn(report))
        for event in self.greeting:
            report(event)
        return self[-1]


def make(size, **settings):
    workers = StandIns(Alive("here", 1), Ready())
    return workers, Pool(workers, "p", size, obedient, **settings)


def submit(pool, *ids, **options):
    for id in ids:
        pool.submit(id, id, **options)


def ids(finished):
    return [job.id for job in finished]


def test_urgent_jobs_go_first_and_a_pending_id_is_ignored():
    (worker,), pool = make(1)
    submit(pool, "a", "b", "c")
    wait([pool], 0)
    submit(pool, "x", "y", "a", "c", urgent=True)
    pool.withdraw("b")
    assert pool.pending() == ["a", "x", "y", "c"]
    order = []
    while pool.pending():
        worker.finish()
        order += [job.result for job in wait([pool], 0)]
    assert order == ["a", "x", "y", "c"]


def test_a_withdrawn_jobs_result_does_not_answer_its_successor():
    (worker,), pool = make(1)
    pool.submit("a", "old")
    wait([pool], 0)
    pool.withdraw("a")
    pool.submit("a", "new")
    worker.finish()
    assert wait([pool], 0) == []
    worker.finish()
    assert [job.result for job in wait([pool], 0)] == ["new"]


def test_a_silent_worker_is_replaced_and_its_late_result_dropped():
    workers, pool = make(1, silence=0.05, attempts=1000)
    submit(pool, "a")
    until(lambda: not wait([pool], 0) and len(workers) == 2 and workers[1].job == "a")
    assert workers[0].killed
    record = pool.workers()[0]
    assert [record[key] for key in ("name", "host", "pid", "job", "attempt")] == ["p-0", "here", 1, "a", 2]
    workers[0].report(Done(workers[0].ticket, "late"))
    workers[1].finish()
    workers[1].finish()
    assert [job.result for job in wait([pool], 0) + wait([pool], 0)] == ["a"]


def test_workers_are_not_blamed_for_their_owners_pause():
    (worker,), pool = make(1, silence=0.05)
    wait([pool], 0)
    until(lambda: pool.workers()[0]["last_heard"] > 0.1)
    wait([pool], 0)
    assert not worker.killed


def test_jobs_fail_when_no_worker_can_be_scheduled_and_run_when_one_can():
    workers = StandIns()
    pool = Pool(workers, "p", 2, obedient, Resources(gpus=8), startup=0.05)
    submit(pool, "a")
    assert "a node with 1 CPUs and 8 GPUs free?" in str(drain(pool)["a"].error)
    workers[-1].report(Ready())
    survivor = workers[-1]
    submit(pool, "b")
    assert wait([pool], 0.3) == []
    survivor.finish()
    assert [(job.id, job.error) for job in wait([pool], 0)] == [("b", None)]


def test_workers_that_die_on_starting_are_tried_a_bounded_number_of_times():
    workers = StandIns(Lost("died (exit status 1)"))
    pool = Pool(workers, "p", 2, obedient, attempts=3)
    submit(pool, "a")
    assert "No worker of 'p' can be started" in str(drain(pool)["a"].error)
    assert len(workers) == 6


def test_wait_wakes_for_any_pool():
    (_, idle), ((worker,), busy) = make(1), make(1)
    assert wait([idle, busy]) == []
    submit(busy, "a")
    wait([busy], 0)
    threading.Timer(0.05, worker.finish).start()
    assert [(job.pool, job.id) for job in wait([idle, busy])] == [(busy, "a")]


@pytest.mark.parametrize("settings", [{"size": 0}, {"attempts": 0}, {"silence": 0}, {"job_timeout": 0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError, match="The pool 'p' needs"):
        make(**{"size": 1} | settings)


@given(st.lists(st.tuples(st.sampled_from(["finish", "die", "wait"]), st.integers(0, 99)), max_size=80))
def test_each_job_finishes_exactly_once_whatever_workers_do(script):
    workers, pool = make(3, attempts=2)
    for id in range(12):
        pool.submit(id, id, urgent=id % 5 == 0)
    finished = wait([pool], 0)
    for action, number in script:
        worker = workers[number % len(workers)]  # The dead report too.
        if action == "wait":
            finished += wait([pool], 0)
        elif action == "die":
            worker.report(Lost("died"))
        elif worker.ticket is not None:
            worker.finish()
    while pool.pending():
        for worker in workers:
            if worker.ticket is not None:
                worker.finish()
        finished += wait([pool], 0)
    assert Counter(ids(finished)) == Counter(range(12))
    assert all(job.result == job.id or "all 2 attempts" in str(job.error) for job in finished)
    assert sum(not worker.killed for worker in workers) == 3

"""Everything that needs a real Ray cluster. The tests share one, but for those that end its head."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, redirect_stderr

import numpy as np
import psutil
import pytest

import sparring
from sparring.errors import ClusterLostError
from sparring.executors.backends import open_executor
from sparring.executors.contract import Resources
from sparring.executors.pool import Pool, wait
from sparring.plugins import call_factory
from sparring.reporting.dashboard.library import Library

from toys.clusters import cluster_or_skip
from toys.pool_handlers import drain, gone, hang_once, obedient, ready_pids, run, signal_once, until
from toys.small_runs import UPDATE, flags
from toys.sweeps import BAIRD, PSRO, assert_same_curves, endless, sweep, write
from toys.worker_failures import Saboteur, audit, survivors

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with cluster_or_skip(cpus=4, gpus=1) as started:
        yield started


def test_jobs_run_on_both_nodes_and_outlive_frozen_workers_and_a_lost_node(cluster, tmp_path):
    (cluster.private / "game.py").write_text("from neighbour import SIZE\ndef make(): return SIZE")
    (cluster.private / "neighbour.py").write_text("SIZE = 7")

    def use(pool):
        assert {cluster.node_of(pid) for pid in ready_pids(pool)} == {0, 1}
        assert run(pool, os.listdir, cluster.private).result == []
        assert run(pool, call_factory, f"python:{cluster.private}/game.py:make").result == 7
        variables = run(pool, lambda: dict(os.environ)).result
        assert (variables["PJRT_NPROC"], variables["CUDA_VISIBLE_DEVICES"]) == ("2", "0")
        weights = np.arange(10_000_000, dtype=np.float32)
        np.testing.assert_array_equal(run(pool, np.negative, weights).result, -weights)
        assert "ZeroDivisionError" in str(run(pool, lambda: 1 / 0).error)

    def freeze(pool):
        answered = run(pool, signal_once, tmp_path / "frozen", signal.SIGSTOP).result
        frozen = int((tmp_path / "frozen").read_text())
        assert answered not in (frozen, None)
        until(lambda: gone(frozen))

    def lose_a_node(pool):
        ready_pids(pool)
        pool.submit("long", (hang_once, tmp_path / "hung"))
        until(lambda: not wait([pool], 0.05) and (tmp_path / "hung").exists())
        node = cluster.node_of(next(worker["pid"] for worker in pool.workers() if worker["job"] == "long"))
        cluster.kill_node(node)
        with redirect_stderr(io.StringIO()) as said:
            assert cluster.node_of(drain(pool)["long"].result) == 1 - node
        assert 0 < max(map(len, said.getvalue().splitlines())) < 160
        cluster.add_node(node)
        pids = ready_pids(pool)
        assert {cluster.node_of(pid) for pid in pids} == {0, 1}
        return pids

    def scenario():
        with open_executor(cluster.address) as executor:
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
            needs, files = Resources(cpus=2, gpus=1), [f"python:{cluster.private}/game.py:make"]
            pool = Pool(executor, "learner", 2, obedient, needs, files, silence=4.0)
            use(pool)
            freeze(pool)
            return lose_a_node(pool)

    pids = cluster.call(scenario)
    until(lambda: all(map(gone, pids)))


def test_a_cluster_that_is_too_small_is_mentioned_at_once(cluster):
    def warnings(*pools):
        said = io.StringIO()
        with redirect_stderr(said), open_executor(cluster.address) as executor, ExitStack() as stack:
            for size, cpus in pools:
                stack.enter_context(Pool(executor, "pool", size, obedient, Resources(cpus)))
        return said.getvalue().count("has 8 CPUs and 2 GPUs, and its nodes cannot hold all the workers")

    crews = [(1, 4), (1, 3)], [(2, 4), (2, 1)], [(1, 5)]
    assert cluster.call(lambda: [warnings(*pools) for pools in crews]) == [0, 1, 1]


def test_a_users_connection_is_left_alone_and_impossible_needs_are_reported(cluster):
    def scenario():
        import ray

        ray.init(cluster.address)
        with open_executor(cluster.address) as executor:
            pool = Pool(executor, "huge", 1, obedient, Resources(gpus=8), startup=1.0)
            message = str(run(pool, os.getpid).error)
        assert ray.is_initialized()
        return message

    assert "is there a node with 1 CPUs and 8 GPUs free?" in cluster.call(scenario)


OWNER = """
import sys, time
from sparring.executors.backends import open_executor
from sparring.executors.pool import Pool
from toys.pool_handlers import obedient, ready_pids

with open_executor(sys.argv[1]) as executor, Pool(executor, "owned", 2, obedient) as pool:
    print(*ready_pids(pool), flush=True)
    time.sleep(600)
"""


def test_stopped_workers_and_actors_do_not_outlive_a_killed_owner(cluster):
    with cluster.start(sys.executable, "-c", OWNER, cluster.address, stdout=subprocess.PIPE) as owner:
        try:
            workers = [int(pid) for pid in owner.stdout.readline().split()]
            actors = [psutil.Process(pid).ppid() for pid in workers]
            assert psutil.Process(workers[0]).environ()["CUDA_VISIBLE_DEVICES"] == ""
            for pid in (*workers, actors[0]):
                os.kill(pid, signal.SIGSTOP)
        finally:
            owner.kill()
    until(lambda: all(map(gone, workers + actors)))


def test_pipeline_psro_on_a_shipped_game_outlives_a_node_and_its_coordinator(cluster):
    def start(*arguments):
        return cluster.start(sys.executable, "-m", "sparring", *arguments, stdout=subprocess.DEVNULL)

    game, folder = cluster.private / "poker.py", cluster.private / "run"  # The nodes can see neither.
    game.write_text("import sparring\ndef make(): return sparring.make_game('leduc_poker')")
    crew = ["--ray", cluster.address, "--workers", 2, "--cpus", 3, "--silence", 10, "--trust"]
    scheme = {"kind": "pipeline", "workers": 2, "payoffs": "sampled", "games": 64}
    settings = {"scheme": scheme, "gate.every": 10 * UPDATE, "evaluation.games": 0, "checkpoint.seconds": 0.5}
    saboteur = Saboteur(start, folder, crew, seed=0, cluster=cluster)
    saboteur.train(f"python:{game}:make", "--steps", "1G", *flags(settings))
    try:
        saboteur.harm("node")
        audit(saboteur.finish())
    finally:
        saboteur.process.kill()
    assert not survivors(saboteur.former_workers)


def test_a_sweep_gives_the_local_numbers_without_a_shared_folder(cluster, tmp_path):
    write(
        cluster.private / "hook.py", "class Hook:\n  def on_stage_end(self, stage, steps): return {'seen': 1}"
    )
    psro, out = PSRO | {"callbacks": ["python:hook.py:Hook"]}, cluster.private / "sweep"
    files = write(cluster.private / "tdc.json", BAIRD), write(cluster.private / "psro.json", psro)
    done = cluster.run(
        sys.executable, "-m", "sparring", "sweep", *files, "--out", out, "--ray", cluster.address
    )
    assert done.returncode == 0, done.stderr
    sweep(files, out=tmp_path)
    assert_same_curves(out, tmp_path)
    assert sparring.load_run(*out.glob("matrix/psro/*/seed-0")).metrics()[-1]["steps"] == PSRO["steps"]


@contextmanager
def started(cluster, *arguments):
    command = [sys.executable, "-m", "sparring", *arguments, "--ray", cluster.address, "--json"]
    with cluster.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_sweep_that_is_stopped_brings_back_the_run_that_was_under_way(cluster, tmp_path):
    out = cluster.private / "stopped"
    with started(cluster, "sweep", endless(tmp_path), "--out", out, "--runs", 3, "--workers", 1) as launcher:
        until(lambda: (tmp_path / "begun").exists() or launcher.poll())
        assert sparring.status(out).launchers[0].startswith(f"process {launcher.pid} on ")
        assert Library(out).page()["state"] == "active"
        assert sparring.stop(out).state == Library(out).page()["state"] == "stopped"
        assert "3 of the runs did not finish. They were stopped" in launcher.communicate()[1]
    (run,) = map(sparring.status, out.glob("*/*/*/seed-*"))
    assert (run.state, run.steps > 0) == ("stopped", True)


def test_a_run_and_a_sweep_that_lose_the_head_keep_their_work_and_say_so(tmp_path):
    folder, out = tmp_path / "run", tmp_path / "sweep"
    files = write(tmp_path / "tdc.json", BAIRD), endless(tmp_path)
    settings = flags({"evaluation.games": 0, "checkpoint.seconds": 3600})
    training = ["tic_tac_toe_ppo", "--out", folder, "--steps", "1G", "--evaluators", 0, *settings]

    def is_under_way():
        assert run.poll() is launcher.poll() is None
        return (
            (tmp_path / "begun").exists()
            and (log := folder / "metrics.jsonl").exists()
            and log.stat().st_size
        )

    with (
        cluster_or_skip(nodes=()) as lone,
        started(lone, "train", *training) as run,
        started(lone, "sweep", *files, "--out", out, "--workers", 1) as launcher,
    ):
        until(is_under_way, patience=400)
        logged = len((folder / "metrics.jsonl").read_text().splitlines())
        lone.kill_node("head")
        (trained, run_error), (swept, sweep_error) = run.communicate(), launcher.communicate()
    assert run.returncode == launcher.returncode == 1
    assert f"The Ray cluster at {lone.address} was lost" in run_error
    assert "Go on with `sparring resume`" in run_error
    assert "was lost" in sweep_error
    assert [json.loads(swept)[key] for key in ("state", "finished", "failed")] == ["stopped", 1, 0]
    saved = json.loads(trained)
    assert (saved["state"], saved["steps"] >= logged * UPDATE) == ("stopped", True)
    audit(sparring.resume(folder, steps=saved["steps"] + UPDATE, progress=False))


@pytest.mark.parametrize(("program", "number"), [("raylet", signal.SIGTERM), ("gcs_server", signal.SIGKILL)])
def test_a_head_that_ends_in_part_is_lost_too(program, number):
    def scenario(lone):
        with open_executor(lone.address) as executor, Pool(executor, "idle", 1, obedient) as pool:
            ready_pids(pool)
            lone.signal_on_head(program, number)
            with pytest.raises(ClusterLostError) as caught:
                until(lambda: wait([pool], 0.05))
        return str(caught.value)

    with cluster_or_skip(nodes=()) as lone:
        impatient = {"RAY_gcs_rpc_server_reconnect_timeout_s": "5"}  # Ray would wait a minute for its head.
        assert "was lost" in lone.call(scenario, lone, env=impatient)

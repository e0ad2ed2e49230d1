"""Sweeps through a real SLURM, which is started once."""

import json
import sys

import pytest

import sparring
from sparring.process import thread_count

from toys.clusters import cluster_or_skip
from toys.slurm import slurm_cluster
from toys.small_runs import SMALL, UPDATE, outcome
from toys.sweeps import BAIRD, assert_same_curves, callback, deadly, sweep, write

pytestmark = pytest.mark.slow

TEXT = """it's "odd" $(touch ran) `touch ran`; touch ran # & *"""


@pytest.fixture(scope="module")
def slurm():
    with cluster_or_skip(slurm_cluster) as started:
        yield started


@pytest.fixture
def launch(slurm, tmp_path):
    def run(*files, out, cluster, flags=(), status=0):
        flags = ["--out", out, "--slurm", write(tmp_path / "cluster.json", cluster), "--json", *flags]
        flags.append("--trust")  # The callbacks are not beside the files.
        variables = {"DIARY": str(tmp_path / "diary"), "PJRT_NPROC": str(thread_count())}
        done = slurm.run(
            sys.executable, "-m", "sparring", "sweep", *files, *flags, cwd=tmp_path, env=variables
        )
        assert done.returncode == status, [done.stderr, *(log.read_text() for log in out.rglob("*.out"))]
        return done.stderr if status else json.loads(done.stdout)

    return run


def test_arrays_give_the_local_numbers_and_no_work_is_queued_twice_or_lost(slurm, launch, tmp_path):
    file = write(
        tmp_path / f"{TEXT}.json", BAIRD | {"sweep": {"alpha": [0.001, 0.005, 0.01], "ratio": [1, 4]}}
    )
    cluster = {"account": "lab", "time": "2:59:00", "nodes": 1, "memPerCpu": "1G", "tasksPerNode": 2}
    cluster |= {"partition": "main", "options": {"comment": TEXT}}
    cluster |= {"output": "$HOME/job_%j.txt", "setup": ["echo prepared"]}
    out = tmp_path / TEXT

    def again(*flags):
        return launch(file, out=out, cluster=cluster, flags=["--runs", 3, *flags])

    slurm.ask("scontrol", "update", "PartitionName=main", "State=DOWN")
    try:
        first = again()
        assert (first["launched"], first["queued"], first["finished"]) == (18, 18, 0)
        assert [job["array"] for job in first["jobs"]] == [0, 0, 1]  # This cluster's arrays hold two.
        assert slurm.jobs("%a %l %C %m %P %k") == [f"lab 2:59:00 1 1G main {TEXT}"] * 3

        assert (again()["launched"], len(slurm.jobs())) == (0, 3)

        slurm.ask("scancel", f"{first['jobs'][1]['id']}_1")
        assert [job["settings"] for job in again()["jobs"]] == [{TEXT: [2, 3]}]
    finally:
        slurm.ask("scontrol", "update", "PartitionName=main", "State=UP")
    last = again("--wait")
    assert (last["launched"], last["queued"], last["finished"]) == (0, 0, 18)
    sweep(file, out=tmp_path / "local", runs=3)
    assert_same_curves(out, tmp_path / "local")
    assert not [*tmp_path.rglob("ran")]
    assert [log.read_text().split()[0] for log in slurm.folder.glob("job_*.txt")] == ["prepared"] * 3


def test_a_refusal_by_slurm_is_passed_on(slurm, launch, tmp_path):
    file, cluster = write(tmp_path / "baird.json", BAIRD), {"time": 5, "partition": "nowhere"}
    assert "nvalid partition" in launch(file, out=tmp_path / "out", cluster=cluster, status=2)
    assert not slurm.jobs()


def test_a_setting_that_kills_its_job_is_named_and_the_others_go_on(slurm, launch, tmp_path):
    cluster, out = {"time": 10, "setup": ["set -euo pipefail"]}, tmp_path / "out"
    error = launch(deadly(tmp_path), out=out, cluster=cluster, flags=["--runs", 2, "--wait"], status=1)
    assert "In setting 1 of deadly (problem.args.memory=9), its process died" in error
    found = [(each.runs, each.failed, each.best) for each in sparring.results(out)]
    assert found == [(2, 0, False), (0, 2, False), (2, 0, False)]


def test_self_play_resumes_after_its_time_limit_and_after_being_cancelled(slurm, launch, tmp_path):
    def diary():
        return (tmp_path / "diary").read_text().split() if (tmp_path / "diary").exists() else []

    experiment = {"game": "tic_tac_toe", "steps": 6 * UPDATE, "callbacks": [callback("AwaitSignals")]}
    fixed = {"sweep": {key: [value] for key, value in SMALL.items()}}
    files = write(tmp_path / "baird.json", BAIRD), write(tmp_path / "self_play.json", experiment | fixed)
    sweep(files, out=tmp_path / "local")
    options = {"out": tmp_path / "out", "cluster": {"time": "30:00", "nodes": 2}}

    (job,) = launch(*files, **options)["jobs"]  # Its first core is done long before its second.
    slurm.until(lambda: diary() == ["1", "2"] or not slurm.jobs())
    # The limit is brought so near that SLURM sends its warning the next time that it looks.
    (minutes,) = (int(used.split(":")[0]) for used in slurm.jobs("%M"))
    slurm.ask("scontrol", "update", f"JobId={job['id']}", f"TimeLimit={minutes + 2}")
    slurm.until(lambda: "SIGUSR2" in diary())
    slurm.ask("scontrol", "update", f"JobId={job['id']}", "TimeLimit=30")

    slurm.until(lambda: "4" in diary() or not slurm.jobs())
    assert "Restarts=1" in slurm.ask("scontrol", "show", "job", job["id"])
    slurm.ask("scancel", job["id"])
    slurm.until(lambda: not slurm.jobs())

    last = launch(*files, **options, flags=["--wait"])
    assert (last["launched"], last["finished"]) == (1, 2)
    assert diary() == ["1", "2", "SIGUSR2", "3", "4", "SIGTERM", "5", "6"]
    ours, unbroken = (sparring.load_run(*tmp_path.glob(f"{out}/*/*/*/seed-0")) for out in ("out", "local"))
    assert outcome(ours) == outcome(unbroken)
    assert_same_curves(tmp_path / "out", tmp_path / "local")

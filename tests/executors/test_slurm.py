"""Sweeps through a real SLURM, which is started once."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import sparring
from sparring.process import thread_count
from sparring.reporting.dashboard.library import Library

from toys.clusters import cluster_or_skip
from toys.slurm import slurm_cluster
from toys.small_runs import SMALL, UPDATE, outcome
from toys.sweeps import BAIRD, PSRO, assert_same_curves, callback, command, deadly, sweep, write

pytestmark = pytest.mark.slow

TEXT = """it's "odd" $(touch ran) `touch ran`; touch ran # & *"""


@pytest.fixture(scope="module")
def slurm():
    with cluster_or_skip(slurm_cluster) as started:
        yield started


@pytest.fixture(autouse=True)
def _empty_queue_afterwards(slurm):
    yield
    slurm.ask("scancel", "--partition=main")
    slurm.until(lambda: not slurm.jobs())


@pytest.fixture
def arguments(tmp_path):
    def of(files, out, cluster):
        flags = ["--out", out, "--slurm", write(tmp_path / "cluster.json", cluster), "--json"]
        return [sys.executable, "-m", "sparring", "sweep", *files, *flags, "--trust"]  # For the callbacks.

    return of


@pytest.fixture
def launch(slurm, arguments, tmp_path):
    def run(*files, out, cluster, flags=(), status=0, env=None):
        variables = {"DIARY": str(tmp_path / "diary"), "PJRT_NPROC": str(thread_count()), **(env or {})}
        done = slurm.run(*arguments(files, out, cluster), *flags, cwd=tmp_path, env=variables)
        assert done.returncode == status, [done.stderr, *(log.read_text() for log in out.rglob("*.out"))]
        return done.stderr if status else json.loads(done.stdout)

    return run


@pytest.fixture
def waiting(slurm, arguments, tmp_path):
    """Starts `sweep --wait` of one setting, and gives its process and a wait for words from it."""

    @contextmanager
    def start(cluster):
        words = arguments([write(tmp_path / "baird.json", BAIRD)], tmp_path / "out", cluster)

        def says(text):
            slurm.until(lambda: process.poll() is not None or text in (tmp_path / "said").read_text())
            assert text in (tmp_path / "said").read_text()

        with (tmp_path / "said").open("w") as said:
            process = slurm.start(*words, "--wait", stdout=subprocess.DEVNULL, stderr=said)
        try:
            yield process, says
        finally:
            process.kill()

    return start


def state_on_page(out):
    """It asks SLURM, so it is called within the cluster's namespace."""
    return Library(out).page()["state"]


def ask(slurm, verb, out):
    return json.loads(slurm.ask(sys.executable, "-m", "sparring", verb, out, "--json"))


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

    with slurm.holding_jobs():
        first = again()
        assert (first["launched"], first["queued"], first["finished"]) == (18, 18, 0)
        assert [job["array"] for job in first["jobs"]] == [0, 0, 1]  # This cluster's arrays hold two.
        assert slurm.jobs("%a %l %C %m %P %k") == [f"lab 2:59:00 1 1G main {TEXT}"] * 3

        assert (again()["launched"], len(slurm.jobs())) == (0, 3)

        slurm.ask("scancel", f"{first['jobs'][1]['id']}_1")
        found = ask(slurm, "status", out)
        assert (found["state"], found["queued"]) == ("queued", 12)
        assert [job["state"] for job in found["queue"]] == ["waiting", "waiting", "ended"]
        assert [job["settings"] for job in again()["jobs"]] == [{TEXT: [2, 3]}]
    last = again("--wait")
    assert (last["launched"], last["queued"], last["finished"]) == (0, 0, 18)
    sweep(file, out=tmp_path / "local", runs=3)
    assert_same_curves(out, tmp_path / "local")
    assert not [*tmp_path.rglob("ran")]
    assert [log.read_text().split()[0] for log in slurm.folder.glob("job_*.txt")] == ["prepared"] * 3


def test_a_refusal_by_slurm_is_passed_on(slurm, launch, tmp_path):
    file, cluster = write(tmp_path / "baird.json", BAIRD), {"time": 5, "partition": "nowhere"}
    error = launch(file, out=tmp_path / "out", cluster=cluster, status=2)
    assert error.count("invalid partition specified") == 1
    assert not slurm.jobs()
    assert ask(slurm, "status", tmp_path / "out")["queue"] == []


def test_a_sites_variables_are_defaults_and_the_cluster_file_overrides_them(slurm, launch, tmp_path):
    site = {"SBATCH_ACCOUNT": "site", "SBATCH_TIMELIMIT": "3", "SBATCH_JOB_NAME": "mine", "SBATCH_WAIT": "1"}
    site |= {"SBATCH_EXPORT": "NONE", "SBATCH_MEM_PER_NODE": "7", "SQUEUE_PARTITION": "other"}
    outer_job = {"SLURM_JOB_ID": "9999", "SLURM_MEM_PER_NODE": "5", "SLURM_ARRAY_TASK_ID": "4"}
    cluster = {"time": 11, "memPerCpu": "300M", "output": "logs/%x/%j.out", "options": {"parsable": True}}
    cluster["setup"] = ["set -euo pipefail", f"export DIARY={tmp_path}/exported"]
    file = write(tmp_path / "psro.json", PSRO | {"callbacks": [callback("DieOnce")]})
    options = {"out": tmp_path / "out", "cluster": cluster, "env": site | outer_job}

    assert "output: there is no folder logs" in launch(file, **options, status=2)
    (tmp_path / "logs").mkdir()
    with slurm.holding_jobs():
        assert launch(file, **options)["queued"] == 1
        assert slurm.jobs("%a %l %m") == ["site 11:00 300M"]
    last = launch(file, **options, flags=["--wait"])
    assert (last["launched"], last["finished"], last["state"]) == (0, 1, "finished")
    assert (tmp_path / "exported").exists()
    (log,) = tmp_path.glob("logs/sparring-*/*.out")
    assert "Beginning setting 0 of psro, with the seeds 0." in log.read_text()


def test_a_job_that_cannot_start_says_why_and_stop_cancels_it(slurm, waiting, tmp_path, monkeypatch):
    with waiting({"time": 5, "cpusPerTask": 3}) as (process, says):
        says("PartitionConfig. It cannot start as it is.")
        (id,) = slurm.jobs()
        says(f"Queued job {id}.")
        process.send_signal(signal.SIGINT)
        says("The jobs stay queued.")
    assert slurm.jobs() == [id]
    assert slurm.call(state_on_page, tmp_path / "out") == "active"

    with monkeypatch.context() as laptop:
        laptop.setenv("PATH", str(tmp_path))
        assert sparring.status(tmp_path / "out").state == "unknown"
        assert state_on_page(tmp_path / "out") == "unknown"
        assert f"Job {id} may still be queued" in command("stop", tmp_path / "out", status=1)

    stopped = ask(slurm, "stop", tmp_path / "out")
    assert (stopped["state"], stopped["queued"], slurm.jobs()) == ("stopped", 0, [])
    assert [(job["id"], job["reason"]) for job in stopped["queue"]] == [(id, "It was cancelled.")]
    assert slurm.call(state_on_page, tmp_path / "out") == "stopped"


def test_a_wait_outlasts_the_controller_and_then_names_a_setup_that_failed(slurm, waiting):
    cluster = {"time": 5, "setup": ["set -e", "no_such_module load"], "options": {"hold": True}}
    with waiting(cluster) as (process, says):
        says("JobHeld")
        with slurm.without_controller():
            says("The jobs stay queued, and the wait goes on.")
        slurm.ask("scontrol", "release", *slurm.jobs())
        assert process.wait() == 1
        says("It did not get past the cluster file's `setup`.")
        says("no_such_module: command not found")


@pytest.mark.parametrize(
    ("cluster", "cause"),
    [
        ({"output": "%j/job.out"}, "It never began: its node could not write the log"),
        ({"setup": ["export PYTHONPATH=site"]}, "(?s)Sparring could not run on its node.*for another Python"),
    ],
)
def test_a_job_that_ends_early_gives_its_own_cause(launch, tmp_path, cluster, cause):
    write(tmp_path / "site" / "cloudpickle.py", "raise ImportError('It was built for another Python.')")
    file, options = write(tmp_path / "baird.json", BAIRD), {"cluster": {"time": 5, **cluster}, "status": 1}
    assert re.search(cause, launch(file, out=tmp_path / "out", flags=["--wait"], **options))


def test_a_setting_that_kills_its_job_is_named_and_the_others_go_on(slurm, launch, tmp_path):
    cluster, out = {"time": 10, "setup": ["set -euo pipefail"]}, tmp_path / "out"
    error = launch(deadly(tmp_path), out=out, cluster=cluster, flags=["--runs", 2, "--wait"], status=1)
    assert "In setting 1 of deadly (problem.args.memory=9), its process died" in error
    found = [(each.runs, each.failed, each.best) for each in sparring.results(out)]
    assert found == [(2, 0, False), (0, 2, False), (2, 0, False)]


def test_an_unfinished_run_goes_on_after_its_project_has_moved(launch, tmp_path):
    def attempt(project, status):
        options = {"out": project / "out", "cluster": {"time": 10}, "flags": ["--wait"], "status": status}
        return launch(project / "psro.json", **options)

    write(
        tmp_path / "old" / "rules.py",
        "import sparring\ndef make(): return sparring.make_game('matrix', size=8)",
    )
    experiment = PSRO | {"game": "python:rules:make", "callbacks": [callback("StopOnce")]}
    assert "They were stopped" in attempt(write(tmp_path / "old" / "psro.json", experiment).parent, 1)
    assert attempt((tmp_path / "old").rename(tmp_path / "new place"), 0)["finished"] == 1
    assert (tmp_path / "diary").read_text().split() == [str(update) for update in range(1, 13)]


def test_a_job_without_requeues_says_whether_it_ran_out_of_time_or_died(slurm, launch, tmp_path, monkeypatch):
    out = tmp_path / "out"
    files = deadly(tmp_path), write(tmp_path / "psro.json", PSRO | {"callbacks": [callback("AwaitSignals")]})
    cluster = {"time": 10, "requeues": 0}
    _, job = launch(*files, out=out, cluster=cluster)["jobs"]
    slurm.until(lambda: (tmp_path / "diary").exists() and "2" in (tmp_path / "diary").read_text())
    slurm.ask("scancel", "--signal=USR2", f"{job['id']}_1")  # As SLURM warns of the time limit.
    slurm.until(lambda: not slurm.jobs())

    monkeypatch.setenv("PATH", str(tmp_path))  # The causes outlast SLURM's memory of the jobs.
    died, late = sparring.status(out).queue
    assert died.reason.startswith("A process of it died, and it had no requeues left.")
    assert late.reason.startswith("It saved at its time limit, and had no requeues left.")
    assert "no requeues left, of the 0" in late.last_lines[-1]


def test_self_play_resumes_after_its_time_limit_and_after_being_cancelled(slurm, launch, tmp_path):
    def diary():
        return (tmp_path / "diary").read_text().split() if (tmp_path / "diary").exists() else []

    experiment = {"game": "tic_tac_toe", "steps": 6 * UPDATE, "callbacks": [callback("AwaitSignals")]}
    fixed = {"sweep": {key: [value] for key, value in SMALL.items()}}
    files = write(tmp_path / "baird.json", BAIRD), write(tmp_path / "self_play.json", experiment | fixed)
    sweep(files, out=tmp_path / "local")
    options = {"out": tmp_path / "out", "cluster": {"time": "30:00", "nodes": 2, "setup": ["set -eu"]}}

    (job,) = launch(*files, **options)["jobs"]  # Its first core is done long before its second.
    slurm.until(lambda: diary() == ["1", "2"] or not slurm.jobs())
    # The limit is brought so near that SLURM sends its warning the next time that it looks.
    (minutes,) = (int(used.split(":")[0]) for used in slurm.jobs("%M"))
    slurm.ask("scontrol", "update", f"JobId={job['id']}", f"TimeLimit={minutes + 2}")
    slurm.until(lambda: "SIGUSR2" in diary())
    slurm.ask("scontrol", "update", f"JobId={job['id']}", "TimeLimit=30")

    slurm.until(lambda: "4" in diary() or not slurm.jobs())
    assert "Restarts=1" in slurm.ask("scontrol", "show", "job", job["id"])
    assert ask(slurm, "status", tmp_path / "out")["state"] == "running"
    (report,) = ask(slurm, "stop", tmp_path / "out")["queue"]
    assert (report["reason"], slurm.jobs()) == ("It was cancelled.", [])
    saves = re.findall(r"Saved setting 0 of self_play .* at step ([\d,]+)", Path(report["log"]).read_text())
    assert saves == [f"{updates * UPDATE:,}" for updates in (2, 4)]

    last = launch(*files, **options, flags=["--wait"])
    assert (last["launched"], last["finished"]) == (1, 2)
    assert diary() == ["1", "2", "SIGUSR2", "3", "4", "SIGTERM", "5", "6"]
    ours, unbroken = (sparring.load_run(*tmp_path.glob(f"{out}/*/*/*/seed-0")) for out in ("out", "local"))
    assert outcome(ours) == outcome(unbroken)
    assert_same_curves(tmp_path / "out", tmp_path / "local")

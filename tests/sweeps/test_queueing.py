"""How runs are cut into tasks and SLURM jobs. No SLURM is needed, or within reach."""

import json
import re
import shlex
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.executors.slurm import Listing
from sparring.executors.slurm_cluster import seconds_of
from sparring.executors.slurm_reports import of_ended
from sparring.sweeps.folder import SettingFolder
from sparring.sweeps.sweep_file import open_sweep
from sparring.sweeps.tasks import MissingRuns, tasks_of

from toys.sweeps import BAIRD, PSRO, command, sweep, write

CEDAR = {"account": "lab", "time": "2:59:00", "nodes": 32, "memPerCpu": "2G", "tasksPerNode": 2}
GRID = BAIRD | {"sweep": {"ratio": [2**power for power in range(13)], "alpha": [*range(8)]}}


@pytest.fixture(autouse=True)
def _without_slurm(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


@given(st.lists(st.sets(st.integers(0, 300)), min_size=6, max_size=6), st.integers(1, 40), st.integers(0, 6))
def test_each_run_is_in_exactly_one_task(seeds, workers, power):
    file = BAIRD | {"steps": 10**power, "sweep": {"alpha": [1, 2, 3], "rule": ["td", "tdc"]}}
    opened = open_sweep(file, {})
    missing = [
        MissingRuns("file", opened.family, setting, SettingFolder([]), (*sorted(seeds[setting.index % 2]),))
        for setting in opened.plan(1, 0).settings
    ]
    tasks = tasks_of(missing, workers)
    assert all(len({(runs.seeds, runs.setting.parameters["rule"]) for runs in task}) == 1 for task in tasks)
    cut = Counter((runs.setting.id, seed) for task in tasks for runs in task for seed in runs.seeds)
    assert cut == Counter((runs.setting.id, seed) for runs in missing for seed in runs.seeds)


def test_a_dry_run_prints_the_jobs_and_writes_nothing(tmp_path):
    """104 settings at 32 x 2 are jobs of 64 and 40, as in the format's own launcher."""
    file, cluster = write(tmp_path / "tdc.json", GRID), write(tmp_path / "cedar.json", CEDAR)
    lines = command(
        "sweep", file, "--out", tmp_path / "out", "--runs", 10, "--slurm", cluster, "--dry-run"
    ).splitlines()
    assert {"--account=lab", "--time=2:59:00", "--ntasks=32", "--mem-per-cpu=2G"} <= {*shlex.split(lines[0])}
    assert "--ntasks=20" in lines[2]
    assert lines[1:4:2] == ["  job 0: 640 runs of tdc 0-63", "  job 0: 400 runs of tdc 64-103"]
    assert "1,040 runs of tdc 0-103" in command(
        "sweep", file, "--out", tmp_path / "out", "--runs", 10, "--dry-run"
    )
    assert not (tmp_path / "out").exists()


def test_arrays_keep_to_the_limit(tmp_path):
    jobs = sweep(
        GRID, out=tmp_path, slurm={"time": 10, "tasksPerNode": 1, "maxArraySize": 50}, dry_run=True
    ).jobs
    assert Counter(job.array for job in jobs) == {0: 50, 1: 50, 2: 4}
    assert "--array=0-49" in jobs[0].sbatch


def test_short_settings_are_bundled_and_training_runs_are_not(tmp_path):
    cluster = {"time": 10, "partition": "gpu", "gpus": 1}
    jobs = sweep(GRID, PSRO, out=tmp_path, runs=3, slurm=cluster, dry_run=True).jobs
    assert [job.runs for job in jobs] == [312, 1, 1, 1]
    assert {"--partition=gpu", "--gpus-per-task=1"} <= {*shlex.split(jobs[0].sbatch)}


def test_check_shows_the_flags_of_a_cluster_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SCRATCH", "/scratch/me")
    optional = {"output": "$SCRATCH/job_%j.txt", "emailType": "END", "email": "me@example.org"}
    flags = json.loads(command("check", write(tmp_path / "cedar.json", CEDAR | optional), "--json"))["sbatch"]
    assert [flags[name] for name in ("output", "mail-type", "mail-user")] == [
        "/scratch/me/job_%j.txt",
        "END",
        "me@example.org",
    ]


def test_times_are_read_as_sbatch_reads_them():
    known = {"90": 5400, "1:30": 90, "2:59:00": 10_740, "1-2": 93_600, "1-0:30": 88_200, "1-0:0:5": 86_405}
    assert {time: seconds_of(time) for time in known} == known


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"account": "lab\nhostname"}, r"line 2: account: should be one line"),
        ({"account": "my\u00a0lab"}, r"line 2: account: has .* U\+00A0 NO-BREAK SPACE after 'my'"),
        ({"options": {"quiet": True}}, r"with --quiet, sbatch would not give the job's id"),
        ({"options": {"clusters": "east"}}, r"could not be followed. Set SLURM_CLUSTERS"),
        ({"time": "3 hours"}, r"line 3: time: should be a time"),
        ({"nodes": 0}, r"line 4: nodes: should be at least 1"),
        ({"memPerCpu": "plenty"}, r"line 5: memPerCpu: should be a whole amount"),
        ({"partiton": "gpu"}, r"line 7: partiton: unknown key.*'partition'"),
        ({"options": {"job-name": "mine"}}, r"sets --job-name itself"),
        ({"options": {"qos=1\nhostname": True}}, r"long name of an sbatch flag"),
    ],
)
def test_a_bad_cluster_file_is_refused_with_its_line(tmp_path, change, message):
    assert re.search(message, command("check", write(tmp_path / "cedar.json", CEDAR | change), status=2))


@pytest.mark.parametrize(
    ("stage", "logged", "listed", "reason"),
    [
        ("running", "", "OUT_OF_MEMORY", "ran out of memory"),
        ("setup", "", "TIMEOUT", "reached its time limit"),
        ("running", "DUE TO TIME LIMIT ", None, "reached its time limit"),
        ("running", "DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ", None, "Its node failed"),
        ("running", "", None, "was cancelled"),
        ("crashed", "DUE TO JOB REQUEUE ", None, "could not run"),
    ],
)
def test_why_a_job_ended_is_read_from_slurm_or_else_from_its_log(tmp_path, stage, logged, listed, reason):
    line = f"slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T10:00:00 {logged}***"
    write(tmp_path / "7.out", f"{line}\n\n")
    write(tmp_path / "0.stage", f"{stage}\n/on/the/cluster/7.out\n")
    report = of_ended("7", tmp_path, 0, listed and Listing("7", listed, "None"))
    assert (reason in report.reason, report.last_lines) == (True, (line,))


def test_a_launch_far_from_the_cluster_is_refused(tmp_path):
    file, cluster = write(tmp_path / "tdc.json", BAIRD), write(tmp_path / "cedar.json", CEDAR)
    assert "no sbatch here" in command("sweep", file, "--out", tmp_path / "out", "--slurm", cluster, status=2)
    assert not (tmp_path / "out").exists()


def test_a_dry_run_refuses_a_path_that_slurm_would_misread(tmp_path):
    with pytest.raises(InputError, match="SLURM would misread"):
        sweep(BAIRD, out=tmp_path / "100%", slurm=CEDAR, dry_run=True)

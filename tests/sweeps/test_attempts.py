"""A setting that kills its process stops no other, and is named."""

import json
import signal

import pytest

import sparring
from sparring.sweeps.folder import Attempt, SweepFolder, write_record
from sparring.sweeps.launch import Launch
from sparring.sweeps.sweep_file import open_sweep
from sparring.sweeps.tasks import TaskRunner

from toys.small_runs import QUICK_START, run_command
from toys.sweeps import BAIRD, deadly, sweep

GRID = BAIRD | {"sweep": {"alpha": [0.001, 0.002, 0.003]}}


def leave_mark(out, index, launch, times):
    """As a process would that died so many times."""
    missing = Launch([open_sweep(GRID, {})], SweepFolder(out), 2, 0, None, dry_run=True).missing()
    (place := missing[index].folder.home).mkdir(parents=True)
    mark = Attempt(seeds=[0, 1], launch=launch, alone=times)
    write_record(place / "started-0-1.json", "attempt", mark)
    return missing


def test_a_setting_that_was_begun_and_never_ended_goes_last_and_alone(tmp_path, caplog):
    leave_mark(tmp_path, 0, "earlier", 1)
    for launcher in ({}, {"slurm": {"time": 5, "maxArraySize": 9}}):
        jobs = sweep(GRID, out=tmp_path, runs=2, dry_run=True, **launcher).jobs
        assert [job.settings["experiment"] for job in jobs] == [[1, 2], [0]]
    assert sweep(GRID, out=tmp_path, runs=2).finished == 6
    assert "began setting 0 of experiment (alpha=0.001)" in caplog.text
    assert not [*tmp_path.rglob("started-*")]


@pytest.mark.parametrize(
    ("launch", "deaths", "finished"), [("this", 1, 2), ("this", 2, 0), ("earlier", 2, 2)]
)
def test_a_job_gives_a_setting_up_once_it_has_died_of_it_twice(tmp_path, launch, deaths, finished):
    missing = leave_mark(tmp_path, 1, launch, deaths)
    TaskRunner(None, "this").run_on_slurm(missing, lambda: False)
    stored = [runs.folder.stored() for runs in missing]
    assert [len(each.finished) for each in stored] == [2, finished, 2]
    assert finished or "In setting 1 of experiment (alpha=0.002), its process died" in stored[1].failed[0]


@pytest.mark.slow
def test_the_launch_after_a_deadly_one_does_the_others_first(tmp_path):
    arguments = ["sweep", deadly(tmp_path), "--out", tmp_path / "out", "--runs", 2]
    first, second = (run_command(*arguments, env=QUICK_START) for _ in range(2))
    assert first.returncode == second.returncode == -signal.SIGKILL
    assert "began setting 1 of deadly (problem.args.memory=9)" in second.stderr
    assert [each.runs for each in sparring.results(tmp_path / "out")] == [2, 0, 2]


@pytest.mark.slow
def test_workers_name_the_deadly_setting_and_do_the_others(tmp_path):
    arguments = ["sweep", deadly(tmp_path), "--out", tmp_path / "out", "--runs", 2, "--workers", 1, "--json"]
    done = json.loads(run_command(*arguments, env=QUICK_START).stdout)
    assert (done["finished"], done["failed"]) == (4, 2)
    assert "setting 1 of deadly" in done["errors"][0]

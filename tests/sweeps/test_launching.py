"""Sweeps that run on this machine."""

import json
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparring
from sparring.executors import backends
from sparring.prediction import running
from sparring.prediction.settings import Prediction
from sparring.reporting.views.sweep import overview

from toys.pool_handlers import until
from toys.small_runs import SMALL, UPDATE, run_command, start_command
from toys.sweeps import BAIRD, PSRO, assert_same_curves, callback, command, endless, stamps, sweep, write
from toys.worker_failures import Unreliable

CHOOSY = """
from sparring.prediction.choices import ProblemChoice
from sparring.prediction.problems import make_problems

def make(rng):
    if rng.random() < {share}:
        raise RuntimeError("not this one")
    return make_problems(ProblemChoice(kind="baird"), [0])[0]
"""


def alphas(*values):
    return BAIRD | {"sweep": {"alpha": [*values]}}


def test_another_launch_does_only_what_is_missing(tmp_path):
    out = tmp_path / "out"
    assert sweep(alphas(0.001, 0.002), out=out, runs=2).launched == 4
    before = stamps(out)
    assert sweep(alphas(2e-3, 1e-3), out=out, runs=2).launched == 0
    assert sweep(alphas(0.001, 0.002), out=out, runs=4).launched == 4
    done = sweep(alphas(0.001, 0.003, 0.002, 0.004), out=out, runs=4)
    assert (done.settings, done.launched, done.finished, done.failed) == (4, 8, 16, 0)
    assert before.items() <= stamps(out).items()

    (direct,) = running.run([Prediction.model_validate(BAIRD | {"alpha": 0.002})], range(4))
    kept = sparring.load_results(out, metrics="rmsve").query("alpha == 0.002").sort_values(["seed", "step"])
    np.testing.assert_allclose(kept["value"], direct.metrics["rmsve"].ravel(), rtol=1e-12)
    assert [*out.glob("baird/experiment/alpha=0.002-*/seeds-2-3.safetensors")]


def test_an_edited_file_never_shows_old_results_as_its_own(tmp_path):
    sweep(alphas(0.001, 0.002), out=tmp_path, runs=2)
    assert sweep(alphas(0.001, 0.002) | {"ratio": 2}, out=tmp_path, runs=2).launched == 4
    found = sparring.results(tmp_path)
    assert [(each.parameters["ratio"], each.current) for each in found] == [(2, True)] * 2 + [(1, False)] * 2
    assert [each.current for each in found if each.best] == [True]
    assert sweep(alphas(0.001, 0.002), out=tmp_path, runs=2).launched == 0
    assert sparring.results(tmp_path, best=True)[0].parameters["ratio"] == 1


def test_equal_settings_share_their_runs(tmp_path):
    file = {"agent": "TD", "problem": "Baird", "steps": 100}
    done = sweep(file | {"metaParameters": {"alpha": 0.001, "ratio": [1, 1.0, 2]}}, out=tmp_path, runs=2)
    assert (done.settings, done.finished, done.launched) == (2, 4, 2)
    first, second = sparring.results(tmp_path)
    assert (first.index, second.index, second.parameters["ratio"]) == (0, 2, 2)
    assert first.metrics == second.metrics


def test_files_of_one_name_stay_apart(tmp_path):
    files = [
        write(tmp_path / name / "tdc.json", alphas(0.001, last))
        for name, last in (("a", 0.002), ("b", 0.003))
    ]
    done = sweep(*files, files[0], alphas(0.001), alphas(0.002), out=tmp_path / "out", runs=2)
    assert (done.settings, done.launched) == (6, 6)
    names = [each.experiment for each in sparring.results(tmp_path / "out", best=True)]
    assert names == ["b-tdc", "experiment", "experiment-5", "tdc"]


def test_index_and_seed_choose_the_runs(tmp_path):
    file, out = write(tmp_path / "tdc.json", alphas(0.001, 0.002, 0.003)), tmp_path / "out"
    done = json.loads(
        command("sweep", file, "--out", out, "--index", 1, "--runs", 2, "--seed", 100, "--json")
    )
    assert (done["settings"], done["finished"], done["failed"]) == (1, 2, 0)
    runs = sparring.load_results(out, metrics="rmspbe", curves=False)
    assert runs[["alpha", "seed"]].to_numpy().tolist() == [[0.002, 100], [0.002, 101]]
    assert (overview(out)["runs"], overview(out)["finished"]) == (6, 2)


def test_a_diverged_run_is_recorded_and_not_repeated(tmp_path):
    done = sweep(alphas(1e30, 0.001), out=tmp_path, runs=2)
    assert (done.finished, done.diverged, done.failed) == (4, 2, 0)
    lost, kept = json.loads(command("results", tmp_path, "--json"))
    assert (lost["diverged"], lost["metrics"]["rmspbe"]["auc"], kept["best"]) == (2, None, True)
    assert sweep(alphas(1e30, 0.001), out=tmp_path, runs=2).launched == 0


def test_a_failed_run_stops_no_other_and_is_tried_again(tmp_path):
    write(tmp_path / "choosy.py", CHOOSY.format(share=0.5))
    file, out = write(tmp_path / "own.json", BAIRD | {"problem": "python:choosy.py:make"}), tmp_path / "out"
    assert "not this one" in command("sweep", file, "--out", out, "--runs", 6, status=1)
    (result,) = sparring.results(out)
    assert min(result.runs, result.failed) > 0
    assert result.runs + result.failed == 6
    statuses = sparring.load_results(out, metrics="rmsve", curves=False)["status"].tolist()
    assert statuses == ["finished"] * result.runs + ["failed"] * result.failed
    assert sweep(file, out=out, runs=6).launched == result.failed


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + b"x" * 9], ids=["cut", "changed"]
)
def test_a_damaged_result_is_left_out_and_done_again(tmp_path, damage, caplog):
    sweep(alphas(0.001, 0.002), out=tmp_path, runs=2)
    whole, file = sparring.results(tmp_path), min(stamps(tmp_path))
    file.write_bytes(damage(file.read_bytes()))
    assert [(each.runs, each.missing) for each in sparring.results(tmp_path)] == [(0, 2), (2, 0)]
    assert f"{file} is damaged" in caplog.text
    assert sweep(alphas(0.001, 0.002), out=tmp_path, runs=2).launched == 2
    assert [each.metrics for each in sparring.results(tmp_path)] == [each.metrics for each in whole]


def test_merged_folders_hold_each_run_once(tmp_path):
    file, (here, there, whole, merged) = alphas(0.001, 0.002), (tmp_path / name for name in "abcd")
    sweep(file, out=here, runs=4)
    sweep(file, out=there, runs=4, seed=2)
    sweep(file, out=whole, runs=6)
    assert [each.runs for each in sparring.results(here, there)] == [6, 6]
    assert "Added 12 runs" in command("merge", here, there, "--out", merged)
    assert sparring.merge(there, out=merged)["added"] == 0
    shutil.copytree(there, here, dirs_exist_ok=True)  # As rsync would.
    for folder in (merged, here):
        assert_same_curves(folder, whole)
        assert sweep(file, out=folder, runs=6).launched == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--runs 0", "--runs 0: should be at least 1"),
        ("--runs 1e7", "are 20,000,000 runs"),
        ("--index 2", "has the settings 0 to 1"),
        ("--workers 0", "--workers 0"),
        ("--wait", "--wait is for --slurm"),
        ("--gpus 1", "Add --workers"),
        ("--slurm cluster.json --workers 2", "Drop --workers"),
        ("--slurm nowhere.json", "no file nowhere.json"),
        ("--game tic_tac_toe", "plays no game"),
        ("--out tdc.json", "is a file"),
    ],
)
def test_bad_flags_are_refused_and_nothing_is_written(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    file = write(tmp_path / "tdc.json", alphas(0.001, 0.002))
    assert message in command("sweep", file, "--out", "out", *flags.split(), status=2)
    assert [*tmp_path.iterdir()] == [file]


def test_each_psro_run_of_a_sweep_is_the_run_that_train_makes(tmp_path):
    out, file = tmp_path / "out", PSRO | {"sweep": {"scheme.workers": [1, 2]}}
    assert sweep(file, out=out, runs=2).finished == 4
    (best,) = (
        each for each in sparring.results(out, by="final", write_best=tmp_path / "best.yaml") if each.best
    )
    assert (best.ranked_by, best.lower_is_better) == ("exploitability", True)
    runs = [
        sparring.train(tmp_path / "best.yaml", out=tmp_path / f"{seed}", seed=seed, progress=False)
        for seed in (0, 1)
    ]
    mean = np.mean([run.status().exploitability for run in runs])
    assert best.metrics["exploitability"]["final"] == pytest.approx(mean)
    assert sparring.status(f"{best.folder}/seed-1").weights_sha256 == runs[1].status().weights_sha256
    assert sweep(tmp_path / "best.yaml", out=out, runs=2).launched == 0

    figure = sparring.plot(out, runs[0], x="seconds", parameter="scheme.workers", out=tmp_path / "figure.svg")
    for text in ("exploitability", "seconds", "scheme.workers=1 (n=2)", "scheme.workers=2 (n=2)", ">0<"):
        assert text in figure.read_text()


def test_code_that_is_edited_during_a_sweep_files_nothing_under_the_old_id(tmp_path):
    edit = "from pathlib import Path\nclass Edit:\n  def on_update(self, _): Path(__file__).write_text('')"
    file = PSRO | {"callbacks": [f"python:{write(tmp_path / 'hook.py', edit)}:Edit"]}
    done = sweep(file, out=tmp_path / "out", runs=2)
    assert (done.finished, done.failed) == (1, 1)
    assert "has changed since the sweep was launched" in done.errors[0]


def test_a_stopped_run_is_reported_and_goes_on_elsewhere_after_a_merge(tmp_path, monkeypatch):
    there, here, diary = tmp_path / "there", tmp_path / "here", tmp_path / "diary"
    monkeypatch.setenv("DIARY", str(diary))
    file = write(tmp_path / "psro.json", PSRO | {"callbacks": [callback("StopOnce")]})
    assert "1 of the runs did not finish" in command("sweep", file, "--out", there, status=1)
    sparring.merge(there, out=here)
    monkeypatch.setattr(backends, "open_executor", Unreliable(seed=0, losses=0).opened)
    assert sweep(file, out=here, ray="a stand-in", workers=1).finished == 1
    assert sparring.status(*here.glob("*/*/*/seed-0")).state == "finished"
    assert diary.read_text().split() == [str(update) for update in range(1, 13)]


@pytest.mark.slow
def test_a_stopped_run_goes_on_after_its_code_and_its_first_policy_have_moved(tmp_path, monkeypatch):
    monkeypatch.setenv("DIARY", str(tmp_path / "diary"))
    old, new = tmp_path / "old", tmp_path / "new"
    write(old / "rules.py", "import sparring\ndef make(): return sparring.make_game('tic_tac_toe')")
    shutil.copy(callback("StopOnce").split(":")[1], old / "hooks.py")
    settings = SMALL | {"game": f"python:{old}/rules.py:make", "evaluation.games": 0, "gate.every": UPDATE}
    sparring.train("tic_tac_toe", out=old / "first", steps=UPDATE, overrides=settings, progress=False)
    experiment = {
        "game": "python:rules.py:make",
        "start_from": "first",
        "callbacks": ["python:hooks.py:StopOnce"],
    }
    write(old / "more.json", experiment | {"steps": 6 * UPDATE})
    del settings["game"]
    assert sweep(old / "more.json", out=old / "out", overrides=settings).state == "stopped"
    old.rename(new)
    done = sweep(new / "more.json", out=new / "out", overrides=settings)
    assert (done.errors, done.finished) == ([], 1)
    assert (tmp_path / "diary").read_text().split() == ["1", "2", "3", "4", "5", "6"]


@pytest.mark.parametrize("workers", [None, pytest.param(1, marks=pytest.mark.slow)])
def test_a_sweep_is_stopped_through_its_folder_and_saves_the_run_that_is_under_way(tmp_path, workers):
    out = tmp_path / "out"
    with ThreadPoolExecutor() as threads:
        launch = threads.submit(sweep, endless(tmp_path), out=out, runs=3, workers=workers)
        until(lambda: (tmp_path / "begun").exists() or launch.done())
        live = sparring.status(out)
        stopped = sparring.stop(out)
    assert (live.state, live.interrupted) == ("running", [])
    assert live.launchers == [f"process {os.getpid()} on {socket.gethostname()}"]
    assert (stopped.state, stopped.launchers, stopped.runs, launch.result().finished) == ("stopped", [], 3, 0)
    (run,) = map(sparring.status, out.glob("*/*/*/seed-*"))
    assert (run.state, run.steps > 0) == ("stopped", True)
    assert command("stop", out) == f"{out} (stopped)\n1 setting, 3 runs: 0 finished.\n"


def test_status_and_results_give_a_failures_whole_cause(tmp_path):
    write(tmp_path / "choosy.py", CHOOSY.format(share=1).replace("not this", "far " * 30 + "from this"))
    file, out = write(tmp_path / "own.json", BAIRD | {"problem": "python:choosy.py:make"}), tmp_path / "out"
    sweep(file, alphas(0.001, 0.002), out=out)
    found = sparring.status(out)
    assert (found.state, found.settings, found.finished, found.failed) == ("failed", 3, 2, 1)
    assert "far from this one" in command("status", out)
    assert "far from this one" in command("results", out)


@pytest.mark.slow
def test_a_sweep_that_is_killed_completes_with_the_same_results_and_repeats_nothing(tmp_path):
    rules = BAIRD | {"sweep": {"rule": ["td", "gtd2", "tdc", "htd"], "alpha": [0.001, 0.002]}}
    psro = PSRO | {"checkpoint": {"seconds": 1e-6}, "callbacks": [callback("DieOnce")]}
    files, out = (
        [write(tmp_path / "rules.json", rules), write(tmp_path / "psro.json", psro)],
        tmp_path / "out",
    )
    arguments, variables = ["sweep", *files, "--runs", 3, "--out", out], {"DIARY": str(tmp_path / "diary")}
    variables["XLA_FLAGS"] = os.environ["XLA_FLAGS"]  # To share this process's compiled code.

    with start_command(*arguments, env=variables) as process:
        try:
            until(lambda: stamps(out) or process.poll())
        finally:
            process.kill()
    early = stamps(out)
    put_off = len({mark.parent for mark in out.rglob("started-*")} - {file.parent for file in early})
    assert run_command(*arguments, env=variables).returncode == -signal.SIGKILL
    assert (sparring.status(out).state, sparring.status(out).launchers) == ("stopped", [])
    late = stamps(out)
    assert 0 < len(early) <= len(late) == 8 - put_off + 1  # What the kill interrupted goes last.

    done = run_command(*arguments, "--workers", 2, "--json", env=variables)
    assert done.returncode == 0, done.stderr
    assert (json.loads(done.stdout)["launched"], json.loads(done.stdout)["finished"]) == (2 + 3 * put_off, 27)
    assert early.items() <= late.items() <= stamps(out).items()
    assert len((tmp_path / "diary").read_text().split()) == 3 * 12 + 1  # The update that the kill cut short.
    sweep(files, out=tmp_path / "unbroken", runs=3)
    assert_same_curves(out, tmp_path / "unbroken")

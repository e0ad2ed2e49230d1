"""Launching into a folder that has results: which of them still count."""

import time
from typing import Literal

import pytest

import sparring
from sparring.errors import InputError
from sparring.prediction.settings import Prediction
from sparring.sweeps import prediction, training
from sparring.sweeps.folder import SweepFolder

from toys.sweeps import BAIRD, PSRO, command, sweep, write

SCALED = """
import dataclasses, json, pathlib
from sparring.prediction.choices import ProblemChoice
from sparring.prediction.problems import make_problems

def make(rng):
    baird = make_problems(ProblemChoice(kind="baird"), [0])[0]
    scale = json.loads(pathlib.Path(__file__).with_name("scale.json").read_text())
    return dataclasses.replace(baird, initial_weights=scale * baird.initial_weights)
"""


class Later(Prediction):
    """The settings of a later release, with one more key and another default."""

    record_every: int = 25
    novelty: Literal["auto", "off"] = "auto"


def alphas(*values):
    return BAIRD | {"sweep": {"alpha": [*values]}}


def test_a_folder_outlives_new_keys_and_keeps_its_defaults(tmp_path, monkeypatch, caplog):
    sweep(alphas(0.001, 0.002), out=tmp_path, runs=2)
    monkeypatch.setattr(prediction, "Prediction", Later)
    assert sweep(alphas(0.001, 0.002), out=tmp_path, runs=2).launched == 0
    assert "keeps the defaults of its first launch: record_every=10." in caplog.text

    assert sweep(alphas(0.001, 0.002, 0.003), out=tmp_path, runs=2).launched == 2
    assert [point.experiment["record_every"] for point in SweepFolder(tmp_path).plans()[-1].settings] == [
        10
    ] * 3
    for change in ({"record_every": 25}, {"novelty": "off"}):
        assert sweep(alphas(0.001) | change, out=tmp_path, runs=2, dry_run=True).launched == 2


def test_a_default_that_is_decided_otherwise_repeats_nothing(tmp_path, monkeypatch):
    file = {key: value for key, value in PSRO.items() if key != "scheme"} | {"scheme": "pipeline"}
    sweep(file, out=tmp_path)
    decide = training._resolved

    def with_more_learners(*args, **options):
        resolved = decide(*args, **options)
        return resolved.replace(scheme=resolved.scheme.replace(workers=resolved.scheme.workers + 1))

    monkeypatch.setattr(training, "_resolved", with_more_learners)
    assert sweep(file, out=tmp_path, runs=2).launched == 1
    assert sparring.load_run(*tmp_path.glob("*/*/*/seed-1")).experiment["scheme"]["workers"] == 3


def test_a_key_that_is_taken_out_of_the_file_makes_a_new_setting(tmp_path):
    sweep(alphas(0.001) | {"ratio": 4}, out=tmp_path, runs=2)
    assert sweep(alphas(0.001), out=tmp_path, runs=2, dry_run=True).launched == 2


def test_a_strangers_plan_adds_no_code_to_the_file(tmp_path):
    sweep(PSRO, out=tmp_path / "out")
    (plan,) = (folder := SweepFolder(tmp_path / "out")).plans()
    gate = f"python:{write(tmp_path / 'theirs.py', 'raise SystemExit')}:make"
    plan.settings[0].experiment["matchmaker"] = {"kind": "python", "factory": gate}
    plan.defaults["matrix"]["shaping"] = gate
    folder.write_plan(plan)
    assert sweep(PSRO, out=tmp_path / "out", runs=2).finished == 2


@pytest.mark.slow
def test_edited_data_is_never_shown_as_current(tmp_path):
    write(tmp_path / "scaled.py", SCALED)
    scale, out = write(tmp_path / "scale.json", "1"), tmp_path / "out"
    file = write(tmp_path / "own.json", BAIRD | {"problem": "python:scaled.py:make"})
    sweep(file, out=out, runs=2)
    (before,) = sparring.results(out, best=True)

    time.sleep(0.02)  # A file system's clock is coarse.
    write(scale, "3")
    assert [(each.current, each.best) for each in sparring.results(out)] == [(False, False)]
    assert "scale.json has been edited" in command("plot", out, status=2)
    assert "textbf" not in command("results", out, "--format", "latex")
    with pytest.raises(InputError, match="--as-launched"):
        sparring.results(out, best=True)
    assert sparring.results(out, best=True, as_launched=True) == [before]

    assert sweep(file, out=out, runs=2).launched == 2
    (after,) = sparring.results(out, best=True)
    assert after.metrics["rmsve"]["auc"] == pytest.approx(3 * before.metrics["rmsve"]["auc"])
    write(scale, "1")
    assert sweep(file, out=out, runs=2).launched == 0


def test_check_runs_none_of_the_code_that_a_sweep_names(tmp_path):
    write(tmp_path / "loud.py", "raise RuntimeError('it ran')")
    file = write(tmp_path / "own.json", alphas(1, 2) | {"problem": "python:loud.py:make"})
    found = sparring.check(file)
    assert [each["name"] for each in found["code"]] == [f"python:{tmp_path}/loud.py:make"]
    assert "loud.py" in command("check", file).splitlines()[-1]
    assert "it ran" in command("check", file, "--trust", status=2)
    installed = write(tmp_path / "theirs.json", BAIRD | {"problem": "python:os:getcwd"})
    assert "--trust" in command("sweep", installed, "--out", tmp_path / "out", status=2)

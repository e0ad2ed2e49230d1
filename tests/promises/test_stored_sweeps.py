"""Sweeps that the first release finished are not run again, unless they were not what their files say.

That release wrote format-1-sweeps/out in /sweep-samples, with one seed. Only `by_file` keeps
its run's folder whole.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

import sparring
from sparring.errors import InputError
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.history import History
from sparring.sweeps.sweep_file import open_sweep

from toys.sweeps import sweep

SAMPLES = Path(__file__).with_name("format-1-sweeps")


@pytest.fixture(autouse=True)
def _a_copy_of_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(SAMPLES, tmp_path / "samples"))
    monkeypatch.syspath_prepend(copy)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for file in copy.glob("*.*"):
        os.utime(file, (0, 0))  # A checkout does not keep the times.
    yield
    for name in ("prizes", "bonus"):
        sys.modules.pop(name, None)


def new_runs(name, **options):
    return sweep(f"{name}.yaml", out=f"out/{name}", dry_run=True, **options).launched


def here(name):
    """Make a plan name its file where that is now."""
    (plan,) = Path("out", name, "plans").iterdir()
    plan.write_text(plan.read_text().replace("/sweep-samples", str(Path.cwd())))


@pytest.mark.parametrize("name", ["by_file", "by_module", "rival"])
def test_a_finished_sweep_launches_nothing(name):
    before = sparring.results(f"out/{name}")
    for _ in range(2):  # The first launch writes the plan in today's format.
        assert sweep(f"{name}.yaml", out=f"out/{name}").launched == 0
    assert sparring.results(f"out/{name}") == before


@pytest.mark.parametrize("name", ["by_file", "by_module"])
@pytest.mark.parametrize("file", ["prizes.py", "bonus.py", "prize.json"])
def test_a_game_that_was_edited_is_run_again(name, file):
    Path(file).write_text(Path(file).read_text() + "\n")
    assert new_runs(name) == 1


def test_a_key_that_is_changed_or_taken_out_makes_a_new_setting():
    assert new_runs("rival", overrides={"ppo.discount": 0.99}) == 0
    assert new_runs("rival", overrides={"ppo.discount": 1}) == 2
    assert new_runs("rival", overrides={"curiosity": {}}) == 2
    Path("rival.yaml").write_text(Path("rival.yaml").read_text().replace("network: {hidden: [4]}", ""))
    assert new_runs("rival") == 2


@pytest.mark.slow
def test_more_seeds_and_more_values_take_the_stored_defaults():
    done = sweep("by_file.yaml", out="out/by_file", runs=2, overrides={"sweep.ppo.epochs": [4, 1]}, index=0)
    assert (done.launched, done.finished) == (1, 2)
    old, new = (
        sparring.load_run(*Path("out/by_file").glob(f"*/*/*/seed-{seed}")).experiment for seed in (0, 1)
    )
    (plan,) = (each for each in SweepFolder(Path("out/by_file")).plans() if each.runs == 2)
    for setting in (old, new, plan.settings[1].experiment):
        assert (setting["ppo"]["discount"], setting["shaping"], setting["evaluation"]["score"]) == (
            0.99,
            None,
            "ranks",
        )

    sparring.results("out/by_file", where=["ppo.epochs=4"], write_best="best.json")
    assert sweep("best.json", out="out/by_file", runs=2, dry_run=True).launched == 0


def test_a_new_value_takes_the_old_defaults_of_the_gate_that_its_scheme_chooses():
    sweep("oracle.yaml", out="out/oracle", overrides={"sweep.scheme.kind": ["naive", "pipeline"]}, index=0)
    old, new = SweepFolder(Path("out/oracle")).plans()[-1].settings
    assert old.experiment["gate"] == new.experiment["gate"]


def test_a_default_within_the_stages_is_kept():
    assert sweep("teams.yaml", out="out/teams", dry_run=True).launched == 0
    history = History(SweepFolder(Path("out/teams")))
    file = open_sweep("teams.yaml", {"ppo.epochs": 1})
    rewards = [
        file.plan(1, 0, each).settings[0].experiment["stages"][0]["rewards"] for each in (history, None)
    ]
    assert rewards == ["own", "team"]


@pytest.mark.parametrize(("name", "key"), [("traces", "rule.lambda"), ("oracle", "scheme.")])
def test_a_setting_that_lost_the_files_keys_is_outdated(name, key):
    here(name)
    kept, lost = sparring.results(f"out/{name}")
    assert (kept.current, lost.current, kept.best) == (True, False, False)
    assert f"without the file's {key}" in kept.undecided
    assert sweep(f"{name}.yaml", out=f"out/{name}").launched == 1
    assert [(each.index, each.current) for each in sparring.results(f"out/{name}")] == [
        (0, True),
        (1, True),
        (1, False),
    ]


def test_a_sweep_over_a_misspelt_key_is_outdated():
    assert [(each.current, each.best) for each in sparring.results("out/slip")] == [(False, False)] * 2
    with pytest.raises(InputError, match="Did you mean 'ratio'"):
        sweep("slip.json", out="out/slip")

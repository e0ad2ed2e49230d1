"""The released runs of every scheme, algorithm, trunk and built-in game open, play and resume."""

import json
import shutil
from pathlib import Path

import pytest

import sparring

from toys import stored_runs

SAMPLES = Path(__file__).with_name("format-1-runs")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
QUICK = ("pipeline",)
ABOUT_THE_MACHINE = ("threads", "Since the run started")


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in EXPECTED]
)
def test_a_run_opens_plays_and_goes_on_with_all_its_state(name, tmp_path, caplog):
    run, expected = sparring.load_run(shutil.copytree(SAMPLES / name, tmp_path / name)), EXPECTED[name]
    assert json.loads(json.dumps(stored_runs.summary(run))) == expected
    metrics, members = run.metrics(), expected["members"]

    result = sparring.match(run.path, run, "random", games=8)
    assert result.wins + result.draws + result.losses == 8

    resumed = sparring.resume(run, steps=2 * expected["steps"], progress=False)
    after = stored_runs.summary(resumed)
    assert after["steps"] == 2 * expected["steps"]
    assert after["members"][: len(members)] == members
    assert len(after["members"]) > len(members)
    assert resumed.metrics()[: len(metrics)] == metrics
    notices = [record.getMessage() for record in caplog.records if record.name.startswith("sparring")]
    assert [each for each in notices if not any(words in each for words in ABOUT_THE_MACHINE)] == []


def test_the_samples_cover_every_released_scheme_and_algorithm():
    experiments = [sparring.load_run(SAMPLES / name).experiment for name in EXPECTED]
    assert {each["algorithm"] for each in experiments} == {"ppo", "dqn", "sac", "exact", "mixing"}
    assert {each["scheme"]["kind"] for each in experiments} == {
        *("self_play", "league", "nfsp", "pipeline", "sequential"),
        *("naive", "dch", "rectified", "fictitious_play", "anytime"),
    }

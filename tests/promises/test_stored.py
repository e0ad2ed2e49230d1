"""What a release has stored opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

import sparring

from toys import stored_samples

FORMATS = sorted(path.name for path in Path(__file__).parent.glob("format-?"))
RUNS = [
    pytest.param(release, name, marks=[pytest.mark.slow] * (name not in ("self_play", "psro")))
    for release in FORMATS
    for name in sorted(path.parent.name for path in Path(__file__).with_name(release).glob("*/manifest.json"))
]


@pytest.fixture(autouse=True)
def _a_copy_of_the_samples(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(release), tmp_path / "samples"))


def assert_holds(found, expected, where="all"):
    """Later releases may add keys."""
    if isinstance(expected, list):
        assert len(found) == len(expected), where
        found, expected = dict(enumerate(found)), dict(enumerate(expected))
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    else:
        assert found == (pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected), (
            where
        )


@pytest.mark.parametrize("release", FORMATS)
def test_everything_reads_as_it_did():
    assert_holds(stored_samples.read(), json.loads(Path("expected.json").read_text()))


@pytest.mark.parametrize(("release", "name"), RUNS)
def test_a_run_goes_on_with_all_that_it_had(name):
    Path("policy.safetensors").unlink()  # A run has its own copy of an outside opponent.
    before = sparring.load_run(name)
    status, rows = before.status(), before.metrics()
    assert sparring.check(name)["population_size"] == len(before.members)
    after = sparring.resume(name, steps=2 * status.steps, progress=False)
    assert after.status().steps == 2 * status.steps
    assert after.status().weights_sha256 != status.weights_sha256
    assert after.metrics()[: len(rows)] == rows
    assert [each.sha256 for each in after.members[: len(before.members)]] == [
        each.sha256 for each in before.members
    ]


@pytest.mark.parametrize("release", ["format-1"])
def test_a_run_and_its_policies_keep_the_meaning_that_later_defaults_would_change():
    experiment = sparring.load_run("talk").experiment
    assert experiment["evaluation"]["score"] == "ranks"
    assert experiment["network"]["messages"]["links"] == "everyone"
    for policy in ("talk", "talk/policy.safetensors"):
        assert sparring.load_policy(policy).header.network.messages.links == "everyone"


@pytest.mark.parametrize("release", FORMATS)
@pytest.mark.parametrize("name", stored_samples.SWEEPS)
def test_a_sweep_does_only_the_runs_that_it_lacks(name):
    outcome = sparring.sweep(f"{name}.json", out="sweep", runs=2, progress=False)
    assert (outcome.launched, outcome.finished) == (outcome.settings, 2 * outcome.settings)
    assert all(each.current for each in sparring.results("sweep"))

"""The three stages and the `comms` commands, on one short run of the small preset."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app
from sparring.runs.selection import stored_policy

from toys import small_runs
from toys.manual import follow
from toys.small_runs import answer

pytestmark = pytest.mark.slow
UPDATE = 128 * 32


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comms") / "runs" / "coverage_split"
    lengths = [f"--set=stages.{index}.steps={steps}" for index, steps in enumerate(("300k", "200k", "100k"))]
    assert not answer("train", "coverage_split", "--out", folder, *lengths)["diagnoses"]
    return sparring.load_run(folder)


def weights(run, stage, role):
    stored = stored_policy(run, stage).weights
    return {name: array.tobytes() for name, array in stored.items() if name.startswith(f"{role}.")}


def test_the_three_effects_appear_and_every_reward_is_kept(run, monkeypatch):
    """In one test, since each of pytest's workers would train the run again."""
    found = answer("comms", "evaluate", run.path, "--trials", 60)
    team, liar = (
        {
            (stage, key): groups[group]["mean"]
            for stage in found
            for key, groups in found[stage].items()
            if group in groups
        }
        for group in ("cooperative", "self_interested")
    )
    assert team["cooperative", "on"] > team["cooperative", "off"] > team["baseline", "off"]
    assert liar["self_interested", "on"] > 1.5 * liar["self_interested", "muted"]
    loss = team["self_interested", "muted"] - team["self_interested", "on"]
    assert team["re_adapt", "on"] - team["self_interested", "on"] > 0.6 * loss > 1

    rows = pd.read_parquet(run.path / "comms" / "rewards.parquet")
    own = rows.query("stage == 'self_interested' and condition == 'on' and agent == 0")
    returns = own.groupby("trial")["reward"].sum()
    assert len(own) == 60 * 32
    score = found["self_interested"]["on"]["self_interested"]
    assert (score["mean"], score["stderr"]) == pytest.approx((returns.mean(), returns.std() / 60**0.5))

    _frozen_roles_are_untouched(run)
    _the_liar_decodes_badly(run)
    monkeypatch.chdir(run.path.parents[1])
    _the_manual_can_be_followed(run)
    _stages_continue_and_branch(run)


def _frozen_roles_are_untouched(run):
    team, liar = (
        [weights(run, stage, role) for stage in run.stages] for role in ("cooperative", "self_interested")
    )
    assert team[0] == team[1] != team[2]
    assert liar[0] != liar[1] == liar[2]


def _the_liar_decodes_badly(run):
    found = sparring.comms_interpret(run.path, trials=100, epochs=5)
    honest, liar = found.groups["cooperative"], found.groups["self_interested"]
    assert honest.average_precision > max(0.6, honest.blind, liar.average_precision + 0.2)
    assert honest.chance < 0.3
    assert Image.open(found.path).width > 500


def _the_manual_can_be_followed(run):
    def briefly(*words):
        budget = ("--trials", "100", "--epochs", "1") if "interpret" in words else ()
        if words[0] != "train":  # The fixture has done that.
            assert CliRunner().invoke(app, [*words, *budget], catch_exceptions=False).exit_code == 0

    follow("guides/communication.md", briefly)
    assert Image.open(run.path / "episodes.png").width > 500
    assert Image.open("lie.gif").n_frames == 33


def _stages_continue_and_branch(run):
    before, end = run.status(), run.stages["cooperative"]
    reached = small_runs.run_command("resume", run.path, "--stage", "re_adapt", "--steps", 1000)
    assert "has already reached" in reached.stderr
    assert sparring.status(run.path).weights_sha256 == before.weights_sha256
    out = run.path.parent / "branch"
    status = answer("resume", run.path, "--stage", "cooperative", "--steps", end + UPDATE, "--out", out)
    assert (status["stage"], status["steps"]) == ("cooperative", end + UPDATE)


def test_an_adapted_game_talks_and_has_controls_that_are_trained_once(tmp_path):
    game = {"name": "pettingzoo:mpe2.simple_adversary_v3", "args": {"max_cycles": 4}, "workers": 0}
    settings = {"network.messages": 4, "evaluation.games": 0, "learners": {"both": {}}}
    run = small_runs.train(game, tmp_path, 2, settings | {"matchmaker": "latest"})
    first, again = (
        sparring.comms_evaluate(run.path, trials=5, controls=True, progress=False) for _ in range(2)
    )
    assert first == again
    assert {stage: list(found) for stage, found in first.items()} == {
        "main": ["on", "off"],
        "control": ["off"],
        "baseline": ["off"],
    }
    (control,) = (tmp_path / "comms").glob("control-*")
    assert sparring.status(control).steps == run.status().steps
    assert sparring.status(control).weights_sha256 != run.status().weights_sha256
    with pytest.raises(sparring.InputError, match="--attack needs"):
        sparring.comms_evaluate(run.path, attack=True)
    with pytest.raises(sparring.InputError, match="private_map"):
        sparring.comms_interpret(run.path)


def test_a_defence_meets_old_liars_and_is_scored_against_a_new_one(tmp_path):
    stages = sparring.check("coverage_defended")["stages"][:3]
    settings = {
        "game.args": {"length": 4, "view": 3, "self_interested": 2},
        "ppo.games": 16,
        "ppo.length": 4,
        "gate.every": 64,
        "stages": [stage | {"steps": 256} for stage in stages],
    }
    log = small_runs.GameLog()
    run = sparring.train(
        "coverage_defended", out=tmp_path, overrides=settings, callbacks=[log], progress=False
    )
    assert len({name for games in log.batches[-4:] for name in games.opponent}) > 3
    assert "attack" in sparring.comms_evaluate(run.path, trials=5, attack=True, progress=False)
    (attack,) = map(sparring.load_run, (tmp_path / "comms").glob("attack-*"))
    assert attack.status().steps == 256
    assert weights(attack, None, "cooperative") == weights(run, None, "cooperative")
    first, old = (stored_policy(attack, "0").weights, stored_policy(run).weights)
    names = [name for name in old if name.startswith("self_interested.") and name.endswith("weight")]
    assert names
    assert not any(np.allclose(first[name], old[name], atol=1e-3) for name in names)


@pytest.mark.parametrize("game", ["coverage", "coverage_split", "path_planning"])
def test_a_paper_preset_trains(game, tmp_path):
    """At full size, but with fewer games side by side."""
    stage = sparring.check(f"{game}_paper")["stages"][1]
    settings = {"ppo.games": 2, "ppo.length": 16, "stages": [stage | {"steps": 96}]}
    run = sparring.train(f"{game}_paper", out=tmp_path, overrides=settings, progress=False)
    assert [row["ppo/kl/self_interested"] > 0 for row in run.metrics()] == [True] * 3


def test_the_tutorial_shows_the_three_effects_on_ones_own_game_stage_by_stage(new_shell):
    def ask(*arguments):
        result = CliRunner().invoke(app, [*arguments, "--json"])
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    _, talk, _, lie, _, study, far, read, _, _ = follow("tutorials/communication-study.md", ask)

    def team(found, stage, condition):
        return found[stage][condition]["cooperative"]["mean"]

    assert team(talk, "talk", "on") > 7.5 > 6 > team(talk, "talk", "off")
    assert team(talk, "talk", "on") > team(far, "talk", "on") + 0.5
    assert list(lie) == ["lie", "baseline"]
    assert lie["lie"] == study["lie"]
    assert team(lie, "lie", "on") < 0.5 * team(lie, "lie", "muted")
    loss = team(lie, "lie", "muted") - team(lie, "lie", "on")
    assert team(study, "adapt", "on") - team(lie, "lie", "on") > 0.75 * loss
    precision = {group: each["average_precision"] for group, each in read["groups"].items()}
    assert precision["cooperative"] > 0.95 > 0.5 > precision["self_interested"]
    assert len(list(Path("runs/orchard/comms").glob("rewards*.parquet"))) == 3

    (axes,) = sparring.plot("runs/orchard", as_figure=True).axes
    names = [text.get_text() for text in (*axes.get_legend().get_texts(), *axes.texts)]
    assert sorted(names) == ["adapt", "lie", "orchard, cooperative", "orchard, self_interested", "talk"]
    assert axes.get_yscale() == "linear"
    panels = sparring.plot(
        "runs/orchard", "runs/orchard/comms/rewards-lie.parquet", kind="episodes", as_figure=True
    )
    assert [each.get_title() for each in panels.axes[3:5]] == [
        "orchard: baseline",
        "rewards-lie.parquet: lie",
    ]
    assert len({each.get_ylim() for each in panels.axes}) == 1

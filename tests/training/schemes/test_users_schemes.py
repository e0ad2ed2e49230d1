"""Schemes that users write."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import sparring
from sparring.runs.ratings import mixture_standing
from sparring.runs.records import Member, Position, RunState

from toys.small_runs import FOLDER, UPDATE, outcome, train

FILE = FOLDER / "users_components.py"
HEDGE = {"scheme": f"python:{FILE}:Hedge", "ppo.learning_rate": 1e-2, "ppo.entropy": 0.02}
UNRATED = {"evaluation.games": 0, "evaluation.every": 4 * UPDATE, "gate.every": 2 * UPDATE}


def test_the_default_matchmaker_written_as_a_scheme_gives_the_same_run(tmp_path):
    ours = train("kuhn_poker", tmp_path / "ours", 6, UNRATED)
    theirs = train("kuhn_poker", tmp_path / "theirs", 6, UNRATED | {"scheme": f"python:{FILE}:Mixed"})
    assert len(theirs.members) == 4
    assert theirs.status().weights_sha256 == ours.status().weights_sha256


@pytest.mark.parametrize("payoffs", ["exact", "sampled"])
def test_a_schemes_state_and_payoffs_are_resumed_however_often_it_is_saved(tmp_path, payoffs):
    scheme = {"kind": "python", "factory": HEDGE["scheme"], "payoffs": payoffs, "games": 64}
    settings = UNRATED | HEDGE | {"scheme": scheme}
    whole = train("kuhn_poker", tmp_path / "whole", 8, settings)
    train("kuhn_poker", tmp_path / "half", 4, settings | {"checkpoint.seconds": 0})
    resumed = sparring.resume(tmp_path / "half", steps=8 * UPDATE, trust=True, progress=False)
    assert [member.steps for member in resumed.members] == [0, 3 * UPDATE, 6 * UPDATE]
    assert outcome(resumed) == outcome(whole)
    weights = np.exp(resumed.payoffs().mean.mean(axis=1))
    assert sparring.load_policy(resumed).header.odds()[0] == pytest.approx(weights / weights.sum())


@pytest.mark.slow
def test_a_run_of_a_users_scheme_is_rated_and_reported(tmp_path):
    run = train("kuhn_poker", tmp_path, 4, HEDGE)
    assert run.status().rating is not None
    assert run.status().exploitability == pytest.approx(
        sparring.exploitability("kuhn_poker", run).exploitability
    )
    assert "Hedge" in sparring.report(run, out=tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("way", "complaint"),
    [
        ("short", r"Wrong.opponents \(FILE\) should give 3 weights"),
        ("stranger", r"Wrong.opponents \(FILE\) should give weights for the candidates alone"),
        ("verdict", r"Wrong.should_freeze \(FILE\) should give True or False. It gave None"),
        ("raise", r"Wrong.should_freeze \(FILE\) raised ZeroDivisionError.*line \d+"),
        ("source", r"Wrong.restart \(FILE\) should give 'itself', 'fresh', or the id.*It gave 99"),
        ("live", r"Wrong.answer \(FILE\) should give weights for members alone"),
        ("impure", r"Wrong.answer \(FILE\) has changed self.state"),
        ("attribute", r"Wrong \(FILE\) has changed self.seen, which a resume would forget"),
        ("generator", r"Wrong \(FILE\) has changed self.random"),
        ("list", r"Wrong \(FILE\) has a list as state\['seen'\]"),
    ],
)
def test_what_would_mislead_the_run_is_refused_with_the_file_and_the_method(tmp_path, way, complaint):
    scheme = {"kind": "python", "factory": f"python:{FILE}:Wrong", "args": {"way": way}}
    with pytest.raises(sparring.InputError, match=complaint.replace("FILE", ".*users_components.py")):
        train("kuhn_poker", tmp_path, 1, UNRATED | {"scheme": scheme, "opponents.fixed": {"random": 0.1}})


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"scheme": f"python:{FILE}:Scaled"}, "scheme: .*should be a subclass of sparring.Scheme"),
        (HEDGE | {"matchmaker": "pfsp"}, "matchmaker: your scheme picks its own opponents"),
    ],
)
def test_what_cannot_work_is_refused_before_there_is_a_folder(tmp_path, settings, complaint):
    with pytest.raises(sparring.InputError, match=complaint):
        train("kuhn_poker", tmp_path / "run", 1, settings)
    assert not (tmp_path / "run").exists()


def test_a_payoff_between_two_policies_of_one_side_is_refused(tmp_path):
    scheme = {"kind": "python", "factory": f"python:{FILE}:Wrong", "args": {"way": "side"}}
    learners = {"first": {"seat": 0}, "second": {"seat": 1}}
    with pytest.raises(sparring.InputError, match="between policies of opposite teams"):
        train("kuhn_poker", tmp_path, 1, UNRATED | {"scheme": scheme, "learners": learners})


@pytest.mark.slow
def test_a_copy_that_goes_on_after_an_edit_keeps_the_schemes_state(tmp_path):
    file = Path(shutil.copy(FILE, tmp_path / "edited.py"))
    train("kuhn_poker", tmp_path / "run", 4, UNRATED | HEDGE | {"scheme": f"python:{file}:Hedge"})
    file.write_text(file.read_text().replace("eta=2.0", "eta=1.0"))
    copy = sparring.resume(
        tmp_path / "run", steps=6 * UPDATE, out=tmp_path / "copy", trust=True, progress=False
    )
    assert [member.steps for member in copy.members] == [0, 3 * UPDATE, 6 * UPDATE]


def test_a_mixtures_score_counts_each_game_once_however_many_sides_it_faced():
    member = Member(number=0, learner="main", side=0, steps=0, sha256="", elo=0)
    pairings = [("@0/0", "random/1", 40.0, 50.0), ("@0/0", "random/2", 30.0, 50.0)]
    records = RunState(
        position=Position(budget=1, stage_name="main"), learners={}, members=[member], pairings=pairings
    )
    assert mixture_standing(records, {0: [1.0] * 3}, ["random"]).scores == {"random": pytest.approx(0.7)}


@pytest.mark.slow
def test_a_users_scheme_and_algorithm_give_the_same_weights_on_a_worker(tmp_path):
    settings = UNRATED | HEDGE | {"algorithm": f"python:{FILE}:ActorCritic"}
    here = train("kuhn_poker", tmp_path / "here", 7, settings)
    there = train("kuhn_poker", tmp_path / "there", 7, settings, workers=1, evaluators=0)
    assert there.status().weights_sha256 == here.status().weights_sha256
    assert there.status().policy_sha256 == here.status().policy_sha256

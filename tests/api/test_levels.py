"""`levels`."""

import json
import re

import numpy as np
import pytest

import sparring
from sparring.difficulty import tactics
from sparring.difficulty.tempering import tempered
from sparring.policies.files import StoredPolicy
from sparring.policies.neural import restore_policy
from sparring.policies.weights import to_tensors

from toys import logs, small_runs
from toys.manual import follow
from toys.sweeps import command
from toys.untrained_policies import make_policy

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@pytest.fixture(scope="module")
def strong(tmp_path_factory):
    settings = {"evaluation.games": 0, "network.hidden": [64, 64], "ppo.entropy": 0.1}
    return small_runs.train("tic_tac_toe", tmp_path_factory.mktemp("strong") / "run", 200, settings)


@pytest.fixture(autouse=True)
def _short_lessons(monkeypatch):
    for name in ("_POSITIONS", "_HOSTED_POSITIONS"):
        monkeypatch.setattr(tactics, name, 10_000)
    monkeypatch.setattr(tactics, "_ROUNDS", 15)


def missed_wins(level, opponent, path):
    sparring.record("tic_tac_toe", level, opponent, games=1500, first_only=True, out=path)
    missed = []
    for line in logs.read(path):
        own = np.reshape(line["observation"], (9, 2))[:, 0]
        wins = (own + np.eye(9))[:, LINES].all(axis=2).any(axis=1) & line["legal"]
        missed += [not wins[line["action"]]] * bool(wins.any())
    return np.mean(missed)


@pytest.mark.slow
def test_the_guides_levels_have_their_scores_and_take_wins_that_a_temperature_misses(
    strong, tmp_path, monkeypatch
):
    def run(verb, *arguments):
        if verb == "train":
            (tmp_path / "runs").mkdir()
            (tmp_path / "runs" / "strong").symlink_to(strong.path)
        else:
            printed[verb] = json.loads(command(verb, *arguments, "--json"))

    monkeypatch.chdir(tmp_path)
    printed = {}
    follow("guides/levels.md", run)
    easy, hard = printed["levels"]["levels"]
    for number, (level, target) in enumerate(((easy, 0.25), (hard, 0.4)), 1):
        assert (level["path"], level["tactics"]) == (f"levels/level_{number}.safetensors", True)
        fresh = sparring.match("tic_tac_toe", level["path"], strong, games=4000, seed=1)
        assert fresh.score == pytest.approx(target, abs=0.04)
    untaught = tempered(sparring.load_policy(strong), 1 / easy["temperature"])
    assert missed_wins(easy["path"], strong, tmp_path / "a.jsonl") < 0.5 * missed_wins(
        untaught, strong, tmp_path / "b.jsonl"
    )
    with pytest.raises(sparring.InputError, match="already holds levels"):
        sparring.levels("tic_tac_toe", strong, scores=[0.3], out="levels")


@pytest.mark.slow
@pytest.mark.parametrize("score", [0.01, 0.95])
def test_a_score_out_of_reach_is_refused_with_the_range(strong, tmp_path, score):
    arguments = "--scores", f"0.3,{score}", "--out", tmp_path / "levels"
    message = command("levels", "tic_tac_toe", strong.path, *arguments, status=2)
    low, high = map(float, re.search(r"score from ([\d.]+), .* to (\d\.\d+)", message).groups())
    assert f"A score of {score} " in message
    assert low == pytest.approx(sparring.match("tic_tac_toe", "random", strong, games=4000).score, abs=0.03)
    assert 0.5 <= high < 0.8
    assert not (tmp_path / "levels").exists()


@pytest.mark.slow
def test_a_mixture_of_greedy_policies_has_levels_that_are_mixtures(strong, tmp_path):
    sharp = [tempered(sparring.load_policy(f"{strong.path}@{number}"), 1000) for number in (-1, -2)]
    members = [StoredPolicy(each.header, to_tensors(each.networks)) for each in sharp]
    mixture = restore_policy(StoredPolicy.mixed(members, [(0.5, 0.5)] * 2, {}), "mixture")
    (level,) = sparring.levels("tic_tac_toe", mixture, scores=[0.3], out=tmp_path, progress=False).levels
    assert (level.tactics, len(sparring.load_policy(level).members)) == (False, 2)
    assert sparring.match("tic_tac_toe", level, mixture, games=4000).score == pytest.approx(0.3, abs=0.04)


@pytest.mark.slow
def test_looking_ahead_in_a_hosted_game_finds_the_moves_that_win():
    game = sparring.make_game("openspiel:tic_tac_toe")
    lessons = tactics._lessons(game, make_policy(game.spec).networks["player"], 0.1, np.random.default_rng(0))
    _, noughts, crosses = lessons.observation[:, :27].reshape(-1, 3, 9).swapaxes(0, 1)
    own = np.where((crosses.sum(axis=1) == noughts.sum(axis=1))[:, None], crosses, noughts)
    wins = (own[:, None] + np.eye(9))[:, :, LINES].all(axis=3).any(axis=2) & lessons.legal
    assert (lessons.wins == wins.any(axis=1)).all()
    assert ((lessons.target > 0) == wins)[lessons.wins].all()
    assert lessons.wins.any()


@pytest.mark.parametrize(
    ("policy", "flags", "problem"),
    [
        ("scripted", ("--scores", "0.3"), "scripted is neither"),
        ("random", ("--scores", "30"), "numbers from 0 to 1"),
        ("random", ("--scores", "0.1;0.2"), "numbers from 0 to 1"),
        ("random", ("--scores", "nan"), "numbers from 0 to 1"),
        ("random", ("--scores", "0.3", "--within", "0"), "--within 0"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, policy, flags, problem):
    assert problem in command("levels", "tic_tac_toe", policy, *flags, "--out", tmp_path, status=2)

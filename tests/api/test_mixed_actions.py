"""A game whose action has discrete and continuous parts, through every verb."""

import itertools

import numpy as np
import pytest

import sparring
from sparring.errors import GameError
from sparring.games.spaces import Dict, Discrete
from sparring.games.spec import GameSpec
from sparring.policies.files import require_same_game

from toys import mixed_actions, small_runs
from toys.mixed_actions import ACTION, hits

COMPILED, HOSTED = (f"python:{mixed_actions.__file__}:{name}" for name in ("Archery", "ArcheryEnv"))
MASK = {"shot": (None, np.int8([1, 1, 0])), "switches": None}
EVERY_SIGN = np.int8(list(itertools.product((0, 1), repeat=4)))


def bot(name):
    return f"python:{mixed_actions.__file__}:{name}"


def hit_rate(policy):
    shots = [(signs, policy.act(signs, MASK, seat=0, seed=i)) for i, signs in enumerate([*EVERY_SIGN] * 8)]
    assert all(ACTION.contains(action) for _, action in shots)
    return np.mean([hits(*shot) for shot in shots])


@pytest.mark.parametrize(
    "game", [COMPILED, pytest.param(HOSTED, marks=pytest.mark.slow)], ids=["compiled", "hosted"]
)
def test_ppo_learns_the_discrete_and_the_continuous_part(tmp_path, game):
    """With only the choices right a policy hits once in 4, and with only the aim right once in 8."""
    run = small_runs.train(game, tmp_path, 80, {"evaluation.games": 0})
    assert hit_rate(sparring.load_policy(f"{run.path}@0")) < 0.1
    assert hit_rate(sparring.load_policy(run)) > 0.85


@pytest.mark.slow
def test_the_rest_of_ppo_takes_mixed_actions(tmp_path):
    settings = {"ppo.ratio": "each", "ppo.mean_entropy": True, "ppo.kl": 0.01, "network.memory": 8}
    settings |= {"curiosity.strength": 0.01, "opponents.fixed": {"scripted": 0.1}}
    run = small_runs.train(COMPILED, tmp_path, 80, settings)
    assert sparring.match(COMPILED, run, "random").score > 0.85


@pytest.mark.parametrize("settings", [{"algorithm": "dqn"}, {"algorithm": "sac", "scheme": "nfsp"}])
def test_methods_that_need_one_choice_refuse_before_a_folder_is_made(tmp_path, settings):
    with pytest.raises(sparring.InputError, match=r"needs Discrete actions.*Dict\(shot"):
        sparring.train({"game": COMPILED} | settings, out=tmp_path / "run", steps=1000)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("game", "master"), [(COMPILED, "scripted"), pytest.param(HOSTED, bot("master"), marks=pytest.mark.slow)]
)
def test_a_perfect_bot_draws_only_when_random_hits_too(game, master):
    assert sparring.match(game, master, "random", games=2000).score == pytest.approx(1 - 1 / 64, abs=0.006)


def test_a_bots_continuous_values_are_clipped_to_the_space():
    assert sparring.match(COMPILED, "scripted", bot("overshooting"), games=16).score == 1


@pytest.mark.parametrize(
    ("name", "words"), [("forbidden_bow", "illegal"), ("no_switches", "does not fit Dict")]
)
def test_a_bot_that_leaves_the_space_is_named(name, words):
    with pytest.raises(GameError, match=f"{name}.*{words}"):
        sparring.match(COMPILED, "scripted", bot(name), games=16)


@pytest.mark.parametrize("game", [COMPILED, HOSTED])
def test_the_check_plays_it_without_an_error(game):
    report = sparring.check(game, games=50)
    assert (report.games, report.errors) == (50, ())


def test_a_policy_does_not_fit_a_game_whose_parts_come_in_another_order():
    first, second = (
        GameSpec.symmetric("dials", Discrete(1), Dict(dict.fromkeys(names, Discrete(2))), turn_based=True)
        for names in ("ab", "ba")
    )
    with pytest.raises(sparring.InputError, match="does not fit this game"):
        require_same_game("mine", first, second)

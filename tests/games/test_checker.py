import dataclasses
import functools
import json

import numpy as np
import pytest

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.catalog import make_game
from sparring.games.checker import check_game
from sparring.games.checks import playouts
from sparring.games.checks.compiled import inspect_chance
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings

from toys.nonconforming_games import SPEC, CompiledGuess, HostedGuess

AMPLE = 1000  # Seconds, so that only the number of games ends a check.
slow = functools.partial(pytest.param, marks=pytest.mark.slow)


def hosted(fault=None, **facts):
    return Hosted(functools.partial(HostedGuess, fault, **facts), GameSettings(name="guess"))


def found(report):
    return {finding.code: finding.severity for finding in report.findings}


@pytest.mark.parametrize("fault", [None, "deterministic"])
def test_a_sound_game_has_no_findings(fault):
    report = check_game(hosted(fault), 300, seconds=AMPLE)
    assert (report.findings, report.kind, report.games, report.mean_length) == ((), "hosted", 300, 2)
    assert report.scores == pytest.approx((0.5, 0.5), abs=0.1)
    assert json.loads(json.dumps(dataclasses.asdict(report), allow_nan=False))["spec"]["zero_sum"] is True


@pytest.mark.parametrize(
    ("fault", "code", "severity", "evidence"),
    [
        ("nan", "observation_not_finite", "error", "nan at element 1"),
        ("too_large", "observation_outside_space", "error", "3 at element 1"),
        ("wrong_shape", "observation_outside_space", "error", "shape (3,)"),
        ("stuck", "no_legal_action", "error", "player_0"),
        ("short_mask", "bad_mask", "error", "shape (1,)"),
        ("nobody", "nobody_acts", "error", "after 0 steps"),
        ("both", "false_turn_based", "error", "player_0 and player_1"),
        ("ghost", "dead_seat_acts", "error", "player_0"),
        ("one_reward", "bad_frame", "error", "2 entries"),
        ("instant", "over_at_reset", "error", "seed"),
        ("raises", "game_failed", "error", "KeyError"),
        ("endless", "never_ends", "error", "after 50 steps"),
        ("unseeded", "ignored_seed", "error", "after 0 steps"),
        ("infinite", "reward_not_finite", "error", "inf"),
        ("cut_off", "false_truncates", "error", "truncates=True"),
        ("shaped", "rewards_not_zero_sum", "warning", "300 of 300"),
        ("rank_as_score", "rank_contradicts_utility", "error", "300 of 300"),
        ("flipped", "reward_contradicts_result", "warning", "300 of 300"),
        ("rigged", "seat_advantage", "warning", "Team 0 (player_0) scores 0.7"),
        ("dull", "always_drawn", "warning", "All 300"),
    ],
)
def test_each_fault_is_found_and_nothing_else(monkeypatch, fault, code, severity, evidence):
    monkeypatch.setattr(playouts, "MAX_STEPS", 50)
    report = check_game(hosted(fault), 300, seconds=AMPLE)
    assert found(report) == {code: severity}
    assert evidence in report.findings[0].message
    json.dumps(dataclasses.asdict(report), allow_nan=False)


def test_utilities_that_do_not_cancel_are_an_error_only_if_declared_to():
    assert found(check_game(hosted("generous"), 50))["false_zero_sum"] == "error"
    assert check_game(hosted("generous", zero_sum=False), 50).errors == ()


def test_two_winners_are_an_error():
    report = check_game(hosted("both_win", zero_sum=False), 100)
    assert [finding.code for finding in report.errors] == ["two_winners"]
    assert "utilities [1.0, 1.0]" in report.errors[0].message


def test_a_slow_endless_game_is_given_up():
    report = check_game(hosted("slow"), seconds=0.05)
    assert (found(report), report.games, report.mean_length) == ({"unfinished": "warning"}, 0, None)


@pytest.mark.parametrize(
    ("space", "evidence"),
    [
        (spaces.Box((2,), dtype="int8"), "whole numbers from -128 to 127"),
        (spaces.MultiDiscrete((2, 2)), "whole numbers from 0 to 1"),
        (spaces.Dict({"board": spaces.Box((2,))}), "does not have the parts"),
    ],
)
def test_values_that_encoding_would_mangle_are_found(space, evidence):
    role = dataclasses.replace(SPEC.roles[0], observation=space)
    assert evidence in check_game(hosted(roles=(role,)), 5).errors[0].message


@pytest.mark.parametrize(
    ("fault", "code", "evidence"),
    [
        slow("unseeded", "ignored_seed", "outside JAX"),
        slow("cut_off", "false_truncates", "truncates=True"),
    ],
)
def test_faults_of_compiled_games_are_found(fault, code, evidence):
    messages = {each.code: each.message for each in check_game(CompiledGuess(fault=fault), 20).errors}
    assert evidence in messages[code]


@pytest.mark.parametrize(
    ("fault", "evidence"),
    [
        ("weights", "not 2"),
        slow("missing_deal", "does not list"),
        slow("bent_coin", "probability 0.5"),
        slow("late_chance", "ignores its key"),
    ],
)
def test_false_deals_are_found(fault, evidence):
    (finding,) = inspect_chance(CompiledGuess(fault=fault), 0)
    assert finding.code == "false_deals"
    assert evidence in finding.message


def test_random_tic_tac_toe_has_its_known_figures():
    # Of uniformly random games, 58.5% go to the first seat and 12.7% are drawn; they last 7.63 moves.
    report = check_game(make_game("tic_tac_toe"), 500, seconds=AMPLE)
    assert (report.kind, found(report)) == ("compiled", {"seat_advantage": "warning"})
    np.testing.assert_allclose(report.scores, [0.648, 0.352], atol=0.06)
    assert report.mean_length == pytest.approx(7.63, abs=0.2)
    assert report.steps_per_second > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("connect_four", {}),
        ("kuhn_poker", {}),
        ("leduc_poker", {}),
        ("rock_paper_scissors", {}),
        ("matrix", {"payoffs": [[1, -2, 0], [-1, 3, 2]]}),
    ],
)
def test_built_in_games_have_no_errors(name, args):
    assert check_game(make_game(name, **args), 100).errors == ()


def test_a_check_of_no_games_is_refused():
    with pytest.raises(InputError, match="games >= 1"):
        check_game(hosted(), 0)

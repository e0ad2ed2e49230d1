from dataclasses import replace

import pytest

from sparring.games.abilities import Abilities, abilities
from sparring.games.catalog import make_game
from sparring.games.checks.compiled import inspect_chance
from sparring.games.settings import GameSettings

from toys.learning_games import Irregular, Twice

SHOWN = {"render": True, "describe": True, "action_name": True}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tic_tac_toe", Abilities(**SHOWN, scripted=True, deals=True, deterministic=True, tree_size=549_946)),
        ("kuhn_poker", Abilities(**SHOWN, deals=True, deterministic=True)),
        ("coverage", Abilities(graph=True, private_map=True, render=True, action_name=True, scripted=True)),
        ("openspiel:tic_tac_toe", Abilities(**SHOWN, copy=True, deterministic=True)),
        ("openspiel:liars_dice", Abilities(**SHOWN, copy=True)),
        ("pgx:tic_tac_toe", Abilities(render=True, deterministic=True)),
    ],
)
def test_each_kind_of_game_has_the_abilities_of_its_methods_and_facts(name, expected):
    assert abilities(make_game(name)) == expected


@pytest.mark.parametrize("graph", [True, False])
def test_a_hosted_games_graph_can_be_turned_off(graph):
    settings = GameSettings(name="python:toys.self_describing_games:Relay", teams="by_name", graph=graph)
    assert abilities(make_game(settings)).graph is graph


def test_what_a_game_does_not_state_is_unknown():
    game = make_game(GameSettings(name="python:toys.self_describing_games:Rounds", teams="by_name"))
    assert (game.spec.perfect_information, abilities(game).deterministic) == (None, None)


@pytest.mark.parametrize(("game", "broken"), [(Twice, False), (Irregular, True)])
def test_the_checker_tests_a_promise_that_step_has_no_chance(game, broken):
    class Promising(game):
        spec = replace(game().spec, deterministic=True)

    findings = inspect_chance(Promising(), seed=0)
    assert [finding.code for finding in findings] == ["false_deterministic"] * broken


@pytest.mark.parametrize(
    ("name", "perfect_information", "deterministic"),
    [
        ("openspiel:mancala", True, True),
        ("openspiel:pig", True, False),
        ("openspiel:leduc_poker", False, False),
        ("openspiel:kuhn_poker", False, None),
        ("pgx:backgammon", True, False),
        ("pgx:kuhn_poker", False, True),
    ],
)
def test_other_libraries_games_say_whether_they_hide_anything_or_have_chance(
    name, perfect_information, deterministic
):
    game = make_game(name)
    assert game.spec.perfect_information is perfect_information
    assert abilities(game).deterministic is deterministic

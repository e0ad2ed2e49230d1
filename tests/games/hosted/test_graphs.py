import pytest

from sparring.errors import GameError
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings

from toys.message_routing import heard

CHAIN, NOBODY = [[0, 1, 0], [0, 0, 1], [0, 0, 0]], [[0, 0, 0]] * 3
TEAM_MATES, EVERYONE = [[0, 1, 0], [1, 0, 0], [0, 0, 0]], [[0, 1, 1], [1, 0, 1], [1, 1, 0]]


def trio(toy, **settings):
    settings = GameSettings(name=f"python:toys.self_describing_games:{toy}", teams="by_name", **settings)
    return make_game(settings, pays="apart", names="red_0 red_1 blue_0", rounds=2)


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_messages_follow_the_graph_of_each_step(workers):
    assert heard(trio("Relay", workers=workers), 3) == [CHAIN, NOBODY, CHAIN]


def test_without_a_graph_only_team_mates_hear_each_other():
    assert heard(trio("Rounds"), 1) == [TEAM_MATES]


@pytest.mark.slow
def test_everyone_can_be_linked():
    assert heard(trio("Rounds"), 1, links="everyone") == [EVERYONE]


def test_a_graph_that_is_something_else_is_refused_until_it_is_set_aside():
    with pytest.raises(GameError, match=r"harbour.*3 x 3.*game\.graph"):
        heard(trio("Charted"), 1)
    assert heard(trio("Charted", graph=False), 1) == [TEAM_MATES]

import pytest

from sparring.errors import InputError
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings

SWITCHES = "python:toys.self_describing_games:switches"


def test_true_and_false_in_quotes_are_converted_unless_the_game_takes_text():
    game = make_game(SWITCHES, fog="False", mode="off", rain="true", rules={"swap": "false"})
    assert game.instance.env.given == {"fog": False, "mode": "off", "rain": True, "rules": {"swap": False}}


@pytest.mark.parametrize(
    ("name", "args"),
    [
        (SWITCHES, {"fog": "off"}),
        (SWITCHES, {"rules": {"swap": "No"}}),
        ("pettingzoo:simple_push_v3", {"dynamic_rescaling": "no"}),
        ("race:FrozenLake-v1", {"is_slippery": "no"}),
    ],
)
def test_a_word_that_would_count_as_true_is_refused(name, args):
    with pytest.raises(InputError, match="Write true or false"):
        make_game(name, **args)


def test_such_a_word_can_be_declared_to_be_text():
    settings = GameSettings(name=SWITCHES, args={"fog": "off"}, text_args=["fog"])
    assert make_game(settings).instance.env.given["fog"] == "off"

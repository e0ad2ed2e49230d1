import pytest

from sparring.games.catalog import make_game
from sparring.games.masking import masked_roles
from sparring.games.settings import GameSettings


@pytest.mark.parametrize(
    ("name", "masked"),
    [
        ("connect_four", ("player",)),
        ("leduc_poker", ("player",)),
        ("kuhn_poker", ()),
        ("strikers_vs_goalie", ()),
        ("pettingzoo:tictactoe_v3", ("player",)),
        ("race:Taxi-v4", ("player",)),
        ("race:CartPole-v1", ()),
    ],
)
def test_a_game_is_masked_if_it_can_forbid_an_action(name, masked):
    assert masked_roles(make_game(name)) == masked


def test_a_mask_that_comes_late_and_for_one_role_is_found():
    roles = {"free": ["p_0"], "bound": ["p_1"]}
    game = make_game(GameSettings(name="python:toys.self_describing_games:Hinted", roles=roles), rounds=3)
    assert masked_roles(game) == ("bound",)

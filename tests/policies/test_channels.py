import pytest

from sparring.errors import SettingError
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings
from sparring.policies.files import require_same_game
from sparring.policies.settings import NetworkSettings, image_shape, images


def board(**settings):
    return make_game(
        GameSettings(name="python:toys.self_describing_games:Rounds", **settings), shape=(11, 9, 9)
    ).spec


def test_no_convolution_runs_over_an_axis_that_could_be_another():
    assert NetworkSettings().resolved(board()).trunk == "mlp"
    with pytest.raises(SettingError, match=r"game\.channels"):
        NetworkSettings(trunk="conv").resolved(board())


def test_a_stated_axis_gives_convolutions_and_leaves_the_game_the_same():
    spec = board(channels="first")
    assert NetworkSettings().resolved(spec).trunk == "conv"
    assert [image_shape(image) for image in images(spec.roles[0].observation)] == [(9, 9, 11)]
    require_same_game("A policy", spec, board())

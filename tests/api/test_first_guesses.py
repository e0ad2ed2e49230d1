"""A newcomer's first guess either works, or is answered with the right form."""

import re

import gymnasium
import pytest

import sparring
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spec import GameSpec

from toys.small_runs import train

GAME = "tic_tac_toe"


@pytest.mark.parametrize(("given", "named"), [("mine.py", "mine.py:NAME"), ("mine.py:make", "mine.py:make")])
@pytest.mark.parametrize(
    "verb",
    [
        sparring.check,
        sparring.train,
        lambda game: sparring.train({"game": game}),
        lambda game: sparring.match(game, "random", "random"),
        lambda bot: sparring.match(GAME, bot, "random"),
    ],
    ids=["check", "train", "experiment", "game", "policy"],
)
def test_a_python_file_is_answered_with_its_name_as_code(tmp_path, monkeypatch, verb, given, named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("def make():\n    return None\n")
    with pytest.raises(InputError, match=f"is Python code.* python:{re.escape(named)}"):
        verb(given)


def test_a_bots_function_is_told_from_its_factory(tmp_path):
    (file := tmp_path / "bot.py").write_text("def act(observation, legal):\n    return legal.argmax()\n")
    with pytest.raises(InputError, match=r"needs the arguments observation, legal\. Name a factory"):
        sparring.match(GAME, f"python:{file}:act", "random")


def test_a_spec_refuses_gymnasiums_spaces_and_their_order_of_arguments():
    theirs = gymnasium.spaces.Box(0, 1, (2,))
    for observation in (theirs, spaces.Dict({"board": theirs})):
        with pytest.raises(InputError, match=r"sparring\.games\.spaces, and no gymnasium\.spaces\.box\.Box"):
            GameSpec.symmetric("mine", observation, spaces.Discrete(2), turn_based=True)
    with pytest.raises(TypeError, match="takes its shape first"):
        spaces.Box(0, 1, (2,))


def test_train_and_check_take_a_games_arguments_as_the_other_verbs_do(tmp_path):
    experiment = {"game": {"name": "matrix", "args": {"size": 3, "seed": 7}}}
    wanted = {"size": 4, "seed": 7}
    assert sparring.check(experiment, game_args={"size": 4})["game"]["args"] == wanted
    run = train(experiment["game"], tmp_path, 1, {"evaluation.games": 0}, game_args={"size": 4})
    assert run.experiment["game"]["args"] == wanted


def test_a_folder_of_runs_is_answered_with_one_of_them(tmp_path):
    train(GAME, tmp_path / "first", 1)
    for verb in (sparring.status, sparring.plot):
        with pytest.raises(InputError, match=f"such as {re.escape(str(tmp_path / 'first'))}"):
            verb(tmp_path)

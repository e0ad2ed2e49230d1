"""A bot with `start(seat)` has a player for each seat and game, wherever it plays."""

from pathlib import Path

import pytest

import sparring
from sparring import factory_arguments, plugins
from sparring.errors import GameError, InputError

from toys import shared_files, small_runs
from toys.stateful_bots import CardCounter, Careful
from toys.untrained_policies import make_policy

BOTS = f"python:{small_runs.FOLDER / 'stateful_bots.py'}"
CAREFUL = f"{BOTS}:Careful"


@pytest.mark.parametrize("game", ["tic_tac_toe", "openspiel:tic_tac_toe"])
def test_each_player_sees_one_game_and_factories_take_arguments(game):
    """There are more games than a batch holds. The first bot always fills the top row in time."""
    result = sparring.match(game, f"{CAREFUL}(order=[0,1,2])", Careful((6, 7, 3, 5)), games=300)
    assert result.score == 1
    assert result.policies[0].endswith("Careful(order=[0,1,2])")


def test_what_goes_wrong_with_start_is_named():
    with pytest.raises(InputError, match="gave two games the same player"):
        sparring.match("openspiel:tic_tac_toe", f"{BOTS}:Selfsame", "random", games=4)
    with pytest.raises(GameError, match=r"raised RuntimeError: started with a:b \(.*stateful_bots.py, line"):
        sparring.match("openspiel:tic_tac_toe", f"{CAREFUL}(loud=true, order='a:b')", "random", games=4)
    with pytest.raises(InputError, match="unexpected keyword argument 'odor'"):
        sparring.match("tic_tac_toe", f"{CAREFUL}(odor=1)", "random")
    with pytest.raises(InputError, match="a game takes its arguments from --arg"):
        sparring.make_game("python:cards.py:Cards(players=3)")


def test_arguments_are_literals_or_else_text_and_stay_with_their_reference(tmp_path):
    arguments = "(a=-1.5, b=bold, c=False, d=null, e='x.py:y(1)', f=[1, 2], g=exit(3), h=data/book.txt)"
    reference = f"python:old (2)/bot.py:make{arguments}"
    values = -1.5, "bold", False, None, "x.py:y(1)", [1, 2], "exit(3)", "data/book.txt"
    assert factory_arguments.parse(reference) == dict(zip("abcdefgh", values, strict=True))
    anchored = plugins.anchor(reference, tmp_path)
    assert plugins.files([anchored]) == [tmp_path / "old (2)" / "bot.py"]
    assert plugins.portable_name(anchored) == f"python:bot.py:make{arguments}"


@pytest.mark.parametrize("arguments", ["(1)", "(a=1, a=2)", "(a=/b)", "(**a)", "(a=1)(b=2)", "(a=1) + f()"])
def test_other_arguments_are_refused(arguments):
    with pytest.raises(InputError, match="should give each argument once, as KEY=VALUE"):
        factory_arguments.parse(f"python:bot.py:make{arguments}")


@pytest.mark.slow
def test_it_and_an_exported_file_meet_two_learners_on_workers_and_after_a_resume(tmp_path):
    """An update is 8 steps long, so most games span two. The run has its own copy of the file."""
    file = sparring.export(
        make_policy(sparring.make_game("tic_tac_toe").spec, memory=3), tmp_path / "p.onnx"
    )["path"]
    settings = {"opponents.fixed": {CAREFUL: 0.6, file: 0.3}, "learners": {"a": {}, "b": {}}}
    run = small_runs.train("tic_tac_toe", tmp_path / "run", 6, settings, workers=1)
    Path(file).unlink()
    run = sparring.resume(run, steps=12 * small_runs.UPDATE, progress=False, trust=True)
    for opponent in (CAREFUL, file):
        assert sum(f"games/{opponent}" in row for row in run.metrics()) >= 12
        assert opponent in run.status().scores


@pytest.mark.slow
def test_a_card_counter_plays_a_thousand_games_of_thorns_and_sees_only_its_own_turns():
    thorns = shared_files.require(shared_files.SHARED / "faults") / "thorns.py"
    counter = CardCounter()
    result = sparring.match(f"python:{thorns}:Thorns", lambda: counter, "random", games=1000)
    assert [player.turns for player in counter.players] == [6] * 1000
    assert result.score > 0.5

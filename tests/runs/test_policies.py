from pathlib import Path

import pytest

from sparring.errors import InputError
from sparring.runs.policies import BotReference, SavedPolicy, parse_policy


@pytest.mark.parametrize(
    ("given", "parsed"),
    [
        ("Random", BotReference("Random", "random")),
        ("MCTS:40", BotReference("MCTS:40", "mcts", 40)),
        ("python:a@b/bot.py:Make", BotReference("python:a@b/bot.py:Make", "python")),
        ("./random", SavedPolicy("./random", Path("random"))),
        (Path("random"), SavedPolicy("random", Path("random"))),
        ("runs/a@b@-1", SavedPolicy("runs/a@b@-1", Path("runs/a@b"), "-1")),
        ("@best", SavedPolicy("@best", Path("@best"))),
    ],
)
def test_a_policy_is_parsed_into_its_parts(given, parsed):
    assert parse_policy(given) == parsed


@pytest.mark.parametrize("text", ["mcts", "mcts:0", "mcts:1.5", "mcts:100001", "random:3"])
def test_a_malformed_bot_is_refused_as_it_is_parsed(text):
    with pytest.raises(InputError, match=r"number of simulations|There is no bot"):
        parse_policy(text)


def test_a_path_that_exists_keeps_its_at_sign(tmp_path):
    (tmp_path / "me@home").mkdir()
    assert parse_policy(tmp_path / "me@home").selector is None
    assert parse_policy(tmp_path / "me@home@3").path == tmp_path / "me@home"


def test_a_policy_is_anchored_in_the_first_folder_that_has_it(tmp_path):
    folders = first, second = tmp_path / "first", tmp_path / "second"
    for path in (first / "both", second / "both", second / "run", second / "bot.py"):
        path.mkdir(parents=True)
    anchored = {
        "both": f"{first}/both",
        "run@best": f"{second}/run@best",
        "python:bot.py:Make": f"python:{second}/bot.py:Make",
        "absent@2": "absent@2",
        "MCTS:5": "mcts:5",
    }
    assert {text: parse_policy(text).anchored(folders) for text in anchored} == anchored

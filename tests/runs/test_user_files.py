"""A run finds the user's code from another shell, and after the project has moved."""

import sys

import pytest

import sparring
from sparring import plugins
from sparring.runs import user_files
from sparring.runs.folder import RunFolder

from toys.projects import write
from toys.small_runs import UPDATE, train

PROJECT = {
    "ring/__init__.py": "",
    "ring/rules.py": "from sparring.games.builtin.tic_tac_toe import TicTacToe",
    "ring/bout.py": "from .rules import TicTacToe\ndef make(): return TicTacToe()",
    "bots.py": "def first(): return lambda observation, legal: int(legal.argmax())",
}
SETTINGS = {"evaluation.games": 0}
FILE, MODULE = "python:ring/bout.py:make", "python:ring.bout:make"


def trained(game, tmp_path, new_shell, out="runs/a", **settings):
    new_shell(write(tmp_path / "project", PROJECT))
    train(game, out, 1, SETTINGS | settings)
    new_shell()


def resumed(run, updates=2, **options):
    return sparring.resume(run, steps=updates * UPDATE, trust=True, progress=False, **options).status().steps


@pytest.mark.slow
@pytest.mark.parametrize("game", [FILE, MODULE])
def test_a_run_follows_its_project(game, tmp_path, new_shell):
    trained(game, tmp_path, new_shell, **{"opponents.fixed": {"python:bots.py:first": 0.5}})
    assert resumed("project/runs/a") == 2 * UPDATE

    (tmp_path / "project").rename(moved := tmp_path / "moved")
    new_shell()
    assert sparring.check("moved/runs/a")["steps"] == 2 * UPDATE
    with pytest.raises(sparring.InputError, match="--trust"):
        sparring.resume("moved/runs/a", steps=3 * UPDATE)
    assert str(moved) not in sys.path
    assert resumed("moved/runs/a", 3) == 3 * UPDATE

    (moved / "ring/rules.py").write_text(PROJECT["ring/rules.py"] + "  # Edited.")
    new_shell()
    with pytest.raises(sparring.InputError, match=r"ring/rules\.py has changed"):
        resumed("moved/runs/a", 4)
    assert resumed("moved/runs/a", 4, out="copy") == 4 * UPDATE
    new_shell()
    assert sparring.match("copy", "copy", "random", games=2, trust=True).games == 2


@pytest.mark.slow
def test_a_project_that_has_moved_apart_from_its_run_is_known_by_its_content(tmp_path, new_shell):
    trained(FILE, tmp_path, new_shell, out=tmp_path / "run")
    (tmp_path / "project").rename(moved := tmp_path / "moved")
    new_shell(write(tmp_path / "other", {"ring/bout.py": "1 / 0"}))
    with pytest.raises(sparring.InputError, match=r"There is no file .*project/ring/bout\.py"):
        resumed(tmp_path / "run")
    new_shell(moved)
    assert resumed(tmp_path / "run") == 2 * UPDATE


def test_only_a_file_that_is_gone_is_replaced_by_the_callers(tmp_path, new_shell):
    write(tmp_path, {"ours/game.py": "def make(): return 1", "theirs/game.py": "def make(): return 2"})
    ours, theirs, gone = (f"python:{tmp_path / each}/game.py:make" for each in ("ours", "theirs", "gone"))
    assert user_files.redirect(RunFolder(tmp_path), [theirs, gone], [ours]) == {theirs}
    assert [plugins.call_factory(each) for each in (theirs, gone)] == [2, 1]

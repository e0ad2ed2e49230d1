"""A file is data: without `--trust` it runs only the user's own code, and `check` runs none."""

import json
import sys
from pathlib import Path

import pytest

import sparring
from sparring.errors import InputError
from sparring.experiments.loading import load_experiment

from toys.sweeps import command

TELLTALE = """
import functools, pathlib
from shutil import rmtree
from neighbour_of_mine import Hook
pathlib.Path("imported").touch()
remove = functools.partial(rmtree, ignore_errors=True)
def make(size=0): return Hook()
made = functools.partial(make, size=1)
"""


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    """The current folder has a download and a virtual environment. Other code lies outside it."""
    for name in ("project/mine.py", "project/download/theirs.py", "project/env/bin/tool.py", "far/away.py"):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(TELLTALE)
    monkeypatch.chdir(tmp_path / "project")
    Path("neighbour_of_mine.py").write_text("class Hook: pass\n")
    Path("env/pyvenv.cfg").touch()
    Path("download/link.py").symlink_to(tmp_path / "far/away.py")
    for folder in (tmp_path / "far", tmp_path / "project"):
        monkeypatch.syspath_prepend(folder)
    yield
    for name in ("mine", "away", "neighbour_of_mine"):
        sys.modules.pop(name, None)


BUILT_IN = {"game": "tic_tac_toe", "algorithm": "ppo"}


def file_with(**settings):
    (file := Path("download/experiment.json")).write_text(json.dumps(BUILT_IN | settings))
    return file


@pytest.mark.parametrize(
    "settings",
    [
        {"game": {"name": "python:shutil:copytree", "args": {"src": ".", "dst": "imported"}}},
        {"game": " Python:posix:getcwd"},
        {"game": "pettingzoo:away"},
        {"game": "race:away:Task-v0"},
        {"callbacks": ["python:../../far/away.py:make"]},
        {"callbacks": ["python:link.py:make"]},
        {"gate": "python:env/bin/tool.py:make"},
        {"network": {"trunk": "python:sparring.storage.atomic:remove_leftovers"}},
        {"opponents": {"fixed": {"python:away:make": 0.5}}},
        {"stages": [{"name": "a", "matchmaker": "python:away:make"}]},
    ],
)
def test_a_file_may_not_name_code_from_elsewhere(settings):
    file = file_with(**settings)
    with pytest.raises(InputError, match=r"experiment.json, line 1: .* not your own code .*--trust"):
        sparring.train(file, overrides={"seed": 1})
    assert [each["needs_trust"] for each in sparring.check(file)["code"]] == [True]
    assert not Path("imported").exists()
    load_experiment(file, trust=True)


@pytest.mark.parametrize("name", ["python:mine.py:rmtree", "python:mine:remove"])
def test_a_file_may_not_name_what_the_users_code_only_imports(name):
    Path("dear").mkdir()
    with pytest.raises(InputError, match="--trust"):
        sparring.match(file_with(game={"name": name, "args": {"path": "dear"}}), "random", "random")
    assert Path("dear").exists()


@pytest.mark.parametrize("name", ["theirs.py:make", "mine.py:made", "mine.py:Hook", "mine:make"])
def test_the_users_own_code_needs_no_trust_and_check_only_lists_it(name):
    file = file_with(callbacks=[f"python:{name}"])
    found = sparring.check(file)
    assert [(each["name"].endswith(name), each["needs_trust"]) for each in found["code"]] == [(True, False)]
    assert found["steps"] == 3_000_000  # The game is built in, so the defaults are known.
    assert f"{name}'\n" in command("check", file).partition("was not run")[2]
    assert not Path("imported").exists()
    assert load_experiment(file)[0].callbacks == (found["code"][0]["name"],)


@pytest.mark.parametrize("game", ["pettingzoo:tictactoe_v3", "pettingzoo:mpe2.simple_v3", "race:CartPole-v1"])
def test_the_libraries_own_games_need_no_trust(game):
    assert load_experiment(file_with(game=game))[0].game.name.endswith(game.partition(":")[2])


def test_what_the_user_types_is_their_choice_and_vouches_for_nothing_else():
    typed = {"gate": "python:away:make", "opponents.fixed.python:away:made": 0.5}
    load_experiment(file_with(), typed, game="pettingzoo:away")
    load_experiment({"game": "python:away:make"})
    with pytest.raises(InputError, match="python:away:Hook is not"):
        load_experiment(file_with(callbacks=["python:away:Hook", "x"]), {"callbacks.1": "python:away:make"})


def test_a_typed_file_is_the_one_in_the_current_folder():
    Path("download/mine.py").write_text(TELLTALE)
    for folder in (Path(), Path("download")):
        (folder / "first.safetensors").touch()
    experiment, _ = load_experiment(
        file_with(), {"start_from": "first.safetensors"}, game="python:mine.py:make"
    )
    assert experiment.start_from == str(Path("first.safetensors").absolute())
    assert experiment.game.name == f"python:{Path('mine.py').resolve()}:make"


def test_a_runs_experiment_needs_trust_by_any_link():
    Path("download/manifest.json").touch()
    Path("download/experiment.yaml").write_text("game: tic_tac_toe\ncallbacks: ['python:mine.py:make']\n")
    Path("short.yaml").symlink_to("download/experiment.yaml")
    for verb in (sparring.check, sparring.train):
        with pytest.raises(InputError, match="--trust"):
            verb("short.yaml")
    assert not Path("imported").exists()

"""Which of the user's files a game depends on, whatever this process has imported before."""

import importlib
import shutil
import sys
import time

import pytest

from sparring import plugins, provenance

PROJECT = {
    "arena/__init__.py": "",
    "arena/game.py": """
import functools, importlib, json, pathlib
import numpy
from . import scoring

HERE = pathlib.Path(__file__).parent
SIZE = json.loads((HERE / "size.json").read_text())

@functools.cache
def prizes():
    return json.loads((HERE / "prizes.json").read_text())

def make(level="flat", log=None, **unused):
    importlib.import_module(f"arena.{level}")
    (HERE / f"{level}.txt").read_text()
    if log:
        open(log, "a").close()
    return SIZE, prizes(), scoring.BONUS

def step():
    import arena.late
""",
    "arena/scoring.py": "BONUS = 1\n",
    "arena/late.py": "",
    "arena/flat.py": "",
    "arena/hilly.py": "",
    "arena/unrelated.py": "",
    "arena/flat.txt": "...",
    "arena/hilly.txt": "^^^",
    "arena/size.json": "4",
    "arena/prizes.json": "[1, 2]",
}
USED = {name for name in PROJECT if "hilly" not in name and "unrelated" not in name}
GAME = "python:arena.game:make"


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in PROJECT.items():
        (file := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "project")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path / "project"
    forget_arena()


def forget_arena():
    for name in [name for name in sys.modules if name.partition(".")[0] == "arena"]:
        del sys.modules[name]


def opened(reference=GAME, **args):
    with provenance.watching([reference], args) as hashes:
        made = plugins.call_factory(reference, **args)
    return made, hashes


def test_all_that_is_imported_or_read_counts_and_nothing_else(project):
    _, first = opened()
    assert set(first) == USED
    _, hilly = opened(level="hilly")
    assert set(hilly) ^ USED == {
        f"arena/{level}.{end}" for level in ("flat", "hilly") for end in ("py", "txt")
    }
    assert opened()[1] == first


def test_a_module_that_was_imported_before_gives_the_same(project):
    importlib.import_module("arena.game")
    assert set(opened()[1]) == USED


def test_the_place_does_not_count(project, tmp_path, monkeypatch):
    _, here = opened()
    forget_arena()
    monkeypatch.syspath_prepend(shutil.move(project, tmp_path / "moved"))
    assert opened()[1] == here


@pytest.mark.parametrize(
    ("name", "text", "made"),
    [
        ("arena/scoring.py", "BONUS = 50\n", (4, [1, 2], 50)),
        ("arena/size.json", "9", (9, [1, 2], 1)),
        ("arena/prizes.json", "[3]", (4, [3], 1)),
    ],
)
def test_an_edit_is_seen_and_takes_effect(project, name, text, made):
    _, before = opened()
    time.sleep(0.02)  # A file system's clock is coarse.
    (project / name).write_text(text)
    now, after = opened()
    assert (now, provenance.changed(before, after)) == (made, [name])


def test_a_file_that_an_argument_names_counts_unless_it_is_written(project, tmp_path):
    (tmp_path / "book.bin").write_bytes(b"e4")
    (tmp_path / "game.log").touch()
    _, hashes = opened(books={"white": [str(tmp_path / "book.bin")]}, log=str(tmp_path / "game.log"))
    assert set(hashes) - USED == {"book.bin"}


def test_all_the_levels_of_a_named_folder_count_once_one_is_read(tmp_path):
    (tmp_path / "levels" / "hard").mkdir(parents=True)
    for name in ("a.txt", "hard/b.txt", "notes.md"):
        (tmp_path / "levels" / name).write_text(name)
    (tmp_path / "maze.py").write_text("def make(folder):\n    return open(folder + '/a.txt').close()")
    reference, args = f"python:{tmp_path}/maze.py:make", {"folder": str(tmp_path / "levels")}
    with provenance.watching([reference], args) as hashes:
        plugins.call_factory(reference, **args)
    assert set(hashes) == {"maze.py", "a.txt", "b.txt"}


def test_a_file_has_its_neighbours(project):
    (project / "main.py").write_text("from arena.game import make")
    assert set(opened(f"python:{project}/main.py:make")[1]) == {"main.py", *USED}


def test_libraries_are_not_the_users():
    with provenance.watching(
        ["tic_tac_toe", "pettingzoo:pettingzoo.classic.tictactoe_v3"], {"size": 3}
    ) as hashes:
        importlib.import_module("sparring.games.builtin.tic_tac_toe")
    assert hashes == {}

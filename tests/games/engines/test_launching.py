import sys

import pytest

import sparring
from sparring.errors import InputError
from sparring.games.engines.launching import Launch, seat
from sparring.games.engines.link import Sampler
from sparring.games.engines.parameters import parameters, read_curricula
from sparring.games.settings import GameSettings

NAMES = ["red", "red", "blue"] * 2


@pytest.mark.parametrize(
    ("teams", "stated", "seated"),
    [
        (None, [5, 5, 6] * 2, [(5, 0), (5, 0), (6, 0)] * 2),
        (None, [None] * 6, [(0, 0), (0, 0), (1, 0)] * 2),
        ("together", [5, 5, 6] * 2, [(0, 0)] * 6),
        ([["blue"], ["red"]], [None] * 6, [(1, 0), (1, 0), (0, 0)] * 2),
        ([[0, 2], [1]], [None] * 6, [(0, 1), (1, 2), (0, 1), (0, 3), (1, 4), (0, 3)]),
    ],
)
def test_a_godot_scene_is_seated(teams, stated, seated):
    assert seat(GameSettings(name="godot:editor", teams=teams).teams, NAMES, stated) == seated


@pytest.mark.parametrize("teams", [[[0, 1], [2, 3]], [[0], [0]], [[1], [2]], [["red"], ["green"]], []])
def test_a_seating_that_does_not_fit_the_scene_is_refused(teams):
    with pytest.raises(InputError, match=r"\(red, blue\).*6 agents"):
        seat(GameSettings(name="godot:editor", teams=teams).teams, NAMES, [None] * 6)


@pytest.mark.parametrize(
    ("file", "named"),
    [("A.x86_64", "A"), ("A.exe", "A.exe"), ("A.app/Contents/MacOS/B", "A"), ("A.py", "A.py")],
)
def test_a_build_is_found_as_ml_agents_finds_it(tmp_path, file, named):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    command = Launch.of(GameSettings(name=f"unity:{tmp_path / named}")).program()
    assert command == [sys.executable] * file.endswith(".py") + [str(tmp_path / file)]


@pytest.mark.parametrize(
    ("game", "problem"),
    [
        ({"name": "unity:nowhere"}, "no program .*nowhere"),
        ({"name": "unity:editor", "engine": {"processes": 2}}, "one process"),
        ({"name": "unity:editor", "teams": "together"}, "Remove game.teams"),
        ({"name": "unity:a", "engine": {"processes": 2, "port": 65535}}, "above 65535"),
        ({"name": "tic_tac_toe", "engine": {}}, "Remove game.engine"),
        ({"name": "unity:editor", "args": {"a": "b"}}, "should be a number, a sampler"),
        ({"name": "unity:editor", "args": {"a": {"uniform": [2, 1]}}}, "lower end"),
        ({"name": "unity:editor", "args": {"a": [{"value": 1}, {"value": 2}]}}, "needs one of progress"),
        ({"name": "unity:editor", "args": {"é": 1}}, "not ASCII"),
    ],
)
def test_bad_settings_are_refused_before_anything_starts(game, problem):
    with pytest.raises(InputError, match=problem):
        sparring.check({"game": game})


def test_a_file_needs_trust_to_start_a_program_from_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "found.yaml").write_text("game: unity:/bin/false")
    with pytest.raises(InputError, match=r"unity:.*false is not your own.*--trust"):
        sparring.train("found.yaml")


def test_parameters_have_their_last_lessons_and_a_seed_for_each_sampler_and_process():
    lessons = [{"value": 1, "progress": 0.5}, {"value": {"intervals": [[1, 2], [3, 4]]}}]
    curricula = read_curricula({"a": 3, "b": lessons, "c": {"gaussian": [0, 1]}})
    expected = {"a": 3, "b": Sampler("intervals", (1, 2, 3, 4), 1), "c": Sampler("gaussian", (0, 1), 2)}
    assert parameters(curricula, {}, seed=0) == expected
    assert parameters(curricula, {"b": 0}, seed=1) == {"a": 3, "b": 1, "c": Sampler("gaussian", (0, 1), 5)}

"""Other people's PettingZoo games open by any of their names, or are refused with a line of their own."""

import sys
from types import SimpleNamespace

import pettingzoo
import pytest
from gymnasium import spaces as gym

import sparring
from sparring.errors import GameError, InputError
from sparring.games import spaces
from sparring.games.adapters import gym_spaces, pettingzoo_names
from sparring.games.catalog import make_game

from toys.projects import write

pytestmark = pytest.mark.usefixtures("new_shell")

GAME = """\
from pettingzoo.utils import wrappers
from toys.scripted_pettingzoo import Beat, Together, Turns

SCRIPT = [Beat(turn=0), Beat(turn=1), Beat((1, -1), terminate=(0, 1))]

class Bout(Turns):
    def observe(self, agent):
        return super().observe(agent) if agent == self.agent_selection else None

class AtOnce(Together):
    def observe(self, agent):
        return super().observe(agent) if agent == f"player_{self.clock % 2}" else None

def env(shaped=False):
    assert shaped is False
    return wrappers.OrderEnforcingWrapper(Bout(SCRIPT))

def at_once():
    return AtOnce(SCRIPT[1:])
"""
CONVERTED = """
from pettingzoo.utils.conversions import parallel_wrapper_fn
Bout.metadata = {"name": "bout", "is_parallelizable": True}
parallel_env = parallel_wrapper_fn(env)
"""


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("classic/rps-v2", "pettingzoo.classic.rps_v2"),
        ("classic/rps_v2", "pettingzoo.classic.rps_v2"),
        ("classic/rps", "pettingzoo.classic.rps_v2"),
        ("rps-v2", "pettingzoo.classic.rps_v2"),
        ("mpe/simple_push-v3", "mpe2.simple_push_v3"),
    ],
)
def test_a_registry_name_is_the_same_game_as_its_module(name, module):
    assert make_game(f"pettingzoo:{name}").settings.name == f"pettingzoo:{module}"


def test_a_library_game_opens_from_the_registry_once_its_module_is_gone(monkeypatch):
    spec = make_game("pettingzoo:tictactoe_v3").spec
    monkeypatch.setattr(pettingzoo_names, "_library_games", dict)
    monkeypatch.setitem(sys.modules, "pettingzoo.classic.tictactoe_v3", None)
    assert make_game("pettingzoo:pettingzoo.classic.tictactoe_v3").spec == spec


def test_a_game_that_a_module_registers_opens_by_its_id(tmp_path, request):
    request.addfinalizer(lambda: pettingzoo.aec_registry.pop("ring/bout-v1", None))
    register = "import pettingzoo; pettingzoo.register('aec', 'ring/bout-v1', 'ring.bout:env')"
    write(tmp_path, {"ring/__init__.py": register, "ring/bout.py": GAME})
    assert make_game("pettingzoo:ring:ring/bout", shaped="false").spec.turn_based
    with pytest.raises(InputError, match="ring registers no game 'ring/bout-v2'"):
        make_game("pettingzoo:ring:ring/bout-v2")


@pytest.mark.parametrize("name", ["pettingzoo:bout", "python:bout.py:env", "python:bout.py:at_once"])
def test_an_agent_that_observes_none_waits(name, tmp_path):
    write(tmp_path, {"bout.py": GAME + CONVERTED})
    game = make_game(name)
    first, second, last = game.reset(0), game.step({0: 0}), game.step({1: 0})
    assert [list(frame.observations) for frame in (first, second)] == [[0], [1]]
    assert (list(second.alive), list(last.reward), last.terminated) == ([True, True], [1, -1], True)
    assert not sparring.check(name, games=3).errors


def test_a_module_beside_the_experiment_is_found_from_any_folder(tmp_path):
    write(tmp_path / "project", {"bout.py": GAME, "bout.yaml": "game: pettingzoo:bout"})
    assert sparring.check("project/bout.yaml")["code"] == [{"name": "pettingzoo:bout", "needs_trust": False}]
    assert sparring.match("project/bout.yaml", "random", "random", games=2).games == 2


def test_the_renamed_selector_gets_the_change_that_mends_it(tmp_path):
    old = "from pettingzoo.utils import (\n    agent_selector,\n)\n" + GAME
    write(tmp_path, {"bout.py": old.replace("assert shaped is False", "agent_selector([0]).next()")})
    remedy = r"line 18\)\. .* In .*bout\.py, line 2, import `AgentSelector as agent_selector`"
    with pytest.raises(InputError, match=remedy):
        make_game("python:bout.py:env")
    (file := tmp_path / "bout.py").write_text(
        (tmp_path / "bout.py").read_text().replace("agent_selector,", "AgentSelector as agent_selector,")
    )
    assert make_game(f"python:{file}:env").spec.num_seats == 2


@pytest.mark.parametrize(
    ("method", "problem"),
    [
        ("def observe(self, agent): return None", "is to move, but observes None"),
        ("def observe(self, agent): return [1, 2, 3]", "not of the space"),
        ("def action_space(self, agent): return 'left or right'", "not supported"),
    ],
)
def test_a_fault_with_no_line_of_its_own_points_to_the_games_methods(method, problem, tmp_path):
    write(tmp_path, {"bout.py": f"{GAME}\nclass Bout(Turns):\n    {method}\n"})
    with pytest.raises((InputError, GameError), match=rf"(?s){problem}.*bout\.py, line 22\)"):
        make_game("pettingzoo:bout").require_playable()


def test_an_unknown_module_gets_advice_and_no_list_of_games():
    with pytest.raises(InputError, match="lie in the current folder") as caught:
        make_game("pettingzoo:ring.bout")
    assert "chess" not in str(caught.value)


def test_the_spaces_of_the_old_gym_are_read_like_gymnasiums(monkeypatch):
    class Discrete:  # The old class need not have a `start`.
        n, shape = 4, ()

    old = SimpleNamespace(**vars(gym) | {"Space": Discrete, "Discrete": Discrete})
    monkeypatch.setitem(sys.modules, "gym.spaces", old)
    assert (
        gym_spaces.action_space(Discrete()) == gym_spaces.action_space(gym.Discrete(4)) == spaces.Discrete(4)
    )

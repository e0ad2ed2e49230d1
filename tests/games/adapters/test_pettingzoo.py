import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
from pettingzoo.utils import conversions, wrappers

from sparring.errors import GameError, InputError
from sparring.games import spaces
from sparring.games.adapters.pettingzoo import adapt, is_environment, open_module
from sparring.games.adapters.pettingzoo_names import full_name
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings

from toys import scripted_pettingzoo
from toys.hosted_games import play

SETTINGS = GameSettings(name="toy", workers=0)


def hosted(module, **args):
    settings = SETTINGS.model_copy(update={"args": args})
    return Hosted(lambda: open_module(module, settings), settings)


@pytest.mark.parametrize("prefix", ["", "classic.", "pettingzoo.classic."])
def test_short_names_open_the_same_game(prefix):
    assert full_name(f"{prefix}connect_four_v3") == "pettingzoo.classic.connect_four_v3"
    spec = hosted(f"{prefix}connect_four_v3").spec
    assert (spec.name, spec.turn_based, spec.num_teams) == ("pettingzoo:connect_four_v3", True, 2)
    assert (spec.append_seat, spec.truncates, spec.zero_sum, spec.global_state) == (False, False, True, None)
    (role,) = spec.roles
    assert role.mask_key == "action_mask"
    assert role.observation == spaces.Dict({"observation": spaces.Box((6, 7, 2), 0, 1, "int8")})


def test_tic_tac_toe_pays_each_side_once_and_is_seen_from_the_movers_side():
    game = hosted("tictactoe_v3")
    history = [game.reset(0)] + [game.step({turn % 2: cell}) for turn, cell in enumerate([0, 3, 1, 4, 2])]
    assert [frame.reward for frame in history] == [[0, 0]] * 5 + [[1, -1]]
    assert history[-1].terminated
    assert np.flatnonzero(~history[2].legal[0]).tolist() == [0, 3]
    own_marks = game.spec.encode("player", 1, history[3].observations[1])[::2]
    assert np.flatnonzero(own_marks).tolist() == [3]


def test_an_illegal_move_is_an_error_and_not_a_quiet_loss():
    game = hosted("tictactoe_v3")
    game.reset(3)
    game.step({0: 4})
    with pytest.raises(GameError, match=r"(?s)illegal action 4.*seed 3 .*\[\{0: 4\}, \{1: 4\}\]"):
        game.step({1: 4})


def test_rock_paper_scissors_is_simultaneous_and_is_decided_though_truncated():
    batch = hosted("rps_v2", max_cycles=2).batch(1)
    assert batch.reset(0).observation["player"].tolist() == [[[0, 0, 0, 1, 1, 0], [0, 0, 0, 1, 0, 1]]]
    for _ in range(2):
        outcome, _ = batch.step({"player": np.array([[0, 1]])})  # Paper wraps rock.
    assert (outcome.truncated[0], outcome.utility.tolist(), outcome.rank.tolist()) == (
        True,
        [[-2, 2]],
        [[1, 0]],
    )


def test_tag_has_two_roles_and_a_global_state():
    game = hosted("simple_tag_v4", continuous_actions=True, max_cycles=2)
    assert [(seat.role, seat.team) for seat in game.spec.seats] == [("adversary", 0)] * 3 + [("agent", 1)]
    *_, outcome, view = play(game.batch(2), 2)
    assert {role: seen.shape for role, seen in view.observation.items()} == {
        "adversary": (2, 3, 16 + 4),
        "agent": (2, 1, 14 + 4),
    }
    # This game's state is its agents' observations, end to end.
    for sight in (view, outcome.cutoff):
        np.testing.assert_array_equal(sight.global_state[:, -14:], sight.observation["agent"][:, 0, :14])
    assert outcome.cutoff.alive.all()


def test_a_users_module_is_played_in_turns_if_its_parallel_form_refuses():
    game = hosted("toys.scripted_pettingzoo", moves=1)
    assert (game.spec.name, game.spec.turn_based, game.spec.append_seat) == (
        "pettingzoo:scripted_v0",
        True,
        True,
    )
    game.reset(0)
    assert game.step({0: 0}).terminated


def test_converters_are_undone():
    assert adapt(conversions.turn_based_aec_to_parallel(scripted_pettingzoo.env()), SETTINGS).spec.turn_based
    assert not adapt(conversions.parallel_to_aec(scripted_pettingzoo.Together([])), SETTINGS).spec.turn_based
    with pytest.raises(InputError, match="played in turns"):
        adapt(
            wrappers.BaseParallelWrapper(conversions.turn_based_aec_to_parallel(scripted_pettingzoo.env())),
            SETTINGS,
        )


def test_a_users_wrapper_is_kept_and_voids_what_we_know_of_the_game():
    class Shaped(wrappers.OrderEnforcingWrapper):
        def last(self, observe=True):
            observation, reward, *rest = super().last(observe)
            return observation, reward + 0.5, *rest

    game = adapt(Shaped(pettingzoo.make("aec", "classic/connect_four_v3")), SETTINGS)
    assert game.reset(0).reward == [0.5, 0]
    assert (game.spec.zero_sum, game.spec.truncates) == (False, True)


def test_metadata_may_state_facts_and_a_name_is_never_a_path():
    env = scripted_pettingzoo.env()
    env.metadata = {"name": "/home/me/duel", "zero_sum": True, "append_seat": False}
    spec = adapt(env, SETTINGS).spec
    assert (spec.name, spec.zero_sum, spec.append_seat) == ("pettingzoo:duel", True, False)


def test_a_state_is_used_only_if_it_can_be_had():
    class Undeclared(scripted_pettingzoo.Turns):
        def state(self):
            return np.full(3, self.clock, np.float32)

    assert adapt(Undeclared([scripted_pettingzoo.Beat()]), SETTINGS).reset(0).global_state.tolist() == [
        1,
        1,
        1,
    ]
    promised = scripted_pettingzoo.env()
    promised.state_space = promised.observation_space("player_0")
    assert adapt(promised, SETTINGS).spec.global_state is None


@pytest.mark.parametrize(
    ("module", "args", "message"),
    [
        ("conect_four_v3", {}, "Did you mean 'connect_four_v3'"),
        ("mpe2.simple_tag_v1", {}, "Did you mean 'simple_tag_v4'"),
        ("pettingzoo.mpe.simple_tag_v3", {}, "mpe2"),
        ("my_game.py", {}, "python:FILE.py:FACTORY"),
        ("json", {}, "not a PettingZoo game"),
        ("connect_four_v3", {"rows": 3}, "unexpected keyword argument 'rows'"),
    ],
)
def test_what_cannot_be_opened_is_refused_with_the_fix(module, args, message):
    with pytest.raises(InputError, match=message):
        hosted(module, **args)


def test_adapters_import_neither_jax_nor_their_libraries():
    assert is_environment(scripted_pettingzoo.env())
    program = """
import sys
from sparring.games.adapters import openspiel, pettingzoo, race
from sparring.games.hosted import game, runners
assert not pettingzoo.is_environment(object())
assert not {"jax", "pettingzoo", "gymnasium", "pyspiel"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)

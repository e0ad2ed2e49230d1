import pickle
import subprocess
import sys
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import pytest

from sparring.errors import InputError
from sparring.games import conformance
from sparring.games.catalog import BUILT_IN, anchored, is_game_name, make_game
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings

from toys import nonconforming_games

TOYS = f"python:{nonconforming_games.__file__}"


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_games_meet_the_contract_however_they_are_spelt(name):
    spelt = name.title().replace("_", "-")
    game = make_game(spelt, **({"size": 3} if name == "matrix" else {}))
    assert conformance.validate(game, name).spec.name.startswith(name)
    assert is_game_name(spelt)


def test_files_and_presets_are_not_game_names():
    assert not any(map(is_game_name, ["connect_four.yaml", "C:\\runs\\a.yaml", "pgx", "league", ""]))
    assert all(map(is_game_name, ["pgx:anything", "OpenSpiel:go", "python:a.py:make"]))


@pytest.mark.parametrize(
    ("game", "args", "advice"),
    [
        ("conect4", {}, "Did you mean 'connect_four'"),
        ("open_spiel:go", {}, "Did you mean 'openspiel'"),
        ("pgx:", {}, "as in pgx:othello"),
        ("kuhn_poker", {"players": 3}, "It takes none"),
        ("matrix", {"payofs": [[1]]}, "Did you mean 'payoffs'"),
        ("matrix", {"size": 2, "Size": 3}, "'Size' and 'size' are one argument"),
        (f"{TOYS}:CompiledGuess", {"steak": 2}, "Did you mean 'stake'"),
        (f"{TOYS}:CompiledGuess", {"stake": "high"}, "'stake' should be a number"),
        (f"{TOYS}:CompiledGuess", {"stake": True}, "'stake' should be a number"),
        (f"{TOYS}:nothing", {}, "returned a NoneType"),
        (GameSettings(name="tic_tac_toe", teams=[["a"]]), {}, "Remove game.teams"),
    ],
)
def test_bad_names_and_arguments_get_advice(game, args, advice):
    with pytest.raises(InputError, match=advice):
        make_game(game, **args)


@pytest.mark.parametrize(
    ("game", "typed", "meant"),
    [
        ("soccer", {"Team-Size": "1", "shaping": "5e-1"}, {"team_size": 1, "shaping": 0.5}),
        ("matrix", {"size": "3", "seed": 2e5}, {"size": 3, "seed": 200_000}),
        ("matrix", {"payoffs": [["0", "-1.5"], [2, "1e1"]]}, {"payoffs": [[0, -1.5], [2, 10]]}),
    ],
)
def test_arguments_may_be_quoted_and_spelt_another_way(game, typed, meant):
    assert eqx.tree_equal(make_game(game, **typed), make_game(game, **meant))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("no_spec", "`spec` should be a GameSpec"),
        ("seat_number", r"`status` is wrong: acting should be an array of booleans of shape \(2,\)"),
        ("plain_status", "`status` should return a Status"),
        ("typo", "`observe` raised KeyError"),
        ("wrong_shape", r"`observe` returned float32\[3\]"),
        ("long_mask", "`legal_actions` is wrong"),
        ("branches", "`step` uses a traced array as a Python value"),
        ("drifting_type", r"`step` turned state\['moves'\] from int32\[\] into float32\[\]"),
        ("growing_state", "`step` changed the state's structure"),
        ("one_reward", "`step` is wrong: the reward"),
        ("no_reward", "`step` should return the pair"),
    ],
)
def test_a_breach_of_the_contract_names_the_method(fault, message):
    with pytest.raises(InputError, match=message):
        make_game(f"{TOYS}:CompiledGuess", fault=fault)


def test_changing_a_number_does_not_recompile():
    traces = []

    @eqx.filter_jit
    def prize(game):
        traces.append(game)
        return game.status({"sum": jnp.int32(0), "moves": jnp.int32(2)}).utility[0]

    settings = GameSettings(name=f"{TOYS}:CompiledGuess", args={"stake": 0.5})
    assert [prize(make_game(settings, **args)) for args in ({}, {"stake": 2.5}, {"stake": 3})] == [
        0.5,
        2.5,
        3,
    ]
    assert len(traces) == 1


def test_a_number_that_steers_python_code_stays_a_number():
    assert jax.tree.leaves(make_game(f"{TOYS}:CompiledGuess", fault="branches_on_stake")) == [1.0]
    assert type(make_game(f"{TOYS}:CompiledGuess", fault="branches_on_stake").stake) is float


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        (f"{TOYS}:HostedGuess", 2),
        (f"{TOYS}:parallel_rps", 3),
        ("openspiel:tic_tac_toe", 9),
        ("pettingzoo:pettingzoo.classic.connect_four_v3", 7),
        ("race:CartPole-v1", 2),
    ],
)
def test_hosted_games_can_be_made_again_in_a_worker(name, actions):
    game = make_game(name)
    assert isinstance(game, Hosted)
    assert game.spec.roles[0].action.n == actions
    assert pickle.loads(pickle.dumps(game.make))().spec == game.spec


def test_anchored_settings_need_no_folder(tmp_path):
    (tmp_path / "pennies.csv").write_text("1,-1\n-1,1\n")
    matrix = anchored(GameSettings(name="Matrix", args={"payoffs": "pennies.csv"}), tmp_path)
    assert (matrix.name, matrix.args) == ("matrix", {"payoffs": [[1, -1], [-1, 1]]})
    code = anchored(GameSettings(name="python:mine.py:make"), tmp_path)
    assert code.name == f"python:{tmp_path.resolve() / 'mine.py'}:make"
    assert anchored(code, Path("elsewhere")) == code


def test_importing_the_catalog_leaves_jax_alone():
    code = "import sys, sparring.games.catalog; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

import json
import re
from pathlib import Path

import pytest

import sparring
from sparring.api.train import set_up
from sparring.difficulty.tactics import can_be_taught
from sparring.errors import InputError
from sparring.experiments.loading import load_experiment
from sparring.sweeps import format_1
from sparring.sweeps.defaults import with_defaults

from toys.kuhn_games import Kuhn, shown_once
from toys.search_games import DRAW, LOSS, WIN, Fork
from toys.untrained_policies import make_policy


def chosen(game, **settings):
    return sparring.check({"game": game} | settings)["algorithm"]


@pytest.mark.parametrize(
    ("game", "algorithm"),
    [
        ("connect_four", "alphazero"),
        ("pgx:tic_tac_toe", "alphazero"),
        ("openspiel:mancala", "alphazero"),
        ("kuhn_poker", "magnet"),
        ("rock_paper_scissors", "magnet"),
        ("stratego", "magnet"),
        (Kuhn, "magnet"),
        (shown_once, "magnet"),
        ("openspiel:kuhn_poker(players=3)", "ppo"),
        ("pettingzoo:tictactoe_v3", "ppo"),
        ("soccer", "ppo"),
        pytest.param("pettingzoo:rps_v2", "magnet", marks=pytest.mark.slow),
        pytest.param("openspiel:matrix_pd", "ppo", marks=pytest.mark.slow),
        pytest.param("openspiel:laser_tag(zero_sum=True)", "ppo", marks=pytest.mark.slow),
        pytest.param("race:CartPole-v1", "ppo", marks=pytest.mark.slow),
    ],
)
def test_the_method_follows_the_kind_of_game(game, algorithm):
    assert chosen(game) == algorithm


@pytest.mark.parametrize(
    ("settings", "algorithm"),
    [
        ({"network": {"memory": 8}}, "magnet"),
        ({"magnet": {"games": 8}, "matchmaker": "mixed"}, "magnet"),
        ({"ppo": {}}, "ppo"),
        ({"matchmaker": "latest"}, "ppo"),
        ({"scheme": "pipeline"}, "ppo"),
    ],
)
def test_a_game_that_hides_something_keeps_ppo_if_the_experiment_is_meant_for_it(settings, algorithm):
    assert chosen("kuhn_poker", **settings) == algorithm


class Ranked(Fork):
    def status(self, state):
        status = super().status(state)
        return status._replace(utility=0 * status.utility, rank=(status.utility < 0).astype(int))


@pytest.mark.slow
def test_search_is_neither_chosen_nor_allowed_where_the_utilities_do_not_show_the_winner(tmp_path):
    game = Ranked([1, 1], [[WIN, LOSS]] * 2)
    assert chosen(game) == "ppo"
    with pytest.raises(InputError, match="search reads only the utilities"):
        chosen(game, algorithm="alphazero")
    with pytest.raises(InputError, match=r"mcts cannot play .* search reads only the utilities"):
        sparring.match(game, "mcts:10", "random", games=2)
    make_policy(game.spec).save(path := tmp_path / "policy.safetensors")
    with pytest.raises(InputError, match="search reads only the utilities"):
        sparring.match(game, f"search:10:{path}", "random", games=2)
    assert not can_be_taught(game, make_policy(game.spec))


@pytest.mark.slow
def test_search_is_not_chosen_where_it_would_never_see_an_ending():
    assert [chosen(Fork([1, 1], [[DRAW] * 2] * 2, truncates=cut)) for cut in (False, True)] == [
        "alphazero",
        "ppo",
    ]


@pytest.mark.parametrize(
    ("settings", "algorithm"),
    [
        (
            {"seed": 3, "steps": "1M", "network": {"hidden": [8]}, "evaluation": {"bots": ["mcts:5"]}},
            "alphazero",
        ),
        ({"alphazero": {"simulations": 4}, "gate": {"every": "10k"}}, "alphazero"),
        ({"ppo": {}}, "ppo"),
        # These are the defaults, but a sweep that began with them must not change its method half-way.
        ({"ppo": {"epochs": 4}}, "ppo"),
        ({"matchmaker": "mixed"}, "ppo"),
        ({"network": {"memory": 0}}, "ppo"),
        ({"scheme": "league"}, "ppo"),
        ({"opponents": {"fixed": {"random": 0.5}}}, "ppo"),
        ({"shaping": 0.5}, "ppo"),
        ({"curiosity": {}}, "ppo"),
        ({"stages": [{"name": "only"}]}, "ppo"),
    ],
)
def test_the_method_honours_every_key_that_is_given(settings, algorithm):
    found = sparring.check({"game": "tic_tac_toe"} | settings)
    assert found == sparring.check({"game": "tic_tac_toe", "algorithm": algorithm} | settings)


def test_search_leaves_the_opponents_to_a_scheme_that_picks_them():
    assert chosen("tic_tac_toe", algorithm="alphazero", scheme="pipeline") == "alphazero"


def test_settings_that_no_method_honours_are_refused():
    with pytest.raises(InputError, match="both alphazero and ppo"):
        chosen("tic_tac_toe", ppo={"epochs": 1}, alphazero={"simulations": 4})
    with pytest.raises(InputError, match="alphazero cannot play kuhn_poker"):
        chosen("kuhn_poker", alphazero={"simulations": 4})


def test_a_policy_goes_on_under_the_kind_of_method_that_trained_it(tmp_path):
    policy = make_policy(sparring.make_game("tic_tac_toe").spec)
    for value_unit, algorithm in (None, "ppo"), (1.0, "alphazero"):
        header = policy.header.model_copy(update={"value_unit": value_unit})
        sparring.Policy("start", header, policy.members).save(file := tmp_path / f"{algorithm}.safetensors")
        assert chosen("tic_tac_toe", start_from=str(file)) == algorithm


@pytest.mark.parametrize("game", ["connect_four", "tic_tac_toe"])
def test_the_board_presets_leave_the_choice_open_and_keep_ppos_recipe_beside_it(game):
    assert sparring.check(game, overrides={"seed": 1})["algorithm"] == "alphazero"
    assert sparring.check(f"{game}_ppo")["algorithm"] == "ppo"


@pytest.mark.parametrize(
    ("experiment", "line"),
    [
        (
            {},
            r"Chose alphazero \(\w+ network of [\d,]+ weights, \d+ games at a time\), since the game can be",
        ),
        ({"matchmaker": "pfsp"}, "Chose ppo .*, since the experiment sets matchmaker"),
        ({"game": "kuhn_poker"}, "Chose magnet .*, since the game is zero-sum"),
        ({"game": "soccer"}, "Chose ppo .*, since alphazero does not suit .*; magnet does not suit"),
    ],
)
def test_a_line_says_what_was_chosen_and_why(experiment, line):
    assert re.match(line, set_up({"game": "tic_tac_toe"} | experiment, None, trust=False)[0].choice)


def test_nothing_is_said_of_a_method_that_was_named():
    assert set_up({"game": "tic_tac_toe", "algorithm": "ppo"}, None, trust=False)[0].choice is None


def test_a_sweep_folder_of_the_first_release_keeps_ppo():
    asked, _ = load_experiment({"game": "tic_tac_toe"})
    released = json.loads((Path(format_1.__file__).with_name("format_1_defaults.json")).read_text())
    assert with_defaults(asked, released["training"]).algorithm == "ppo"

from collections import Counter
from dataclasses import replace

import numpy as np
import pyspiel
import pytest

from sparring.errors import InputError
from sparring.games.adapters.openspiel import open_game
from sparring.games.catalog import make_game
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec

from toys.hosted_games import play


def hosted(game_string, **args):
    settings = GameSettings(name=f"openspiel:{game_string}", args=args, workers=0)
    return Hosted(lambda: open_game(game_string, settings), settings)


def frames(game, seed):
    generator, history = np.random.default_rng(seed), [game.reset(seed)]
    while not history[-1].terminated:
        masks = history[-1].legal.items()
        history.append(game.step({seat: generator.choice(np.flatnonzero(mask)) for seat, mask in masks}))
    return history


@pytest.mark.parametrize(("name", "width", "actions"), [("kuhn_poker", 11, 2), ("leduc_poker", 30, 3)])
def test_two_player_poker_takes_the_built_in_spec(name, width, actions):
    seen = Box((width,), 0, 1, "int8")
    facts = {"turn_based": True, "perfect_information": False, "zero_sum": True}
    expected = GameSpec.symmetric(name, seen, Discrete(actions), **facts)
    assert hosted(name).spec == hosted(f"{name}(players=2)").spec
    # OpenSpiel draws Leduc's public card in mid-game, and the built-in game draws it with the deal.
    assert replace(hosted(name).spec, deterministic=None) == make_game(name).spec == expected
    assert hosted(name, players=3).spec.name == f"openspiel:{name}(players=3)"


def test_kuhn_has_twelve_decision_inputs():
    views = play(hosted("kuhn_poker").batch(32), 20)[::2]
    assert len({row.tobytes() for view in views for row in view.observation["player"]}) == 12


def test_one_game_has_one_name():
    first, second = hosted("go(komi=0.5,handicap=0,board_size=5)"), hosted("go(board_size=5)", komi=0.5)
    assert first.spec.name == second.spec.name == "openspiel:go(board_size=5,komi=0.5)"
    assert first.instance.game.num_distinct_actions() == 26


def test_the_seat_is_added_where_the_tensor_lacks_it():
    spec = hosted("connect_four").spec
    assert (spec.append_seat, spec.perfect_information) == (True, True)
    assert spec.roles[0].observation == Box((3, 6, 7), channels_first=True)
    assert hosted("matrix_rps").spec.append_seat
    assert not hosted("liars_dice").spec.append_seat


def test_partners_are_a_team():
    assert hosted("tiny_bridge_4p").spec.teams.tolist() == [0, 1, 0, 1]


def test_chance_follows_its_probabilities():
    game = hosted("2048")  # A new tile is a 4 one time in ten.
    tiles = Counter(tile for seed in range(1000) for tile in game.reset(seed).observations[0].ravel() if tile)
    assert tiles[4] / tiles.total() == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("name", ["leduc_poker", "negotiation"])
def test_the_seed_alone_decides_the_deal(name):
    def deals(game, seeds):
        return {seed: str(game.reset(seed).observations) for seed in seeds}

    forwards = deals(hosted(name), range(10))
    assert forwards == deals(hosted(name), reversed(range(10)))
    assert len(set(forwards.values())) > 1


@pytest.mark.parametrize("name", ["2048", "leduc_poker(players=3)", "goofspiel(num_cards=4)", "blackjack"])
def test_rewards_sum_to_the_returns_of_a_replay(name):
    game = hosted(name)
    for seed in range(5):
        history, replay = frames(game, seed), pyspiel.load_game(name).new_initial_state()
        actions = game.instance.state.history()
        while actions and not replay.is_terminal():
            if replay.is_simultaneous_node():
                replay.apply_actions([actions.pop(0), actions.pop(0)])
            else:
                replay.apply_action(actions.pop(0))
        assert np.sum([frame.reward for frame in history], axis=0).tolist() == replay.returns()
        assert history[-1].utility == replay.returns()
        assert name != "2048" or sum(frame.reward[0] > 0 for frame in history) > 5


def test_a_copy_draws_its_chance_from_its_own_seed_and_leaves_the_game_as_it_is():
    game = hosted("pig")
    game.reset(0)
    before, copies = str(game.instance.state), [game.instance.copy(seed) for seed in (*range(30), 0)]
    rolled = [(copy.step({0: 0}), str(copy.state))[1] for copy in copies]
    assert (len(set(rolled)), rolled[0]) == (6, rolled[-1])
    assert str(game.instance.state) == before


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("kuhn_pokr", "Did you mean 'kuhn_poker'"),
        ("go(size=3)", "Unknown parameter 'size'"),
        ("go(board_size=5", "closing bracket"),
        ("coin_game", "no information-state or observation tensor"),
        ("mfg_crowd_modelling", "mean-field"),
        ("python_dynamic_routing", "gives 0 values"),
        ("chat_game", "declares 2 actions"),
    ],
)
def test_refusals_give_the_reason_and_no_noise(name, reason, capfd):
    with pytest.raises(InputError, match=reason):
        hosted(name)
    assert capfd.readouterr().err == ""

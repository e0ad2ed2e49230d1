import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring.playing.players import over_tiles
from sparring.policies.files import Header, StoredPolicy
from sparring.policies.neural import restore_policy
from sparring.policies.settings import NetworkSettings

from toys.small_runs import FOLDER, own


@jax.jit
def labelled(owner):
    return over_tiles(lambda who, rows: 100 * who + rows, owner, 3, -jax.numpy.ones(len(owner), int))


@given(st.lists(st.sampled_from([-1, 0, 0, 0, 0, 1, 2, 3]), min_size=53, max_size=53))
def test_tiles_give_each_row_to_its_owner_and_leave_the_rest(owners):
    expected = [100 * who + row if 0 <= who < 3 else -1 for row, who in enumerate(owners)]
    assert labelled(np.array(owners)).tolist() == expected


def thrower(chances):
    """A rock-paper-scissors policy with these probabilities."""
    spec = sparring.make_game("rock_paper_scissors").spec
    header = Header(game=spec, network=NetworkSettings(hidden=()).resolved(spec), roles=("player",))
    inputs = spec.input_size("player")
    shapes = {"actor.weight": (3, inputs), "value_head.weight": (1, inputs), "value_head.bias": (1,)}
    weights = {f"player.{name}": np.zeros(shape, np.float32) for name, shape in shapes.items()}
    weights["player.actor.bias"] = np.log(np.float32(chances) + 1e-30)
    return restore_policy(StoredPolicy(header, weights), str(chances))


@pytest.mark.slow
def test_random_tic_tac_toe_has_its_known_odds():
    """The first player wins 58.49% of random games, and 12.70% are drawn."""
    result = sparring.match("tic_tac_toe", "random", "random", games=20_000)
    first = 0.5849 + 0.1270 / 2
    assert result.score_by_team == pytest.approx({0: first, 1: 1 - first}, abs=0.015)
    assert result.draws / result.games == pytest.approx(0.127, abs=0.01)
    assert result.score_interval[0] < 0.5 < result.score_interval[1]
    assert result.distinct_games > 10_000
    assert result == sparring.match("tic_tac_toe", "random", "random", games="20k")
    assert result != sparring.match("tic_tac_toe", "random", "random", games=20_000, seed=1)


def test_the_mean_return_is_in_chips():
    """Always passing loses the ante to each of random play's bets, which is half of the games."""
    result = sparring.match("kuhn_poker", own("first_legal"), "random", games=4000)
    assert result.mean_return == pytest.approx(-0.5, abs=0.05)


def test_frozen_policies_sample_unless_greedy_and_repeated_games_are_flagged(caplog):
    mostly_paper, rock = thrower([0.3, 0.7, 0]), thrower([1, 0, 0])
    assert sparring.match("rock_paper_scissors", mostly_paper, rock).wins == pytest.approx(700, abs=45)
    assert not caplog.text
    assert sparring.match("rock_paper_scissors", mostly_paper, rock, greedy=True).wins == 1000
    assert "repeat only 2 distinct" in caplog.text
    against_itself = sparring.match("rock_paper_scissors", mostly_paper, mostly_paper)
    assert against_itself.draws == pytest.approx(1000 * (0.3**2 + 0.7**2), abs=50)


def test_a_tournament_finds_the_cycle_that_ratings_hide():
    result = sparring.tournament(
        "rock_paper_scissors", [thrower(row) for row in np.eye(3).tolist()], games=600
    )
    assert result.payoffs == [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
    assert result.nash == pytest.approx([1 / 3] * 3, abs=1e-4)
    assert result.cycles == [[0, 2, 1]]
    assert max(map(abs, result.ratings)) < 25


@pytest.mark.parametrize("game", ["tic_tac_toe", "openspiel:tic_tac_toe"])
def test_search_beats_random_play_compiled_or_hosted(game):
    assert sparring.match(game, "mcts:50", "random", games=100).score > 0.8


@pytest.mark.slow
def test_with_three_teams_a_tournament_plays_each_pair_both_ways_round():
    """Against two who always pass, random play wins two antes whenever it bets, which is half of the time."""
    result = sparring.tournament(
        "openspiel:kuhn_poker(players=3)", [own("first_legal"), "random"], games=1500
    )
    assert result.payoffs[1][0] == pytest.approx(1.0, abs=0.12)
    assert result.payoffs[0][1] == pytest.approx(-0.75, abs=0.08)


def toy(name):
    return f"python:{FOLDER / 'scored_games.py'}:{name}"


def test_who_loses_most_games_and_wins_the_most_is_rated_higher():
    result = sparring.tournament(toy("Insurance"), [toy("one"), toy("zero")], games=600)
    assert (result.scored_by, result.stake) == ("amounts", 9)
    assert result.scores[0][1] == pytest.approx(0.5 + result.payoffs[0][1] / 18)
    assert result.rating_intervals[0][0] > result.rating_intervals[1][1]


def test_sides_that_are_paid_on_different_scales_are_not_rated_by_seat():
    result = sparring.match(toy("Wages"), toy("one"), toy("zero"), games=64)
    assert (result.scored_by, result.wins) == ("baselines", 64)
    assert result.score_interval[0] > 0.7


def test_a_declared_result_stands_whatever_the_scales():
    assert sparring.match(toy("Judged"), toy("one"), toy("zero"), games=64).score_by_team == {0: 1, 1: 0}


def test_of_three_equal_players_each_wins_a_third():
    result = sparring.match(toy("Queue"), toy("one"), toy("one"), games=60)
    assert (result.wins, result.draws, result.losses, result.score) == (20, 0, 40, 0.5)
    assert result.score_by_team == {0: 1, 1: 0.5, 2: 0}


@pytest.mark.parametrize("bot", ["Counting", "counting_method"])
def test_a_bot_that_keeps_a_games_state_is_refused(bot):
    with pytest.raises(sparring.InputError, match="has a `reset` method"):
        sparring.match("tic_tac_toe", toy(bot), "random")

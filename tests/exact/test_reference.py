"""Figures from OpenSpiel 2.0.2, to nine places. The values of the games lie between its best responses."""

import numpy as np
import pytest

from sparring.exact.enumeration import histories_of, tree_of
from sparring.exact.limits import NotEnumerableError
from sparring.exact.values import best_response, expected_returns, nash_conv, uniform_profile
from sparring.games.catalog import make_game

from toys.linear_programme import game_value

KUHN, LEDUC = ("kuhn_poker", "openspiel:kuhn_poker"), ("leduc_poker", "openspiel:leduc_poker")
KUHN_3, LIARS_DICE = "openspiel:kuhn_poker(players=3)", "openspiel:liars_dice"
GOOFSPIEL = "goofspiel(imp_info={},num_cards=4,points_order={})"
IN_TURNS = f"openspiel:turn_based_simultaneous_game(game={GOOFSPIEL})"
DESCENDING, SHUFFLED = IN_TURNS.format(True, "descending"), IN_TURNS.format(True, "random")
FORGETFUL = IN_TURNS.format(False, "descending")


def cases(*rows):
    """One case for each name of each row."""
    return [
        pytest.param(name, *figures, marks=[pytest.mark.slow] * (name == LIARS_DICE))
        for names, *figures in rows
        for name in ([names] if isinstance(names, str) else names)
    ]


def near(expected):
    return pytest.approx(expected, abs=1e-8, rel=0)


def prefer(tree, *order):
    """Everyone plays the first legal action of `order`."""
    choices = [np.array(order)[legal[:, order].argmax(axis=1)] for legal in tree.legal]
    return [np.eye(tree.legal[0].shape[1])[chosen] for chosen in choices]


def kuhn_check_or_call(tree):
    seats = tree.spec.num_seats
    facing_a_bet = [seen[:, 2 * seats + 2 :: 2].any(axis=1) for seen in tree.observations]
    return [np.eye(2)[facing.astype(int)] for facing in facing_a_bet]


POLICIES = {
    "uniform": uniform_profile,
    "pass": lambda tree: prefer(tree, 0),
    "kuhn_call": kuhn_check_or_call,
    "bet": lambda tree: prefer(tree, 1),
    "call": lambda tree: prefer(tree, 1),
    "raise": lambda tree: prefer(tree, 2, 1),
}


@pytest.mark.parametrize(
    ("name", "policy", "total", "best", "returns"),
    cases(
        (KUHN, "uniform", 0.916666667, [0.5, 0.416666667], [0.125, -0.125]),
        (KUHN, "pass", 2.0, [1.0, 1.0], [0, 0]),
        (KUHN, "kuhn_call", 0.666666667, [0.333333333] * 2, [0, 0]),
        (KUHN, "bet", 0.666666667, [0.333333333] * 2, [0, 0]),
        (LEDUC, "uniform", 4.747222222, [2.0875, 2.659722222], [-0.078125, 0.078125]),
        (LEDUC, "call", 2.933333333, [1.466666667] * 2, [0, 0]),
        (LEDUC, "raise", 4.733333333, [2.366666667] * 2, [0, 0]),
        (KUHN_3, "uniform", 2.0625, [0.78125, 0.645833333, 0.635416667], [0.234375, -0.046875, -0.1875]),
        (KUHN_3, "pass", 6.0, [2.0] * 3, [0, 0, 0]),
        (KUHN_3, "kuhn_call", 1.5, [0.5] * 3, [0, 0, 0]),
        (KUHN_3, "bet", 1.5, [0.5] * 3, [0, 0, 0]),
        ((DESCENDING, SHUFFLED), "uniform", 1.416666667, [0.708333333] * 2, [0, 0]),
        # In turns this game has imperfect recall. Played at once, its history is public.
        (f"openspiel:{GOOFSPIEL.format(False, 'descending')}", "uniform", 1.5, [0.75] * 2, [0, 0]),
        (LIARS_DICE, "uniform", 1.561488646, [0.795491623, 0.765997024], [-0.032407407, 0.032407407]),
    ),
)
def test_values_of_simple_policies(name, policy, total, best, returns):
    tree = tree_of(make_game(name))
    profile = POLICIES[policy](tree)
    assert nash_conv(tree, profile) == near(total)
    assert [best_response(tree, profile, seat)[1] for seat in range(len(best))] == near(best)
    assert expected_returns(tree, profile) == near(returns)


@pytest.mark.parametrize(
    ("name", "value"),
    cases(
        (KUHN, -0.055555556), (LEDUC, -0.085606424), ((DESCENDING, SHUFFLED), 0), (LIARS_DICE, -0.027131783)
    ),
)
def test_the_value_of_the_game_and_a_profile_that_secures_it(name, value):
    tree = tree_of(make_game(name))
    equilibrium = game_value(tree)
    assert equilibrium.value == near(value)
    assert [best_response(tree, equilibrium.profile, seat)[1] for seat in (0, 1)] == near([value, -value])


@pytest.mark.parametrize(
    ("name", "states", "tensor", "actions"),
    cases(
        (KUHN, [6, 6], 11, 2),
        (LEDUC, [468, 468], 30, 3),
        (KUHN_3, [16, 16, 16], 17, 2),
        (DESCENDING, [81, 81], 70, 4),
        (SHUFFLED, [1804, 1804], 70, 4),
        (LIARS_DICE, [12288, 12288], 21, 13),
    ),
)
def test_information_states(name, states, tensor, actions):
    tree = tree_of(make_game(name))
    width = tensor + tree.spec.append_seat * len(states)
    assert [rows.shape for rows in tree.observations] == [(count, width) for count in states]
    assert [rows.shape for rows in tree.legal] == [(count, actions) for count in states]


@pytest.mark.parametrize(
    ("name", "leaves", "decisions"),
    cases(
        (KUHN, 30, 24),
        (LEDUC[1], 5520, 3780),
        (KUHN_3, 312, 288),
        ((DESCENDING, FORGETFUL), 576, 501),
        (SHUFFLED, 13824, 11156),
        (LIARS_DICE, 147420, 147456),
    ),
)
def test_nodes(name, leaves, decisions):
    over = histories_of(make_game(name)).over
    assert (over.sum(), (~over).sum()) == (leaves, decisions)


@pytest.mark.parametrize(
    ("name", "seat", "ones"),
    cases((KUHN, 0, [0, 4, 5, 8]), (LEDUC, 0, [0, 6, 11, 14, 17, 18, 23, 25]), (KUHN_3, 2, [2, 6, 7, 10])),
)
def test_an_example_tensor_is_one_information_state(name, seat, ones):
    observations = tree_of(make_game(name)).observations[seat]
    assert [np.flatnonzero(row).tolist() for row in observations].count(ones) == 1


def test_goofspiel_in_turns_forgets_the_order_of_its_bids():
    game = make_game(FORGETFUL)
    assert [len(views) for views in histories_of(game).legal] == [135, 135]
    with pytest.raises(NotEnumerableError, match="imperfect recall"):
        tree_of(game)

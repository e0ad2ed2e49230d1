from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.exact.cfr import CFR
from sparring.exact.enumeration import tree_of
from sparring.exact.values import best_response, nash_conv
from sparring.games.catalog import make_game

from toys.linear_programme import game_value


def solved(tree, iterations):
    solver = CFR(tree, [np.arange(len(legal)) for legal in tree.legal])
    solver.iterate(iterations)
    return solver.average()


@pytest.mark.parametrize(("name", "value"), [("kuhn_poker", -1 / 18), ("leduc_poker", -0.085606424)])
def test_each_seat_secures_the_published_value(name, value):
    tree = tree_of(make_game(f"openspiel:{name}"))
    profile = solved(tree, 400)
    assert [best_response(tree, profile, seat)[1] for seat in (0, 1)] == pytest.approx(
        [value, -value], abs=2e-3
    )


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_any_payoffs_give_the_value_of_the_linear_programme(seed):
    tree = tree_of(make_game("openspiel:goofspiel(num_cards=3,imp_info=True,points_order=descending)"))
    first = np.random.default_rng(seed).uniform(-1, 1, tree.payoffs.shape[1])
    tree = replace(tree, payoffs=np.stack([first, -first]))
    assert best_response(tree, solved(tree, 100), 0)[1] == pytest.approx(game_value(tree).value, abs=0.02)


def test_information_states_that_share_a_row_play_alike():
    tree = tree_of(make_game("openspiel:catch(rows=4,columns=3)"))
    rows = np.unique(tree.observations[0], axis=0, return_inverse=True)[1].ravel()
    solver = CFR(tree, [rows])
    solver.iterate(30)
    (strategy,) = solver.average()
    assert len(np.unique(np.column_stack([rows, strategy]), axis=0)) == rows.max() + 1 < len(rows)
    assert nash_conv(tree, [strategy]) < 1e-3

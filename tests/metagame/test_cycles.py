import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.metagame.cycles import find_cycles


def table(size, wins):
    scores = np.full((size, size), np.nan)
    for (winner, loser), score in wins.items():
        scores[winner, loser], scores[loser, winner] = score, 1 - score
    return scores


def ring(members, score):
    return dict.fromkeys(itertools.pairwise((*members, members[0])), score)


def test_short_cycles_come_first_and_then_strong_ones():
    scores = table(10, ring((0, 1, 2, 3), 1.0) | ring((4, 5, 6), 0.6) | ring((9, 8, 7), 0.8))
    assert find_cycles(scores, 0.05) == [(7, 9, 8), (4, 5, 6), (0, 1, 2, 3)]
    assert find_cycles(scores, 0.05, limit=1) == [(7, 9, 8)]
    assert find_cycles(scores, 0.15) == [(7, 9, 8), (0, 1, 2, 3)]


def test_one_uncertain_win_breaks_a_cycle():
    margin = np.zeros((3, 3))
    assert find_cycles(table(3, ring((0, 1, 2), 0.7)), margin) == [(0, 1, 2)]
    margin[1, 2] = 0.25
    assert find_cycles(table(3, ring((0, 1, 2), 0.7)), margin) == []


def test_a_ladder_has_none():
    assert find_cycles(table(200, dict.fromkeys(itertools.combinations(range(200), 2), 0.9)), 0.0) == []
    with pytest.raises(InputError, match="square"):
        find_cycles(np.zeros((2, 3)), 0.0)


@given(st.integers(0, 10**6))
def test_the_best_cycle_is_the_one_that_brute_force_finds(seed):
    rng = np.random.default_rng(seed)
    scores = table(
        6, {pair: rng.random() for pair in itertools.combinations(range(6), 2) if rng.random() < 0.8}
    )

    def rank(cycle):
        return len(cycle), -np.min([scores[pair] for pair in ring(cycle, None)])

    orders = [order for size in range(3, 7) for order in itertools.permutations(range(6), size)]
    every = [cycle for cycle in orders if cycle[0] == min(cycle) and -rank(cycle)[1] > 0.55]
    found = find_cycles(scores, 0.05)
    assert set(found) <= set(every)
    assert len(set(found)) == len(found)
    assert [rank(cycle) for cycle in found] == sorted(map(rank, found))
    assert [rank(cycle) for cycle in found[:1]] == sorted(map(rank, every))[:1]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from sparring.metagame.elo import expected_score, score_interval, update


def interval_of(wins, draws, losses):
    scores = np.repeat([1, 0.5, 0], [wins, draws, losses])
    return score_interval(scores.mean(), scores.var(), len(scores))


def test_expected_scores_follow_the_elo_table():
    scores = [expected_score(1200 + gap, 1200) for gap in (0, 100, 200, 400, -400, 1e9, -1e9)]
    assert scores == pytest.approx([0.5, 0.6401, 0.7597, 10 / 11, 1 / 11, 1, 0], abs=1e-4)


def test_games_are_rated_one_by_one():
    assert update(1200, 1200, [1], 32) == (1216, 1184)
    assert update(1200, 1200, [1, 0], 32) == pytest.approx((1198.53, 1201.47), abs=0.01)


@given(st.lists(st.sampled_from([0, 0.5, 1])), st.floats(0, 3000))
def test_updates_are_zero_sum_plain_floats(scores, rating):
    ratings = update(rating, 1000, np.array(scores, np.float32), 16)
    assert sum(ratings) == pytest.approx(rating + 1000)
    assert {type(value) for value in ratings} == {float}


@pytest.mark.parametrize(("wins", "losses"), [(0, 10), (10, 0), (1, 0), (81, 182)])
def test_without_draws_the_interval_is_wilsons(wins, losses):
    expected = binomtest(wins, wins + losses).proportion_ci(method="wilson")
    assert interval_of(wins, 0, losses) == pytest.approx(tuple(expected))


@given(st.integers(0, 500), st.integers(1, 500), st.integers(0, 500))
def test_draws_narrow_the_interval_but_never_close_it(wins, draws, losses):
    low, high = interval_of(wins, 2 * draws, losses)
    wide_low, wide_high = interval_of(wins + draws, 0, losses + draws)
    assert 0 <= wide_low < low < (wins + draws) / (wins + 2 * draws + losses) < high < wide_high <= 1


@pytest.mark.parametrize("chances", [(0.5, 0, 0.5), (0.3, 0.6, 0.1), (0.9, 0.07, 0.03), (0.1, 0.9, 0)])
def test_the_interval_covers_the_true_score(chances):
    intervals = [interval_of(*counts) for counts in np.random.default_rng(0).multinomial(100, chances, 2000)]
    assert 0.93 < np.mean([low <= chances[0] + chances[1] / 2 <= high for low, high in intervals]) < 0.995


def test_no_games_say_nothing():
    assert score_interval(0, 0, 0) == (0, 1)

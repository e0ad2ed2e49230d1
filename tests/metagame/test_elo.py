import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.metagame.elo import expected_score, update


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

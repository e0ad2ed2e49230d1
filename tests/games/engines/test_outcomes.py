import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.games.engines.episodes import Episode
from sparring.games.engines.outcomes import Referee


def judged(games, teams=2, home=0, size=1, referee=None, group=1):
    ended = [
        Episode(team, group, sign=sign or 0, cut_short=sign is None)
        for signs in games
        for team, sign in signs.items()
        for _ in range(size)
    ]
    verdicts = (referee or Referee(rates_cut_short=False)).judge(ended, range(teams), home)
    return [each.unrated or int(np.sign(each.signs[home] - each.signs[home - 1])) for each in verdicts]


@pytest.mark.parametrize(
    ("signs", "verdict"),
    [
        ((1, -1), 1),
        ((1, 0), 1),
        ((0, 1), -1),
        ((0, -1), 1),
        ((0, 0), 0),
        ((-1, -1), 0),
        ((1, 1), "both_won"),
        ((None, None), "cut_short"),
        ((-1,), -1),
        ((1,), 1),
    ],
)
def test_a_games_verdict(signs, verdict):
    assert judged([dict(enumerate(signs))]) == [verdict]


def test_a_game_that_is_cut_short_can_be_a_draw():
    assert judged([{0: None, 1: None}], referee=Referee(rates_cut_short=True)) == [0]


@given(
    st.lists(st.sampled_from([1, 0, -1]), min_size=1, max_size=8), st.sampled_from([0, -1]), st.integers(0, 1)
)
def test_games_that_end_together_keep_their_results(results, losers_sign, home):
    def signs(result):
        return dict.fromkeys((0, 1), losers_sign) | (
            {} if not result else {home if result > 0 else 1 - home: 1}
        )

    assert sorted(judged(map(signs, results), home=home)) == sorted(results)


def test_one_game_with_two_winners_is_found_among_others():
    verdicts = judged([{0: 1, 1: -1}, {0: 1, 1: 1}, {0: -1, 1: 1}])
    assert sorted(verdicts, key=str) == [-1, 1, "both_won"]


def test_each_game_of_three_teams_gets_its_own_winner():
    ended = [Episode(team, 1, sign=1 if team == winner else -1) for winner in range(3) for team in range(3)]
    verdicts = Referee(rates_cut_short=False).judge(ended, range(3), 0)
    assert sorted(each.signs.index(1) for each in verdicts if not each.unrated) == [0, 1, 2]


def test_team_mates_without_a_group_make_one_game_until_one_ends_alone():
    referee, won, lost = Referee(rates_cut_short=False), {0: 1, 1: -1}, {0: -1, 1: 1}
    assert judged([won], size=3, referee=referee, group=0) == [1]
    assert judged([won, won, lost], size=3, referee=referee, group=0) == [-1, 1, 1]
    assert judged([won], size=1, referee=referee, group=0) == [1]
    assert judged([won], size=3, referee=referee, group=0) == [1, 1, 1]

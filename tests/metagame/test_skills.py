import numpy as np
import pytest
from openskill.models import PlackettLuce

from sparring.metagame.skills import Skill, update


def test_distinct_players_move_as_openskill_moves_them():
    model, skills = PlackettLuce(), {name: Skill(20 + index, 3 + index) for index, name in enumerate("abcde")}
    teams = ["ab", "c", "de"]
    expected = model.rate([[model.rating(*skills[name]) for name in team] for team in teams], ranks=[1, 0, 1])
    update(skills, teams, [1, 0, 1])
    assert list(skills.values()) == [(each.mu, each.sigma) for team in expected for each in team]


def test_a_match_counts_once_however_many_seats_a_player_fills():
    twice, apart = dict.fromkeys("ab", Skill()), dict.fromkeys("abcd", Skill())
    update(twice, ["aa", "bb"], [0, 1])
    update(apart, ["ac", "bd"], [0, 1])
    assert twice == {"a": apart["a"], "b": apart["b"]}


def test_a_mirror_match_moves_nothing():
    skills = {"a": Skill()}
    update(skills, ["aa", "aa"], [0, 1])
    assert skills == {"a": Skill()}


@pytest.mark.parametrize("teams", [2, 3])
def test_known_strengths_are_put_in_order_from_mixed_line_ups(teams):
    random, skills = np.random.default_rng(0), dict.fromkeys(range(5), Skill())
    for lineup in random.integers(5, size=(1000, teams, 2)):
        performance = 0.5 * lineup.sum(axis=1) + random.gumbel(size=teams)
        update(skills, lineup.tolist(), (-performance).argsort().argsort().tolist())
    assert sorted(skills, key=skills.get) == [0, 1, 2, 3, 4]

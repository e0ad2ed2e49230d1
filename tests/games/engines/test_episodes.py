import numpy as np
import pytest

from sparring.games.engines.episodes import Episodes

from toys.duels import record, report


def group(*agents, **facts):
    return [record(agent, group=1, **facts) for agent in agents]


@pytest.fixture
def pair():
    episodes = Episodes({(3, "Duel"): 2})
    assert len(episodes.read(report(*group(0, 1))).begun) == 1
    return episodes


def test_an_end_comes_before_a_start_in_either_order_and_a_first_reward_is_nobodys():
    for order in (1, -1):
        episodes = Episodes()
        (first,) = episodes.read(report(record(0, 9.0))).begun
        reading = episodes.read(report(*[record(0, -1.0, done=True), record(0, 9.0)][::order]))
        assert [(agent.episode, reward) for agent, reward in reading.rewards] == [(first, -1.0)]
        assert (reading.ended, first.sign) == ([first], -1)
        assert reading.deciding[0][0].episode is reading.begun[0] is not first


def test_an_episode_that_ends_before_any_decision_is_none():
    reading = Episodes().read(report(record(0, 1.0, done=True)))
    assert (reading.ended, reading.rewards) == ([], [])


def test_a_group_outlives_a_member_whose_place_goes_to_the_next(pair):
    assert not pair.read(report(*group(0, done=True), *group(1))).ended
    reading = pair.read(report(*group(1, 8)))
    assert ([agent.place for agent in reading.deciding[0]], reading.begun) == ([1, 0], [])
    (ended,) = pair.read(report(*group(1, 8, done=True, shared=1.0))).ended
    assert (ended.sign, ended.group_return) == (1, 1.0)


def test_a_groups_reward_counts_once_although_members_report_it_at_different_times(pair):
    calls = [group(0, shared=1.0), group(1, shared=3.0), group(0, shared=2.0), group(0, 1, shared=0.5)]
    paid = [sum(reward for _, reward in pair.read(report(*each)).group_rewards) for each in calls]
    assert paid == [1, 2, 0, 0.5]


def test_an_agent_without_a_seat_in_its_group_plays_alone(pair):
    (spare,) = pair.read(report(*group(0, 1, 2))).begun
    assert spare.spare
    assert len(pair.read(report(*group(0, 1, done=True))).ended) == 1


def test_an_episode_that_is_cut_short_has_no_sign_unless_the_game_states_one():
    for outcome, expected in ((np.nan, (True, 0)), (-1.0, (False, -1))):
        episodes = Episodes()
        episodes.read(report(record(0)))
        (last,) = report(record(0, 1.0, cut=True, seen=(1, 2, 3))).records
        (ended,) = episodes.read(
            report()._replace(records=[last._replace(outcome=np.array([outcome]))])
        ).ended
        assert (ended.cut_short, ended.sign) == expected
        assert ended.cut_off[0][1].tolist() == [1, 2, 3]

import equinox as eqx
import jax
import numpy as np
import pytest

from sparring.playing.engines.training import EngineRollouts
from sparring.playing.players import NetworkActor, Players
from sparring.policies.bots import RandomBot
from sparring.policies.network import make_networks
from sparring.policies.settings import NetworkSettings
from sparring.training.opponents import OpponentDraw

from toys.duels import LONG, SHORT, open_duels

pytestmark = pytest.mark.usefixtures("engines")


def rolling(game, mirror=False, homes=(0, 0)):
    """Give a function that plays one rollout, with these home teams after each one."""
    network = NetworkSettings(hidden=(4,)).resolved(game.spec)
    networks = make_networks(game.spec, ("Duel",), network, np.zeros(2, np.uint32))
    networks = jax.tree.map(lambda leaf: leaf + 0.1 if eqx.is_inexact_array(leaf) else leaf, networks)
    players, odds = Players(NetworkActor(networks), (RandomBot(),)), [[mirror, not mirror]] * 2
    draw = OpponentDraw(np.array(homes, np.int32), np.array(odds, np.float32), np.zeros(2, np.int32))
    rollouts, random = EngineRollouts(game, np.zeros(1, np.int32)), np.random.default_rng(0)
    return lambda length=32: rollouts.roll(players, draw, length, random)


def episodes(rollouts):
    """Cut each column into its ended episodes, as the observations, rewards and bootstrap of one seat."""
    steps = [each.rollout.trajectory for each in rollouts]
    for column in range(steps[0].done.shape[1]):
        seat, seen, reward = column % 2, [], 0.0
        for each, time in ((one, time) for one in steps for time in range(len(one.done))):
            assert not each.own[time, column, 1 - seat]
            if each.own[time, column, seat]:
                assert each.first[time, column, seat] == (not seen)
                seen.append(each.decisions["Duel"].observation[time, column, seat].tolist())
            reward += each.reward[time, column, seat]
            if each.done[time, column]:
                yield seat, seen, reward, each.bootstrap[time, column, seat]
                seen, reward = [], 0.0


@pytest.mark.parametrize(("staggered", "mirror"), [(False, False), (True, False), (True, True)])
def test_columns_are_dense_and_hold_whole_episodes_with_their_own_rewards(monkeypatch, staggered, mirror):
    roll = rolling(open_duels(monkeypatch, staggered=staggered)[0], mirror)
    rolled = [roll() for _ in range(3)]
    assert rolled[1].rollout.trajectory.own.sum() >= 0.9 * 32 * 4 * (1 + mirror)
    found = list(episodes(rolled))
    assert {seat for seat, *_ in found} == {0, int(mirror)}
    for seat, seen, reward, bootstrap in found:
        (arena, _, winner), length = seen[0], len(seen)
        assert seen == [[arena, age, winner] for age in range(LONG if winner else SHORT)]
        assert (reward, bootstrap) == (
            pytest.approx((1 if seat == winner else -1) - 0.01 * length, abs=1e-5),
            0,
        )
    games = sum(len(each.results.home) for each in rolled)
    assert games == sum(seat == 0 for seat, *_ in found) == sum(each.metrics["game/ended"] for each in rolled)


def test_a_pairing_that_ends_does_not_favour_short_games(monkeypatch):
    game, link = open_duels(monkeypatch, {"swap_steps": 8})
    roll, before = rolling(game), len(link.winners)
    results = roll(1500).results
    rated = results.where(results.rated)
    assert len(link.resets) > 100
    assert np.mean(rated.rank[:, 0] == 0) == pytest.approx(0.5, abs=0.04)
    assert np.mean(np.array(link.winners[before:]) == 0) > 0.56  # So counting every game would be biased.


def test_an_episode_that_is_cut_short_or_dropped_is_bootstrapped_and_unrated(monkeypatch, caplog):
    roll = rolling(open_duels(monkeypatch, {"swap_steps": 20}, ending="cut")[0])
    rolled = roll(64)
    assert all(bootstrap != 0 for *_, bootstrap in episodes([rolled]))
    assert not rolled.results.rated.any()
    assert rolled.metrics["unrated/cut_short"] == len(rolled.results.home) > 0
    assert caplog.text.count("is not rated") == 1


def test_learners_that_take_turns_both_finish_games_longer_than_their_rollouts(monkeypatch):
    game, _ = open_duels(monkeypatch)
    rolls, rolled = [rolling(game), rolling(game)], [[], []]
    for turn in range(40):
        rolled[turn % 2].append(rolls[turn % 2](4))
    for own in rolled:
        assert any(len(seen) == LONG and reward < -1 for _, seen, reward, _ in episodes(own))
        assert any(LONG in each.results.where(each.results.rated).length for each in own)


def test_arenas_that_open_later_get_columns(monkeypatch):
    roll = rolling(open_duels(monkeypatch, {"survey": 20}, more_after=60)[0])
    first, _, third = (roll().rollout.trajectory.own.any(axis=(0, 2)).sum() for _ in range(3))
    assert (first, third) == (4, 6)


def test_a_group_is_paid_its_reward_in_every_seat(monkeypatch):
    results = rolling(open_duels(monkeypatch, size=2, groups=True)[0])().results
    expected = np.where(results.length == SHORT, 1 - 0.01 * SHORT, -1 - 0.01 * LONG)
    np.testing.assert_allclose(results.returns, expected[:, None] * [1, 1, 0, 0], atol=1e-5)


def test_a_rollout_has_its_number_of_steps_although_the_learner_changes_teams(monkeypatch):
    roll = rolling(open_duels(monkeypatch, {"swap_steps": 20})[0], homes=(1, 0))
    own = roll().rollout.trajectory.own
    assert own.any(axis=(0, 1)).all()
    assert own.sum() == 32 * 4

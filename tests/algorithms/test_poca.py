"""MA-POCA: what its critic may know, the returns that it follows, and a task that needs its baseline."""

from types import SimpleNamespace

import equinox as eqx
import jax
import numpy as np
import pytest

import sparring
from sparring.algorithms import advantages
from sparring.algorithms.poca import team_returns
from sparring.algorithms.team_critic import Members, TeamCritic
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec, Role, Seat
from sparring.policies.settings import NetworkSettings

from toys import credit_games, small_runs

SEATS = Seat("early", 0), Seat("rival", 1), Seat("late", 0), Seat("third", 0)
SPEC = GameSpec("squad", SEATS, (Role("player", Box((2,)), Discrete(3)),), turn_based=False)


def test_a_baseline_knows_the_actions_of_the_others_who_are_present_and_never_its_own():
    settings = NetworkSettings(hidden=(8,), attention=8, activation="tanh").resolved(SPEC)
    critic = eqx.filter_jit(TeamCritic)(SPEC, SPEC.roles_of([0]), settings, jax.random.key(0))
    seen = np.tile(np.float32(np.random.default_rng(0).normal(size=(1, 4, 2))), (5, 1, 1))
    done = np.eye(3, dtype=np.float32)[[[0, 1, 2, 0], [1, 1, 2, 0], [0, 1, 2, 1], [0, 1, 2, 0], [2, 1, 0, 0]]]
    seen[3, 3], seen[4] = 9, seen[0, [2, 1, 0, 3]]
    present = np.tile([True, True, True, False], (5, 1))
    members = Members({"player": seen}, {"player": seen[..., :0]}, {"player": done}, present)
    value, baseline = (np.asarray(each)[:, :3] for each in eqx.filter_jit(critic)(members))

    def changed(estimates, row):
        return (np.abs(estimates[row] - estimates[0]) > 1e-6).tolist()

    assert changed(baseline, 1) == [False, True, True], "the first member acts otherwise"
    assert not any(changed(value, 1))
    for estimates in (value, baseline):
        assert not any(changed(estimates, 2) + changed(estimates, 3)), "the absent one differs"
        np.testing.assert_allclose(estimates[4, ::-1], estimates[0], atol=1e-6)


def steps_of(own, reward, done, bootstrap=(0, 0, 0, 0)):
    own, done = np.array(own, bool)[:, None], np.array(done, bool)[:, None]
    reward = np.float32(reward)[:, None, None] * np.ones(own.shape, np.float32)
    return SimpleNamespace(
        own=own, reward=reward, done=done, bootstrap=done[..., None] * np.float32([[bootstrap]])
    )


def test_a_member_that_has_left_is_judged_by_the_value_of_those_that_remain():
    own = [[1, 0, 1, 1], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 0]]
    steps = steps_of(own, reward=[1, 2, 4, 8], done=[0, 0, 0, 1], bootstrap=(0, 0, 6, 0))
    value = np.float32([[0, 0, 0, 0], [0, 99, 0, 0], [99, 0, 10, 30], [99, 0, 50, 99]])[:, None]
    one_step, _ = team_returns(SPEC, steps, value, 0.5, 0.0)
    assert one_step[0, 0, [0, 2, 3]].tolist() == [3 + 0.5 * 20, 3 + 0.5 * 10, 3 + 0.5 * 30]
    whole, _ = team_returns(SPEC, steps, value, 0.5, 1.0)
    assert whole[0, 0, [0, 2, 3]].tolist() == [3 + 0.5 * (4 + 0.5 * (8 + 0.5 * 6))] * 3


@pytest.mark.parametrize("seed", range(5))
def test_each_decision_is_either_learned_from_or_kept_for_the_next_update(seed):
    random = np.random.default_rng(seed)
    steps = steps_of(random.random((8, 4)) < 0.4, np.zeros(8), random.random(8) < 0.15)
    zeros, done = np.zeros(steps.own.shape, np.float32), np.tile(steps.done[..., None], 4)
    by_seat = advantages.estimate(steps.own, zeros, zeros, done, zeros, 1.0, 1.0)
    kept = advantages.open_to_team(SPEC, steps.own, by_seat).open
    learned = team_returns(SPEC, steps, zeros, 1.0, 1.0)[1].closed
    np.testing.assert_array_equal(np.int32(kept) + learned, steps.own)


def test_another_algorithm_refuses_the_baseline():
    with pytest.raises(sparring.InputError, match=r"ppo\.baseline.*not for dqn"):
        sparring.check({"game": "kuhn_poker", "algorithm": "dqn", "ppo": {"baseline": "counterfactual"}})


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["counterfactual", "value"])
def test_only_the_counterfactual_baseline_hears_workers_beside_a_gambler(tmp_path, baseline):
    settings = credit_games.POCA | {"ppo.baseline": baseline}
    run = small_runs.train(credit_games.named("Casino"), tmp_path, 30, settings, seed=1)
    right = credit_games.workers_accuracy(sparring.load_policy(run))
    assert right > 0.9 if baseline == "counterfactual" else right < 0.7

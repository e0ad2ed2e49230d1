"""What each seat is paid, on one game worked by hand."""

import jax
import numpy as np
import pytest

from sparring.algorithms.algorithm import Numbers
from sparring.algorithms.updating import paid
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec, Role, Seat
from sparring.playing.results import Results
from sparring.playing.rollout import Rollout, Trajectory
from sparring.training.config.stages import reward_routing

from toys.precision import products

RELAY = GameSpec("relay", (Seat("a", 0), Seat("b", 0)), (Role("player", Discrete(1), Discrete(2)),), True)


def relay(shaping=1.0, rewards="own"):
    """a moves twice and then b once, which truncates the game with a utility of 10 and a value of 100."""
    reward, last = np.float32([[[1, 2]], [[4, 8]], [[16, 32]]]), np.array([[False], [False], [True]])
    steps = Trajectory(*[None] * len(Trajectory._fields))._replace(
        first=np.array([[[True, False]], [[False, False]], [[False, True]]]),
        reward=reward,
        done=last,
        bootstrap=np.float32(100 * last[..., None] * [[[1, 1]]]),
    )
    results = Results.none(RELAY)._replace(
        rank=np.zeros((3, 1, 1), int), utility=np.full((3, 1, 2), 10.0), returns=reward.cumsum(axis=0)
    )
    numbers = Numbers({"shaping": shaping, "by_rank": 0.0}, reward_routing(RELAY, rewards), np.ones(2, bool))
    return paid(RELAY, numbers, Rollout(steps, results, None))


def test_each_seat_learns_from_all_that_its_team_earns_whenever_it_first_moves():
    reward = relay(rewards="team").reward[:, 0]
    assert reward[:, 0].tolist() == [1.5, 6, 24]
    assert reward[2, 1] == 31.5


@pytest.mark.parametrize(("shaping", "worth"), [(1.0, 16 + 100), (0.0, 10), (0.25, 0.25 * 116 + 0.75 * 10)])
def test_a_truncation_is_either_bootstrapped_or_paid_its_result(shaping, worth):
    steps = relay(shaping)
    assert steps.reward[2, 0, 0] + steps.bootstrap[2, 0, 0] == worth


def test_rewards_are_routed_at_full_precision():
    assert products(lambda: relay(rewards="team").reward) == {jax.lax.Precision.HIGHEST}

"""SAC with branches and continuous values. `test_off_policy.py` has the single discrete action."""

import itertools

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from sparring.algorithms.algorithm import outputs
from sparring.algorithms.replay import Transitions
from sparring.algorithms.sac import SoftActorCritic
from sparring.games.spaces import Box, MultiDiscrete, Tuple
from sparring.games.spec import GameSpec

from toys import credit_games, small_runs
from toys.untrained_policies import make_policy

SPEC = GameSpec.symmetric(
    "mixed", Box((3,)), Tuple((MultiDiscrete((2, 3)), Box((1,), 0, 9))), turn_based=True
)
SETTINGS = {"discount": 0.9, "reward_unit": 2.0, "entropy": 0.5, "deviation": 0.1}


@pytest.mark.parametrize("noise", [0.3, 9.0], ids=["within the bounds", "past them"])
def test_the_critics_target_is_the_soft_value_over_every_joint_action(noise):
    """The two critics agree on every Q, though their branches' terms differ by a constant."""
    policy, random = make_policy(SPEC, hidden=(8,), normalise=False), np.random.default_rng(0)
    actor, rule = policy.networks["player"], SoftActorCritic(policy.header.network, first_temperature=0.3)
    start = rule.parameters(SPEC, "player", actor, jax.random.key(0))
    critic = eqx.tree_at(lambda n: n.actor.weight, start.critics[0], np.float32(random.normal(size=(5, 8))))
    shifted = eqx.tree_at(lambda n: n.actor.bias, critic, np.float32([7, 7, -7, -7, -7]))
    parameters = start._replace(critics=(critic, shifted), log_continuous_temperature=np.log(np.float32(0.2)))
    (seen, then), legal = np.float32(random.normal(size=(2, 1, 3)) / 4), np.array([[1, 1, 1, 0, 1]], bool)

    def q(observation, first, second, value):
        terms = critic.actor(critic.trunk(np.float32([[*observation[0], np.clip(value, -1, 1)]])))[0]
        return float(terms[first] + terms[2 + second])

    *logits, mean, log_deviation = np.asarray(outputs(actor, then)[0][0])
    odds = softmax(logits[:2]), softmax(np.where(legal[0, 2:], logits[2:], -np.inf))
    sample = mean + np.exp(log_deviation) * noise
    assert (abs(sample) > 1) == (noise > 1)
    value = 0.2 * (norm(scale=np.exp(log_deviation)).entropy() - 5 * max(0, abs(sample) - 1) ** 2)
    for first, second in itertools.product((0, 1), (0, 2)):
        chance = odds[0][first] * odds[1][second]
        value += chance * (q(then, first, second, sample) - 0.3 * np.log(chance))

    played = np.float32([[1, 2, 0.5]]), np.float32([3]), np.array([True])
    rows = Transitions(seen, legal, *played, then, legal, np.full((1, 2, 1), noise, np.float32))
    _, metrics = eqx.filter_jit(rule.loss)(SPEC.roles[0].layout, SETTINGS, parameters, parameters, rows)
    assert float(metrics["sac/error"]) == pytest.approx(
        (3 / 2 + 0.9 * value - q(seen, 1, 2, 0.5)) ** 2, rel=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("discount", [1, 0])
def test_a_mixed_action_is_learned_through_the_critics(tmp_path, discount):
    """A policy that gets only one axis right earns at most 0.6, and with a discount of 0 no push is paid."""
    settings = credit_games.SAC | {"sac.discount": discount}
    run = small_runs.train(credit_games.named("Putt"), tmp_path, 60, settings, seed=1)
    earned = np.mean([row["return"] for row in run.metrics()[-3:]])
    assert earned > 0.75 if discount else earned < 0.5

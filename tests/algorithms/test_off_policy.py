"""The losses of Double DQN and discrete SAC, against the papers' formulas on tables of numbers.

The references handle one transition at a time in NumPy. Their gradients are finite differences in which all
that the paper holds fixed is a separate argument, so they test each `stop_gradient` as well.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import entropy

from sparring.algorithms.algorithm import outputs
from sparring.algorithms.off_policy import DoubleDQN
from sparring.algorithms.replay import Transitions
from sparring.algorithms.sac import ActorAndCritics, SoftActorCritic
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec
from sparring.policies.network import Network
from sparring.policies.settings import NetworkSettings

STATES, ACTIONS, ROWS = 4, 3, 12
SPEC = GameSpec.symmetric("table", Discrete(STATES), Discrete(ACTIONS), turn_based=True)
LAYOUT = SPEC.roles[0].layout
TABULAR = NetworkSettings(trunk="table", hidden=(STATES,), critic="shared").resolved(SPEC)
DISCOUNT, UNIT, ENTROPY_SHARE = 0.9, 2.5, 0.6
SETTINGS = {"discount": DISCOUNT, "reward_unit": UNIT, "entropy": ENTROPY_SHARE}
DQN, SAC = DoubleDQN(temperature=0.25), SoftActorCritic(TABULAR, first_temperature=0.3)


class Step(NamedTuple):
    state: int
    legal: list
    action: int
    reward: float
    continues: bool
    next_state: int
    next_legal: list


def network(table, values=(0,) * STATES):
    """A real network whose heads give `table[state]` and `values[state]`."""
    return eqx.tree_at(
        lambda n: (n.trunk.keys, n.actor.weight, n.value_head.weight),
        Network(SPEC, "player", TABULAR, jax.random.key(0)),
        (jnp.eye(STATES), jnp.float32(np.transpose(table)), jnp.float32([values])),
    )


def transitions(steps):
    def masks(choices):
        return np.array([np.isin(range(ACTIONS), each) for each in choices])

    column, one_hot = Step(*map(list, zip(*steps, strict=True))), np.eye(STATES, dtype=np.float32)
    return Transitions(
        one_hot[column.state],
        masks(column.legal),
        np.array(column.action),
        np.float32(column.reward),
        np.array(column.continues),
        one_hot[column.next_state],
        masks(column.next_legal),
    )


def random_steps(random):
    def choices():
        return random.choice(ACTIONS, random.integers(1, ACTIONS + 1), replace=False).tolist()

    def step():
        legal, (state, next_state) = choices(), random.integers(STATES, size=2)
        return Step(state, legal, legal[0], 3 * random.normal(), random.random() < 0.7, next_state, choices())

    return [step() for _ in range(ROWS)]


@eqx.filter_jit
def differentiated(rule, parameters, target, rows):
    """The gradient of the rule's loss, and its metrics."""
    return eqx.filter_grad(lambda each: rule.loss(LAYOUT, SETTINGS, each, target, rows), has_aux=True)(
        parameters
    )


def assert_is_gradient(found, objective, at):
    flat = approx_fprime(np.ravel(at), lambda x: objective(x.reshape(np.shape(at))), 1e-7)
    assert np.abs(flat).max() > 0.01
    np.testing.assert_allclose(np.ravel(found), flat, atol=2e-5)


def td_target(step, next_value):
    return step.reward / UNIT + (DISCOUNT * next_value if step.continues else 0)


def q_error(q, steps, targets):
    return np.mean([(y - q[step.state, step.action]) ** 2 for step, y in zip(steps, targets, strict=True)])


def value_error(values, steps, targets):
    return np.mean([(y - values[step.state]) ** 2 for step, y in zip(steps, targets, strict=True)])


@pytest.mark.parametrize(
    ("next_legal", "continues", "target"),
    [([0, 1, 2], True, 2 + 0.9 * 30), ([0, 1], True, 2 + 0.9 * 10), ([0, 1, 2], False, 2)],
    ids=["every action", "the best is illegal", "the game is over"],
)
def test_dqn_chooses_with_the_online_network_and_values_with_the_target(next_legal, continues, target):
    online, lagging = np.zeros((2, STATES, ACTIONS))
    online[0], online[1], lagging[1] = [0, 4, 0], [-2, -3, -1], [10, 50, 30]
    rows = transitions([Step(0, [0, 1], 1, 5.0, continues, 1, next_legal)])
    _, metrics = DQN.loss(LAYOUT, SETTINGS, network(online), network(lagging), rows)
    assert metrics["dqn/error"] == pytest.approx((target - 4) ** 2)


@pytest.mark.parametrize("seed", range(5))
def test_dqn_follows_van_hasselt_et_al(seed):
    """Y = R + γ Q(S', argmax Q(S', a; θ); θ⁻), from "Deep Reinforcement Learning with Double Q-learning"."""
    random = np.random.default_rng(seed)
    (q, lagging), values = random.normal(size=(2, STATES, ACTIONS)), random.normal(size=STATES)
    steps = random_steps(random)

    def next_value(step):
        return lagging[step.next_state, max(step.next_legal, key=lambda action: q[step.next_state, action])]

    targets = [td_target(step, next_value(step)) for step in steps]
    greatest = [q[step.state, step.legal].max() for step in steps]

    gradient, metrics = differentiated(DQN, network(q, values), network(lagging), transitions(steps))
    assert metrics["dqn/error"] == pytest.approx(q_error(q, steps, targets), rel=1e-5)
    assert_is_gradient(gradient.actor.weight.T, lambda x: q_error(x, steps, targets), q)
    assert_is_gradient(gradient.value_head.weight, lambda x: value_error(x, steps, greatest), values)


def test_the_logits_of_dqns_policy_are_q_over_the_temperature():
    q, states = np.random.default_rng(0).normal(size=(STATES, ACTIONS)), jnp.eye(STATES)
    policy = DQN.policy(network(q))
    np.testing.assert_allclose(outputs(policy, states)[0], 4 * q, rtol=1e-6)
    again = DQN.parameters(SPEC, "player", policy, jax.random.key(0))
    np.testing.assert_allclose(outputs(again, states)[0], q, rtol=1e-6)


def soft_value(logits, q, alpha, state, legal):
    """V(s) = π(s)ᵀ [Q(s) − α log π(s)] over the legal actions, where Q is the lesser of two critics."""
    policy = softmax(logits[state, legal])
    return policy @ (np.minimum(*q)[state, legal] - alpha * np.log(policy))


@pytest.mark.parametrize("seed", range(5))
def test_sac_follows_christodoulou(seed):
    """The three objectives of "Soft Actor-Critic for Discrete Action Settings"."""
    random = np.random.default_rng(seed)
    (logits, old_logits), q, lagging = random.normal(size=(3, 2, STATES, ACTIONS))
    values, alpha, steps = random.normal(size=STATES), random.uniform(0.2, 2), random_steps(random)
    targets = [td_target(s, soft_value(logits, lagging, alpha, s.next_state, s.next_legal)) for s in steps]
    entropies = [entropy(softmax(logits[step.state, step.legal])) for step in steps]

    def soft_values(logits):
        return [soft_value(logits, q, alpha, step.state, step.legal) for step in steps]

    def temperature_objective(alpha):
        """J(α) = π(s)ᵀ [−α (log π(s) + H̄)]."""
        aims = [ENTROPY_SHARE * np.log(len(step.legal)) for step in steps]
        policies = [softmax(logits[step.state, step.legal]) for step in steps]
        return np.mean([p @ (-alpha * (np.log(p) + aim)) for p, aim in zip(policies, aims, strict=True)])

    parameters = ActorAndCritics(network(logits, values), tuple(map(network, q)), jnp.log(jnp.float32(alpha)))
    target = ActorAndCritics(network(old_logits), tuple(map(network, lagging)), jnp.float32(5))
    gradient, metrics = differentiated(SAC, parameters, target, transitions(steps))

    error = np.mean([q_error(table, steps, targets) for table in q])
    expected = {"sac/error": error, "sac/entropy": np.mean(entropies), "sac/temperature": alpha}
    assert jax.tree.map(float, metrics) == pytest.approx(expected, rel=1e-5)
    for critic, table in zip(gradient.critics, q, strict=True):
        assert_is_gradient(critic.actor.weight.T, lambda x: q_error(x, steps, targets) / 2, table)
    assert_is_gradient(gradient.actor.actor.weight.T, lambda x: -np.mean(soft_values(x)), logits)
    assert_is_gradient(
        gradient.actor.value_head.weight, lambda x: value_error(x, steps, soft_values(logits)), values
    )
    # The paper's derivative by α moves log α, which keeps α positive.
    assert_is_gradient(gradient.log_temperature, temperature_objective, alpha)


def test_sac_starts_with_two_different_critics_and_the_stated_temperature():
    start = SAC.parameters(SPEC, "player", network(np.zeros((STATES, ACTIONS))), jax.random.key(0))
    assert not np.allclose(*(critic.actor.weight for critic in start.critics))
    assert np.exp(start.log_temperature) == pytest.approx(0.3)

import dataclasses

import equinox as eqx
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.algorithms import ppo
from sparring.algorithms.algorithm import Plan
from sparring.algorithms.minibatches import Batch, Samples, SharedInputs, shuffled
from sparring.algorithms.settings import PPOSettings, Schedule
from sparring.games.spaces import Box, Discrete, MultiDiscrete
from sparring.games.spec import GameSpec
from sparring.policies.actors import Decisions
from sparring.policies.distributions import distribution
from sparring.policies.network import make_networks
from sparring.policies.settings import NetworkSettings

from toys.small_runs import lesson, train
from toys.untrained_policies import make_policy

SPEC = GameSpec.symmetric("coin", Discrete(1), Discrete(2), turn_based=True)
PLAN = Plan(SPEC, PPOSettings(), ppo.BY_OPTIMISER["adam"], ("player",), ("player",))
shuffle = jax.jit(shuffled)


def loss_of(old_probability, advantage, old_value, target, counted, **numbers):
    """The loss of a network that gives each of two actions one half, and a value of zero."""
    networks = make_networks(SPEC, ("player",), NetworkSettings().resolved(SPEC), np.zeros(2, np.uint32))
    networks = jax.tree.map(np.zeros_like, networks)
    p, advantage, old_value, target = np.float32([old_probability, advantage, old_value, target])[
        :, None, :, None
    ]
    zeros, counted = np.zeros(p.shape, np.int32), np.array(counted)[None, :, None]
    logits, legal = np.log(np.stack([p, 1 - p], axis=-1)), np.ones((*p.shape, 2), bool)
    decisions = Decisions(
        zeros[..., None], legal, np.zeros((*p.shape, 0)), zeros, logits, np.log(p), old_value
    )
    batch = Batch(
        {"player": Samples(decisions, advantage, target, counted, counted, zeros, counted)},
        SharedInputs(None, None, None),
    )
    defaults = {"kl": None, "value_clip": None, "entropy": 0.1, "clip": 0.2, "value_weight": 0.5}
    total, terms = eqx.filter_jit(ppo.loss)(
        ppo.BY_OPTIMISER["adam"], PLAN, defaults | numbers, networks, batch, batch.counts()
    )
    return total, terms["player"]


def test_the_loss_worked_by_hand():
    """The ratios are 2, 2 and 0.625; the fourth decision is another player's."""
    data = [0.25, 0.25, 0.8, 0.1], [1, -1, -2, 99], [1, 0, 0, 9], [0.1, 1, 2, 99], [True, True, True, False]
    total, terms = loss_of(*data)
    assert terms.policy == pytest.approx(-(1.2 * 1 + 2 * -1 + 0.8 * -2) / 3)
    assert terms.value == pytest.approx((0.1**2 + 1 + 4) / 3)
    assert terms.entropy == pytest.approx(np.log(2))
    assert total == pytest.approx(terms.policy + 0.5 * terms.value - 0.1 * np.log(2))

    total, terms = loss_of(*data, value_clip=0.3, kl=2.0)
    assert terms.value == pytest.approx((0.6**2 + 1 + 4) / 3)  # The first value is held at 0.7.
    assert terms.kl == pytest.approx((2 * 0.130812 + 0.192745) / 3, abs=1e-5)
    assert total == pytest.approx(terms.policy + 0.5 * terms.value - 0.1 * np.log(2) + 2 * terms.kl)


def terms_of(space, form, old_logits, action):
    """The terms of one decision with an advantage of 1, for a network whose logits are all 0."""
    spec = GameSpec.symmetric("levers", Discrete(1), space, turn_based=True)
    layout = spec.roles[0].layout
    networks = jax.tree.map(np.zeros_like, make_policy(spec, normalise=False).networks)
    logits, legal, action = np.float32([old_logits]), np.ones((1, layout.mask_size), bool), np.array([action])
    log_probability, one = distribution(layout, logits, legal).log_probability(action), np.ones(1, np.float32)
    decisions = Decisions(one[None], legal, np.zeros((1, 0)), action, logits, log_probability, one)
    samples = jax.tree.map(
        lambda x: x[None, None], Samples(decisions, one, one, one > 0, one > 0, one, one > 0)
    )
    settings = {"kl": None, "value_clip": None, "entropy": 0.1, "clip": 0.2, "value_weight": 0.5}
    plan, batch = (
        dataclasses.replace(PLAN, spec=spec, settings=form),
        Batch({"player": samples}, SharedInputs(None)),
    )
    return eqx.filter_jit(ppo.loss)(
        ppo.BY_OPTIMISER["adam"], plan, settings, networks, batch, batch.counts()
    )[1]["player"]


def test_each_branchs_ratio_can_be_clipped_apart():
    """The ratios are 2 and 0.625, whose product is 1.25."""
    case = np.log([0.25, 0.75, 0.8, 0.2]), [0, 0]
    joint, each = (
        terms_of(MultiDiscrete((2, 2)), PPOSettings(ratio=kind, mean_entropy=True), *case)
        for kind in ("joint", "each")
    )
    assert (joint.policy, each.policy) == pytest.approx((-1.2, -(1.2 + 0.625) / 2))
    assert each.entropy == pytest.approx(2 * np.log(2))


def test_a_gaussians_ratio_and_entropy_can_go_by_dimension():
    """At the mean, each ratio is the old deviation over the new, which is 1."""
    case = np.append(np.zeros(3), np.log([2, 1.1, 0.5])), [0.0, 0.0, 0.0]
    joint, each = (
        terms_of(Box((3,)), form, *case)
        for form in (PPOSettings(), PPOSettings(ratio="each", mean_entropy=True))
    )
    assert (joint.policy, each.policy) == pytest.approx((-1.1, -(1.2 + 1.1 + 0.5) / 3), abs=1e-6)
    assert (joint.entropy / 3, each.entropy) == pytest.approx([0.5 * np.log(2 * np.pi * np.e)] * 2)


def test_the_action_scale_multiplies_the_mean_and_the_deviation():
    spec = GameSpec.symmetric("arm", Discrete(1), Box((2,), -1, 1), turn_based=True)
    inputs = np.ones((1, 1)), np.zeros((1, 0)), np.zeros((1, 0))
    whole, quarter = (
        make_policy(spec, action_scale=each).networks["player"](*inputs)[0][0] for each in (1, 0.25)
    )
    assert quarter[:2] == pytest.approx(whole[:2] / 4)
    assert np.exp(quarter[2:]) == pytest.approx(np.exp(whole[2:]) / 4)


def test_the_value_clip_can_follow_the_policys():
    assert PPOSettings(clip={"start": 0.3, "end": 0.1}, value_clip="clip").at(0.5)[
        "value_clip"
    ] == pytest.approx(0.2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "network"),
    [("Recall", {"memory": 16}), ("Hunt", {"memory": 4, "messages": 3}), ("Aim", {"normalise": True})],
)
def test_without_learning_the_loss_sees_exactly_the_policy_that_played(tmp_path, game, network):
    """Memory, messages and normalisers are replayed as they were, so every ratio is one."""
    settings = {f"network.{key}": value for key, value in network.items()} | {"ppo.learning_rate": 0}
    rows = train(lesson(game), tmp_path, 3, settings | {"ppo.clip": 1e-5, "evaluation.games": 0}).metrics()
    clipped = [[value for key, value in row.items() if key.startswith("ppo/clipped")] for row in rows]
    assert np.max(clipped) == 0


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 5, 64, 100]), st.floats(0, 1))
def test_a_shuffle_lists_each_useful_unit_once(seed, count, share):
    useful = np.random.default_rng(seed).random(count) < share
    order = np.asarray(shuffle(useful, np.uint32([0, seed])))
    assert sorted(order[: useful.sum()]) == np.flatnonzero(useful).tolist()


def test_a_shuffle_mixes_as_a_random_permutation_does():
    orders = np.array([shuffle(np.ones(1000, bool), np.uint32([0, seed])) for seed in range(200)])
    first_minibatch = orders[:, :100]
    assert first_minibatch.mean(axis=1).std() == pytest.approx(289 / 10 * np.sqrt(0.9), rel=0.25)
    together = np.mean([np.isin(units + 1, units).mean() for units in first_minibatch])
    assert together == pytest.approx(0.1, abs=0.01)


def test_schedules():
    shapes = ("linear", "cosine", "exponential")
    quarter = [Schedule(start=16, end=1, shape=shape).at(0.25) for shape in shapes]
    assert quarter == pytest.approx([12.25, 13.8033, 8], abs=1e-4)
    assert all(Schedule(start=16, end=1, shape=shape).at(3.0) == pytest.approx(1) for shape in shapes)
    assert Schedule.model_validate("2e-3").at(0.5) == 2e-3

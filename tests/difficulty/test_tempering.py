"""A tempered policy plays the original's probabilities to a power."""

import numpy as np
import pytest

from sparring.difficulty.tempering import tempered
from sparring.policies.distributions import distribution

from toys.mixed_actions import Archery
from toys.untrained_policies import make_policy


@pytest.mark.parametrize("memory", [0, 4])
def test_each_branch_is_raised_to_the_power_and_a_gaussian_only_widens(memory):
    policy, layout = make_policy(Archery.spec, memory=memory), Archery.spec.roles[0].layout

    def choices(policy):
        logits, _ = policy.networks["player"](
            np.ones((1, 4), np.int8), np.ones((1, memory), np.float32), None
        )
        return distribution(layout, logits, np.ones((1, layout.mask_size), bool))

    before, after = choices(policy), choices(tempered(policy, 0.25))
    for old, new in zip(before.branches, after.branches, strict=True):
        raised = np.asarray(old.probability) ** 0.25
        np.testing.assert_allclose(new.probability, raised / raised.sum(), rtol=1e-4)
    np.testing.assert_allclose(after.gaussian.mean, before.gaussian.mean, rtol=1e-5)
    np.testing.assert_allclose(
        np.exp(after.gaussian.log_deviation - before.gaussian.log_deviation), 2, rtol=1e-5
    )

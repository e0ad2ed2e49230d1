"""The one supervised loss."""

import numpy as np
import pytest
from scipy import special, stats

from sparring.algorithms.supervised import as_target, cross_entropy
from sparring.policies.distributions import distribution

from toys.logs import SPEC


def test_the_loss_of_a_mixed_action_agrees_with_scipy():
    """The action is the second of two legal choices, with 0 and 7.5 in a box from 0 to 10."""
    layout, means, deviations = SPEC.roles[0].layout, [-0.8, 0.1], [0.5, 0.2]
    logits = np.float32([[0.3, -1, 9, *means, *np.log(deviations)]])
    policy = distribution(layout, logits, np.array([[True, True, False]]))
    expected = -special.log_softmax([0.3, -1])[1]
    for centre, mean, deviation in zip((-1, 0.5), means, deviations, strict=True):
        density = stats.norm(mean, deviation).logpdf
        expected -= stats.norm(centre, 0.05).expect(density, lb=centre - 1, ub=centre + 1)
    found = cross_entropy(policy, as_target(layout, np.float32([[1, 0, 7.5]])))
    assert float(found[0]) == pytest.approx(expected, rel=1e-5)

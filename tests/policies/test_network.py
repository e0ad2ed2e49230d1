import equinox as eqx
import numpy as np
import pytest

from sparring.games.spaces import Box, Discrete, Tuple
from sparring.games.spec import GameSpec

from toys.untrained_policies import make_policy


@pytest.mark.parametrize("action", [Discrete(3), Tuple((Discrete(2), Box((2,)))), Discrete(40)])
def test_heads_on_a_shared_trunk_give_what_each_gives_alone(action):
    """Narrow ones are computed as one product."""
    spec = GameSpec.symmetric("any", Box((4,)), action, turn_based=True)
    network = make_policy(spec, hidden=(8,), action_scale=0.5).networks["player"]
    features, nothing = np.random.default_rng(0).normal(size=(5, 8)).astype(np.float32), np.zeros((5, 0))
    (logits, value), alone = eqx.filter_jit(
        lambda: (network.heads(features, nothing, None, None), network.logits(features, nothing))
    )()
    weight, bias = map(np.asarray, (network.value_head.weight, network.value_head.bias))
    np.testing.assert_allclose(logits, alone, atol=1e-5)
    np.testing.assert_allclose(value, features @ weight[0] + bias[0], atol=1e-5)

import inspect

import jax
import jax.numpy as jnp
import pytest

from sparring.games.catalog import make_game
from sparring.policies import tables

from toys.precision import products
from toys.untrained_policies import make_policy

SPEC = make_game("kuhn_poker").spec
SEEN, LEGAL, NOTHING = (SPEC.input_size("player"),), (2,), (0,)


@pytest.mark.parametrize(("trunk", "precision"), [("table", "HIGHEST"), ("mlp", "HIGH")])
def test_only_a_table_is_played_at_full_precision(trunk, precision):
    network = make_policy(SPEC, trunk=trunk).networks["player"]
    inputs = [jnp.zeros((1, *shape)) for shape in (SEEN, NOTHING, NOTHING)]
    assert products(lambda: network(*inputs)) == {jax.lax.Precision[precision]}


def test_exact_values_read_any_network_at_full_precision():
    network, read = make_policy(SPEC).networks["player"], inspect.unwrap(tables._probabilities)
    found = products(lambda: read(network, jnp.zeros((1, *SEEN)), jnp.ones((1, *LEGAL), bool)))
    assert found == {jax.lax.Precision.HIGHEST}

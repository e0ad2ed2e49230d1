"""The translation of JAX functions, run by onnxruntime, against JAX itself."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.policies.export.graph import Graph
from sparring.policies.export.structural import UnsupportedError
from sparring.policies.export.tracing import trace

KEY = jax.random.key(0)
WEIGHTS = np.random.default_rng(0).normal(size=(2, 5, 3)).astype(np.float32)


def assert_translates(function, shape=(2, 4, 5)):
    graph = Graph()
    graph.output("y", trace(graph, function, graph.input("x", shape, "float32")), "float32")
    x = np.random.default_rng(1).normal(size=(3, *shape)).astype(np.float32)
    [y] = onnxruntime.InferenceSession(graph.model("test", "").SerializeToString()).run(None, {"x": x})
    expected = np.asarray(jax.jit(jax.vmap(function))(x), np.float32)
    np.testing.assert_allclose(y, expected, rtol=1e-4, atol=1e-5, strict=True)


def each(*functions):
    return lambda x: jnp.concatenate([function(x).ravel().astype(jnp.float32) for function in functions])


FUNCTIONS = {
    "activations": lambda: each(
        *(jax.nn.elu, jax.nn.gelu, jax.nn.hard_tanh, jax.nn.leaky_relu, jax.nn.mish, jax.nn.relu6),
        *(jax.nn.selu, jax.nn.softplus, jax.nn.softmax, jax.nn.log_softmax, jax.nn.standardize),
        lambda x: jax.nn.gelu(x, approximate=False),
    ),
    "arithmetic": lambda: each(
        *(jnp.sin, jnp.cos, jnp.arctan, jnp.floor, jnp.ceil, jnp.sign, jnp.isfinite, jax.scipy.special.erf),
        lambda x: x**3 + jnp.abs(x) ** 0.3 + x**-2,
        lambda x: jax.lax.clamp(-0.5, x, 0.2),
        lambda x: (3 * x).astype(int),
        lambda x: jnp.floor(x).astype(bool),
    ),
    "logic": lambda: each(
        lambda x: ((jnp.floor(x) >= 0) & ~(jnp.ceil(x) <= 1)) | (jnp.floor(x) == -2),
        lambda x: jnp.where(WEIGHTS[0, :, 0].reshape(1, 1, 5) > 0, x, 2.0),
        lambda x: (x > 1).any(axis=1),
        lambda x: (x > -1).all(axis=2),
    ),
    "indexing": lambda: each(
        *(lambda x: x[1], lambda x: x[:, ::-1, 1::2], lambda x: x[:, np.array([3, 0]), -1]),
        lambda x: jnp.pad(x, ((0, 1), (2, 0), (1, 1)), constant_values=3),
        lambda x: jnp.stack([x, jnp.ones_like(x), jnp.roll(x, 1, axis=2)], axis=2),
        lambda x: jnp.tile(x, (1, 2, 1)),
        lambda x: jnp.broadcast_to(x[:, :1], x.shape),
    ),
    "tables": lambda: each(
        lambda x: jnp.asarray(WEIGHTS)[x.argmax(axis=0)],
        lambda x: jnp.asarray(WEIGHTS[0])[(4 * x).astype(int)],  # Some are negative, and some too large.
        lambda x: jnp.asarray(WEIGHTS[0, :, 0])[x.argmax(axis=1)],
    ),
    "reductions": lambda: each(
        *(jnp.sum, jnp.min, jnp.argmin, lambda x: x.prod(axis=0), lambda x: x.var(axis=(0, 2))),
        lambda x: x.argmax(axis=1),
    ),
    "products": lambda: each(
        *(lambda x: x @ WEIGHTS, lambda x: x @ WEIGHTS[0], lambda x: x @ x.transpose(0, 2, 1)),
        lambda x: jnp.einsum("bkn,bmk->bnm", WEIGHTS, x),
        lambda x: jnp.einsum("bkn,bmk->nm", WEIGHTS, x),
    ),
    "layers": lambda: each(
        eqx.nn.Conv2d(2, 4, (2, 3), (1, 2), ((1, 0), (2, 1)), (2, 1), groups=2, key=KEY),
        jax.vmap(eqx.nn.Conv1d(4, 3, 2, key=KEY)),
        *(eqx.nn.MaxPool2d(3, 2, padding=1), eqx.nn.AvgPool2d(2, 1)),
        *(eqx.nn.LayerNorm((2, 4, 5)), eqx.nn.GroupNorm(1, 2), jax.checkpoint(jnp.tanh)),
        lambda x: eqx.nn.MultiheadAttention(2, 4, key=KEY)(x[0].T, x[1].T, x[1].T),
    ),
    "constant": lambda: lambda x: jnp.arange(3.0),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "layers")) for name in FUNCTIONS]
)
def test_functions_keep_their_values(name):
    assert_translates(FUNCTIONS[name]())


@settings(max_examples=15)
@given(st.data(), st.lists(st.integers(1, 3), min_size=1, max_size=4))
def test_any_axes_can_be_moved_joined_and_reduced(data, shape):
    order = data.draw(st.permutations(range(len(shape))))
    joined, reduced = (data.draw(st.sampled_from(order)) for _ in range(2))

    def function(x):
        x = x.transpose(order)
        return jnp.concatenate([x, x * x.max(axis=reduced, keepdims=True)], axis=joined).sum(axis=reduced)

    assert_translates(function, tuple(shape))


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda x: jnp.cumsum(x), "'cumsum'"),
        (lambda x: x.astype(int) & 1, "'and' on integers"),
        (lambda x: jax.lax.div(x.astype(int), 2), "'div' on integers"),
        (lambda x: x.astype(jnp.bfloat16), "bfloat16"),
        (lambda x: jnp.asarray(WEIGHTS)[x.argmax()], "indices that depend on the observation"),
        (lambda x: x[x.argmax(axis=0)], "indices that depend on the observation"),
        (lambda x: jnp.asarray(WEIGHTS)[:, x.argmax(axis=0)], "indices that depend on the observation"),
        (lambda x: jnp.asarray(WEIGHTS).take(x.argmax(0), axis=0), "indices that depend on the observation"),
        (lambda x: jax.lax.scan(lambda c, row: (c + row, c), x[0], x)[0], "'scan'"),
    ],
)
def test_the_rest_is_refused_by_name(function, named):
    with pytest.raises(UnsupportedError, match=named):
        assert_translates(function)

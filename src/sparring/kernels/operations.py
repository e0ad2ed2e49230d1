"""Layers compute through these functions, which choose between the C++ kernels and plain JAX."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sparring.kernels import library, pairs, plain, tuned
from sparring.kernels.plain import Bias, Images, Weights

ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh, "swish": jax.nn.swish, None: lambda x: x}
_LARGEST_DENSE = 512 * 512  # Weights. XLA does wider products as well, and on all of its threads.
_MOST_UNROLLED = 32  # Pieces. The time to compile grows with them.

_plain_wanted = jax.make_user_context(False)


@contextmanager
def plain_jax() -> Iterator[None]:
    """Have the networks that are called within this block compute in plain JAX.

    The C++ kernels give first derivatives in reverse mode. Use this for any other kind, as `jax.jvp` and
    `jax.hessian` take.
    """
    with _plain_wanted(True):
        yield


def convolve(
    images: Images, weights: Weights, bias: Bias, stride: int, padding: int, activation: str | None
) -> Images:
    """Return the activation of a zero-padded convolution and its bias."""
    if _kernels_take(images, weights, bias):
        options = tuned.Options(stride, padding, activation == "relu", library.chosen().name)
        result = tuned.convolve((images, weights, bias), options)
        return result if options.relu else ACTIVATIONS[activation](result)
    compute = plain.by_slices if jax.default_backend() == "cpu" else plain.standard
    return ACTIVATIONS[activation](compute(images, weights, bias, stride, padding))


def dense(
    x: Float[Array, "N inputs"], weight: Float[Array, "inputs outputs"], bias: Bias, activation: str | None
) -> Float[Array, "N outputs"]:
    """Return the activation of x W + b. To the kernels, that is a convolution over images of one pixel."""
    if _kernels_take(x, weight, bias) and weight.size <= _LARGEST_DENSE:
        return convolve(x[:, None, None], weight[None, None], bias, 1, 0, activation)[:, 0, 0]
    return ACTIVATIONS[activation](x @ weight + bias[None])


def head(
    x: Float[Array, "N inputs"], weight: Float[Array, "outputs inputs"], bias: Bias
) -> Float[Array, "N outputs"]:
    """Return x Wᵀ + b. With few outputs, XLA's gradient on a CPU is six times faster in this layout."""
    if _kernels_take(x, weight, bias):
        return dense(x, weight.T, bias, None)
    return jnp.einsum("ni,oi->no", x, weight) + bias[None]


def sum_pairs(
    own: pairs.Own, others: pairs.Others, weights: pairs.Weights, offsets: pairs.Offsets
) -> pairs.Own:
    """Return Σⱼ weights[offsets[i, j]] × relu(own[i] + others[j]) for each i."""
    unrolls = (
        jax.default_backend() == "cpu" and offsets.shape[2] <= _MOST_UNROLLED and not _plain_wanted.value
    )
    return (pairs.unrolled if unrolls else pairs.standard)(own, others, weights, offsets)


def _kernels_take(*operands: Array) -> bool:
    suitable = all(each.size and each.dtype == jnp.float32 for each in operands)
    return suitable and not _plain_wanted.value and library.chosen().name != library.PLAIN

"""These convolutions are plain JAX, and serve wherever the C++ kernels do not."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Images = Float[Array, "N height width channels"]
Weights = Float[Array, "side side inputs outputs"]
Bias = Float[Array, "outputs"]

_LONGEST_ROW = 160  # Of outputs, for which a convolution by rows has been seen to be the faster.


def standard(images: Images, weights: Weights, bias: Bias, stride: int, padding: int) -> Images:
    """Convolve by XLA's own operation, which is the one that GPUs and ONNX runtimes do well."""
    strides, margins, axes = (stride,) * 2, ((padding, padding),) * 2, ("NHWC", "HWIO", "NHWC")
    features = jax.lax.conv_general_dilated(images, weights, strides, margins, dimension_numbers=axes)
    return features + bias[None, None, None]


def by_slices(images: Images, weights: Weights, bias: Bias, stride: int, padding: int) -> Images:
    """Convolve by shifted slices and one matrix product.

    On a CPU, the gradient of XLA's own operation takes a slow path inside a loop, where all of ours are.
    """
    side = len(weights)
    if (side, stride, padding) == (3, 1, 1) and images.shape[2] * len(bias) <= _LONGEST_ROW:
        return _by_rows(images, weights, bias)
    padded = jnp.pad(images, ((0, 0), (padding, padding), (padding, padding), (0, 0)))
    count, height, width, inputs = padded.shape

    def shifted(i: int, j: int) -> Array:
        ends = (count, i + height - side + 1, j + width - side + 1, inputs)
        return jax.lax.slice(padded, (0, i, j, 0), ends, (1, stride, stride, 1))

    patches = jnp.concatenate([shifted(i, j) for i in range(side) for j in range(side)], axis=-1)
    product = patches.reshape(-1, patches.shape[-1]) @ weights.reshape(-1, len(bias)) + bias[None]
    return product.reshape(*patches.shape[:3], len(bias))


def _by_rows(images: Images, weights: Weights, bias: Bias) -> Images:
    """Multiply three whole rows by a banded matrix, which is more arithmetic but less copying."""
    count, height, width, inputs = images.shape
    kernel = weights.reshape(3, 3, 1, inputs, 1, -1)
    diagonals = [np.eye(width, k=1 - j, dtype=np.float32)[None, :, None, :, None] for j in range(3)]
    band = sum(kernel[:, j] * diagonal for j, diagonal in enumerate(diagonals))
    padded = jnp.pad(images.reshape(count, height, width * inputs), ((0, 0), (1, 1), (0, 0)))
    rows = jnp.concatenate([padded[:, i : i + height] for i in range(3)], axis=-1)
    product = rows.reshape(-1, 3 * width * inputs) @ jnp.reshape(band, (3 * width * inputs, -1))
    return (product + jnp.tile(bias, width)[None]).reshape(count, height, width, len(bias))

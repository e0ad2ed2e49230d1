"""Random convolutions, and what XLA's own operation makes of them."""

from typing import NamedTuple

import jax
import numpy as np
from hypothesis import strategies as st

from sparring.kernels import plain


class Shape(NamedTuple):
    count: int
    height: int
    width: int
    inputs: int
    outputs: int
    side: int
    stride: int
    padding: int
    relu: bool
    sparse: bool = False
    """Most of the images are zero, and the bias turns most of a ReLU off."""

    def arrays(self):
        """Give images, weights, a bias, and a gradient for the result.

        They are small whole numbers, so that every sum is exact in any order, and results must be equal.
        """
        sides = [(each + 2 * self.padding - self.side) // self.stride + 1 for each in self[1:3]]
        weights = (self.side, self.side, self.inputs, self.outputs)
        shapes, random = (
            (self[:4], weights, self.outputs, (self.count, *sides, self.outputs)),
            np.random.default_rng(0),
        )
        images, weights, bias, gradient = (random.integers(-3, 4, each).astype(np.float32) for each in shapes)
        if self.sparse:
            images, bias = images * (random.random(images.shape) < 0.15), bias - 12
        return [images, weights, bias, gradient]

    def by_xla(self, images, weights, bias):
        result = plain.standard(images, weights, bias, self.stride, self.padding)
        return jax.nn.relu(result) if self.relu else result


@st.composite
def shapes(draw):
    """The sizes fall on both sides of every vector's width, tile's height and batch of patches."""
    side, padding = draw(st.integers(1, 5)), draw(st.integers(0, 3))
    lengths, channels = st.integers(max(1, side - 2 * padding), 12), st.integers(1, 70)
    sizes = map(draw, (st.integers(1, 40), lengths, lengths, channels, channels))
    return Shape(*sizes, side, draw(st.integers(1, 4)), padding, draw(st.booleans()))


def result_and_gradients(function, *arrays):
    *operands, gradient = arrays
    result, backward = jax.vjp(function, *operands)
    return [result, *backward(gradient)]


def assert_equal(found, expected):
    for name, ours, theirs in zip(("result", "images", "weights", "bias"), found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, err_msg=name)

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings

from sparring.kernels import library, operations, plain, tuned

from toys.convolutions import Shape, assert_equal, result_and_gradients, shapes

SMALL = Shape(3, 5, 4, 2, 9, 3, 2, 1, True)


def by_kernels(shape, instructions, *operands):
    library.register(instructions)
    return tuned.convolve(operands, tuned.Options(shape.stride, shape.padding, shape.relu, instructions))


def by_slices(shape, *operands):
    result = plain.by_slices(*operands, shape.stride, shape.padding)
    return jax.nn.relu(result) if shape.relu else result


def test_the_tests_run_on_the_widest_kernels():
    """Otherwise the build has failed, and the other tests of this file would have nothing to compare."""
    assert library.chosen() == library.Kernels(library.instruction_sets()[-1])


@settings(max_examples=15)
@given(shapes())
@example(Shape(401, 1, 1, 84, 128, 1, 1, 0, True))
@example(Shape(141, 1, 1, 128, 256, 1, 1, 0, True, sparse=True))
@example(Shape(9, 15, 15, 2, 8, 4, 2, 1, True))
@example(Shape(7, 6, 7, 3, 17, 3, 1, 1, False))
def test_every_way_to_convolve_gives_xlas_result_and_gradients(shape):
    ways = [shape.by_xla, functools.partial(by_slices, shape)]
    ways += [functools.partial(by_kernels, shape, each) for each in library.instruction_sets()]
    run = jax.jit(lambda *arrays: [result_and_gradients(way, *arrays) for way in ways])
    expected, *others = run(*shape.arrays())
    for found in others:
        assert_equal(found, expected)


@pytest.mark.parametrize("shape", [SMALL, Shape(70, 1, 1, 128, 128, 1, 1, 0, True, sparse=True)])
@pytest.mark.parametrize("wanted", [0, 1, 2])
def test_a_gradient_is_the_same_when_the_others_are_left_out(shape, wanted):
    *operands, _ = shape.arrays()

    def gradient(function):
        return jax.jit(jax.grad(lambda *operands: (function(*operands) ** 2).sum(), wanted))(*operands)

    found = gradient(lambda *operands: operations.convolve(*operands, shape.stride, shape.padding, "relu"))
    np.testing.assert_array_equal(found, gradient(shape.by_xla))


@pytest.mark.parametrize("activation", operations.ACTIVATIONS)
def test_a_dense_layer_is_the_product_its_bias_and_its_activation(activation):
    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape).astype(np.float32) for shape in ((50, 11), (11, 19), 19, (50, 19))]

    def formula(x, weight, bias):
        return operations.ACTIVATIONS[activation](x @ weight + bias[None])

    ways = functools.partial(operations.dense, activation=activation), formula
    found, expected = jax.jit(lambda *arrays: [result_and_gradients(way, *arrays) for way in ways])(*arrays)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_a_head_is_a_dense_layer_with_its_weights_transposed():
    x, weight, bias, gradient = Shape(30, 1, 1, 20, 7, 1, 1, 0, False).arrays()
    arrays = x[:, 0, 0], weight[0, 0].T, bias, gradient[:, 0, 0]
    ways = operations.head, lambda x, weight, bias: x @ weight.T + bias[None]
    assert_equal(*jax.jit(lambda *arrays: [result_and_gradients(way, *arrays) for way in ways])(*arrays))


def test_a_relu_does_not_hide_a_nan_which_is_how_a_diverged_run_is_noticed():
    x = np.float32([[1, 2], [np.nan, 1], [-5, 0]])
    found = operations.dense(x, np.ones((2, 1), np.float32), np.zeros(1, np.float32), "relu")
    np.testing.assert_array_equal(found, [[3], [np.nan], [0]])


def test_a_nan_is_not_skipped_as_a_zero_is():
    x = np.zeros((2, 84), np.float32)
    x[1, 70] = np.nan
    found = operations.dense(x, np.ones((84, 128), np.float32), np.ones(128, np.float32), "relu")
    np.testing.assert_array_equal(found, [[1] * 128, [np.nan] * 128])


def test_a_batch_of_weights_can_be_mapped_over():
    images, weights, bias, _ = SMALL.arrays()
    found = jax.vmap(lambda each: operations.convolve(images, each, bias, 2, 1, "relu"))(
        np.stack([weights, -weights])
    )
    np.testing.assert_array_equal(found[1], SMALL.by_xla(images, -weights, bias))


def test_arrays_that_the_kernels_do_not_take_go_to_plain_jax():
    weight, bias = jnp.ones((2, 3)), jnp.ones(3)
    assert operations.dense(jnp.ones((0, 2)), weight, bias, "relu").shape == (0, 3)
    assert operations.dense(jnp.ones((1, 0)), weight[:0], bias, "relu").tolist() == [[1, 1, 1]]
    assert operations.dense(jnp.ones((1, 2), jnp.bfloat16), weight, bias, None).tolist() == [[3, 3, 3]]


def test_plain_jax_gives_second_derivatives_even_of_a_function_that_was_compiled_before():
    @jax.jit
    def loss(weight):
        return (operations.dense(jnp.array([[3.0]]), weight, jnp.zeros(1), "relu") ** 2).sum()

    assert loss(jnp.ones((1, 1))) == 9
    with operations.plain_jax():
        assert jax.hessian(loss)(jnp.ones((1, 1))).item() == 18

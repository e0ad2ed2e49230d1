import jax.numpy as jnp
import numpy as np
import optax
import pytest

from sparring.prediction import step_sizes

DIRECTIONS = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)


def steps(rule, directions, **numbers):
    sums, taken = {}, []
    for time, direction in enumerate(directions, 1):
        gain, direction, sums = rule(jnp.asarray(direction, float), sums, time, numbers)
        taken.append(gain * direction)
    return np.array(taken)


def test_adagrad_is_that_of_optax():
    theirs = optax.scale_by_rss(initial_accumulator_value=0, eps=0)
    state = theirs.init(DIRECTIONS[0])
    for direction, ours in zip(DIRECTIONS, steps(step_sizes.adagrad, DIRECTIONS), strict=True):
        step, state = theirs.update(direction, state)
        np.testing.assert_allclose(ours, step, rtol=1e-5)


def test_the_2_norm_is_adagrad():
    adagrad = steps(step_sizes.adagrad, DIRECTIONS)
    np.testing.assert_allclose(steps(step_sizes.p_norm, DIRECTIONS, p=2.0), adagrad, rtol=1e-5)


def test_an_odd_norm_takes_negative_directions():
    np.testing.assert_allclose(steps(step_sizes.p_norm, [-3, 4, -5], p=3.0)[[0, 2]], [-1, -5 / 6], rtol=1e-5)


def test_the_schedule_starts_at_1_and_has_halved_after_n0_more_steps():
    assert steps(step_sizes.schedule, [1] * 12, n0=10)[[0, 11]] == pytest.approx([1, 0.5])


def test_amsgrad_divides_by_the_largest_average_square_so_far():
    # The average squares are 4 and 3, and the average directions 2 and 1.
    assert steps(step_sizes.amsgrad, [4, 0], momentum=0.5, curve=0.75) == pytest.approx([1, 0.5])


@pytest.mark.parametrize("kind", step_sizes.STEP_SIZES)
def test_no_direction_is_no_step(kind):
    for rule in step_sizes.STEP_SIZES[kind]:
        assert not steps(rule, [0, 0], n0=0, p=3.0, momentum=0.9, curve=0.99).any()

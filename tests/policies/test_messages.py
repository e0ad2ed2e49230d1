import jax
import numpy as np
import pytest

from sparring.policies.messages import deliver, hearing, shift
from sparring.policies.settings import MessageSettings

RANDOM = np.random.default_rng(0)
HEARD = (RANDOM.random((50, 5, 5)) < 0.6) & ~np.eye(5, dtype=bool)
MESSAGE = RANDOM.integers(0, 6, (50, 5, 3)).astype(np.float32)  # Whole numbers, so that some tie.


def delivered(**settings):
    return np.asarray(jax.jit(lambda: deliver(MessageSettings(**settings), HEARD, MESSAGE))())


def test_five_who_hear_each_other_are_weighed_a_quarter_each_as_in_the_original():
    heard = np.asarray(hearing(np.array([[False] + [True] * 5]), np.pad(np.ones((5, 5), bool), (1, 0))[None]))
    assert np.array_equal(shift(heard, "symmetric")[0], np.pad(0.25 * (1 - np.eye(5)), (1, 0)))


@pytest.mark.parametrize(("aggregation", "rule"), [("mean", np.mean), ("median", np.median)])
def test_an_inbox_is_numpys_aggregate_of_what_is_heard(aggregation, rule):
    inbox = delivered(aggregation=aggregation)
    for game, seat in np.ndindex(50, 5):
        said = MESSAGE[game, HEARD[game, seat]]
        assert inbox[game, seat] == pytest.approx(rule(said, axis=0) if len(said) else np.zeros(3), abs=1e-5)


def test_each_tap_is_one_more_power_of_the_shift():
    weights = np.asarray(shift(HEARD, "symmetric"))
    expected = np.concatenate([weights @ MESSAGE, weights @ weights @ MESSAGE], axis=2)
    np.testing.assert_allclose(delivered(aggregation="symmetric", taps=3), expected, atol=1e-5)


def test_many_seats_are_weighed_as_few_are():
    heard, message = RANDOM.random((3, 16, 16)) < 0.4, RANDOM.normal(size=(3, 16, 2)).astype(np.float32)
    expected = heard @ message / np.maximum(heard.sum(axis=2, keepdims=True), 1)
    inbox = jax.jit(lambda: deliver(MessageSettings(), heard, message))()
    np.testing.assert_allclose(inbox, expected, atol=1e-5)


def test_clipping_shortens_only_the_long_messages():
    scale = np.minimum(1, 5 / np.maximum(np.linalg.norm(MESSAGE, axis=2, keepdims=True), 1e-9))
    expected = np.asarray(shift(HEARD, "mean")) @ (MESSAGE * scale)
    assert scale.min() < scale.max() == 1
    np.testing.assert_allclose(delivered(clip=5), expected, atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"clip": 3}, {"aggregation": "median", "taps": 3}])
def test_what_is_private_changes_no_inbox(settings):
    public = jax.jit(lambda: deliver(MessageSettings(**settings), HEARD, MESSAGE[..., :2]))()
    assert np.array_equal(delivered(private=1, **settings), public)

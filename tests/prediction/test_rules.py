"""Each rule on plain vectors: what it reduces to, and where it points on average."""

import jax
import numpy as np
import pytest

from sparring.prediction import memories, rules
from sparring.prediction.rules import Transition

from toys.prediction_settings import random_problem


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64():
        yield


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def transition(x, next_x, reward, gamma, rho):
    return Transition(x, next_x, reward, gamma, rho, trace=rho * x, behaviour_trace=x)


def sample(rng, rho):
    x, next_x, w, h = rng.normal(size=(4, 3))
    return transition(x, next_x, rng.normal(), 0.9, np.float64(rho)), w, h


def transitions(problem):
    """Each with its share of the behaviour's steps."""
    features = np.vstack([problem.features, np.zeros(3)])
    for state, following, reward, rho, _, share in zip(*problem.outcomes, strict=True):
        gamma = problem.gamma * (following < len(problem.features))
        yield share, transition(features[state], features[following], reward, gamma, rho)


def expected(rule, problem, w, h):
    return sum(share * np.array(rule(t, w, h)) for share, t in transitions(problem))


def descent(loss, w):
    """Minus half the gradient. Central differences are exact for a quadratic."""
    return np.array([loss(w - unit) - loss(w + unit) for unit in np.eye(len(w))]) / 4


def test_a_worked_example():
    # δ = 1 + 0.5 × 4 - 2 = 1, and h·x = 3.
    t = transition(np.array([1.0, 0]), np.array([0, 1.0]), 1.0, 0.5, 2.0)
    w, h = np.array([2.0, 4]), np.array([3.0, 1])
    for found, by_hand in [
        (rules.td(t, w, h), [[2, 0], [0, 0]]),
        (rules.vtrace(t, w, h), [[1, 0], [0, 0]]),
        (rules.gtd2(t, w, h), [[6, -3], [-1, 0]]),
        (rules.vtrace_gtd2(t, w, h), [[3, -1.5], [-2, 0]]),
        (rules.tdc(t, w, h), [[2, -3], [-1, 0]]),
        (rules.tdrc(t, w, h, 2), [[2, -3], [-7, -2]]),
        (rules.regularised_gtd2(t, w, h, 2), [[6, -3], [-7, -2]]),
        (rules.tdc_plus_plus(t, w, h, 2), [[-4, -5], [-7, -2]]),
        (rules.htd(t, w, h), [[5, -1.5], [-1, 1.5]]),
    ]:
        np.testing.assert_allclose(found, by_hand)


def test_without_a_regulariser_the_regularised_rules_are_the_plain_ones(rng):
    t, w, h = sample(rng, 1.7)
    np.testing.assert_allclose(rules.tdrc(t, w, h, 0), rules.tdc(t, w, h))
    np.testing.assert_allclose(rules.tdc_plus_plus(t, w, h, 0), rules.tdc(t, w, h))
    np.testing.assert_allclose(rules.regularised_gtd2(t, w, h, 0), rules.gtd2(t, w, h))


def test_tdc_is_td_without_h_or_with_lambda_1(rng):
    t, w, h = sample(rng, 1.7)
    np.testing.assert_allclose(rules.tdc(t, w, 0 * h)[0], rules.td(t, w, h)[0])
    np.testing.assert_allclose(rules.tdc(t._replace(lambda_=1.0), w, h)[0], rules.td(t, w, h)[0])


def test_htd_is_td_on_policy(rng):
    t, w, h = sample(rng, 1)
    np.testing.assert_allclose(rules.htd(t, w, h)[0], rules.td(t, w, h)[0])


def test_vtrace_clips_only_ratios_above_1(rng):
    t, w, h = sample(rng, 0.6)
    np.testing.assert_allclose(rules.vtrace(t, w, h), rules.td(t, w, h))
    np.testing.assert_allclose(rules.vtrace_gtd2(t, w, h), rules.gtd2(t, w, h))


@pytest.mark.parametrize("average", ["ema", "ema_x", "buffer", "window"])
def test_smoothing_over_one_step_is_tdc(rng, average):
    recall, memory = memories.choose_recall("smoothed_tdc", False, average, 1), {}
    for _ in range(2):
        t, w, h = sample(rng, 1.7)
        t = t._replace(reward=np.array([t.reward]))
        smoothed, memory = recall(t, w, memory)
        np.testing.assert_allclose(rules.smoothed_tdc(smoothed, w, h), rules.tdc(t, w, h))


def test_with_lambda_1_emphasis_is_the_plain_trace_and_an_end_clears_both(rng):
    emphatic, plain = {}, {}
    for gamma in (0.9, 0.9, 0.0, 0.9):
        t, w, _ = sample(rng, 1.7)
        t = t._replace(gamma=gamma, lambda_=1.0)
        (first, emphatic), (second, plain) = (
            memories.emphasis(t, w, emphatic),
            memories.eligibility(t, w, plain),
        )
        np.testing.assert_allclose(first.trace, second.trace)
    np.testing.assert_allclose(first.trace, t.rho * t.x)


@pytest.mark.parametrize("rule", [rules.gtd2, rules.tdc])
def test_with_the_ideal_h_the_gradient_rules_descend_the_mspbe(rng, rule):
    problem, w = random_problem(rng), rng.normal(size=3)
    primary, secondary = expected(rule, problem, w, problem.ideal_h() @ [*w, 1])
    steepest = descent(lambda w: np.sum((problem.projected_error() @ [*w, 1]) ** 2), w)
    np.testing.assert_allclose(primary, steepest, atol=1e-9)
    np.testing.assert_allclose(secondary, 0, atol=1e-9)


@pytest.mark.parametrize("rule", [rules.td, rules.gtd2, rules.tdc, rules.htd])
def test_nothing_moves_on_average_at_the_fixed_point(rng, rule):
    problem = random_problem(rng)
    np.testing.assert_allclose(expected(rule, problem, problem.fixed_point(), np.zeros(3)), 0, atol=1e-9)


def test_the_linear_kernel_descends_the_norm_of_the_targets_expected_update(rng):
    problem, w = random_problem(rng, states=2), rng.normal(size=3)
    a, b = problem.system()
    found = sum(
        share * other * np.array(rules.linear_kernel(t._replace(partner=partner), w, w)[0])
        for share, t in transitions(problem)
        for other, partner in transitions(problem)
    )
    np.testing.assert_allclose(found, descent(lambda w: np.sum((b - a @ w) ** 2), w), atol=1e-9)

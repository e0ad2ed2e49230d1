import jax
import numpy as np
import pytest
from scipy import special, stats

from sparring.games.actions import ActionLayout
from sparring.games.spaces import Box, Discrete, MultiDiscrete, Tuple
from sparring.policies.distributions import Branch, distribution
from sparring.policies.layers import Normaliser

KEY = np.zeros(2, np.uint32)


def test_no_illegal_action_in_a_million_draws_whatever_the_logits():
    random, rows = np.random.default_rng(0), 1_000_000
    logits = random.choice(
        np.float32([0, 1, -90, 90, 1e9, -1e9, 3e38, -3e38, np.inf, -np.inf, np.nan]), (rows, 5)
    )
    legal = (random.random((rows, 5)) < 0.3) | np.eye(5, dtype=bool)[random.integers(5, size=rows)]

    @jax.jit
    def choose(logits, legal):
        choices = distribution(ActionLayout.of(Discrete(5)), logits, legal)
        return choices.sample(KEY), choices.mode()

    for actions in choose(logits, legal):
        assert legal[np.arange(rows), actions].all()


@pytest.mark.parametrize("choices", [7, 131, 3600])
def test_a_draw_inverts_the_cumulative_distribution(choices):
    """Many choices are drawn block by block, and 131 do not fill their blocks."""
    random, rows = np.random.default_rng(0), 300
    logits = random.normal(scale=2, size=(rows, choices)).astype(np.float32)
    legal = random.random((rows, choices)) < random.random((rows, 1)) ** 3
    legal[np.arange(rows), random.integers(choices, size=rows)] = True
    uniform = np.float32([0, 1 - 2**-24, *random.random(rows - 2)])

    @jax.jit
    def draw(logits):
        branch = Branch.masked(logits, legal)
        return (choice := branch.draw(uniform)), branch.log_probability_of(choice)

    (choice, log_probability), row = draw(logits), np.arange(rows)
    expected = special.softmax(np.where(legal, logits.astype(float), -np.inf), axis=1)
    own, reached = expected[row, choice], expected.cumsum(axis=1)[row, choice]
    assert ((reached - own - 1e-5 <= uniform) & (uniform <= reached + 1e-5)).all()
    np.testing.assert_allclose(np.exp(log_probability), own, rtol=1e-4)
    wild = random.choice(np.float32([0, 3e38, np.inf, -np.inf, np.nan]), logits.shape, p=[0.9] + [0.025] * 4)
    assert legal[row, choice].all()
    assert legal[row, draw(wild)[0]].all()


def test_masked_branches_agree_with_scipy():
    rows, first, second = 40_000, [0.25, 0, 0.75], [0.1, 0.9]
    logits = np.tile(np.log(np.float32([1, 100, 3, 1, 9])), (rows, 1))
    legal = np.tile([True, False, True, True, True], (rows, 1))

    @jax.jit
    def measures(logits):
        choices, even = (
            distribution(ActionLayout.of(MultiDiscrete((3, 2))), each, legal) for each in (logits, 0 * logits)
        )
        actions = choices.sample(KEY)
        return actions, choices.log_probability(actions), choices.entropy()[0], choices.divergence(even)[0]

    actions, log_probability, entropy, divergence = jax.device_get(measures(logits))
    joint = np.bincount(2 * actions[:, 0] + actions[:, 1], minlength=6) / rows
    assert joint == pytest.approx(np.outer(first, second).ravel(), abs=0.01)
    np.testing.assert_allclose(np.exp(log_probability), np.outer(first, second)[*actions.T], rtol=1e-5)
    assert entropy == pytest.approx(stats.entropy(first) + stats.entropy(second), rel=1e-5)
    assert divergence == pytest.approx(
        stats.entropy(first, [1, 0, 1]) + stats.entropy(second, [1, 1]), rel=1e-5
    )


def test_the_gaussian_agrees_with_scipy():
    ours, other = (
        distribution(ActionLayout.of(Box((1,))), np.float32([[mean, np.log(sd)]]), None)
        for mean, sd in ((1, 2), (0, 3))
    )
    normal = stats.norm(1, 2)
    assert ours.log_probability(np.float32([[0.5]]))[0] == pytest.approx(normal.logpdf(0.5), rel=1e-5)
    assert ours.entropy()[0] == pytest.approx(normal.entropy(), rel=1e-5)
    expected = normal.expect(lambda x: normal.logpdf(x) - stats.norm(0, 3).logpdf(x))
    assert ours.divergence(other)[0] == pytest.approx(expected, rel=1e-4)


def test_a_mixed_distribution_agrees_with_scipy():
    layout, rows = ActionLayout.of(Tuple((Box((2,)), Discrete(3)))), 20_000
    choice, normal = [0.25, 0, 0.75], stats.multivariate_normal([1, -2], np.diag([0.5, 3]) ** 2)
    logits = np.tile(np.float32([*np.log([1, 100, 3]), 1, -2, *np.log([0.5, 3])]), (rows, 1))
    legal = np.tile([True, False, True], (rows, 1))

    @jax.jit
    def measures(logits):
        ours, plain = (distribution(layout, each, legal) for each in (logits, 0 * logits))
        actions = ours.sample(KEY)
        summaries = ours.entropy(), ours.entropy(average_continuous=True), ours.divergence(plain), ours.mode()
        return actions, ours.log_probability(actions), *(each[0] for each in summaries)

    actions, log_probability, entropy, averaged, divergence, mode = jax.device_get(measures(logits))
    values, chosen = layout.to_native(actions)
    expected = np.log(np.take(choice, chosen)) + normal.logpdf(values)
    np.testing.assert_allclose(log_probability, expected, rtol=1e-4)
    assert entropy == pytest.approx(stats.entropy(choice) + normal.entropy(), rel=1e-5)
    assert averaged == pytest.approx(stats.entropy(choice) + normal.entropy() / 2, rel=1e-5)
    cross = sum(-stats.norm(mean, sd).expect(stats.norm.logpdf) for mean, sd in ((1, 0.5), (-2, 3)))
    assert divergence == pytest.approx(stats.entropy(choice, [1, 0, 1]) + cross - normal.entropy(), rel=1e-4)
    assert mode.tolist() == [2, 1, -2]
    assert np.mean(np.equal(chosen, 2)) == pytest.approx(0.75, abs=0.01)
    assert stats.kstest(values[:, 1], stats.norm(-2, 3).cdf).pvalue > 0.01


def test_one_rows_choice_says_nothing_of_its_continuous_value():
    layout = ActionLayout.of(Tuple((Box((1,)), Discrete(2))))
    actions = distribution(layout, np.zeros((5000, 4), np.float32), np.ones((5000, 2), bool)).sample(KEY)
    assert abs(stats.pearsonr(*np.asarray(actions).T).statistic) < 0.05


def test_box_actions_are_scaled_where_bounded_and_always_clipped():
    space = Box((3,), (2, 0, -np.inf), (6, np.inf, np.inf))
    assert ActionLayout.of(space).scale(np.float32([[0.5, -3, -3], [9, 9, 9]])).tolist() == [
        [5, 0, -3],
        [6, 9, 9],
    ]


def test_the_normaliser_keeps_the_statistics_of_the_counted_rows():
    random, normaliser = np.random.default_rng(0), Normaliser.fresh(2)
    rows = (random.normal(size=(5, 40, 2)) + np.arange(5)[:, None, None]).astype(np.float32)
    counted = random.random((5, 40)) < np.array([0, 0.5, 1, 0, 0.2])[:, None]
    for batch in zip(rows, counted, strict=True):
        normaliser = normaliser.including(*batch)
    np.testing.assert_allclose(normaliser.mean, rows[counted].mean(axis=0), rtol=1e-4)
    np.testing.assert_allclose(normaliser.variance, rows[counted].var(axis=0), rtol=1e-4)

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from sparring.metagame import bradley_terry, intervals
from sparring.metagame.bradley_terry import Pairing


def interval(scores, seats=1):
    deals, home = np.divmod(np.arange(len(scores)), seats)
    return intervals.interval(np.asarray(scores, float), home, deals)


@pytest.mark.parametrize(("wins", "losses"), [(81, 182), (500, 500), (990, 10)])
def test_for_wins_and_losses_the_interval_is_nearly_wilsons(wins, losses):
    expected = binomtest(wins, wins + losses).proportion_ci(method="wilson")
    assert interval([1] * wins + [0] * losses) == pytest.approx(tuple(expected), abs=0.003)


def test_for_symmetric_results_it_is_students_over_the_deals():
    half = np.random.default_rng(0).random((20, 2))
    scores = np.concatenate([half, 1 - half])
    expected = ttest_1samp(scores.mean(axis=1), 0).confidence_interval()
    assert interval(scores.ravel(), seats=2) == pytest.approx(tuple(expected))


def test_equal_results_leave_room_for_deals_that_have_not_come_up():
    exact = binomtest(10, 10, alternative="greater").proportion_ci().low
    assert interval([1] * 40, seats=4) == pytest.approx((exact, 1))
    assert interval([1, 0] * 10, seats=2) == pytest.approx((exact / 2, 1 - exact / 2))
    assert interval([1, 0, 1], seats=4) == (0, 1)


def sampled(chances, scores):
    """Give a source of deals, each of which is one of these rows of scores, and its true mean."""
    return lambda random, deals: random.choice(scores, deals, p=chances), np.mean(scores, axis=1) @ chances


KINDS = {
    "independent": (lambda random, deals: 1.0 * (random.random((deals, 2)) < [0.8, 0.4]), 0.6),
    "luck cancels": sampled([0.4, 0.4, 0.2], [[1, 0], [0, 1], [1, 1]]),
    "luck counts four times": sampled([0.3, 0.7], [[1] * 4, [0] * 4]),
    "mostly drawn": sampled([0.04, 0.96], [[1, 1, 1], [0.5, 0.5, 0.5]]),
    "rare jackpots": sampled([0.02, 0.49, 0.49], [[1, 1], [0.45, 0.5], [0.5, 0.47]]),
    "one side": sampled([0.9, 0.07, 0.03], [[1], [0.5], [0]]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_interval_covers_the_truth_even_if_the_last_deal_is_cut_short(kind):
    (draw, truth), random = KINDS[kind], np.random.default_rng(0)
    found = [interval(each.ravel()[:-1], each.shape[1]) for each in (draw(random, 100) for _ in range(500))]
    assert 0.92 <= np.mean([low <= truth <= high for low, high in found]) < 1


@pytest.mark.parametrize("kind", KINDS)
def test_stopping_at_a_width_keeps_the_coverage(kind):
    (draw, truth), random, covered = KINDS[kind], np.random.default_rng(0), []
    for _ in range(200):
        scores = draw(random, intervals.deals_wanted(0.04))
        while True:
            low, high = interval(scores.ravel(), scores.shape[1])
            if not (more := intervals.deals_wanted(0.04, len(scores), (low, high)) - len(scores)):
                break
            scores = np.concatenate([scores, draw(random, more)])
        assert high - low <= 0.08
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.92


def test_ratings_are_as_sure_as_each_pairs_own_deals():
    """Luck cancels between two of the players, and counts twice between one of them and the anchor."""
    random, found = np.random.default_rng(0), []
    deals, home = np.divmod(np.arange(200), 2)

    def pairing(first, second, kind):
        scores = kind[0](random, 100).ravel()
        variance = intervals.variance_of_total(intervals.deviations(scores, home, deals))
        return Pairing(first, second, scores.sum(), 200, variance)

    twice, cancels = sampled([0.5, 0.5], [[1, 1], [0, 0]]), sampled([0.1, 0.8, 0.1], [[1, 1], [1, 0], [0, 0]])
    for _ in range(150):
        fit = bradley_terry.fit([pairing("a", "anchor", twice), pairing("b", "anchor", cancels)], "anchor")
        found.append([(fit.rating(name), fit.interval(name)[1] - fit.rating(name)) for name in "ab"])
    ratings, radii = np.moveaxis(found, 2, 0)
    assert radii.mean(axis=0) == pytest.approx(1.96 * ratings.std(axis=0), rel=0.2)

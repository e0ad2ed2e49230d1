import itertools
import math
import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.metagame.bradley_terry import fit

GAMES = 32
SWEEP = 400 * math.log10(2 * GAMES + 1)
RESULTS = st.lists(
    st.tuples(st.integers(0, 7), st.integers(0, 7), st.sampled_from([0, 0, 0.5, 2, 4, 4]), st.just(4)),
    max_size=25,
)


def simulate(strengths, pairs, rng, games=GAMES):
    chances = [1 / (1 + 10 ** ((strengths[b] - strengths[a]) / 400)) for a, b in pairs]
    return [
        (*pair, won, games) for pair, won in zip(pairs, rng.binomial(games, chances).tolist(), strict=True)
    ]


def schedule(size, distances=(1, 2, 4, 16, 64, 256)):
    """Snapshots are numbered from 1, and each meets a bounded number of earlier ones."""
    return [(new, new - distance) for new in range(1, size + 1) for distance in distances if distance < new]


def sweeps_of_the_anchor(size):
    return [(snapshot, 0, GAMES, GAMES) for snapshot in range(1, size + 1)]


def test_one_match_has_the_closed_form():
    ratings = fit([("a", "random", 75, 100)], "random")
    radius = 1.96 * 400 / math.log(10) * math.sqrt(1 / 75 + 1 / 25)
    gap = 400 * math.log10(3)
    assert ratings.interval("a") == pytest.approx((gap - radius, gap + radius), abs=0.01)
    assert (ratings.rating("random"), ratings.interval("random")) == (0, (0, 0))


def test_known_strengths_are_recovered():
    strengths = np.linspace(0, 1400, 15)
    pairs = list(itertools.combinations(range(15), 2))
    ratings = fit(simulate(strengths, pairs, np.random.default_rng(0), games=4000), 0)
    assert [ratings.rating(player) for player in range(15)] == pytest.approx(strengths, abs=15)


def test_the_intervals_cover_95_percent():
    rng, covered = np.random.default_rng(0), []
    for _ in range(250):
        strengths = np.append(0, rng.uniform(-100, 500, 5))
        ratings = fit(simulate(strengths, list(itertools.combinations(range(6), 2)), rng), 0)
        covered += [ratings.interval(p)[0] < strengths[p] < ratings.interval(p)[1] for p in (1, 2)]
    assert 0.92 < np.mean(covered) < 0.98


def test_a_sweep_counts_as_its_wins_and_one_draw():
    pairs = [("a", "anchor"), ("b", "a"), ("b", "anchor"), ("anchor", "weak"), ("b", "unsure")]
    ratings = fit([(*pair, GAMES, GAMES) for pair in pairs], "anchor")
    levels = [ratings.rating(player) / SWEEP for player in ("a", "b", "weak", "unsure")]
    assert levels == pytest.approx([1, 2, -1, 1])
    assert 0 < ratings.interval("a")[0] < SWEEP < ratings.interval("a")[1] < math.inf
    assert ratings.rating("a") > fit([("a", "anchor", GAMES - 0.5, GAMES)], "anchor").rating("a")


@given(RESULTS, st.integers(0, 99))
def test_order_sides_splitting_and_mirror_games_change_nothing(results, seed):
    halves = [(b, a, (games - points) / 2, games / 2) for a, b, points, games in results] * 2
    halves += [(3, 3, 9, 9), (1, 2, 0, 0)]
    random.Random(seed).shuffle(halves)
    one, other = fit(results, 0), fit(halves, 0)
    for player in range(8):
        assert (player in one) == (player in other)
        if player in one:
            assert (one.rating(player), one.interval(player)) == (
                other.rating(player),
                other.interval(player),
            )
            assert np.isfinite(one.interval(player)).all()


def test_players_with_no_link_to_the_anchor_are_not_rated():
    ratings = fit([("a", 0, 1, 2), ("x", "y", 1, 2), ("z", "x", 2, 2), ("m", "m", 1, 2)], 0)
    assert [player for player in (0, "a", "x", "y", "z", "m") if player in ratings] == [0, "a"]
    assert np.isfinite(ratings.interval("a")).all()
    assert fit([], "anchor").rating("anchor") == 0


@pytest.mark.parametrize("points", [-1, 5, math.nan])
def test_impossible_results_are_refused(points):
    with pytest.raises(InputError, match="a cannot have scored"):
        fit([("a", "b", points, 4)], "b")


@pytest.mark.parametrize("size", [2, 10, 1000])
def test_equal_snapshots_that_sweep_the_anchor_do_not_drift(size):
    even = [(*pair, GAMES / 2, GAMES) for pair in schedule(size, (1, 2, 3))]
    ratings = fit(even + sweeps_of_the_anchor(size), 0)
    assert [ratings.rating(1), ratings.rating(size)] == pytest.approx([SWEEP, SWEEP])


def test_nor_do_they_when_their_matches_are_noisy():
    results = simulate(np.zeros(1001), schedule(1000), np.random.default_rng(0))
    ratings = fit(results + sweeps_of_the_anchor(1000), 0)
    assert np.mean([ratings.rating(snapshot) for snapshot in range(1, 1001)]) == pytest.approx(SWEEP, abs=100)


@pytest.mark.parametrize("first", [100, 1500])
def test_a_plateau_does_not_drag_down_the_climb_before_it(first):
    """Starting from 1500, no snapshot is likely ever to drop a point to the anchor."""
    strengths = np.append(0, first + np.minimum(100 * np.arange(1030), 2000))
    pairs = schedule(1030) + [(snapshot, 0) for snapshot in range(1, 1031)]
    results = simulate(strengths, pairs, np.random.default_rng(0))
    early, late = fit([result for result in results if result[0] <= 30], 0), fit(results, 0)
    assert late.rating(1) == pytest.approx(early.rating(1), abs=30)
    assert late.rating(1030) - late.rating(1) == pytest.approx(2000, abs=300)


def test_rare_upsets_by_the_anchor_are_weighed_against_the_sweeps():
    pairs = schedule(1000) + [(snapshot, 0) for snapshot in range(1, 1001)]
    ratings = fit(simulate(np.append(0, np.full(1000, 1100)), pairs, np.random.default_rng(0)), 0)
    assert np.mean([ratings.rating(snapshot) for snapshot in range(1, 1001)]) == pytest.approx(1100, abs=50)


def test_a_long_chain_needs_no_dense_matrix():
    size = 5000
    fit([(1, 0, 1, 2)], 0)  # Imports are not to be counted.
    tracemalloc.start()
    ratings = fit([(player + 1, player, 3, 4) for player in range(size)], 0)
    low, high = ratings.interval(size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ratings.rating(size) == pytest.approx(size * 400 * math.log10(3))
    assert (high - low) / 2 == pytest.approx(1.96 * 400 / math.log(10) * math.sqrt(size * 4 / 3), rel=1e-3)
    assert peak < size**2

import importlib
import sys
from types import ModuleType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from open_spiel.python.algorithms import projected_replicator_dynamics
from scipy.optimize import linprog

from sparring.errors import InputError
from sparring.metagame.solvers import (
    alpha_rank,
    alpha_rank_profiles,
    fictitious_play,
    nash,
    replicator,
    uniform,
)

ROCK_PAPER_SCISSORS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
BIASED = np.array([[0, -25, 50], [25, 0, -5], [-50, 5, 0]])  # Bosansky et al., 2016.
BIASED_EQUILIBRIUM = np.array([1, 10, 5]) / 16
PRISONERS_DILEMMA = np.array([[-1, -3], [0, -2]])


@pytest.fixture
def alpharank(monkeypatch):
    """OpenSpiel's α-rank, without the plotting module that it imports and that needs NetworkX."""
    plotting = "open_spiel.python.egt.alpharank_visualizer"
    monkeypatch.setitem(sys.modules, plotting, ModuleType(plotting))
    return importlib.import_module("open_spiel.python.egt.alpharank")


def nash_conv(matrix, row, column):
    return (matrix @ column).max() - (row @ matrix).min()


@pytest.mark.parametrize("max_entropy", [False, True])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_nash_finds_the_known_equilibrium_at_any_scale(max_entropy, scale):
    for strategy in nash(scale * (BIASED + 7), max_entropy=max_entropy):
        assert strategy == pytest.approx(BIASED_EQUILIBRIUM, abs=1e-7)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 12), st.booleans())
def test_nash_is_unexploitable_and_no_equilibrium_has_more_entropy(seed, rows, columns, ties):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-1, 2, (rows, columns)) if ties else rng.normal(size=(rows, columns))
    plain, (row, column) = nash(matrix), nash(matrix, max_entropy=True)
    assert nash_conv(matrix, *plain) < 1e-8
    assert nash_conv(matrix, row, column) < 1e-6
    # Entropy is concave, so it is greatest where no equilibrium lies further along its gradient.
    logs, value = np.log(np.maximum(row, 1e-12)), plain[0] @ matrix @ plain[1]
    rival = linprog(logs, -matrix.T, np.full(columns, -value), np.ones((1, rows)), [1])
    assert rival.fun > row @ logs - 1e-4


def test_maximum_entropy_shares_weight_between_copies():
    copies = [0, 1, 2, 2]
    for strategy in nash(ROCK_PAPER_SCISSORS[np.ix_(copies, copies)], max_entropy=True):
        assert strategy == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6])


def test_maximum_entropy_solves_a_large_symmetric_game():
    upper = np.triu(np.random.default_rng(0).uniform(-1, 1, (60, 60)), 1)
    assert nash(upper - upper.T, max_entropy=True)[0] == pytest.approx(nash(upper - upper.T)[0], abs=1e-5)


def test_fictitious_play_approaches_equilibrium():
    assert fictitious_play(BIASED)[0] == pytest.approx(BIASED_EQUILIBRIUM, abs=0.02)
    matrix = np.random.default_rng(0).uniform(-1, 1, (5, 8))
    assert nash_conv(matrix, *fictitious_play(matrix)) < 0.02


def test_uniform_fits_the_shape_of_the_game():
    assert uniform(BIASED) == pytest.approx([1 / 3] * 3)
    assert [list(strategy) for strategy in uniform(np.zeros((3, 1, 2, 4)))] == [[1], [0.5] * 2, [0.25] * 4]


def test_replicator_finds_the_textbook_outcomes():
    hawk_dove = [[-2, 2], [0, 1]]  # A prize of 2 and a cost of 6 leave a third of hawks.
    assert replicator(hawk_dove) == pytest.approx([1 / 3, 2 / 3], abs=0.01)
    assert replicator(PRISONERS_DILEMMA) == pytest.approx([0, 1], abs=0.01)
    assert replicator(BIASED, iterations=20_000) == pytest.approx(BIASED_EQUILIBRIUM, abs=0.02)


@pytest.mark.parametrize("shape", [(2, 3, 4), (3, 2, 3, 4)])
def test_replicator_agrees_with_openspiel(shape):
    game = np.random.default_rng(0).random(shape)
    game /= np.ptp(game)
    theirs = projected_replicator_dynamics.projected_replicator_dynamics(
        list(game), prd_iterations=2000, prd_dt=0.005, prd_gamma=0, use_approx=True
    )
    for ours, expected in zip(replicator(game, iterations=2000, step=0.005), theirs, strict=True):
        assert ours == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shape", [(1, 5, 5), (2, 3, 4), (3, 2, 3, 2)])
@pytest.mark.parametrize("alpha", [0.01, 0.5])
def test_alpha_rank_agrees_with_openspiel(alpharank, shape, alpha):
    tables = list(np.random.default_rng(0).random(shape))
    expected = alpharank.compute(tables, m=20, alpha=alpha)[2]
    ours = alpha_rank_profiles(tables if len(tables) > 1 else tables[0], alpha=alpha, population_size=20)
    assert ours.ravel() == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("alpha", [100, 1e6])
def test_alpha_rank_keeps_the_published_limits_at_large_alpha(alpha):
    assert alpha_rank(BIASED, alpha=alpha) == pytest.approx([1 / 3] * 3)
    assert alpha_rank(PRISONERS_DILEMMA, alpha=alpha) == pytest.approx([0, 1])
    battle_of_the_sexes = [[[3, 0], [0, 2]], [[2, 0], [0, 3]]]
    assert alpha_rank_profiles(battle_of_the_sexes, alpha=alpha) == pytest.approx(np.eye(2) / 2, abs=1e-6)
    row, column = alpha_rank([[[1, 1, 1], [0, 0, 0]], [[0, 0, 1], [0, 0, 1]]], alpha=alpha)
    assert [*row, *column] == pytest.approx([1, 0, 0, 0, 1])


@pytest.mark.parametrize(
    ("shape", "alpha"), [((2, 9, 7), 100), ((2, 9, 7), 0.05), ((3, 4, 3, 4), 0.05), ((9, 9), 100)]
)
def test_iteration_agrees_with_elimination(monkeypatch, shape, alpha):
    game = np.random.default_rng(1).random(shape)
    if alpha > 1 and game.ndim == 3:
        game[1] = -game[0]
    exact = alpha_rank_profiles(game, alpha=alpha)
    monkeypatch.setattr("sparring.metagame.solvers._MOST_ELIMINATED", 0)
    assert alpha_rank_profiles(game, alpha=alpha) == pytest.approx(exact, abs=1e-6)


def test_alpha_rank_finds_the_cycle_at_the_top_of_large_populations():
    strength = np.append(np.linspace(-3, -2, 57), [0, 0, 0])
    payoffs = strength[:, None] - strength[None]
    payoffs[-3:, -3:] = ROCK_PAPER_SCISSORS
    for strategy in alpha_rank([payoffs, -payoffs]):
        assert strategy == pytest.approx([0] * 57 + [1 / 3] * 3, abs=1e-6)


@pytest.mark.parametrize(
    ("solver", "payoffs", "words"),
    [
        (nash, [[0, np.nan]], "finite"),
        (nash, np.zeros((2, 2, 2)), "zero-sum"),
        (fictitious_play, [[1], [1, 2]], "equal length"),
        (uniform, np.zeros((0, 0)), "at least one"),
        (replicator, np.zeros((2, 3)), r"pass \[A, -A\]"),
    ],
)
def test_unusable_payoffs_are_refused(solver, payoffs, words):
    with pytest.raises(InputError, match=words):
        solver(payoffs)

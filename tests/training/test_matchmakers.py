"""The formulas against the papers' figures, and a real learner's games against the formulas."""

import gc
import tracemalloc
from collections import Counter
from contextlib import closing

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.runs.writer import Writer
from sparring.training import ledger
from sparring.training.schemes import matchmakers as rules

from toys.small_runs import lesson
from toys.training_states import freeze, new_state, update, with_weights


def history(count, score=0.5, quality=0.0):
    return rules.History(np.full(count, score, float), np.full(count, quality, float))


def test_the_ghosts_recent_snapshots_get_64_percent():
    assert rules.Ghost(p=0.6, k=10).shares(history(100))[90:100].sum() == pytest.approx(0.64)


@pytest.mark.parametrize(
    ("eligible", "newest_first"),
    [
        (2, [0.8, 0.2]),
        (3, [0.7347, 0.1837, 0.0816]),
        (10, [0.6453, 0.1613, 0.0717]),
        (100, [0.6116, 0.1529, 0.068]),
    ],
)
def test_delta_limit_uniform(eligible, newest_first):
    assert rules.DeltaLimitUniform().shares(history(eligible - 1))[::-1][:3] == pytest.approx(
        newest_first, abs=1e-4
    )


def test_delta_is_the_fraction_dropped_and_one_is_plain_self_play():
    assert np.flatnonzero(rules.DeltaUniform(delta=0.07).shares(history(100)))[0] == 7
    for rule in (rules.DeltaUniform(delta=1), rules.DeltaLimitUniform(delta=1)):
        assert rule.shares(history(9)).tolist() == rules.Latest().shares(history(9)).tolist()


def test_one_win_among_four_equal_qualities_costs_eta():
    lowered = rules.Quality().requalify(history(4), np.array([0, 1, 0, 0]), np.full(4, 0.25))
    assert lowered == pytest.approx([0, -0.01, 0, 0])
    shares = rules.Quality(latest=0).shares(history(2, quality=[-1e6, -1e6 + np.log(3)]))
    assert shares == pytest.approx([0.25, 0.75, 0])


def test_pfsp():
    met = history(3, score=[0.0, 0.5, 1.0])
    assert rules.PFSP().shares(met) == pytest.approx([0.8, 0.2, 0, 0])
    assert rules.PFSP(weighting="even").shares(met) == pytest.approx([0, 1, 0, 0])
    assert rules.PFSP().shares(history(2, score=1.0)) == pytest.approx([0.5, 0.5, 0])


@given(st.integers(0, 2**32 - 1))
def test_the_ledger_never_moves_a_busy_slot_or_offers_anyone_without_a_share_or_a_slot(seed):
    random = np.random.default_rng(seed)
    shares = random.random(20) * (random.random(20) < 0.6) + np.eye(20)[0] * 1e-3
    shares /= shares.sum()
    slots = random.choice(np.arange(2, 20), 4, replace=False)
    busy = random.random(4) < 0.5
    housed, (odds,) = ledger.offer([shares], [random.normal(size=20)], 10.0, 2, slots, 3 * busy)
    assert (housed == slots)[busy].all()
    assert len(set(housed)) == 4
    assert set(np.flatnonzero(odds)) <= set(np.flatnonzero(shares)) & {0, 1, *housed}
    assert odds.sum() == pytest.approx(1)


SNAPSHOTS = 20
UNIFORM = np.full(SNAPSHOTS, 1 / SNAPSHOTS)
NEWEST_5 = np.repeat([0, 0.2], [15, 5])
INVERSE_SQUARES = 1 / np.arange(21, 0, -1) ** 2


def stalling(folder, matchmaker, **overrides):
    """A learner that does not change, and has room in memory for 4 snapshots."""
    settings = {
        "network.hidden": [],
        "ppo.games": 256,
        "ppo.length": 8,
        "ppo.learning_rate": 0,
        "ppo.epochs": 1,
    }
    experiment = {"game": lesson("Stall"), "matchmaker": matchmaker, "opponents": {"in_memory": 4}}
    state = new_state(folder, experiment, settings | overrides)
    return state, state.population.learners["main"]


def play(folder, matchmaker, updates=400, **overrides):
    """Against snapshots whose games last about 2 or 20 steps by turns."""
    state, learner = stalling(folder, matchmaker, **overrides)
    population, met, asked = state.population, Counter(), 0

    def quitting(chance):
        return learner.weights() | {"player.actor.bias": np.log(np.float32([1 - chance, chance]))}

    learner.start(quitting(0.05), np.random.default_rng(0))
    freeze(state, [with_weights(learner, quitting(0.9 if n % 2 else 0.03)) for n in range(SNAPSHOTS)])
    for seed in range(updates):
        result = update(state, learner, seed)
        met.update(map(population.name, result.opponents[:, 0]))
        asked += learner.shares[0] * len(result.opponents)
    names = [*(f"@{number}" for number in range(SNAPSHOTS)), "@main", *population.fixed]
    order = [[population.name(each) for each in range(len(population))].index(name) for name in names]
    return np.array([met[name] for name in names]) / met.total(), asked[order] / met.total()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("matchmaker", "expected"),
    [
        ("latest", [*0 * UNIFORM, 1]),
        ("mixed", [*0.2 * UNIFORM, 0.8]),
        ({"kind": "window", "size": 5}, [*0.5 * NEWEST_5, 0.5]),
        ({"kind": "ghost", "p": 0.6, "k": 5}, [*0.6 * NEWEST_5 + 0.4 * UNIFORM, 0]),
        ({"kind": "delta_uniform", "delta": 0.5}, np.repeat([0, 1 / 11], [10, 11])),
        ("delta_limit_uniform", INVERSE_SQUARES / INVERSE_SQUARES.sum()),
    ],
)
def test_the_share_of_games_follows_the_formula_whatever_their_length(tmp_path, matchmaker, expected):
    observed, _ = play(tmp_path, matchmaker)
    assert observed == pytest.approx(expected, abs=0.008)
    assert observed[:SNAPSHOTS:2].sum() == pytest.approx(sum(expected[:SNAPSHOTS:2]), abs=0.015)
    assert (observed[np.array(expected) == 0] == 0).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "matchmaker",
    [{"kind": "quality", "latest": 0, "eta": 0.002}, "pfsp", {"kind": "pfsp", "weighting": "even"}],
)
def test_an_adaptive_matchmaker_gets_what_it_asks_for_and_prefers_the_stronger_snapshots(
    tmp_path, matchmaker
):
    observed, asked = play(tmp_path, matchmaker)
    assert observed == pytest.approx(asked, abs=0.012)
    assert observed[:SNAPSHOTS:2].sum() > 0.6


def test_a_bot_gets_its_fixed_share(tmp_path):
    observed, _ = play(tmp_path, "mixed", **{"opponents.fixed": {"random": 0.25}})
    assert observed == pytest.approx([*0.15 * UNIFORM, 0.6, 0.25], abs=0.008)


@pytest.mark.slow
def test_a_thousand_snapshots_come_and_go_and_leave_only_their_records_in_memory(tmp_path):
    """This network is smaller than a member's record, so each snapshot carries 32 KiB of ballast."""
    state, learner = stalling(tmp_path, "mixed")
    met = set()

    def grow(writer, updates):
        for seed in updates:
            for _ in range(10):
                state.population.freeze(
                    with_weights(learner, learner.weights() | {"ballast": np.zeros(4096)}), writer
                )
            met.update(update(state, learner, seed).opponents[:, 0].tolist())
        gc.collect()
        return sum(array.nbytes for array in jax.live_arrays())

    with closing(Writer(state.population.folder, None, 2)) as writer:
        on_device = grow(writer, range(70))
        met.clear()
        tracemalloc.start()
        try:
            assert grow(writer, range(70, 100)) == on_device
            kept, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert len(met) > 25
    assert kept < 300 * 4096  # Of the last 300 snapshots. A record takes about 2 KiB.

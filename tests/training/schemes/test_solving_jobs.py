"""Meta-games and oracles as jobs, on workers that lose, delay and repeat their results."""

import numpy as np
import pytest

import sparring
from sparring.api import workers as workers_api
from sparring.metagame.payoffs import PayoffTable
from sparring.training.jobs.tasks import Inline
from sparring.training.schemes.psro import solving_jobs
from sparring.training.schemes.psro.meta_solver import PayoffsPendingError

from toys.training_states import freeze, new_state
from toys.worker_failures import Unreliable

ORACLES = {"game": "openspiel:kuhn_poker", "algorithm": "exact"}


@pytest.fixture(autouse=True)
def every_game_is_large(monkeypatch):
    monkeypatch.setattr(solving_jobs, "_FEW", 0)
    monkeypatch.setattr(solving_jobs, "_FIRST_TRIED", 1)


@pytest.mark.parametrize("populations", ["shared", "per_seat"])
@pytest.mark.parametrize("solver", ["nash", "max_entropy_nash"])
def test_jobs_find_the_equilibrium_that_the_coordinator_would(tmp_path, monkeypatch, populations, solver):
    """A random game has only one."""
    scheme = {"kind": "sequential", "populations": populations, "solver": solver}
    state = new_state(tmp_path, ORACLES | {"scheme": scheme})
    population, (learner, *_) = state.population, state.population.learners.values()
    freeze(state, [*population.learners.values()] * 12)
    for seed in range(3):
        drawn = np.random.default_rng(seed).normal(size=(len(population),) * 2)
        population.payoffs.table = PayoffTable(drawn - drawn.T, np.ones_like(drawn), np.zeros_like(drawn))
        monkeypatch.setattr(Inline, "workers", 0)
        expected = state.scheme.new_target(learner)
        monkeypatch.setattr(Inline, "workers", 1)
        with pytest.raises(PayoffsPendingError):
            state.scheme.new_target(learner)
        assert state.scheme.new_target(learner) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", ["pipeline", "naive"])
def test_oracles_on_workers_solve_kuhn_poker(tmp_path, monkeypatch, kind):
    executor = Unreliable(seed=0, losses=0.02)
    monkeypatch.setattr(workers_api, "open_executor", executor.opened)
    experiment = ORACLES | {"scheme": {"kind": kind, "populations": "per_seat"}}
    run = sparring.train(experiment, out=tmp_path, steps=150, workers=3, silence=600, progress=False)
    assert [row["steps"] for row in run.metrics() if "games" in row] == list(range(1, 151))
    assert run.status().exploitability < 1e-6
    assert executor.labels["Respond"] >= 150
    assert executor.labels["Solve"] >= 10

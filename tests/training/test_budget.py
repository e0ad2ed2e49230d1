"""No test here goes by the clock: the trial is real, but the costs that it gives are replaced."""

import time
from datetime import timedelta

import pytest

import sparring
from sparring import durations
from sparring.api import budgets
from sparring.api.train import set_up
from sparring.errors import InputError
from sparring.runs.folder import STOP
from sparring.training.budget import allowance, trial
from sparring.training.budget.costs import Costs
from sparring.training.config.setup import paced

from toys.small_runs import SMALL, UPDATE, train
from toys.sweeps import sweep

GAME = "tic_tac_toe"
HOUR = 3600


@pytest.fixture
def timed(monkeypatch):
    """Each update is said to take an hour. This gives the costs that the trials really found."""
    found = []

    def measure(*arguments):
        costs, hardware = trial.measure(*arguments)
        found.append(costs)
        return Costs(once=0, update=HOUR, evaluation=0), hardware

    monkeypatch.setattr(trial, "_LONGEST", 0)
    monkeypatch.setattr(allowance, "measure", measure)
    return found


def test_the_run_is_the_one_that_its_steps_would_have_given_and_resumes_exactly(tmp_path, timed):
    seen = []

    class StopEarly:
        def on_update(self, progress):
            seen.append(progress.position.steps)
            if len(seen) == 2:
                (tmp_path / "timed" / STOP).touch()

    stopped = train(GAME, tmp_path / "timed", None, budget="6.5h", callbacks=[StopEarly()])
    assert (stopped.status().steps, stopped.status().budget) == (2 * UPDATE, 6 * UPDATE)
    assert seen == [UPDATE, 2 * UPDATE]  # The trial tells no callback.
    resumed, counted = sparring.resume(stopped.path, progress=False), train(GAME, tmp_path / "counted", 6)
    assert resumed.experiment == counted.experiment
    assert resumed.status().weights_sha256 == counted.status().weights_sha256
    assert resumed.status().rating == counted.status().rating
    assert len(timed) == 1
    assert timed[0].update > 0

    longer = sparring.resume(resumed.path, budget=timedelta(hours=3.5), progress=False)
    assert (longer.status().steps, longer.status().state) == (9 * UPDATE, "finished")


def test_the_time_counts_from_the_start_of_the_command(tmp_path, timed, monkeypatch):
    monkeypatch.setattr(durations, "_command_began", time.monotonic() - 4 * HOUR)
    assert train(GAME, tmp_path, None, budget=6.5 * HOUR).status().steps == 2 * UPDATE


def test_a_budget_that_is_too_short_gives_one_update(tmp_path, timed, caplog):
    assert train(GAME, tmp_path, None, budget="10min").status().steps == UPDATE
    assert "10min is too short" in caplog.text


@pytest.mark.parametrize(("seconds", "told"), [(0.5 * HOUR, False), (1.5 * HOUR, True)])
def test_the_user_is_told_if_compiling_took_much_of_the_budget(
    tmp_path, timed, monkeypatch, caplog, seconds, told
):
    class Slow(allowance.Compilations):
        def take(self):
            return seconds

    monkeypatch.setattr(allowance, "Compilations", Slow)
    train(GAME, tmp_path, None, budget="3.5h")
    assert ("Compiling took 5400 s of the 3.5h" in caplog.text) == told


def test_a_run_that_overruns_its_budget_is_saved(tmp_path, monkeypatch, caplog):
    late = allowance.Allowance(3 * UPDATE, None, deadline=time.monotonic())
    monkeypatch.setattr(budgets, "allowance", lambda *_: late)
    status = train(GAME, tmp_path, None, budget="1min").status()
    assert (status.state, status.budget) == ("stopped", 3 * UPDATE)
    assert "out of time" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"scheme": "league"}, {}),
        ({"scheme": "pipeline", "scheme.games": 8}, {}),
        ({"scheme": "rectified", "scheme.games": 8}, {}),
        ({"stages": [{"name": "first", "steps": UPDATE}, {"name": "rest"}]}, {}),
        ({}, {"workers": 1, "evaluators": 0}),
    ],
    ids=["league", "psro", "rectified", "stages", "workers"],
)
def test_other_kinds_of_run_can_be_timed(tmp_path, timed, settings, options):
    status = train(GAME, tmp_path, None, settings, budget="3.5h", **options).status()
    assert (status.steps, status.state) == (3 * UPDATE, "finished")
    assert timed[0].overlapping == bool(options)


@pytest.mark.parametrize(
    ("settings", "updates", "ratings"),
    [
        ({}, 100, 20),  # Each snapshot's games serve its evaluation too.
        ({}, 7, 7),
        ({"gate.every": 2 * UPDATE, "evaluation.every": 10 * UPDATE}, 100, 50),
        ({"gate.every": 3 * UPDATE, "evaluation.every": 10 * UPDATE}, 90, 30 + 9 - 3),
        ({"gate.every": "1M"}, 100, 20),
    ],
)
def test_the_most_updates_are_found_that_fit_with_their_evaluations(settings, updates, ratings):
    setup, _ = set_up({"game": GAME}, SMALL | settings, trust=False)
    costs, seconds = Costs(once=5, update=1, evaluation=3), 5 + updates + 3 * ratings
    assert costs.of(paced(setup, updates * UPDATE), updates * UPDATE) == seconds
    assert costs.steps_within(seconds + 0.5, lambda steps: paced(setup, steps)) == updates * UPDATE


def test_steps_and_budget_replace_each_other_and_check_leaves_the_steps_open():
    found = sparring.check("tic_tac_toe_ppo", overrides={"budget": "10min"})
    assert (found["budget"], found["steps"], found["evaluation"]["every"]) == ("10min", "auto", "auto")
    found = sparring.check({"game": GAME, "budget": "10min"}, overrides={"steps": "1M"})
    assert (found["budget"], found["steps"]) == (None, 1_000_000)


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        (GAME, {"budget": "1min", "steps": 5}, "either --budget or --steps"),
        ({"game": GAME, "budget": "1min", "steps": 5}, {}, "either a budget or steps"),
        (GAME, {"budget": "600"}, "--budget 600: should be a time with its unit"),
        (GAME, {"budget": -3}, "--budget -3"),
        ({"game": GAME, "budget": 600}, {}, "budget.* with its unit"),
        ("matrix_psro", {"budget": "1min"}, "each step of an oracle"),
        ("coverage_split", {"budget": "1min"}, "a speed of its own"),
    ],
)
def test_a_budget_that_has_no_right_answer_is_refused(tmp_path, experiment, options, message):
    with pytest.raises(InputError, match=message):
        sparring.train(experiment, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_sweep_takes_no_budget(tmp_path):
    with pytest.raises(InputError, match="give the sweep its steps"):
        sweep({"game": GAME, "budget": "1min"}, out=tmp_path)

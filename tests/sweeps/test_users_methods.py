"""A sweep runs a user's scheme, meta-solver and algorithm, and an edit of one makes a new setting."""

import time

import pytest

import sparring

from toys.small_runs import SMALL, UPDATE
from toys.sweeps import PSRO, sweep, write

# Each leaves the file `called` beside itself when the run uses it.
METHODS = """
from pathlib import Path
import numpy as np
import sparring

def note():
    Path(__file__).with_name("called").touch()

def uniform(payoffs):
    note()
    return [np.ones(size) / size for size in payoffs.shape[1:]]

class Mirror(sparring.Scheme):
    def opponents(self, learner, candidates):
        note()
        return self.population.mixture([learner.id])

class Doubled(sparring.PPO):
    def __init__(self, table=None):
        self.table = table

    def policy_loss(self, batch, settings):
        note()
        return 2 * super().policy_loss(batch, settings)
"""
TIC_TAC_TOE = {"game": "tic_tac_toe", "steps": UPDATE}, SMALL | {"evaluation.games": 0}
DOUBLED = {"algorithm": "python:methods.py:Doubled"}


@pytest.mark.parametrize(
    ("base", "overrides", "method"),
    [
        (PSRO, {}, {"scheme": {"kind": "pipeline", "workers": 2, "solver": "python:methods.py:uniform"}}),
        pytest.param(*TIC_TAC_TOE, {"scheme": "python:methods.py:Mirror"}, marks=pytest.mark.slow),
        pytest.param(*TIC_TAC_TOE, DOUBLED, marks=pytest.mark.slow),
    ],
    ids=["solver", "scheme", "algorithm"],
)
def test_a_sweep_runs_the_method_and_runs_it_again_only_after_an_edit(tmp_path, base, overrides, method):
    code, out = write(tmp_path / "methods.py", METHODS), tmp_path / "out"
    file = write(tmp_path / "own.json", base | method)
    done = sweep(file, out=out, overrides=overrides)
    assert (done.finished, done.errors) == (1, [])
    assert (tmp_path / "called").exists()
    assert sweep(file, out=out, overrides=overrides).launched == 0

    time.sleep(0.02)  # A file system's clock is coarse.
    write(code, METHODS + "# Edited.\n")
    assert [each.current for each in sparring.results(out)] == [False]
    assert sweep(file, out=out, overrides=overrides, dry_run=True).launched == 1


def test_a_settings_id_follows_the_code_and_the_data_of_an_algorithm_and_not_their_folder(tmp_path):
    def id_in(folder, code, data):
        write(tmp_path / folder / "methods.py", code)
        write(tmp_path / "table.csv", data)
        arguments = {"algorithm_args": {"table": str(tmp_path / "table.csv")}, "sweep": {"ppo.epochs": [1]}}
        file = write(tmp_path / folder / "own.json", TIC_TAC_TOE[0] | DOUBLED | arguments)
        return sparring.check(file, trust=True)["settings"][0]["id"]

    first = id_in("first", METHODS, "1")
    assert id_in("moved", METHODS, "1") == first
    assert id_in("edited", METHODS + "# Edited.\n", "1") != first
    assert id_in("other_data", METHODS, "22") != first

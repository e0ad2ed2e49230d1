"""Meta-solvers that users write."""

import pytest

import sparring

from toys.small_runs import FOLDER

FILE = FOLDER / "users_components.py"
MATRIX = {"name": "matrix", "args": {"size": 6}}


def train(out, solver, game=MATRIX, steps=6, **scheme):
    solver = solver if solver in ("uniform", "nsh") else f"python:{FILE}:{solver}"
    experiment = {
        "game": game,
        "algorithm": "exact",
        "scheme": {"kind": "sequential", "solver": solver} | scheme,
    }
    return sparring.train(experiment, out=out, steps=steps, progress=False)


@pytest.mark.parametrize(("populations", "solver"), [("shared", "evenly"), ("per_seat", "Evenly")])
def test_a_users_uniform_solver_gives_the_built_in_ones_run(tmp_path, populations, solver):
    ours, theirs = (train(tmp_path / each, each, populations=populations) for each in ("uniform", solver))
    assert [member.sha256 for member in theirs.members] == [member.sha256 for member in ours.members]
    assert theirs.status().exploitability == pytest.approx(ours.status().exploitability)


def test_each_player_gets_its_own_payoffs_with_the_first_along_the_rows(tmp_path):
    """The last row and the first column are dominant. The first population ends with one member more."""
    payoffs = {"payoffs": [[0, 0, 9], [1, 1, 10]], "column_payoffs": [[3, 2, 1], [6, 5, 4]]}
    run = train(tmp_path, "best_on_average", {"name": "matrix", "args": payoffs}, steps=3)
    assert [member.side for member in run.members] == [0, 1, 0, 1, 0]
    assert run.status().exploitability == pytest.approx(0)


def test_a_resume_needs_trust_and_goes_on_with_the_solver(tmp_path):
    whole = train(tmp_path / "whole", "best_on_average")
    train(tmp_path / "half", "best_on_average", steps=3)
    with pytest.raises(sparring.InputError, match=r"best_on_average.*--trust"):
        sparring.resume(tmp_path / "half", steps=6)
    resumed = sparring.resume(tmp_path / "half", steps=6, trust=True, progress=False)
    assert resumed.status().policy_sha256 == whole.status().policy_sha256


@pytest.mark.parametrize(
    ("solver", "complaint"),
    [
        ("one_vector", "should give two vectors of weights"),
        ("forgetful", "should give two vectors of weights, one for each player. It gave None"),
        ("too_long", "should give 1 weight,"),
        ("second_too_long", "one for each policy of player 1"),
        ("negative", "none negative"),
        ("not_finite", r"It gave \[nan\]"),
        ("raising", r"raised IndexError.*users_components.py, line \d+"),
    ],
)
def test_a_wrong_return_is_refused_with_the_file_and_the_function(tmp_path, solver, complaint):
    with pytest.raises(sparring.InputError, match=rf"{solver} \(.*users_components.py\).*{complaint}"):
        train(tmp_path, solver)


def test_a_misspelt_solver_is_told_of_both_forms(tmp_path):
    with pytest.raises(
        sparring.InputError, match=r"scheme.solver: should be .*python:FILE:NAME.*Did you mean 'nash'"
    ):
        train(tmp_path, "nsh")

import numpy as np
import pytest

from sparring.errors import InputError

from toys.prediction_settings import doubling, random_problem


@pytest.mark.parametrize("seed", range(5))
def test_values_are_the_limit_of_backups(seed):
    problem, values = random_problem(np.random.default_rng(seed)), np.zeros(5)
    for _ in range(300):
        returns = (problem.transitions * (problem.rewards + problem.gamma * values)).sum(-1)
        values[:-1] = (problem.target * returns).sum(-1)
    np.testing.assert_allclose(problem.values, values[:-1])


@pytest.mark.parametrize("seed", range(5))
def test_with_lambda_1_the_system_is_least_squares(seed):
    problem = random_problem(np.random.default_rng(seed))
    roots = np.sqrt(problem.weights)
    best = np.linalg.lstsq(roots[:, None] * problem.features, roots * problem.values)[0]
    np.testing.assert_allclose(np.linalg.solve(*problem.system(1.0)), best)


def test_visits_of_a_periodic_chain_and_of_one_that_never_leaves_its_start():
    swapping = doubling(None, transitions=[[[0, 1, 0]] * 2, [[1, 0, 0]] * 2])
    np.testing.assert_allclose(swapping.visits, [0.5, 0.5])
    staying = doubling(None, transitions=[[[1, 0, 0]] * 2, [[0, 1, 0]] * 2])
    np.testing.assert_allclose(staying.visits, [1, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": [1, 2]}, "one row for each state"),
        ({"features": [[1], [np.nan]]}, "features should hold finite"),
        ({"rewards": np.zeros((2, 2, 2))}, r"rewards should have the shape \(2, 2, 3\)"),
        ({"start": [0.5, 0.4]}, "start should hold probabilities"),
        ({"target": [[-1, 2]] * 2}, "target should hold probabilities"),
        ({"behaviour": [[1, 0]] * 2}, "that the behaviour never does"),
        ({"state_weights": [-1, 2]}, "state_weights should not be negative"),
        ({"state_weights": [0, 0]}, "state_weights should not be negative, nor all 0"),
        ({"gamma": 1.5}, "from 0 to 1"),
        ({"gamma": 1}, "episodes do not all end"),
    ],
)
def test_a_faulty_problem_says_what_is_wrong(change, message):
    with pytest.raises(InputError, match=message):
        doubling(None, **change)

import numpy as np
import pytest

from sparring.prediction.experience import Batches, Trajectory
from sparring.prediction.problems import baird, boyan

from toys.prediction_settings import random_problem

PROBLEM = random_problem(np.random.default_rng(0))
SOURCES = {
    "trajectory": lambda: Trajectory(PROBLEM, 3),
    "replay": lambda: Trajectory(PROBLEM, 3, replay=2, capacity=7),
    "batches": lambda: Batches(PROBLEM, 3, 4),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_transitions_come_as_often_as_the_model_says(kind):
    shares, drawn = PROBLEM.outcomes.share, SOURCES[kind]().take(100_000).ravel()
    np.testing.assert_allclose(np.bincount(drawn, minlength=len(shares)) / len(drawn), shares, atol=0.004)


@pytest.mark.parametrize("kind", SOURCES)
def test_they_are_the_same_however_they_are_taken(kind):
    source = SOURCES[kind]()
    parts = np.concatenate([source.take(steps) for steps in (1, 3, 40, 56)])
    np.testing.assert_array_equal(parts, SOURCES[kind]().take(100))


@pytest.mark.parametrize(("problem", "start"), [(boyan(), 0), (baird(), 6)])
def test_a_trajectory_is_connected_and_restarts_after_an_end(problem, start):
    drawn = Trajectory(problem, 0).take(200).ravel()
    following = problem.outcomes.next_state[drawn[:-1]]
    expected = [start, *np.where(following == len(problem.start), start, following)]
    assert problem.outcomes.state[drawn].tolist() == expected


def test_replay_draws_from_all_that_is_stored_and_changes_no_step():
    steps = Trajectory(PROBLEM, 0).take(40).ravel()
    replayed = Trajectory(PROBLEM, 0, replay=200, capacity=3).take(40)[:, :, 0]
    np.testing.assert_array_equal(replayed[:, 0], steps)
    for now, drawn in enumerate(replayed):
        assert set(drawn[1:]) == set(steps[max(0, now - 2) : now + 1])

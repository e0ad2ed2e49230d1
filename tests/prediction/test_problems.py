"""The built-in problems against published and independently computed figures."""

import numpy as np
import pytest

from sparring.errors import InputError
from sparring.prediction.choices import ProblemChoice
from sparring.prediction.problems import make_problems

from toys.prediction_settings import own


def make(seed=0, **choice):
    return make_problems(ProblemChoice.model_validate(choice), [seed])[0]


def error(matrix, w):
    return np.linalg.norm(matrix @ [*w, 1])


@pytest.mark.parametrize(
    ("choice", "first_rmsve", "first_rmspbe", "last_rmsve"),
    [
        ({"kind": "baird"}, 5.318432, 8.221408, 0),
        ({"features": "tabular"}, 0.579442, 0.240370, 0),
        ({"features": "inverted"}, 0.579442, 0.240370, 0),
        ({"features": "dependent"}, 0.579442, 0.171594, 0.092986),
        ({"features": "dependent", "left": 0.5}, 0.384900, 0.166667, 0.069545),
        ({"left": 0.5, "left_reward": 0}, 0.535758, 0.166667, 0),
        ({"left": 0.5, "states": 9}, 0.4, 0.141421, 0),
        ({"features": "dependent", "left": 0.25, "states": 19}, 0.987740, 0.056901, 0.475516),
    ],
)
def test_the_errors_at_the_start_and_at_the_fixed_point(choice, first_rmsve, first_rmspbe, last_rmsve):
    problem = make(**choice)
    w = np.zeros(problem.features.shape[1]) if problem.initial_weights is None else problem.initial_weights
    assert error(problem.value_error(), w) == pytest.approx(first_rmsve, abs=1e-4)
    assert error(problem.projected_error(), w) == pytest.approx(first_rmspbe, abs=1e-4)
    assert error(problem.value_error(), problem.fixed_point()) == pytest.approx(last_rmsve, abs=1e-4)
    assert error(problem.projected_error(), problem.fixed_point()) < 1e-10


def test_a_walks_values_and_weights():
    values = np.array([-0.269173, 0.218045, 0.542857, 0.759398, 0.903759])
    np.testing.assert_allclose(make().values, values, atol=1e-6)
    np.testing.assert_allclose(make(reward_scale=100).values, 100 * values, atol=1e-4)
    np.testing.assert_allclose(make().weights * 9, [1, 2, 3, 2, 1])
    np.testing.assert_allclose(make(states=19).weights * 100, [*range(1, 10), *range(10, 0, -1)])


def test_boyan_has_true_values_and_the_published_weights():
    boyan = make(kind="boyan")
    np.testing.assert_allclose(
        boyan.values[[0, 6, 9, 10, 11, 12]], [-26.667, -14.656, -8.75, -6.5, -5, -2], atol=1e-3
    )
    np.testing.assert_allclose(boyan.visits[:4], [0.1084, 0.0542, 0.0813, 0.0678], atol=1e-4)
    assert error(boyan.projected_error(), np.zeros(4)) == pytest.approx(2.929117, abs=1e-6)
    assert error(boyan.value_error(), boyan.fixed_point()) < 0.3


def test_collision_draws_distinct_codes_for_each_seed():
    first, second = make_problems(ProblemChoice(kind="collision"), [0, 1])
    np.testing.assert_allclose(first.values, 0.9 ** np.arange(7, -1, -1))
    np.testing.assert_allclose(first.weights * 35, [2, 4, 6, 8, 8, 4, 2, 1])
    assert len(np.unique(first.features, axis=0)) == 8
    assert (first.features.sum(1) == 3).all()
    assert (first.features != second.features).any()
    assert (make(1, kind="collision").features == second.features).all()


@pytest.mark.parametrize("size", range(1, 6))
@pytest.mark.parametrize(
    ("kind", "order"), [("clusters", [0, 1, 2, 3, 4]), ("outer_clusters", [0, 4, 1, 3, 2])]
)
def test_clusters_are_consecutive_groups_that_share_a_unit_vector(kind, order, size):
    for seed in range(5):
        rows = make(seed, features={"kind": kind, "size": size}).features[order]
        assert rows.shape == (5, size)
        np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1)
        assert np.diff(rows, axis=0).any(axis=1).sum() == size - 1


def test_tiles_are_shifted_and_wrap_round():
    features = make(states=9, features={"kind": "tiles", "tilings": 2, "tiles": 2}).features
    assert features.reshape(9, 2, 2).argmax(-1).T.tolist() == [
        [0, 0, 0, 0, 1, 1, 1, 1, 0],
        [0, 0, 1, 1, 1, 1, 0, 0, 0],
    ]
    assert (features.sum(1) == 2).all()


@pytest.mark.parametrize(
    ("factory", "message"),
    [("no_problem", "should return a sparring.prediction.model.Problem"), ("changing", "the same numbers")],
)
def test_a_faulty_factory_is_named(factory, message):
    with pytest.raises(InputError, match=f"{factory} .*{message}"):
        make_problems(ProblemChoice(factory=own(factory)), range(4))

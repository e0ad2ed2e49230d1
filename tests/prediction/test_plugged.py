"""Rules and problems from the user's Python file."""

import numpy as np
import pytest

from sparring.errors import InputError

from toys.prediction_settings import curves, own, setting


def test_a_users_rule_takes_swept_arguments_batches_and_any_step_size():
    options = {"problem": own("random_problem"), "batch": 3, "step_size": "amsgrad"}
    mine = [setting({"function": own("my_tdrc"), "args": {"strength": beta}}, **options) for beta in (0.1, 4)]
    built_in = [setting({"kind": "tdrc", "beta": beta}, **options) for beta in (0.1, 4)]
    found = np.array([each["rmspbe"] for each in curves([*mine, *built_in], [0, 1, 2])])
    np.testing.assert_allclose(found[:2], found[2:], rtol=1e-9)
    assert not np.allclose(found[0], found[1])


def test_a_users_rule_gets_the_trace():
    rules = [{"function": own("my_td"), "lambda": 0.8}, {"kind": "td", "lambda": 0.8}]
    mine, built_in = curves([setting(rule) for rule in rules], [0, 1])
    np.testing.assert_allclose(mine["rmsve"], built_in["rmsve"], rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("branching", "uses a traced array as a Python value .*\\.py, line .*jnp.where"),
        ("my_tdrc", "raised TypeError.*strength"),
        ("one_direction", "should return two directions"),
    ],
)
def test_a_faulty_rule_is_named(name, message):
    with pytest.raises(InputError, match=f"{name}.* {message}"):
        curves([setting(own(name))], [0])

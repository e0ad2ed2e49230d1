"""Observations of variable length, alone and beside other sensors."""

import numpy as np
import onnxruntime
import pytest

from sparring.games.spaces import Box, Dict, Discrete
from sparring.games.spec import GameSpec
from sparring.policies.export.writing import export_onnx

from toys import credit_games, small_runs
from toys.untrained_policies import make_policy

ROWS = 5
ENEMIES = Box((ROWS, 3), variable_length=True)
SENSORS = {
    "alone": {"enemies": ENEMIES},
    "beside others": {
        "body": Box((2,)),
        "camera": Box((3, 8, 8), channels_first=True),
        "enemies": ENEMIES,
        "flags": Box((1, 2), variable_length=True),
    },
}


@pytest.fixture(params=SENSORS, scope="module")
def policy(request):
    spec = GameSpec.symmetric("sensed", Dict(SENSORS[request.param]), Discrete(4), turn_based=False)
    return make_policy(spec, attention=8)


def observation(policy, random, present):
    parts = policy.game.roles[0].observation.parts
    seen = {name: random.normal(size=box.shape).astype(np.float32) for name, box in parts.items()}
    seen["enemies"][present:] = 0
    return seen


@pytest.mark.parametrize("present", range(ROWS + 1))
def test_the_order_of_the_rows_changes_nothing_and_each_row_counts(policy, present):
    random = np.random.default_rng(present)
    seen = observation(policy, random, present)
    expected = policy.probabilities(seen)
    assert expected.sum() == pytest.approx(1)
    shuffled = seen | {"enemies": random.permutation(seen["enemies"])}
    np.testing.assert_allclose(policy.probabilities(shuffled), expected, atol=1e-6)
    for row in range(present):
        changed = seen | {"enemies": seen["enemies"] + np.eye(ROWS)[row][:, None]}
        assert np.abs(np.log(policy.probabilities(changed) / expected)).max() > 1e-4


def test_absent_rows_take_no_part_in_the_pooling(policy):
    attention, random = policy.networks["player"].trunk.towers.attention[0], np.random.default_rng(0)
    rows = random.normal(size=(1, ROWS, 3)).astype(np.float32)
    context = np.ones((1, len(attention.mlp.layers[0].weight) - 3), np.float32)
    padded = attention(rows, np.arange(ROWS)[None] < 2, context)
    exact = attention(rows[:, :2], np.ones((1, 2), bool), context)
    np.testing.assert_allclose(padded[:, :-1], exact[:, :-1], atol=1e-6)
    assert padded[0, -1] == pytest.approx(2 / ROWS)


def test_the_export_gives_the_same_probabilities(policy, tmp_path):
    random = np.random.default_rng(0)
    seen = [observation(policy, random, present) for present in range(ROWS + 1)]
    session = onnxruntime.InferenceSession(export_onnx(policy, tmp_path / "policy.onnx")["path"])
    inputs = {name: np.stack([each[name] for each in seen]) for name in seen[0]}
    (found,) = session.run(["probabilities"], inputs | {"legal": np.ones((len(seen), 4), bool)})
    np.testing.assert_allclose(found, [policy.probabilities(each) for each in seen], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("variable_length", [True, False])
def test_only_attention_learns_which_row_is_nearest(tmp_path, variable_length):
    game = {"name": credit_games.named("Nearest"), "args": {"variable_length": variable_length}}
    run = small_runs.train(game, tmp_path, 100, {"network.attention": 16})
    right = np.mean([row["return"] for row in run.metrics()[-10:]])
    assert right > 0.92 if variable_length else right < 0.78


def test_a_box_of_variable_length_has_two_axes():
    with pytest.raises(ValueError, match=r"\(rows, columns\)"):
        Box((5,), variable_length=True)

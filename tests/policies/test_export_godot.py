"""Exports for Godot, fed and read as its plugin does."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import sparring
from sparring.errors import InputError
from sparring.games.spaces import Box, Dict, Discrete, MultiDiscrete
from sparring.games.spec import GameSpec

from toys.shared_files import installed
from toys.untrained_policies import make_policy

SEEN = Dict({"obs": Box((3,)), "rays": Box((2, 2))})
DONE = Dict({"steer": Box((2,), -1, 1), "gear": Discrete(3), "brake": Box((1,), -1, 1), "horn": Discrete(2)})
FED = {"obs": [[0.1, -0.2, 0.3]], "rays": [[0.0, 0.1, 0.2, 0.3]], "state_ins": [1.0]}
MASKED = FED | {"action_mask": [[1, 0, 1, 0, 1]]}
PROGRAM = """
import json, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
for fed in json.loads(sys.argv[2]):
    output, state = session.run(["output", "state_outs"], {key: numpy.float32(fed[key]) for key in fed})
    print(json.dumps([onnxruntime.__version__, output[0].tolist(), state.tolist()]))
"""


def policy_for(observation, action, **network):
    return make_policy(GameSpec.symmetric("race", observation, action, turn_based=False), **network)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    policy = policy_for(SEEN, DONE)
    return policy, sparring.export(policy, tmp_path_factory.mktemp("godot") / "race.onnx", godot=True)


def test_the_file_has_the_plugins_ports_and_says_which_actions_to_declare(exported):
    session = onnxruntime.InferenceSession(exported[1]["path"])
    assert [
        (each.name, each.shape[1:], each.type) for each in session.get_inputs() + session.get_outputs()
    ] == [
        (name, shape, "tensor(float)")
        for name, shape in (
            ("obs", [3]),
            ("rays", [4]),
            ("state_ins", []),
            ("output", [11]),
            ("state_outs", []),
        )
    ]
    declared = [(each["size"], each["action_type"]) for each in exported[1]["action_space"]]
    assert declared == [(2, "continuous"), (3, "discrete"), (1, "continuous"), (2, "discrete")]


@pytest.mark.parametrize("version", ["today's", pytest.param("1.15.1", marks=pytest.mark.slow)])
def test_the_output_follows_the_keys_with_a_mask_or_without(exported, version):
    policy, written = exported
    python = (
        installed("mlagents-envs") / "python" / "bin" / "python"
        if version == "1.15.1"
        else Path(sys.executable)
    )
    printed = subprocess.check_output(
        [python, "-I", "-c", PROGRAM, written["path"], json.dumps([FED, MASKED])]
    )
    seen = {"obs": np.array(FED["obs"][0]), "rays": np.reshape(FED["rays"], (2, 2))}
    masks = np.array([[1] * 5, *MASKED["action_mask"]], bool)
    for (used, output, state), legal in zip(map(json.loads, printed.splitlines()), masks, strict=True):
        steer, _, gear, brake, _, horn = np.split(np.array(output), [2, 4, 7, 8, 9])
        odds = [np.exp(logits - np.logaddexp.reduce(logits)) for logits in (gear, horn)]
        expected = policy.start(greedy=True).act(seen, legal)
        assert version in ("today's", used)
        assert state == [1]
        np.testing.assert_allclose(np.hstack(odds), policy.probabilities(seen, legal), atol=1e-5)
        np.testing.assert_allclose([*steer, *brake], [*expected["steer"], *expected["brake"]], atol=1e-5)


@pytest.mark.parametrize(
    ("observation", "action", "network", "problem"),
    [
        (Box((3,)), MultiDiscrete((2, 2)), {"memory": 4}, "keeps nothing between decisions"),
        (Box((3,)), Box((1,), -2, 2), {}, r"clips continuous actions to \[-1, 1\]"),
        (Dict({"eye_2d": Box((8, 8, 3), 0, 255, "uint8")}), Discrete(2), {}, "the camera eye_2d as text"),
        (Dict({"output": Box((3,))}), Discrete(2), {}, "needs the name output"),
    ],
)
def test_what_the_plugin_cannot_do_is_refused(tmp_path, observation, action, network, problem):
    with pytest.raises(InputError, match=problem):
        sparring.export(policy_for(observation, action, **network), tmp_path / "race.onnx", godot=True)
    assert not any(tmp_path.iterdir())

"""The guides to Unity and Godot, followed with the stand-in and with our scene, for a few steps."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app

from toys import godot_build, unity_build
from toys.manual import follow
from toys.unity_build import tug, wire
from toys.unity_build.agents import Behaviour, Sensor
from toys.unity_demos import write_demo

pytestmark = pytest.mark.slow

BUDGETS = {"train": ["--steps", "1", "--set", "evaluation.games=4"], "match": ["--games", "4"]}


def briefly(verb, *arguments):
    result = CliRunner().invoke(app, [verb, *arguments, *BUDGETS.get(verb, ())], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_unitys_guide_ends_with_a_model_and_a_policy_that_plays_as_the_recording_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unity_build.build("Builds", arenas=2).rename("Builds/Tug.x86_64")
    sensor, cues = Sensor("VectorSensor", [tug.FLOATS]), np.random.default_rng(0).integers(4, size=(100, 8))
    episodes = [
        [(sensor.floats(wire.floats(tug.observation(cue))), [tug.right_move(cue), 0], []) for cue in episode]
        for episode in cues.tolist()
    ]
    Path("Demos").mkdir()
    write_demo(Path("Demos/Tug.demo"), Behaviour("Tug?team=0", (4, 2)), episodes)
    assert "decisions: 700" in "".join(follow("guides/unity.md", briefly))
    assert [each.name for each in onnxruntime.InferenceSession("Tug.onnx").get_inputs()] == [
        "obs_0",
        "action_masks",
    ]
    player = sparring.load_policy("runs/cloned", trust=True).start(greedy=True)
    moves = [player.act({"VectorSensor": tug.observation(cue)}, [True] * 6)[0] for cue in range(4)]
    assert moves == list(map(tug.right_move, range(4)))


def test_godots_guide_ends_with_a_model_for_the_plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GODOT", str(godot_build.godot()))
    project = godot_build.build(tmp_path, arenas=2)
    assert "discrete of size 4, discrete of size 2" in "".join(follow("guides/godot.md", briefly))
    assert [each.name for each in onnxruntime.InferenceSession("tug.onnx").get_inputs()] == [
        "obs",
        "state_ins",
    ]
    assert godot_build.journal(project, "game")
    assert not godot_build.journal(project, "forbidden")

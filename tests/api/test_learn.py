"""`sparring learn`, as someone who comes from `mlagents-learn` would run it, on the stand-in for a build."""

import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from typer.testing import CliRunner

import sparring
from sparring.api.results_folder import model_name
from sparring.cli.main import app
from sparring.errors import GameError

from toys.links import without_proxies
from toys.manual import follow
from toys.small_runs import QUICK_START, start_command
from toys.unity_build import build, journal, tasks

CONFIG = """\
default_settings:
  max_steps: {steps}
  hyperparameters: {{batch_size: 128, buffer_size: 512, learning_rate: 0.003}}
  network_settings: {{hidden_units: 32, num_layers: 1}}
  self_play: {{save_steps: 1000}}
"""
UNRATED = ["--set", "evaluation.games=0"]


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configure()


def configure(more="", steps=1024):
    Path("config.yaml").write_text(CONFIG.format(steps=steps) + more)


def learn(*arguments):
    return CliRunner().invoke(
        app, ["learn", "config.yaml", *UNRATED, *map(str, arguments)], catch_exceptions=False
    )


def succeeds(*arguments):
    result = learn(*arguments)
    assert result.exit_code == 0, result.output
    return result


def inputs_of(model):
    return {port.name: port.shape[1:] for port in onnxruntime.InferenceSession(model).get_inputs()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_the_flags_have_the_spellings_of_mlagents_learn(monkeypatch):
    def refusing(config, **flags):
        calls.append(flags)
        raise sparring.InputError("That is all.")

    calls = []
    monkeypatch.setattr(sparring, "learn", refusing)
    ignored = "--debug", "--torch-device", "cpu", "--restarts-rate-limit-n=3"
    result = learn("--run-id", "a", *ignored, "--seed=-1", "--load", "--env-args", "-x", "--force", "--debug")
    (flags,) = calls
    assert (flags["run_id"], flags["seed"], flags["resume"], flags["force"]) == ("a", -1, True, False)
    assert list(flags["env_args"]) == ["-x", "--force", "--debug"]
    assert "--torch-device has no effect" in result.output


@pytest.mark.parametrize(
    ("arguments", "more", "message"),
    [
        *(
            ([f"--run-id={name}"], "", "should be the name of a folder")
            for name in ("..", "../up", "/up", "a\\b", "")
        ),
        ([], "checkpoint_settings: {run_id: ../up}", "should be the name of a folder"),
        (["--no-graphics-monitor"], "", "--no-graphics-monitor"),
        ([], "engine_settings: {no_graphics_monitor: true}", "line 6: no_graphics_monitor"),
        (["--deterministic"], "", "is for --inference"),
        (["--num-envs=0"], "", "--num-envs"),
        (["--num-envs=2"], "", "The editor is one process"),
        (["--env=Builds/Absent"], "", "There is no program"),
        (["--resume"], "", "--resume: there is no run"),
        (["--inference"], "", "--inference: there is no run"),
        (["--initialize-from=theirs"], "", "cannot read its weights"),
        (["--run-id=theirs"], "", "--resume, move it aside with --force"),
        (["--run-id=theirs", "--force", "--env=Builds/Absent"], "", "There is no program"),
        (["--run-id=notes", "--force"], "", "holds no run"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(arguments, more, message):
    for folder in ("results/theirs/run_logs", "results/notes/mine"):
        Path(folder).mkdir(parents=True)
    configure(more)
    before, result = set(Path().rglob("*")), learn(*arguments)
    assert (result.exit_code, set(Path().rglob("*"))) == (2, before)
    assert message in result.output


def test_a_file_cannot_start_a_program_from_elsewhere_unless_it_is_trusted(tmp_path_factory):
    path = build(tmp_path_factory.mktemp("elsewhere"))
    configure(f"env_settings: {{env_path: {path}}}")
    assert "--trust" in learn().output
    assert not journal(path)


def test_a_behaviours_name_stays_one_file_name():
    names = [model_name(name) for name in ("My Agent", "../up", "..%2Fup", "C:\\up")]
    assert names == ["My Agent.onnx", "..%2Fup.onnx", "..%252Fup.onnx", "C%3A%5Cup.onnx"]


@pytest.mark.slow
def test_the_flags_and_the_files_settings_reach_the_build_and_a_run_is_resumed_copied_and_replaced():
    path, port = build("Builds", arenas=4), free_port()
    more = (
        "env_settings: {env_path: Builds/tug, seed: 5, num_areas: 3}\n"
        "engine_settings: {time_scale: 7, width: 100}\n"
        "checkpoint_settings: {run_id: unused, results_dir: out}\n"
    )
    configure(more)
    flags = "--run-id=first", "--num-areas=2", "--time-scale=3", "--no-graphics"
    assert "out/first/Tug.onnx" in succeeds(*flags, f"--base-port={port}", "--env-args", "--mine", 1).stdout
    (start,), (welcome,) = journal(path, "start"), journal(path, "welcome")
    assert {"--mine", "1", "-nographics", str(port)} <= set(start["arguments"])
    assert (welcome["seed"], welcome["areas"]) == (5, 2)
    assert {(3,), (100, 84)} <= {tuple(entry["values"]) for entry in journal(path, "engine")}
    assert inputs_of("out/first/Tug.onnx") == {"obs_0": [19], "action_masks": [6]}
    first, model = sparring.status("out/first"), Path("out/first/Tug.onnx").read_bytes()
    assert (first.state, first.steps) == ("finished", 512)

    configure(more.replace("Builds", "Moved"), steps=2048)
    moved = build("Moved", arenas=2)
    assert "ppo.epochs" in learn(*flags, "--resume", "--set", "ppo.epochs=9").output
    succeeds(*flags, "--resume", "--num-envs=2")
    resumed = sparring.status("out/first")
    assert (resumed.steps, len(journal(moved, "start"))) == (1024, 1 + 2)
    assert resumed.population_size > first.population_size
    assert Path("out/first/Tug.onnx").read_bytes() != model

    succeeds(*flags, "--run-id=second", "--initialize-from=first")
    assert sparring.load_run("out/second").members[0].sha256 == resumed.weights_sha256

    files, games = (
        {file: file.stat().st_mtime_ns for file in Path("out").rglob("*")},
        len(journal(moved, "game")),
    )
    succeeds(*flags, "--resume", "--inference", "--deterministic", "--seconds=5")
    assert {file: file.stat().st_mtime_ns for file in Path("out").rglob("*")} == files
    assert len(journal(moved, "game")) > games

    succeeds(*flags, "--force", "--seed=6")
    assert sparring.status("out/first.old-1").weights_sha256 == resumed.weights_sha256
    assert sparring.load_run("out/first").experiment["seed"] == journal(moved, "welcome")[-1]["seed"] == 6


@pytest.mark.slow
def test_ctrl_c_leaves_a_model_for_each_behaviour():
    path = build("Builds", asymmetric=True)
    configure(steps="1e9")
    with start_command("learn", "config.yaml", f"--env={path}", *UNRATED, env=QUICK_START) as process:
        metrics = Path("results/ppo/metrics.jsonl")
        while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert process.returncode == 0, errors
    assert [inputs_of(f"results/ppo/{name}.onnx")["obs_0"] for name in ("Tug", "Anchor")] == [[19], [20]]
    assert journal(path, "quit")


@pytest.mark.slow
def test_without_a_build_it_waits_for_play_and_stop_leaves_the_model():
    path, port = build("Editor", stop=1500), free_port()
    configure(steps="1e9")
    play = ["sh", "-c", 'sleep 3; exec "$@"', "sh", path, "--mlagents-port", str(port)]
    overrides = {"game.engine.port": port, "evaluation.games": 0, "checkpoint.seconds": 0}
    with subprocess.Popen(play, env=without_proxies()), pytest.raises(GameError):
        sparring.learn("config.yaml", overrides=overrides, progress=False)
    assert sparring.status("results/ppo").steps > 0
    assert inputs_of("results/ppo/Tug.onnx")["obs_0"] == [19]


@pytest.mark.slow
def test_a_cameras_model_takes_channels_first_and_names_the_lit_quarter():
    """This package sends the channels last."""
    configure(steps=6000)
    succeeds(f"--env={build('Builds', 'camera', package='2.3.0', arenas=32)}")
    model = "results/ppo/Camera.onnx"
    assert inputs_of(model) == {"obs_0": [3, 20, 24], "obs_1": [2], "action_masks": [4]}
    pixels = np.float32([tasks.image(3, target, (target + 1) % 4) for target in range(4)]) / 255
    inputs = {"obs_0": pixels.transpose(0, 3, 1, 2), "obs_1": np.float32([[1, 0.5]] * 4)}
    inputs["action_masks"] = np.ones((4, 4), np.float32)
    (chosen,) = onnxruntime.InferenceSession(model).run(["deterministic_discrete_actions"], inputs)
    assert chosen[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.slow
def test_the_manuals_commands_work():
    def briefly(verb, *arguments):
        budget = {"learn": ["--set", "ppo.games=8", "--seconds=1", *UNRATED], "train": ["--steps=1"]}
        result = CliRunner().invoke(app, [verb, *arguments, *budget.get(verb, [])], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    build("Builds").rename("Builds/Tug.x86_64")
    assert all(follow("guides/ml-agents.md", briefly))
    assert Path("results/first/Tug.onnx").is_file()
    assert Path("runs/trainer_config/policy.safetensors").is_file()

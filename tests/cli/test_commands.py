"""The command, in processes of its own."""

import json
import os
import pty
import random
import shlex
import signal
import subprocess
import sys
import time

import pytest

import sparring

from toys.small_runs import UPDATE, answer, flags, outcome, run_command, start_command

SETTINGS = {
    "checkpoint.seconds": 0.05,
    "matchmaker": "pfsp",
    "gate.every": 10 * UPDATE,
    "evaluation.every": 25 * UPDATE,
}
TRAIN = ["train", "tic_tac_toe_ppo", *flags(SETTINGS)]
UPDATES = 400
STATUS_KEYS = {
    "steps",
    "seconds",
    "steps_per_second",
    "population_size",
    "weights_sha256",
    "rating",
    "exploitability",
}


def wait_until_past(process, folder, steps):
    while not ((folder / "manifest.json").exists() and sparring.status(folder).steps > steps):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "naïve run"
    return folder, run_command(*TRAIN, "--steps", UPDATES * UPDATE, "--out", folder)


def test_training_shows_plain_progress_and_ends_with_commands_that_work(unbroken):
    folder, finished = unbroken
    assert finished.returncode == 0, finished.stderr
    assert all(words in finished.stderr for words in ("steps/s", "left", "rating", "score against random"))
    assert "\x1b" not in finished.stderr + finished.stdout
    suggested = {
        words[1]: words[1:] for words in map(shlex.split, finished.stdout.split("Next:\n")[1].splitlines())
    }
    assert suggested["resume"][1] == str(folder)
    result = answer(*suggested["match"], "--games", 100)
    assert result["wins"] + result["draws"] + result["losses"] == result["games"] == 100
    assert result["score_interval"][0] < result["score"] < result["score_interval"][1]
    assert result["mean_return"] == pytest.approx(2 * result["score"] - 1)
    assert answer("status", folder).keys() >= STATUS_KEYS


@pytest.mark.slow
def test_kills_and_signals_at_any_moment_change_no_result(tmp_path, unbroken):
    folder, moments = tmp_path / "run", random.Random(0)
    arguments = [*TRAIN, "--steps", UPDATES * UPDATE, "--out", folder]
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        steps = sparring.status(folder).steps if folder.exists() else 0
        with start_command(*arguments, "--json") as process:
            wait_until_past(process, folder, steps)
            time.sleep(moments.uniform(0, 0.1))
            process.send_signal(number)
            stdout, stderr = process.communicate()
        run = sparring.load_run(folder)
        assert run.status().state == ("crashed" if number == signal.SIGKILL else "stopped")
        if number != signal.SIGKILL:
            assert process.returncode == 0, stderr
            assert json.loads(stdout)["steps"] == run.status().steps == run.metrics()[-1]["steps"]
        arguments = ["resume", folder]
    # On fewer cores than it started with, it must still sum in the same order.
    assert answer(*arguments, env={"NPROC": "1"})["state"] == "finished"
    assert outcome(sparring.load_run(folder)) == outcome(sparring.load_run(unbroken[0]))


@pytest.mark.slow
def test_a_live_run_refuses_a_second_writer_draws_on_a_terminal_and_stops_on_request(tmp_path):
    folder, (screen, terminal) = tmp_path / "run", pty.openpty()
    os.set_blocking(screen, False)
    with start_command(
        *TRAIN, "--steps", "1G", "--out", folder, stderr=terminal, env={"TERM": "xterm"}
    ) as process:
        try:
            wait_until_past(process, folder, 0)
            drawn = os.read(screen, 1 << 16)
            assert sparring.status(folder).state == "training"
            with pytest.raises(sparring.InputError, match=f"in use by process {process.pid}"):
                sparring.resume(folder)
            with pytest.raises(sparring.InputError, match="training now"):
                sparring.train("tic_tac_toe", out=folder)
            with start_command("stop", folder, "--json") as stopping:
                while stopping.poll() is None:
                    drawn += subprocess.run(["cat"], stdin=screen, capture_output=True).stdout
                assert json.loads(stopping.stdout.read())["state"] == "stopped"
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert b"\x1b[" in drawn
    assert b"steps/s" in drawn
    assert answer("resume", folder, "--seconds", 0.5)["state"] == "stopped"


@pytest.mark.slow
def test_a_policy_file_plays_alone_in_a_fresh_process(tmp_path, unbroken):
    answer("export", f"{unbroken[0]}@best", "--out", tmp_path / "best.safetensors")
    assert answer("export", "best.safetensors", cwd=tmp_path)["path"] == "policy.onnx"
    result = answer(
        "tournament", "tic-tac-toe", "best.safetensors", f"{unbroken[0]}@0", "random", cwd=tmp_path
    )
    assert result["policies"][0] == "best.safetensors"
    assert result["ratings"][0] > 200 > abs(result["ratings"][1]) > result["ratings"][2] == 0
    assert result["nash"] == pytest.approx([1, 0, 0], abs=1e-3)
    assert result["payoffs"][0][1] == -result["payoffs"][1][0] > 0.5


def test_what_a_game_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "noisy.py").write_text(
        "import os, sparring\n"
        "def make():\n"
        "    print('hello'); os.write(1, b'from C')\n"
        "    return sparring.make_game('rock_paper_scissors')\n"
    )
    assert answer("check", "python:noisy.py:make", "--games", 20, cwd=tmp_path)["kind"] == "compiled"


@pytest.mark.parametrize(
    "arguments", [["--help"], ["train", "--help"], ["list"], ["status", "RUN"], ["stop", "RUN"]]
)
def test_help_and_readers_do_not_import_jax(arguments, unbroken):
    arguments = [str(unbroken[0]) if word == "RUN" else word for word in arguments]
    finished = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sparring", *arguments], capture_output=True, text=True
    )
    assert finished.returncode == 0
    assert finished.stdout
    assert "| typer" in finished.stderr
    assert " jax\n" not in finished.stderr

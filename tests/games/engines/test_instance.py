"""Faults of a real process, which is the stand-in for a Unity build."""

import socket
import subprocess
import sys

import psutil
import pytest

import sparring
from sparring.errors import GameError
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings

from toys.engine_runs import survivors
from toys.unity_build import build, journal

pytestmark = pytest.mark.usefixtures("engines")


def opened(path, timeout=60, **engine):
    return make_game(GameSettings(name=f"unity:{path}", timeout=timeout, engine={"survey": 20} | engine))


def test_a_build_that_crashes_is_started_again_and_check_says_so(tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")  # The stand-in would never dial.
    path = build(tmp_path, arenas=1, crash=10, once=True)
    (finding,) = sparring.check(f"unity:{path}", games=2).errors
    assert finding.code == "game_failed"
    assert "Its log ends:\n  " in finding.message
    assert "It is started again" in caplog.text
    assert len(journal(path, "start")) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("crash", "exited with status|ended by signal"),
        ("hang", "hung, and gave no answer in 0.5 s"),
        ("nan", r"a reward that is not finite \(NaN\) for agent \d of Tug"),
        ("oversize", "256 MiB"),
    ],
)
def test_a_game_that_fails_every_time_is_named_with_its_log(tmp_path, fault, named, monkeypatch):
    from sparring.games.engines.unity.link import UnityLink

    greet = UnityLink.greet  # A busy machine may take longer to start it than the timeout.
    monkeypatch.setattr(UnityLink, "greet", lambda link, options, _: greet(link, options, lambda: None))
    path, restarts = build(tmp_path, arenas=1, **{fault: 6}), int(fault == "crash")
    with pytest.raises(GameError, match=f"(?s)tug.x86_64 failed .*({named}).*Its log ends:\n  "):
        opened(path, timeout=0.5 if fault == "hang" else 60, restarts=restarts, logs=str(tmp_path / "logs"))
    assert len(journal(path, "start")) == 1 + restarts
    assert (tmp_path / "logs" / "process-0.log").read_text()
    assert not survivors(path)


def test_a_program_that_cannot_start_is_tried_only_twice(tmp_path):
    (path := tmp_path / "game").write_text("This is no program.")
    with pytest.raises(GameError, match=r"(?s)failed 2 times in a row.*could not be started"):
        opened(path)


@pytest.mark.parametrize("engine", ["unity", "godot"])
def test_a_port_in_use_is_named(engine):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(GameError, match=str(port)):
            make_game(GameSettings(name=f"{engine}:editor", engine={"port": port}))


TRAINER = """
import sys, time
from sparring.games.engines.process import GameProcess

game = "import subprocess, sys; print(flush=True); subprocess.run([sys.executable, '-c', sys.argv[1]])"
deaf = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(99)"
process = GameProcess([sys.executable, "-c", game, deaf], None)
while len(process.last_lines) < 2:
    time.sleep(0.05)
print(flush=True)
time.sleep(99)
"""


def test_neither_a_stuck_game_nor_its_child_outlives_a_trainer_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", TRAINER], stdout=subprocess.PIPE) as trainer:
        trainer.stdout.readline()
        family = psutil.Process(trainer.pid).children(recursive=True)
        trainer.kill()
    assert len(family) == 3
    assert not survivors(family)

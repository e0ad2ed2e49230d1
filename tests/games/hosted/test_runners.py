import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from sparring.errors import GameError
from sparring.games.catalog import make_game
from sparring.games.hosted.record import derive_seed
from sparring.games.settings import GameSettings

from toys import hosted_games
from toys.hosted_games import Hunt, Pile, host, play

UNLUCKY = derive_seed(0, 2, 0)
TAKE_ONE = {"player": np.zeros((3, 1), np.int32)}

SCRIPT = """
import signal, sys
import numpy as np
from toys.hosted_games import Pile, host

class Local(Pile):
    pass

for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: None)
with host(Local, sys.argv[1], int(sys.argv[2]), workers=2).batch(3) as batch:
    batch.reset(0)
    print("ready", flush=True)
    input()
    for _ in range(3):
        batch.step({"player": np.zeros((3, 1), int)})
print("saved")
"""


def running(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            alive += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return alive


@pytest.fixture
def script(tmp_path):
    """Starts a script that has no `__main__` guard, and gives it and its workers once they are ready."""
    started = []

    def start(mishap):
        (tmp_path / "script.py").write_text(SCRIPT)
        parent = subprocess.Popen(
            [sys.executable, tmp_path / "script.py", mishap, str(UNLUCKY)],
            env=os.environ | {"PYTHONPATH": str(Path(hosted_games.__file__).parents[1])},
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            text=True,
            start_new_session=True,
        )
        started.append(psutil.Process(parent.pid))
        assert parent.stdout.readline() == "ready\n"
        workers = started[0].children()
        started.extend(workers)
        assert len(workers) == 2
        return parent, workers

    yield start
    for process in running(started):
        process.kill()


def test_results_do_not_depend_on_the_number_of_workers():
    before = set(psutil.Process().children())
    with host(Hunt, workers=2).batch(5) as split:
        np.testing.assert_equal(play(split, 8), play(host(Hunt).batch(5), 8))
        assert len(set(psutil.Process().children()) - before) == 2
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        ("raise", "raised ZeroDivisionError"),
        ("seize", "hung"),
        ("die", "exit status 3"),
        pytest.param("killed", "signal 9", marks=pytest.mark.slow),
    ],
)
def test_a_failure_in_a_worker_names_the_seed_and_the_moves(mishap, message):
    before = set(psutil.Process().children())
    batch = host(Pile, mishap, UNLUCKY, workers=2, timeout=1 if message == "hung" else 60).batch(3)
    batch.reset(0)
    batch.step(TAKE_ONE)
    batch.step(TAKE_ONE)
    moves = r"\[\{0: 1\}, \{1: 1\}, \{0: 1\}\]"
    with pytest.raises(GameError, match=f"(?s){message}.*seed {UNLUCKY} .*{moves}"):
        batch.step(TAKE_ONE)
    assert set(psutil.Process().children()) <= before


def test_workers_outlast_requests_to_stop_and_keep_off_standard_output(script):
    parent, workers = script("print")
    for number in (signal.SIGINT, signal.SIGTERM):
        os.killpg(parent.pid, number)
        for worker in workers:  # A cluster's scheduler signals every process of a job.
            worker.send_signal(number)
    assert parent.communicate("\n", timeout=60) == ("saved\n", "chatter with 1 False\n")
    assert not running(workers)


def test_workers_die_with_a_killed_parent_even_when_stuck_in_native_code(script):
    parent, workers = script("seize")
    print(file=parent.stdin, flush=True)
    assert parent.stderr.readline() == "seized\n"
    parent.kill()
    parent.communicate(timeout=30)  # The workers hold its standard error open for as long as they live.
    for _ in range(300):
        if running(workers):
            time.sleep(0.1)
    assert not running(workers)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pettingzoo:leduc_holdem_v4", "openspiel:pig", "race:Pendulum-v1"])
def test_library_games_are_the_same_in_workers(name):
    histories = []
    for workers in (0, 2):
        with make_game(GameSettings(name=name, workers=workers)).batch(3) as batch:
            histories.append(play(batch, 20))
    np.testing.assert_equal(*histories)

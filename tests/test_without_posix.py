"""Training in one process needs nothing that Windows lacks."""

import subprocess
import sys

import pytest

from toys.small_runs import SMALL

PROGRAM = f"""
import os, select, signal, socket, sys

# These libraries choose their system's calls as they load, so they must see the real system.
import asyncio, portalocker, psutil, subprocess

for name in "fcntl grp pty pwd readline resource termios tty".split():
    sys.modules[name] = None
ABSENT = {{
    os: "O_ASYNC O_DIRECTORY O_NONBLOCK fork getpgid killpg register_at_fork sched_getaffinity setsid",
    signal: "ITIMER_REAL SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGUSR1 SIGUSR2 alarm getitimer setitimer",
    select: "epoll poll",
    socket: "AF_UNIX",
}}
for module, names in ABSENT.items():
    for name in names.split():
        delattr(module, name)

from sparring.cli.main import app

small = [part for key, value in {SMALL!r}.items() for part in ("--set", f"{{key}}={{value}}")]
for command in (
    ["train", "tic_tac_toe", "--steps", "1", "--out", "run", *small],
    ["resume", "run", "--steps", "1024"],
    ["status", "run"],
    ["match", "pettingzoo:rps_v2", "random", "random", "--games", "2"],
):
    assert not app(command, standalone_mode=False), command
"""


@pytest.mark.slow
def test_a_run_trains_resumes_and_reports_without_posix(tmp_path):
    command = [sys.executable, "-c", PROGRAM]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert "1,024" in ended.stdout
    assert (tmp_path / "run" / "report.html").is_file()

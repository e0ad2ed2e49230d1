"""Programs for a `WorkerProcess` to run."""

import atexit
import os
import time
from pathlib import Path


def echo(parent):
    while True:
        parent.send(parent.receive())


def leave_a_fork_behind(parent):
    """The fork holds the connection open, so the parent sees no end of it."""
    if not (fork := os.fork()):
        time.sleep(600)
    parent.send(str(fork).encode())
    os._exit(5)


def write_at_exit(parent):
    file = Path(parent.receive().decode())
    atexit.register(lambda: time.sleep(0.1) or file.write_text("closed"))
    parent.send(b"ready")
    parent.receive()

"""This script runs a game for as long as its standard input stays open, which is while the trainer lives.

A trainer that is killed can clean nothing up, and no signal for a parent's death exists on every system.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

import psutil


def _end_with_trainer() -> None:
    os.read(sys.stdin.fileno(), 1)  # Nothing is ever sent.
    for process in reversed(psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    try:
        game = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.exit(f"The program could not be started: {error}")
    threading.Thread(target=_end_with_trainer, daemon=True).start()
    status = game.wait()
    sys.exit(128 - status if status < 0 else status)  # As a shell reports a signal.

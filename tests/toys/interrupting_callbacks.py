"""Callbacks that let a test interrupt a run at an exact update. They act only if DIARY names a file."""

import os
import signal
import time
from pathlib import Path


def _note(entry):
    """Gives all entries so far."""
    if "DIARY" not in os.environ:
        return []
    with (diary := Path(os.environ["DIARY"])).open("a") as file:
        print(entry, file=file)
    return diary.read_text().split()


class AwaitSignals:
    """Waits after the second and the fourth update for a signal, and passes it on."""

    def on_update(self, progress):
        received, updates = [], progress.position.updates
        handlers = {number: signal.getsignal(number) for number in (signal.SIGUSR2, signal.SIGTERM)}
        for number in handlers:
            signal.signal(number, lambda number, frame: received.append(number))
        if _note(updates) and updates in (2, 4):
            while not received:
                time.sleep(0.1)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received[:1]:
            _note(signal.Signals(number).name)
            signal.raise_signal(number)


class DieOnce:
    """`kill -9` of its own process, in the eighteenth update of the whole sweep."""

    def on_update(self, progress):
        if len(_note(progress.position.updates)) == 18:
            signal.raise_signal(signal.SIGKILL)


class StopOnce:
    """Asks its run to stop, as `sparring stop` does, in the fifth update of the whole sweep."""

    def on_snapshot(self, member, path):
        self.stop_file = path.parents[1] / "stop"

    def on_update(self, progress):
        if len(_note(progress.position.updates)) == 5:
            self.stop_file.touch()

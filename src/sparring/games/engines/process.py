"""A build runs as a process that cannot outlive the trainer, and whose output is kept."""

import os
import subprocess
import sys
import threading
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from sparring.errors import InputError

_GUARDIAN = Path(__file__).with_name("guardian.py")
_LINES, _LINE_BYTES = 20, 400
_EXIT_SECONDS = 2.0
_SIGNALLED = range(129, 193)


class GameProcess:
    """The process starts at once. It is the child of a guardian, which ends when the game does."""

    def __init__(self, command: list[str], log: Path | None) -> None:
        self._lines: deque[bytes] = deque(maxlen=_LINES)
        self._family: list[psutil.Process] = []
        self._files = ExitStack()
        try:
            if log:
                log.parent.mkdir(parents=True, exist_ok=True)
            self._log = self._files.enter_context(log.open("ab", buffering=0)) if log else None
        except OSError as error:
            raise InputError(f"game.engine.logs: {log} cannot be written: {error.strerror}") from error
        # A proxy would divert the game's call to this machine.
        variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        self._guardian = subprocess.Popen(
            [sys.executable, "-P", str(_GUARDIAN), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables,
            # Ctrl-C must not reach the game, which is needed until the run is saved.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def ending(self) -> str | None:
        """A clause that says how the game has ended, or None while it runs."""
        if (status := self._guardian.poll()) is None:
            return None
        if status < 0 or status in _SIGNALLED:
            return f"it was ended by signal {abs(status) % 128}"
        return f"it exited with status {status}"

    @property
    def last_lines(self) -> list[str]:
        return [line.decode(errors="replace").rstrip() for line in list(self._lines)]

    def note_family(self) -> None:
        """Remember the game and all that it has started, which could not be found once a parent had died."""
        with suppress(psutil.Error):
            self._family = psutil.Process(self._guardian.pid).children(recursive=True)

    def wait(self, seconds: float = _EXIT_SECONDS) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._guardian.wait(seconds)

    def kill(self) -> None:
        assert self._guardian.stdin is not None
        self._guardian.stdin.close()
        for process in self._family:
            with suppress(psutil.Error):
                process.kill()
        self._guardian.wait()
        self._reader.join(_EXIT_SECONDS)

    def _read(self) -> None:
        assert self._guardian.stdout is not None
        with self._files, self._guardian.stdout as output:
            while line := output.readline(_LINE_BYTES):
                self._lines.append(line)
                if self._log:
                    with suppress(OSError):  # A full disk must not block the game's output.
                        self._log.write(line)

"""Turning Ctrl-C and SIGTERM into a request to save and stop."""

import signal
import threading
from typing import Any, Self

from sparring.playing import stopping


class Interrupts:
    """While it is open, the first signal sets `received`, and a second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.received = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._previous[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        stopping.withdraw()

    def _handle(self, number: int, frame: Any) -> None:
        if self.received and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.received = True
        stopping.request()

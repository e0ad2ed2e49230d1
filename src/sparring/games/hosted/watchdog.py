"""The watchdog notices that a game hangs, and interrupts it."""

import ctypes
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from sparring.games.hosted.record import FaultError, describe

CHECKS_PER_TIMEOUT = 4
HEARTBEAT_BYTES = 24

T = TypeVar("T")


class Heartbeat:
    """A heartbeat says which game is running. In shared memory, it outlasts a writer that hangs or dies."""

    def __init__(self, memory: Any = None) -> None:
        self._cells = memoryview(bytearray(HEARTBEAT_BYTES) if memory is None else memory).cast("q")
        self._seen = self._still = 0
        self.watchers: dict[float, _Watcher] = {}
        """Where no signal can check it, a watcher does, at each interval that has been asked for."""

    def beat(self, game: int, resetting: bool = False) -> None:
        cells = self._cells
        cells[0] += 1
        cells[1] = game
        cells[2] = resetting

    def stalled(self) -> bool:
        """Say whether a timeout has passed without a beat, if asked `CHECKS_PER_TIMEOUT` times a timeout.

        Checks are counted and no clock is read, so a process that was suspended does not seem hung.
        """
        self._still = self._still + 1 if self._cells[0] == self._seen else 0
        self._seen = self._cells[0]
        return self._still >= CHECKS_PER_TIMEOUT

    def fault(self, what: str) -> FaultError:
        """Blame the game that was last running."""
        return FaultError(self._cells[1], what, bool(self._cells[2]))

    def hang(self, timeout: float) -> FaultError:
        return self.fault(
            f"hung: it gave no answer in {timeout:g} s. If it is only slow, raise game.timeout."
        )


class _Interrupt(BaseException):
    """This is not an Exception, so that a game's own handlers let it pass."""


def supervise(heartbeat: Heartbeat, timeout: float, call: Callable[..., T], *args: Any) -> T:
    """Call game code in this thread. If it raises or its heartbeat stalls, raise a `FaultError`.

    Native code that never returns to Python cannot be interrupted; only a worker process can be killed.
    """
    try:
        with _watch(heartbeat, timeout / CHECKS_PER_TIMEOUT):
            return call(*args)
    except _Interrupt as interrupt:
        raise heartbeat.hang(timeout) from interrupt
    except (Exception, SystemExit) as error:
        raise heartbeat.fault(describe(error)) from error


def _watch(heartbeat: Heartbeat, interval: float) -> AbstractContextManager[None]:
    alarm_is_free = (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and signal.getitimer(signal.ITIMER_REAL)[0] == 0
        and signal.getsignal(signal.SIGALRM) is not None  # A native handler could not be put back.
    )
    if alarm_is_free:
        return _watch_by_alarm(heartbeat, interval)
    return heartbeat.watchers.setdefault(interval, _Watcher(heartbeat, interval)).watching()


@contextmanager
def _watch_by_alarm(heartbeat: Heartbeat, interval: float) -> Iterator[None]:
    """A signal also ends a sleep or a blocking read, but only the main thread can take one."""

    def check(*_: Any) -> None:
        if heartbeat.stalled():
            raise _Interrupt

    previous = signal.signal(signal.SIGALRM, check)
    try:
        signal.setitimer(signal.ITIMER_REAL, interval, interval)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


class _Watcher:
    """A watcher's thread has the interpreter raise the interrupt as soon as the game runs Python code.

    The thread ends only once it finds no call to watch, since a search makes thousands of short calls, and
    starting a thread takes longer than one of them.
    """

    def __init__(self, heartbeat: Heartbeat, interval: float) -> None:
        self._heartbeat, self._interval, self._lock = heartbeat, interval, threading.Lock()
        self._caller: int | None = None
        self._running = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self._lock:
            self._caller = threading.get_ident()
            if not self._running:
                self._running = True
                threading.Thread(target=self._check, daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._caller = None

    def _check(self) -> None:
        while True:
            time.sleep(self._interval)
            with self._lock:
                if self._caller is not None:
                    if not self._heartbeat.stalled():
                        continue
                    interrupt = ctypes.py_object(_Interrupt)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._caller), interrupt)
                self._running = False
                return

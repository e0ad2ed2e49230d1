"""The program of a worker process, on this machine or on a Ray node."""

import os
import pickle
import signal
import socket
import threading
import time
import traceback
from contextlib import suppress

import cloudpickle

import sparring
from sparring.errors import InputError, SparringError
from sparring.executors import wire
from sparring.executors.contract import Alive, Done, Event, Handler, Lost, Ready, WorkerError
from sparring.plugins import use_sources
from sparring.process import configure


class _Line:
    """The socket to the owner, which two threads write to."""

    def __init__(self, descriptor: int) -> None:
        self._socket, self._lock = socket.socket(fileno=descriptor), threading.Lock()

    def send(self, message: bytes) -> None:
        with self._lock:
            wire.send(self._socket, message)

    def report(self, event: Event) -> None:
        self.send(cloudpickle.dumps(event))

    def receive(self) -> bytes:
        return wire.receive(self._socket)


def serve(channel: int, lifeline: int) -> None:
    """Make the handler, then answer jobs until the owner goes. The arguments are file descriptors."""
    for descriptor in (channel, lifeline):
        os.set_inheritable(descriptor, False)
    configure()
    line = _Line(channel)
    with suppress(ConnectionError):
        if (handler := _prepare(line)) is not None:
            line.report(Ready())
            while True:
                line.send(_answer(handler, line.receive()))


def _prepare(line: _Line) -> Handler | None:
    version, heartbeat, sources, factory = pickle.loads(line.receive())
    alive = Alive(socket.gethostname(), os.getpid())
    line.report(alive)
    threading.Thread(target=_beat, args=(line, alive, heartbeat), daemon=True).start()
    try:
        if version != sparring.__version__:
            raise InputError(f"{alive.host} has Sparring {sparring.__version__}. Install {version} there.")
        use_sources(sources)
        return pickle.loads(factory)()
    except (Exception, SystemExit) as error:
        line.report(Lost(f"could not start: {type(error).__name__}", _portable(error)))
        return None


def _beat(line: _Line, alive: Alive, heartbeat: float) -> None:
    with suppress(OSError):
        while True:
            time.sleep(heartbeat)
            line.report(alive)
    os.killpg(0, signal.SIGKILL)  # The owner has gone. On Linux the kernel gets there first.


def _answer(handler: Handler, message: bytes) -> bytes:
    """With ticket 0: the owner's end knows the real one, even if a message cannot be read."""
    try:
        return cloudpickle.dumps(Done(0, handler(pickle.loads(message))))
    except (Exception, SystemExit) as error:
        return cloudpickle.dumps(Done(0, error=_portable(error)))


def _portable(error: BaseException) -> SparringError:
    """Sparring's own errors as they are, and any other as its traceback."""
    if not isinstance(error, SparringError):
        trace = "".join(traceback.format_exception(error)).rstrip()
        return WorkerError(f"A worker on {socket.gethostname()} raised {type(error).__name__}:\n{trace}")
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:  # Its constructor takes other arguments than it keeps.
        return (InputError if isinstance(error, InputError) else SparringError)(str(error))

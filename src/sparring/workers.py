"""This module is the one way to start a worker process, to talk to it, and to give it the user's code.

A worker is a new interpreter, since `multiprocessing` would run the user's main script again. It ignores
the signals that ask a run to stop, since its parent needs it until the run is saved. It dies with its parent.
"""

import os
import pickle
import pkgutil
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle

import sparring
from sparring.errors import InputError
from sparring.plugins import Sources, use_sources
from sparring.process import THREADS_VARIABLE, configure

EXIT_SECONDS = 2.0
"""A worker whose connection has ended has this long to exit by itself."""

_PROGRAM = """# sparring worker
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # SLURM's warning, which some sites send to every process.
sys.path[:] = sys.argv[3:]
from sparring.workers import _run
_run(sys.argv[1], *map(int, sys.argv[2].split()))
"""
_THREAD_VARIABLES = (THREADS_VARIABLE, *(f"{x}_NUM_THREADS" for x in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")))
_LENGTH = struct.Struct("!Q")
_SMALL_MESSAGE = 2**16


def worker_environment(threads: int = 1, *, uses_gpus: bool = False) -> dict[str, str]:
    """Return this process's variables, changed to bound a worker's threads and to choose JAX's platform."""
    variables = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads))
    variables["JAX_NUM_CPU_DEVICES"] = str(threads)
    if not uses_gpus:
        variables["JAX_PLATFORMS"] = "cpu"
    elif variables.get("JAX_PLATFORMS") == "cpu":  # That keeps the parent off the GPUs, not its workers.
        del variables["JAX_PLATFORMS"]
    return variables


def pack_code(function: Callable[..., Any], sources: Sources) -> bytes:
    """Pickle a function with the user's code that it needs. Only this gives code to a worker."""
    # The function is pickled apart, since it can be read only once the sources are in use.
    return pickle.dumps((sparring.__version__, sources, cloudpickle.dumps(function)))


def unpack_code(packed: bytes) -> Callable[..., Any]:
    """In a worker, make the user's code importable, and return the function that came with it."""
    version, sources, function = pickle.loads(packed)
    if version != (installed := sparring.__version__):
        raise InputError(f"{socket.gethostname()} has Sparring {installed}. Install {version} there.")
    use_sources(sources)
    return pickle.loads(function)


class Connection:
    """A connection carries whole messages over a socket. Several threads may send on it.

    A message is read in one system call, so a large one never queues for the GIL. The connections of
    `multiprocessing` read in pieces, and spend four to six times the CPU time on 1 to 10 MB.
    """

    def __init__(self, end: socket.socket) -> None:
        self.socket, self._sending = end, threading.Lock()

    def send(self, message: bytes) -> None:
        length = _LENGTH.pack(len(message))
        with self._sending:  # A small message goes in one piece, so that it wakes the reader only once.
            for piece in [length + message] if len(message) < _SMALL_MESSAGE else [length, message]:
                self.socket.sendall(piece)

    def receive(self) -> bytes:
        """Return the next message, or raise a `ConnectionError` if the other end has gone."""
        return self._read(_LENGTH.unpack(self._read(_LENGTH.size))[0])

    def poll(self, seconds: float) -> bool:
        """Wait at most this long for a message or the other end's going, and say whether either has come."""
        return _readable(self.socket.fileno(), seconds)

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(self.socket.recv(size, socket.MSG_WAITALL))  # A signal may still cut it short.
            if not parts[-1]:
                raise ConnectionError("hung up")
            size -= len(parts[-1])
        return b"".join(parts)


class WorkerProcess:
    """A parent's handle on a new process, which calls `main(connection, *files)`.

    `main` is a module's own function, and `files` are descriptors that the two processes share.
    """

    def __init__(
        self, main: Callable[..., None], variables: dict[str, str], files: Sequence[int] = ()
    ) -> None:
        if os.name != "posix":
            raise InputError("Worker processes do not run on Windows. Use no workers, or use WSL.")
        own_end, their_end = _socket_pair()
        # Nothing is sent on the lifeline. Each side sees it close when the other process ends.
        self._lifeline, their_lifeline = _socket_pair()
        self._connection = Connection(own_end)
        self._killed, self._killing = False, threading.Lock()
        with their_end, their_lifeline:
            descriptors = [their_end.fileno(), their_lifeline.fileno(), *files]
            arguments = [f"{main.__module__}:{main.__name__}", " ".join(map(str, descriptors)), *sys.path]
            self._process = subprocess.Popen(
                [sys.executable, "-uP", "-c", _PROGRAM, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=2,  # Standard output may be promised to one JSON document.
                env=variables,
                pass_fds=descriptors,
                start_new_session=True,  # Ctrl-C cannot reach it, even before it can ignore that.
            )
            _kill_on_close(their_lifeline, self._process.pid)

    def send(self, message: bytes) -> None:
        """Send a message. If the worker has died, it is `receive` that says so."""
        with suppress(OSError):
            self._connection.send(message)

    def poll(self, seconds: float) -> bool:
        """Wait at most this long for a message or the worker's death, and say whether either has come."""
        if self._connection.poll(seconds):
            return True
        if self._process.poll() is not None:
            self.kill()  # A process that the worker forked is holding the connection open.
        return self._killed

    def receive(self) -> bytes:
        """Return the next message, or raise a `ConnectionError` that says how the worker died."""
        try:
            return self._connection.receive()
        except OSError:
            code = self._reap(EXIT_SECONDS)
        cause = f"exit status {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"
        raise ConnectionError(f"died ({cause})")

    def hang_up(self) -> None:
        """Tell the worker that no more messages will come."""
        with suppress(OSError):
            self._connection.socket.shutdown(socket.SHUT_RDWR)

    def kill(self) -> None:
        """Kill the worker and all that it started, without blocking. Any thread may call this."""
        with self._killing, suppress(OSError):
            first, self._killed = not self._killed, True
            if first and self._process.returncode is None:  # Once it is reaped, its id may be another's.
                os.killpg(self._process.pid, signal.SIGKILL)
        self.hang_up()

    def close(self, grace: float = 0.0) -> None:
        """Give the worker `grace` seconds to exit, kill whatever is left of it, and free what it holds."""
        self._reap(grace)
        self._connection.socket.close()
        self._lifeline.close()

    def _reap(self, grace: float) -> int:
        _readable(self._lifeline.fileno(), grace)
        self.kill()
        return self._process.wait()


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(True)  # The user's program may have set a default timeout.
    return pair


def _readable(descriptor: int, seconds: float | None) -> bool:
    poller = select.poll()  # `select.select` refuses descriptors above 1,023.
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(None if seconds is None else min(1000 * seconds, 2**31 - 1)))


def _kill_on_close(lifeline: socket.socket, group: int) -> None:
    """Have Linux kill the group when the other end closes. That ends even a stopped or stuck process."""
    import fcntl  # Windows has none, and training in one process needs none.

    if hasattr(fcntl, "F_SETSIG"):
        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -group)
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _run(main: str, channel: int, lifeline: int, *files: int) -> None:
    """Run the worker's side, until `main` returns or the parent hangs up."""

    def die_with_parent() -> None:  # On Linux, the kernel gets there first.
        _readable(lifeline, None)  # While a thread waits in `read`, the kernel would send no signal.
        os.killpg(0, signal.SIGKILL)

    for descriptor in (channel, lifeline, *files):
        os.set_inheritable(descriptor, False)
    threading.Thread(target=die_with_parent, daemon=True).start()
    configure()
    with suppress(ConnectionError):
        pkgutil.resolve_name(main)(Connection(socket.socket(fileno=channel)), *files)

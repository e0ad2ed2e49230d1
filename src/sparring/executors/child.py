"""A worker's process, as its parent holds it. The parent is the pool's owner, or an actor on a Ray node."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from sparring.executors import wire
from sparring.executors.contract import Resources

# `multiprocessing` would run the user's main script again, so a worker is a plain new interpreter.
# It ignores the signals that ask a run to stop: its owner resources it until the run is saved.
_PROGRAM = """# sparring pool worker
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.path[:] = sys.argv[3:]
from sparring.executors.worker import serve
serve(*map(int, sys.argv[1:3]))
"""
_THREAD_COUNTS = ("PJRT_NPROC", *(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")))
_GPU_MEMORY = 0.75  # The share of a GPU that JAX takes when it has the GPU to itself.


def environment(resources: Resources, devices: str) -> dict[str, str]:
    """This process's variables, changed so that a worker keeps to its resources and to these GPUs."""
    variables = os.environ | dict.fromkeys(_THREAD_COUNTS, str(max(1, int(resources.cpus))))
    if not resources.gpus:
        return variables | {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    if variables.get("JAX_PLATFORMS") == "cpu":  # That keeps the owner off the GPUs, not its workers.
        del variables["JAX_PLATFORMS"]
    if resources.gpus < 1:
        variables.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", f"{_GPU_MEMORY * resources.gpus:.3f}")
    return variables | {"CUDA_VISIBLE_DEVICES": devices}


class Child:
    """A `Channel` to a new process, which dies with this one."""

    def __init__(self, variables: dict[str, str]) -> None:
        self._variables = variables
        self._process: subprocess.Popen[bytes] | None = None
        self._interrupted = False
        self._lock = threading.RLock()  # Once it is reaped, its id may be another process's.

    def open(self) -> None:
        self._socket, channel = socket.socketpair()
        self._socket.setblocking(True)  # Both ends, whatever default timeout the user's program has set.
        channel.setblocking(True)
        lifeline, self._lifeline = socket.socketpair()
        with channel, lifeline:
            descriptors = [channel.fileno(), lifeline.fileno()]
            self._process = subprocess.Popen(
                [sys.executable, "-uP", "-c", _PROGRAM, *map(str, descriptors), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=2,  # Standard output may be promised to one JSON document.
                env=self._variables,
                pass_fds=descriptors,
                start_new_session=True,  # Out of reach of Ctrl-C, even before it can ignore that.
            )
            _kill_on_hang_up(lifeline.fileno(), self._process.pid)
        if self._interrupted:
            self.interrupt()

    def send(self, message: bytes) -> None:
        wire.send(self._socket, message)

    def receive(self) -> bytes:
        try:
            return wire.receive(self._socket)
        except OSError:
            code = self._reap()
        cause = f"exit status {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"
        raise ConnectionError(f"died ({cause})")

    def interrupt(self) -> None:
        with self._lock, suppress(OSError):
            self._interrupted = True
            if self._process is not None and self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._process is not None:
            self.interrupt()
            self._reap()
            self._socket.close()
            self._lifeline.close()

    def _reap(self) -> int:
        """Wait for a process that is on its way out, and end what it started."""
        assert self._process is not None
        if self._process.returncode is None and hasattr(os, "waitid"):
            with suppress(ChildProcessError):  # Without the lock, since a dying process can take long.
                os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        with self._lock:
            self.interrupt()
            return self._process.wait()


def _kill_on_hang_up(lifeline: int, group: int) -> None:
    """Have Linux kill the group when the lifeline's other end closes. That ends even a stopped process."""
    if hasattr(fcntl, "F_SETSIG"):
        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -group)
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

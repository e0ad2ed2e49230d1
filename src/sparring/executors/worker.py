"""This module starts a pool's worker process, on this machine or on a Ray node, and holds its program."""

import os
import pickle
import socket
import subprocess
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import cloudpickle

from sparring.errors import InputError, SparringError
from sparring.executors.contract import (
    INTERRUPTION,
    Alive,
    Done,
    Handler,
    Lost,
    Ready,
    Resources,
    WorkerError,
)
from sparring.workers import Connection, WorkerProcess, unpack_code, worker_environment

_GPU_MEMORY = 0.75  # JAX takes this share of a GPU's memory when it has the GPU to itself.
_MEMORY_VARIABLES = ("XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION")
_parent: ContextVar[Connection] = ContextVar("parent")


def start_process(resources: Resources, devices: str) -> WorkerProcess:
    """Start a worker that keeps to its resources, and that sees no GPUs but these `devices`."""
    variables = worker_environment(max(1, int(resources.cpus)), uses_gpus=resources.gpus > 0)
    variables["CUDA_VISIBLE_DEVICES"] = devices if resources.gpus else ""
    if 0 < resources.gpus < 1:
        # JAX refuses to start if the variable is set under both its names.
        given = [variables.pop(name, "") for name in _MEMORY_VARIABLES]
        whole = float(next(filter(None, given), _GPU_MEMORY))
        variables[_MEMORY_VARIABLES[0]] = f"{whole * resources.gpus:.3f}"
    return WorkerProcess(_serve, variables)


def is_interrupted() -> bool:
    """Tell a handler whether it is asked to end its job early. No other message comes during a job."""
    parent = _parent.get(None)
    return parent is not None and parent.poll(0)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Give a temporary folder. A worker ends by being killed, so another process waits to remove it."""
    folder = tempfile.mkdtemp(prefix="sparring")
    command = ["sh", "-c", 'read -r _; rm -rf -- "$0"', folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)


def _serve(parent: Connection) -> None:
    """In the worker, make the handler, and then answer jobs until the parent goes."""
    interval, factory = pickle.loads(parent.receive())
    alive = pickle.dumps(Alive(socket.gethostname(), os.getpid()))
    parent.send(alive)
    threading.Thread(target=_repeat, args=(parent, alive, interval), daemon=True).start()
    try:
        handler = unpack_code(factory)()
    except (Exception, SystemExit) as error:
        parent.send(cloudpickle.dumps(Lost(f"could not start: {type(error).__name__}", _portable(error))))
        return
    _parent.set(parent)
    parent.send(pickle.dumps(Ready()))
    while True:
        if (message := parent.receive()) != INTERRUPTION:
            parent.send(_answer(handler, message))


def _repeat(parent: Connection, message: bytes, interval: float) -> None:
    with suppress(OSError):
        while True:
            time.sleep(interval)
            parent.send(message)


def _answer(handler: Handler, message: bytes) -> bytes:
    """Do one job. The parent fills in the ticket, which it knows even if a message cannot be read."""
    try:
        return cloudpickle.dumps(Done(0, handler(pickle.loads(message))))
    except (Exception, SystemExit) as error:
        return cloudpickle.dumps(Done(0, error=_portable(error)))


def _portable(error: BaseException) -> SparringError:
    """Return an error that the parent can read: Sparring's own as it is, and any other as its traceback."""
    if not isinstance(error, SparringError):
        trace = "".join(traceback.format_exception(error)).rstrip()
        return WorkerError(f"A worker on {socket.gethostname()} raised {type(error).__name__}:\n{trace}")
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:  # Its constructor takes other arguments than it keeps.
        return (InputError if isinstance(error, InputError) else SparringError)(str(error))

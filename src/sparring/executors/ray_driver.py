"""This program is Ray's driver. It runs in a process of its own, since Ray ends a driver that loses the head.

Each worker is an actor that holds the reservation and relays messages, through the object store, to a process
of its own. So a handler runs just as on one machine: in a main thread, with its threads bounded before
any library starts, and where a healthy parent can kill it.
"""

import logging
import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from types import ModuleType
from typing import Any

from sparring.errors import InputError
from sparring.executors.contract import Resources
from sparring.executors.worker import start_process
from sparring.plugins import import_extra
from sparring.workers import Connection

ADVICE = "Give the HOST:PORT that `ray start --head` printed, and run this on a node of that cluster."
_WATCH_SECONDS = 2.0


class SparringWorker:
    """This is the actor, under the name that Ray's tools show."""

    def __init__(self, resources: Resources) -> None:
        self._process = start_process(resources, os.environ.get("CUDA_VISIBLE_DEVICES", ""))  # Ray sets it.

    def send(self, message: bytes) -> None:
        self._process.send(message)

    def receive(self) -> bytes | str:
        """Return the next message, or a text that says how the process ended."""
        try:
            return self._process.receive()
        except ConnectionError as error:
            return str(error)


def drive(parent: Connection) -> None:
    """Join the cluster at the address that the parent sends, answer with its nodes, and then obey.

    An order is a worker's number with the `Resources` to start it, a message for it, or None to end it. What
    goes back is the number with the worker's message, or with a text that says how it was lost.
    """
    try:
        ray = _join(parent.receive().decode())
    except InputError as error:
        parent.send(pickle.dumps(error))
        return
    nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    parent.send(pickle.dumps([Resources(node.get("CPU", 0), node.get("GPU", 0)) for node in nodes]))
    threading.Thread(target=_exit_with_node, args=(ray,), daemon=True).start()
    # A send and a receive overlap. Ray restarts and repeats nothing, since the pool does.
    relay = ray.remote(max_concurrency=2, max_restarts=0, max_task_retries=0)(SparringWorker)
    actors = {}
    while True:
        number, order = pickle.loads(parent.receive())
        if isinstance(order, Resources):
            actors[number] = relay.options(num_cpus=order.cpus, num_gpus=order.gpus).remote(order)
            threading.Thread(target=_forward, args=(ray, actors[number], number, parent), daemon=True).start()
        elif order is None:
            ray.kill(actors.pop(number))
        else:
            actors[number].send.remote(order)


def _join(address: str) -> ModuleType:
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # It would upload the working directory.
    ray = import_extra("ray", "ray>=2.50")
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise InputError(f"The Ray cluster at {address} cannot be joined: {error}\n{ADVICE}") from error
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Ray's own handler exits before a run can save.
    return ray


def _exit_with_node(ray: ModuleType) -> None:
    """A driver whose node has left the cluster lives on, but nothing that it asks for is ever done."""
    own = ray.get_runtime_context().get_node_id()
    with suppress(Exception):  # The head is gone.
        while any(node["NodeID"] == own and node["Alive"] for node in ray.nodes()):
            time.sleep(_WATCH_SECONDS)
    os._exit(1)


def _forward(ray: ModuleType, actor: Any, number: int, parent: Connection) -> None:
    message: bytes | str = b""
    with suppress(OSError):
        while isinstance(message, bytes):
            try:
                message = ray.get(actor.receive.remote())
            except Exception as error:
                message = _loss(error)
            parent.send(pickle.dumps((number, message)))


def _loss(error: Exception) -> str:
    """Ray's messages run to many lines of its internals. Only an actor that fails to start needs the last."""
    if getattr(error, "actor_init_failed", False):
        return f"could not start on its node: {str(error).strip().splitlines()[-1].strip().rstrip('.')}"
    return f"lost its node, or was ended by Ray ({type(error).__name__})"

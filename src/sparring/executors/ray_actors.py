"""This executor runs workers on a Ray cluster.

Each is an actor that holds the reservation and relays messages, through the object store, to a process
of its own. So a handler runs just as on one machine: in a main thread, with its threads bounded before
any library starts, and where a healthy parent can kill it.
"""

import os
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from sparring.executors.channels import WorkerGroup
from sparring.executors.contract import Report, Resources, Worker, WorkerSpec
from sparring.executors.worker import start_process


class Actors:
    """This `Executor` uses a connection to Ray that is already made."""

    def __init__(self, ray: ModuleType) -> None:
        self._ray, self._workers = ray, WorkerGroup()
        # A send and a receive overlap. Ray restarts and repeats nothing, since the pool does.
        self._relay = ray.remote(max_concurrency=2, max_restarts=0, max_task_retries=0)(SparringWorker)

    def start(self, spec: WorkerSpec, report: Report) -> Worker:
        open_channel = partial(_ActorChannel, self._ray, self._relay, spec.resources)
        return self._workers.start(open_channel, spec, report)

    def close(self) -> None:
        self._workers.close()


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


class _ActorChannel:
    """This `Channel` leads to a new actor."""

    def __init__(self, ray: ModuleType, relay: Any, resources: Resources) -> None:
        self._ray = ray
        self._ended: Future[str] = Future()
        self._require_connection()
        self._actor = relay.options(num_cpus=resources.cpus, num_gpus=resources.gpus).remote(resources)

    def send(self, message: bytes) -> None:
        with suppress(ConnectionError):
            self._call(self._actor.send, message)

    def receive(self) -> bytes:
        message = self._call(self._actor.receive)
        if isinstance(message, str):
            raise ConnectionError(message)
        return message

    def kill(self, reason: str = "was stopped") -> None:
        with suppress(InvalidStateError):  # The first reason stands.
            self._ended.set_result(reason)

    def close(self) -> None:
        actor, self._actor = self._actor, None
        if self._ray.is_initialized():
            with suppress(Exception):  # If Ray cannot be reached, the actor ends with the connection.
                self._ray.kill(actor)

    def _call(self, method: Any, *arguments: bytes) -> Any:
        """Call the actor and wait on a future, since nothing can interrupt `ray.get`."""
        self._require_connection()
        try:
            reference = method.remote(*arguments)
            future = reference.future()
            if future in wait([future, self._ended], return_when=FIRST_COMPLETED).done:
                return future.result()
        except Exception as error:
            self.kill(f"was lost by Ray ({_summary(error)})")
        raise ConnectionError(self._ended.result())

    def _require_connection(self) -> None:
        if not self._ray.is_initialized():  # Any other call would now start a cluster.
            self.kill("was cut off when Ray was shut down")
        if self._ended.done():
            raise ConnectionError(self._ended.result())


def _summary(error: Exception) -> str:
    """Ray's messages run to many lines, of which the last gives the cause."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[-1].strip().rstrip('.')[:300]}" if lines else type(error).__name__

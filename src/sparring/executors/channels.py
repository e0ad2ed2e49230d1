"""A worker is reached through a channel. Threads do all that can block, so a frozen one stalls nobody."""

import pickle
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Protocol

import cloudpickle

from sparring.errors import InputError, SparringError
from sparring.executors.contract import INTERRUPTION, Done, Event, Lost, Report, WorkerError, WorkerSpec
from sparring.workers import pack_code

_CLOSING_SECONDS = 15.0
_INTERRUPT = object()


class Channel(Protocol):
    """A channel carries bytes to and from a worker's process. Only `kill` is sure not to block."""

    def send(self, message: bytes) -> None:
        """Send a message. If the worker is lost, it is `receive` that says so."""

    def receive(self) -> bytes:
        """Return the next message, or raise a `ConnectionError` that says how the worker was lost."""

    def kill(self) -> None:
        """Make `send` return and `receive` fail, now and from now on."""

    def close(self) -> None:
        """End the worker, and free what it holds."""


class ChannelWorker:
    """This `Worker` has one thread that opens its channel and reads from it, and one that writes to it."""

    def __init__(self, open_channel: Callable[[], Channel], spec: WorkerSpec, report: Report) -> None:
        self.killed = False
        self._channel: Channel | None = None
        self._report, self._ticket = report, -1
        self._first_message = _first_message(spec)
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        self._open_channel = open_channel
        self.thread = threading.Thread(target=self._read, name="sparring-reader", daemon=True)
        self.thread.start()

    def send(self, ticket: int, job: Any) -> None:
        self._ticket = ticket
        self._jobs.put(job)

    def interrupt(self) -> None:
        self._jobs.put(_INTERRUPT)

    def kill(self) -> None:
        self.killed = True
        if self._channel is not None:
            self._channel.kill()

    def _read(self) -> None:
        writer = threading.Thread(target=self._write, name="sparring-writer", daemon=True)
        try:
            self._channel = self._open_channel()
            if self.killed:  # That came while there was no channel yet.
                self._channel.kill()
            writer.start()
            while True:
                self._report(self._decode(self._channel.receive()))
        except Exception as error:
            self._report(Lost(str(error) if isinstance(error, ConnectionError) else f"failed: {error!r}"))
        self.kill()
        self._jobs.put(self)  # This tells the writer to end.
        if writer.is_alive():
            writer.join()
        if self._channel is not None:
            self._channel.close()

    def _write(self) -> None:
        assert self._channel is not None
        self._channel.send(self._first_message)
        while (job := self._jobs.get()) is not self:
            try:
                message = INTERRUPTION if job is _INTERRUPT else cloudpickle.dumps(job)
            except Exception as error:
                self._report(Done(self._ticket, error=WorkerError(f"A job cannot be sent: {error!r}")))
            else:
                self._channel.send(message)

    def _decode(self, message: bytes) -> Event:
        try:
            event = pickle.loads(message)
        except Exception as error:
            return Done(self._ticket, error=WorkerError(f"A result cannot be read: {error!r}"))
        return event._replace(ticket=self._ticket) if isinstance(event, Done) else event


class WorkerGroup:
    """A group holds all of one executor's workers, so that none outlives it."""

    def __init__(self) -> None:
        self._workers: list[ChannelWorker] = []
        self._closed = False

    def start(self, open_channel: Callable[[], Channel], spec: WorkerSpec, report: Report) -> ChannelWorker:
        if self._closed:
            raise SparringError("The executor is closed. Use its pools inside its `with` block.")
        self._workers = [worker for worker in self._workers if worker.thread.is_alive()]
        self._workers.append(ChannelWorker(open_channel, spec, report))
        return self._workers[-1]

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.kill()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for worker in self._workers:
            worker.thread.join(max(0.0, deadline - time.monotonic()))


def _first_message(spec: WorkerSpec) -> bytes:
    try:
        return pickle.dumps((spec.heartbeat, pack_code(spec.factory, spec.sources)))
    except Exception as error:
        raise InputError(
            f"{spec.factory!r} cannot be sent to a worker: {error}. "
            "Have it open files and connections itself, when it is called."
        ) from error

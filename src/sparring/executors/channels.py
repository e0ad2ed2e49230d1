"""A worker at the far end of a channel. Threads do all that can block, so a frozen worker stalls nobody."""

import pickle
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Protocol

import cloudpickle

import sparring
from sparring.errors import InputError, SparringError
from sparring.executors.contract import Done, Event, Lost, Report, WorkerError, WorkerSpec

_FAREWELL_SECONDS = 15.0


class Channel(Protocol):
    """Bytes to and from a worker's process. Only `interrupt` is sure not to block."""

    def open(self) -> None: ...

    def send(self, message: bytes) -> None: ...

    def receive(self) -> bytes:
        """Raises a `ConnectionError` that says how the worker was lost."""

    def interrupt(self) -> None:
        """Make `send` and `receive` fail, now and from now on."""

    def close(self) -> None:
        """End the worker, and free what it holds."""


class Link:
    """A `Worker` with one thread that writes to its channel and one that reads."""

    def __init__(self, channel: Channel, spec: WorkerSpec, report: Report) -> None:
        self.killed = False
        self._channel, self._report = channel, report
        self._greeting = _greeting(spec)
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        self._ticket = -1
        self.thread = threading.Thread(target=self._run, name="sparring-link", daemon=True)
        self.thread.start()

    def send(self, ticket: int, job: Any) -> None:
        self._ticket = ticket
        self._jobs.put(job)

    def kill(self) -> None:
        self.killed = True
        self._channel.interrupt()

    def _run(self) -> None:
        writer = threading.Thread(target=self._write, name="sparring-link-writer", daemon=True)
        try:
            self._channel.open()
            writer.start()
            while True:
                self._report(self._decode(self._channel.receive()))
        except Exception as error:
            self._report(Lost(str(error) if isinstance(error, ConnectionError) else f"failed: {error!r}"))
        self.kill()
        self._jobs.put(self)  # The writer's signal to end.
        if writer.is_alive():
            writer.join()
        self._channel.close()

    def _write(self) -> None:
        with suppress(OSError):  # The reader reports the loss.
            self._channel.send(self._greeting)
            while (job := self._jobs.get()) is not self:
                try:
                    message = cloudpickle.dumps(job)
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


class Links:
    """All of one executor's workers, so that none outlives it."""

    def __init__(self) -> None:
        self._links: list[Link] = []
        self._closed = False

    def add(self, channel: Channel, spec: WorkerSpec, report: Report) -> Link:
        if self._closed:
            raise SparringError("The executor is closed. Use its pools inside its `with` block.")
        self._links = [link for link in self._links if link.thread.is_alive()]
        self._links.append(Link(channel, spec, report))
        return self._links[-1]

    def close(self) -> None:
        self._closed = True
        for link in self._links:
            link.kill()
        deadline = time.monotonic() + _FAREWELL_SECONDS
        for link in self._links:
            link.thread.join(max(0.0, deadline - time.monotonic()))


def _greeting(spec: WorkerSpec) -> bytes:
    """The factory is pickled apart, since reading it may need the sources."""
    try:
        factory = cloudpickle.dumps(spec.factory)
    except Exception as error:
        raise InputError(
            f"{spec.factory!r} cannot be sent to a worker: {error}. "
            "Have it open files and connections itself, when it is called."
        ) from error
    return pickle.dumps((sparring.__version__, spec.heartbeat, spec.sources, factory))

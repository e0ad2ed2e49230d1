"""This executor runs workers on a Ray cluster, through the process of `ray_driver`."""

import logging
import os
import pickle
import threading
from collections.abc import Callable, Collection
from functools import partial
from itertools import count
from queue import SimpleQueue

from sparring.errors import ClusterLostError, InputError
from sparring.executors import ray_driver
from sparring.executors.channels import ChannelWorker, WorkerGroup
from sparring.executors.contract import ROUNDING, Report, Resources, Worker, WorkerSpec
from sparring.workers import EXIT_SECONDS, WorkerProcess

logger = logging.getLogger("sparring")


class Actors:
    """This `Executor` joins the Ray cluster at an address. Once that is lost, `start` says so."""

    def __init__(self, address: str) -> None:
        self._address, self._workers, self._numbers = address, WorkerGroup(), count()
        self._inboxes: dict[int, SimpleQueue[bytes | str]] = {}
        self._needs: dict[ChannelWorker, Resources] = {}
        self._lost = self._warned = False
        self._driver = WorkerProcess(ray_driver.drive, dict(os.environ))
        try:
            self._nodes = self._join()
        except BaseException:
            self._driver.close()
            raise
        self._reader = threading.Thread(target=self._deliver, name="sparring-ray", daemon=True)
        self._reader.start()

    def start(self, spec: WorkerSpec, report: Report) -> Worker:
        number, inbox = next(self._numbers), SimpleQueue[bytes | str]()
        self._inboxes[number] = inbox  # Before the check, so that no loss comes between the two.
        if self._lost:
            raise ClusterLostError(
                f"The Ray cluster at {self._address} was lost: its head, or Ray on this machine, has ended."
            )
        channel = partial(_ActorChannel, spec.resources, partial(self._order, number), inbox)
        worker = self._workers.start(channel, spec, report)
        self._needs = {each: needs for each, needs in self._needs.items() if not each.killed}
        self._needs[worker] = spec.resources
        self._warn_if_too_small(spec.resources)
        return worker

    def room_for(self, needs: Resources) -> int:
        return sum(node.room_for(needs) for node in self._nodes)

    def close(self) -> None:
        self._driver.hang_up()  # Ray ends the actors of a driver that leaves.
        self._workers.close()
        self._reader.join()
        self._driver.close(EXIT_SECONDS)

    def _join(self) -> list[Resources]:
        """Return what each node has."""
        self._driver.send(self._address.encode())
        try:
            answer = pickle.loads(self._driver.receive())
        except ConnectionError as error:
            cause = f"The Ray cluster at {self._address} cannot be joined: Ray's driver {error}."
            raise InputError(f"{cause} {ray_driver.ADVICE}") from error
        if isinstance(answer, InputError):
            raise answer
        return answer

    def _warn_if_too_small(self, newest: Resources) -> None:
        needs = list(self._needs.values())
        asked, has = _total(needs), _total(self._nodes)
        too_many = max(asked.cpus - has.cpus, asked.gpus - has.gpus) > ROUNDING
        if not self._warned and (too_many or needs.count(newest) > self.room_for(newest)):
            self._warned = True
            logger.warning(
                f"The Ray cluster has {has}, and its nodes cannot hold all the workers. The rest wait for "
                "another node. Unless one will join, ask for fewer or smaller workers and evaluators."
            )

    def _order(self, number: int, order: Resources | bytes | None) -> None:
        self._driver.send(pickle.dumps((number, order)))
        if order is None:
            del self._inboxes[number]

    def _deliver(self) -> None:
        try:
            while True:
                number, message = pickle.loads(self._driver.receive())
                if inbox := self._inboxes.get(number):
                    inbox.put(message)
        except ConnectionError:
            self._lost = True
        for inbox in list(self._inboxes.values()):
            inbox.put("was cut off from Ray")


class _ActorChannel:
    """This `Channel` leads to a new actor. A text in its inbox says how that was lost."""

    def __init__(
        self,
        resources: Resources,
        order: Callable[[Resources | bytes | None], None],
        inbox: SimpleQueue[bytes | str],
    ) -> None:
        self._order, self._inbox = order, inbox
        order(resources)

    def send(self, message: bytes) -> None:
        self._order(message)

    def receive(self) -> bytes:
        if isinstance(message := self._inbox.get(), str):
            raise ConnectionError(message)
        return message

    def kill(self) -> None:
        self._inbox.put("was stopped")

    def close(self) -> None:
        self._order(None)


def _total(parts: Collection[Resources]) -> Resources:
    return Resources(sum(each.cpus for each in parts), sum(each.gpus for each in parts))

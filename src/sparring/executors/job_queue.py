"""The jobs that wait for a worker. Adding, taking and removing one cost the same however many wait."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any


@dataclass(slots=True)
class Task:
    """A job, and how often it has been sent to a worker."""

    id: Hashable
    job: Any
    prefer: Hashable | None
    attempt: int = 0


class Backlog:
    """Urgent jobs and then the rest, each in order of arrival."""

    def __init__(self) -> None:
        self._urgent: OrderedDict[Hashable, Task] = OrderedDict()
        self._regular: OrderedDict[Hashable, Task] = OrderedDict()

    def __len__(self) -> int:
        return len(self._urgent) + len(self._regular)

    def __contains__(self, id: Hashable) -> bool:
        return id in self._urgent or id in self._regular

    def __iter__(self) -> Iterator[Hashable]:
        return chain(self._urgent, self._regular)

    def add(self, task: Task, urgent: bool) -> None:
        (self._urgent if urgent else self._regular)[task.id] = task

    def put_back(self, task: Task) -> None:
        """A job whose worker was lost has waited its turn once, so it goes first."""
        self._urgent[task.id] = task
        self._urgent.move_to_end(task.id, last=False)

    def remove(self, id: Hashable) -> None:
        self._urgent.pop(id, None)
        self._regular.pop(id, None)

    def take(self, most: int) -> list[Task]:
        return [(self._urgent or self._regular).popitem(last=False)[1] for _ in range(min(most, len(self)))]

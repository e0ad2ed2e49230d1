"""Jobs wait here for a worker. Adding, taking and removing one cost the same however many wait."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any


@dataclass(slots=True)
class Submission:
    """A submission is a job with its id, and the number of times that it has been sent to a worker."""

    id: Hashable
    job: Any
    attempts: int = 0


class JobQueue:
    """The queue gives the urgent jobs and then the rest, each in order of arrival."""

    def __init__(self) -> None:
        self._urgent: OrderedDict[Hashable, Submission] = OrderedDict()
        self._regular: OrderedDict[Hashable, Submission] = OrderedDict()

    def __len__(self) -> int:
        return len(self._urgent) + len(self._regular)

    def __contains__(self, id: Hashable) -> bool:
        return id in self._urgent or id in self._regular

    def __iter__(self) -> Iterator[Hashable]:
        return chain(self._urgent, self._regular)

    def add(self, submission: Submission, urgent: bool) -> None:
        (self._urgent if urgent else self._regular)[submission.id] = submission

    def put_back(self, submission: Submission) -> None:
        """A job whose worker was lost has waited its turn once, so it goes first."""
        self._urgent[submission.id] = submission
        self._urgent.move_to_end(submission.id, last=False)

    def remove(self, id: Hashable) -> None:
        self._urgent.pop(id, None)
        self._regular.pop(id, None)

    def take(self) -> Submission:
        return (self._urgent or self._regular).popitem(last=False)[1]

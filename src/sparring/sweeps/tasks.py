"""What is missing from a sweep's folder, and how it is cut into tasks."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from sparring.prediction.settings import Prediction
from sparring.sweeps import attempts
from sparring.sweeps.chunks import peek_summary
from sparring.sweeps.folder import SweepFolder, holding
from sparring.sweeps.identity import label
from sparring.sweeps.plans import Family, Plan, Point

T = TypeVar("T")

TASK_UPDATES = 2**26
"""A few seconds of prediction, which is the most that a kill loses or a signal waits for."""
_LEAST_SEEDS = 50  # Each task writes a file for each of its settings, so it should not have too few seeds.


@dataclass(frozen=True)
class Want:
    """Some runs of one setting."""

    name: str
    """Of the experiment file."""
    family: Family
    point: Point
    places: tuple[Path, ...]
    """The setting's folders. New results go to the first."""
    seeds: tuple[int, ...]

    def without(self, seeds: set[int]) -> "Want":
        return replace(self, seeds=tuple(seed for seed in self.seeds if seed not in seeds))

    def remaining(self) -> "Want":
        """Since it was planned, an earlier attempt or another launch may have done some."""
        return self.without(holding(self.places, peek_summary).finished)

    def interrupted(self) -> set[int]:
        """The seeds that a process began and never ended, as when they took all its memory."""
        begun = (attempt.seeds for attempt in attempts.unended(self.places, self.seeds).values())
        return set().union(*begun).intersection(self.seeds)

    def __str__(self) -> str:
        parameters = f" ({label(self.point.parameters)})" if self.point.parameters else ""
        return f"setting {self.point.index} of {self.name}{parameters}"

    def prediction(self) -> Prediction:
        return Prediction.model_validate(self.point.setting)


Task = Sequence[Want]
"""One training run, or prediction settings with the same seeds that one compiled loop can take."""


def wants_of(plans: Iterable[Plan], folder: SweepFolder, index: int | None) -> list[Want]:
    """Every run that is asked for. A setting that comes twice, even from two files, is wanted once."""
    places = folder.places()
    wants: dict[str, Want] = {}
    for plan in plans:
        for point in plan.chosen(index):
            homes = tuple(places.get(point.id) or [folder.path / plan.place(point)])
            known = wants.get(point.id) or Want(plan.name, plan.family, point, homes, ())
            wants[point.id] = replace(known, seeds=tuple(sorted({*known.seeds, *plan.seeds})))
    return list(wants.values())


def _units(want: Want) -> list[Want]:
    """The smallest pieces that are worth a launch: a prediction setting, or one training run."""
    if want.family == "training":
        return [replace(want, seeds=(seed,)) for seed in want.seeds]
    return [want] if want.seeds else []


def sorted_units(wants: Iterable[Want]) -> tuple[list[Want], list[Want]]:
    """The units, with those apart that were interrupted. They go last and alone, and so stop no other."""
    usual: list[Want] = []
    suspect: list[Want] = []
    for want in wants:
        interrupted = want.interrupted()
        for unit in _units(want):
            (usual if interrupted.isdisjoint(unit.seeds) else suspect).append(unit)
    return usual, suspect


def tasks_of(wants: Iterable[Want], workers: int = 1) -> list[Task]:
    tasks: list[Task] = []
    batches: dict[Hashable, list[Want]] = defaultdict(list)
    usual, suspect = sorted_units(wants)
    for unit in usual:
        if unit.family == "training":
            tasks.append([unit])
        else:
            batches[unit.prediction().batch_key(), unit.seeds].append(unit)
    shares = math.ceil(workers / max(1, len(batches)))
    tasks.sort(key=lambda task: task[0].seeds)  # A sweep that is cut short has then tried every setting.
    last = (task for unit in suspect for task in ([[unit]] if unit.family == "training" else _cut([unit], 1)))
    return [*(task for batch in batches.values() for task in _cut(batch, shares)), *tasks, *last]


def updates(want: Want) -> int:
    """The cost of one prediction run. Holding a point of a curve counts as four updates."""
    setting = want.prediction()
    recorded = len(setting.measures) * setting.steps // setting.record_every
    return max(setting.steps * (1 + setting.replay) * (setting.batch or 1), 4 * recorded)


def _cut(batch: list[Want], shares: int) -> Iterator[Task]:
    """By seeds first, since settings that run together share their transitions."""
    seeds = batch[0].seeds
    most = min(TASK_UPDATES // updates(batch[0]), math.ceil(len(batch) * len(seeds) / shares))
    parts = _evenly(seeds, max(_LEAST_SEEDS, most // len(batch)))
    for some_seeds in parts:
        for some in _evenly(batch, most // len(parts[0])):
            yield [replace(want, seeds=tuple(some_seeds)) for want in some]


def _evenly(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Parts of one size but for the last, so that few shapes are compiled."""
    size = math.ceil(len(items) / math.ceil(len(items) / max(1, most)))
    return [items[start : start + size] for start in range(0, len(items), size)]

"""Every setting in one or more sweep folders, with what has been run of it. Nothing here writes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparring.sweeps import chunks
from sparring.sweeps.chunks import Chunk
from sparring.sweeps.contents import edited
from sparring.sweeps.folder import Holding, SweepFolder, holding
from sparring.sweeps.identity import flatten
from sparring.sweeps.plans import Plan, Point

logger = logging.getLogger("sparring")


Seeds = range | np.ndarray | None
"""Some seeds, or None for all."""


@dataclass(frozen=True)
class Entry:
    """One setting of one experiment file."""

    plan: Plan
    point: Point
    parameters: dict[str, Any]
    """The swept ones, and whatever else tells it from the settings of the file's other versions."""
    asked: bool
    """The file's latest launch asked for it."""
    fault: str | None
    """Why its runs are not what its file says today, although they were asked for."""
    places: Sequence[Path]
    held: Holding

    @property
    def current(self) -> bool:
        return self.asked and self.fault is None

    @property
    def missing(self) -> int:
        """How many of the runs that were asked for have neither finished nor failed."""
        ended = self.held.finished | self.held.failed.keys()
        return self.plan.runs - sum(seed in self.plan.seeds for seed in ended) if self.asked else 0

    @property
    def group(self) -> tuple[str, str]:
        """The settings that compete to be best have the same subject and file."""
        return self.point.subject, self.plan.name

    def metrics(self) -> list[str]:
        return sorted({name for each in self.held.summaries.values() for name, _ in each.scores})

    def scores(self, metric: str, score: str, seeds: Seeds = None) -> np.ndarray:
        """[R] in order of seed, for the runs that have this metric, and NaN for each that diverged."""
        found, order = [np.empty(0)], [np.empty(0, int)]
        for summary in self.held.summaries.values():
            values = summary.scores.get((metric, score))
            wanted = _among(summary.seeds, seeds) & (summary.diverged if values is None else True)
            found.append(np.full(wanted.sum(), np.nan) if values is None else values[wanted])
            order.append(summary.seeds[wanted])
        return np.concatenate(found)[np.argsort(np.concatenate(order))]

    def chunks(self, seeds: Seeds = None) -> Iterator[Chunk]:
        for file, summary in self.held.summaries.items():
            chunk = chunks.read_chunk(file)
            rows = np.isin(chunk.seeds, summary.seeds) & _among(chunk.seeds, seeds)
            if rows.any():
                series = {name: each.of(rows) for name, each in chunk.series.items()}
                yield Chunk(chunk.seeds[rows], chunk.diverged[rows], series, chunk.tail)


def read_entries(
    paths: Iterable[Path], *, repeatedly: bool = False, as_launched: bool = False
) -> list[Entry]:
    """The settings of all the folders as if they were one, grouped by subject and file.

    Unless `as_launched`, a setting is outdated once its code or data has been edited.
    A caller that reads `repeatedly` has each file checked only once, and gets no warnings.
    """
    folders = [SweepFolder(path).require() for path in paths]
    places: dict[str, list[Path]] = defaultdict(list)
    for folder in folders:
        for setting, found in folder.places().items():
            places[setting] += found
    read = chunks.read_summary_once if repeatedly else chunks.read_summary
    held = defaultdict(Holding, {setting: holding(found, read) for setting, found in places.items()})
    for file in (file for each in held.values() for file in each.damaged if not repeatedly):
        logger.warning("%s is damaged, and left out. Launch the sweep again to redo its runs.", file)
    plans = sorted((plan for folder in folders for plan in folder.plans()), key=lambda plan: -plan.launched)
    groups = by_group(
        Entry(
            plan,
            point,
            point.parameters,
            asked,
            None if as_launched or not asked else _fault(point),
            places.get(point.id) or [folders[0].path / plan.place(point)],
            held[point.id],
        )
        for plan, point, asked in _points(plans)
        if asked or point.id in places
    )
    return [entry for group in sorted(groups) for entry in _told_apart(groups[group])]


def by_group(entries: Iterable[Entry]) -> dict[tuple[str, str], list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.group].append(entry)
    return dict(groups)


def _fault(point: Point) -> str | None:
    return point.misread or next((f"{name} has been edited since" for name in edited(point)), None)


def _points(newest_first: Sequence[Plan]) -> Iterator[tuple[Plan, Point, bool]]:
    """Each setting, and whether its file's latest launch asked for it."""
    newest: dict[tuple[str, str], Plan] = {}
    seen = set()
    for plan in newest_first:
        for point in plan.chosen():
            asked = newest.setdefault((point.subject, plan.name), plan) is plan
            if asked or (plan.name, point.id) not in seen:
                seen.add((plan.name, point.id))
                yield plan, point, asked


def _told_apart(entries: list[Entry]) -> list[Entry]:
    """Add the keys that are fixed in the file now, and had another value in an earlier version of it."""
    if all(entry.asked for entry in entries):
        return entries
    flat = [flatten(entry.point.deciding()) for entry in entries]
    now = [each for each, entry in zip(flat, entries, strict=True) if entry.asked]
    keys = dict.fromkeys(key for each in flat for key in each)
    changed = [key for key in keys if _varies(key, flat) and not _varies(key, now)]
    return [
        replace(entry, parameters=entry.parameters | {key: each[key] for key in changed if key in each})
        for entry, each in zip(entries, flat, strict=True)
    ]


def _varies(key: str, settings: list[dict[str, Any]]) -> bool:
    return any(each.get(key) != settings[0].get(key) for each in settings)


def _among(seeds: np.ndarray, wanted: Seeds) -> np.ndarray:
    if isinstance(wanted, range):
        return (seeds >= wanted.start) & (seeds < wanted.stop)
    return np.ones(len(seeds), bool) if wanted is None else np.isin(seeds, wanted)

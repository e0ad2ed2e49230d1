"""Every setting in one or more sweep folders, with what has been run of it. Nothing here writes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparring.experiments.sweeps import chunks
from sparring.experiments.sweeps.chunks import Chunk
from sparring.experiments.sweeps.folder import Holding, SweepFolder, holding
from sparring.experiments.sweeps.identity import flatten
from sparring.experiments.sweeps.plans import Plan, Point, deciding

logger = logging.getLogger("sparring")


@dataclass(frozen=True)
class Entry:
    """One setting of one experiment file."""

    plan: Plan
    point: Point
    parameters: dict[str, Any]
    """The swept ones, and whatever else tells it from the settings of the file's other versions."""
    current: bool
    """The file's latest launch asked for it."""
    places: Sequence[Path]
    held: Holding

    @property
    def group(self) -> tuple[str, str]:
        """The settings that compete to be best have the same subject and file."""
        return self.point.subject, self.plan.name

    def metrics(self) -> list[str]:
        return sorted({name for each in self.held.summaries.values() for name, _ in each.scores})

    def scores(self, metric: str, score: str, seeds: range | None = None) -> np.ndarray:
        """[R] for the runs that have this metric, and NaN for each that diverged."""
        found = [np.empty(0)]
        for summary in self.held.summaries.values():
            values = summary.scores.get((metric, score))
            wanted = _among(summary.seeds, seeds)
            found.append(
                values[wanted] if values is not None else np.full(summary.diverged[wanted].sum(), np.nan)
            )
        return np.concatenate(found)

    def chunks(self, seeds: range | None = None) -> Iterator[Chunk]:
        for file, summary in self.held.summaries.items():
            chunk = chunks.read_chunk(file)
            rows = np.isin(chunk.seeds, summary.seeds) & _among(chunk.seeds, seeds)
            if rows.any():
                series = {name: each.of(rows) for name, each in chunk.series.items()}
                yield Chunk(chunk.seeds[rows], chunk.diverged[rows], series, chunk.tail)


def read_entries(paths: Iterable[Path], *, verify: bool = True) -> list[Entry]:
    """The settings of all the folders as if they were one, grouped by subject and file."""
    folders = [SweepFolder(path).require() for path in paths]
    places: dict[str, list[Path]] = defaultdict(list)
    for folder in folders:
        for setting, found in folder.places().items():
            places[setting] += found
    read = chunks.read_summary if verify else chunks.peek_summary
    held = defaultdict(Holding, {setting: holding(found, read) for setting, found in places.items()})
    for file in (file for each in held.values() for file in each.damaged if verify):
        logger.warning("%s is damaged, and left out. Launch the sweep again to redo its runs.", file)
    plans = sorted((plan for folder in folders for plan in folder.plans()), key=lambda plan: -plan.launched)
    groups = by_group(
        Entry(plan, point, point.parameters, current, places.get(point.id, []), held[point.id])
        for plan, point, current in _points(plans)
        if current or point.id in places
    )
    return [entry for group in sorted(groups) for entry in _told_apart(groups[group])]


def by_group(entries: Iterable[Entry]) -> dict[tuple[str, str], list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.group].append(entry)
    return dict(groups)


def _points(newest_first: Sequence[Plan]) -> Iterator[tuple[Plan, Point, bool]]:
    """Those of each file's latest launch, which are current, and those that only earlier launches had."""
    newest: dict[tuple[str, str], Plan] = {}
    seen = set()
    for plan in newest_first:
        for point in plan.chosen():
            current = newest.setdefault((point.subject, plan.name), plan) is plan
            if current or (plan.name, point.id) not in seen:
                seen.add((plan.name, point.id))
                yield plan, point, current


def _told_apart(entries: list[Entry]) -> list[Entry]:
    """Add the keys that are fixed in the file now, and had another value in an earlier version of it."""
    if all(entry.current for entry in entries):
        return entries
    flat = [flatten(deciding(entry.point.setting, entry.point.contents)) for entry in entries]
    now = [each for each, entry in zip(flat, entries, strict=True) if entry.current]
    keys = dict.fromkeys(key for each in flat for key in each)
    edited = [key for key in keys if _varies(key, flat) and not _varies(key, now)]
    return [
        replace(entry, parameters=entry.parameters | {key: each[key] for key in edited if key in each})
        for entry, each in zip(entries, flat, strict=True)
    ]


def _varies(key: str, settings: list[dict[str, Any]]) -> bool:
    return any(each.get(key) != settings[0].get(key) for each in settings)


def _among(seeds: np.ndarray, wanted: range | None) -> np.ndarray:
    return np.ones(len(seeds), bool) if wanted is None else (seeds >= wanted.start) & (seeds < wanted.stop)

"""Every setting in one or more sweep folders, with the runs that are stored for it. Nothing here writes."""

import logging
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparring.errors import InputError, suggest
from sparring.experiments.documents import dotted, parse_assignment
from sparring.grouping import group_by_key
from sparring.sweeps.curves import Chunk, read_chunk, read_summary, read_summary_once
from sparring.sweeps.folder import SettingFolder, StoredRuns, SweepFolder, setting_folders
from sparring.sweeps.setting import Plan, Setting

Seeds = range | np.ndarray | None
"""None stands for all seeds."""

logger = logging.getLogger("sparring")
_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|==?|<|>)(.+)")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Candidate:
    """A candidate is one setting of one file with its stored runs, which competes to be the best."""

    plan: Plan
    setting: Setting
    parameters: dict[str, Any]
    """These are the swept keys, and any that tell it from the settings of the file's other versions."""
    asked: bool
    """The file's latest launch asked for it."""
    fault: str | None
    """This says why its runs are not what its file says today, although they were asked for."""
    folder: SettingFolder
    stored: StoredRuns

    @property
    def current(self) -> bool:
        return self.asked and self.fault is None

    @property
    def missing(self) -> int:
        """Count the runs that were asked for, and have neither finished nor failed."""
        ended = self.stored.finished | self.stored.failed.keys()
        return self.plan.runs - self.planned(ended) if self.asked else 0

    @property
    def group(self) -> tuple[str, str]:
        """The settings that compete to be best have the same subject and file."""
        return self.setting.subject, self.plan.name

    def planned(self, seeds: Iterable[int]) -> int:
        """Count those of these seeds that its plan asked for."""
        return sum(seed in self.plan.seeds for seed in seeds)

    def metrics(self) -> list[str]:
        return sorted({name for each in self.stored.summaries.values() for name, _ in each.scores})

    def scores(self, metric: str, score: str, seeds: Seeds = None) -> np.ndarray:
        """Return [R] scores in order of seed, of the runs that have this metric, and NaN if one diverged."""
        found, order = [np.empty(0)], [np.empty(0, int)]
        for summary in self.stored.summaries.values():
            values = summary.scores.get((metric, score))
            wanted = _among(summary.seeds, seeds) & (summary.diverged if values is None else True)
            found.append(np.full(wanted.sum(), np.nan) if values is None else values[wanted])
            order.append(summary.seeds[wanted])
        return np.concatenate(found)[np.argsort(np.concatenate(order))]

    def chunks(self, seeds: Seeds = None) -> Iterator[Chunk]:
        for file, summary in self.stored.summaries.items():
            chunk = read_chunk(file)
            rows = np.isin(chunk.seeds, summary.seeds) & _among(chunk.seeds, seeds)
            if rows.any():
                series = {name: each.of(rows) for name, each in chunk.series.items()}
                yield Chunk(chunk.seeds[rows], chunk.diverged[rows], series, chunk.tail)


def read_candidates(
    paths: Iterable[Path], *, repeatedly: bool = False, as_launched: bool = False
) -> list[Candidate]:
    """Read the settings of all the folders as if they were one, grouped by subject and file.

    Unless `as_launched`, a setting is outdated once its code or data has been edited.
    A caller that reads `repeatedly` has each file checked only once, and gets no warnings.
    """
    sweeps = [SweepFolder(path).require() for path in paths]
    folders, read = setting_folders(*sweeps), read_summary_once if repeatedly else read_summary
    stored = defaultdict(StoredRuns, {setting: folder.stored(read) for setting, folder in folders.items()})
    for file in (file for runs in stored.values() for file in runs.damaged if not repeatedly):
        logger.warning("%s is damaged, and left out. Launch the sweep again to redo its runs.", file)
    plans = sorted((plan for sweep in sweeps for plan in sweep.plans()), key=lambda plan: -plan.launched)
    found = []
    for plan, setting, asked in _settings(plans):
        if asked or setting.id in folders:
            fault = _fault(setting) if asked and not as_launched else None
            folder = folders.get(setting.id) or SettingFolder([sweeps[0].path / plan.path_of(setting)])
            runs = stored[setting.id]
            found.append(Candidate(plan, setting, setting.parameters, asked, fault, folder, runs))
    groups = by_group(found)
    return [each for group in sorted(groups) for each in _told_apart(groups[group])]


def filtered(candidates: Sequence[Candidate], conditions: Sequence[str]) -> list[Candidate]:
    """Keep those that meet every condition, such as `ratio>=1`. A setting without the key meets it."""
    if not conditions:
        return list(candidates)
    kept = [(each, _values_of(each)) for each in candidates]
    known = {key for _, values in kept for key in values}
    for condition in conditions:
        if not (found := _CONDITION.fullmatch(condition.strip())):
            raise InputError(f"--where {condition}: should read like alpha=0.5, ratio>=1 or ratio<=4.")
        key, wanted = parse_assignment(f"{found[1]}={found[3]}")
        if known and key not in known:
            raise InputError(f"--where {condition}: no setting has '{key}'. {suggest(key, known)}")
        try:
            meets = _COMPARISONS[found[2]]
            kept = [(each, has) for each, has in kept if has.get(key) is None or meets(has[key], wanted)]
        except TypeError as error:
            raise InputError(f"--where {condition}: {key} cannot be ordered against {wanted!r}.") from error
    if candidates and not kept:
        raise InputError(f"No setting has {' and '.join(conditions)}.")
    return [each for each, _ in kept]


def by_group(candidates: Iterable[Candidate]) -> dict[tuple[str, str], list[Candidate]]:
    return group_by_key((each.group, each) for each in candidates)


def _fault(setting: Setting) -> str | None:
    return setting.misread or next((f"{name} has been edited since" for name in setting.edited_files()), None)


def _settings(newest_first: Sequence[Plan]) -> Iterator[tuple[Plan, Setting, bool]]:
    """Yield each setting, and whether its file's latest launch asked for it."""
    newest: dict[tuple[str, str], Plan] = {}
    seen = set()
    for plan in newest_first:
        for setting in plan.chosen():
            asked = newest.setdefault((setting.subject, plan.name), plan) is plan
            if asked or (plan.name, setting.id) not in seen:
                seen.add((plan.name, setting.id))
                yield plan, setting, asked


def _told_apart(candidates: list[Candidate]) -> list[Candidate]:
    """Add the keys that are fixed in the file now, and had another value in an earlier version of it."""
    if all(each.asked for each in candidates):
        return candidates
    flat = [dotted(each.setting.identity()) for each in candidates]
    now = [each for each, candidate in zip(flat, candidates, strict=True) if candidate.asked]
    keys = dict.fromkeys(key for each in flat for key in each)
    changed = [key for key in keys if _varies(key, flat) and not _varies(key, now)]
    added = ({key: each[key] for key in changed if key in each} for each in flat)
    pairs = zip(candidates, added, strict=True)
    return [replace(candidate, parameters=candidate.parameters | more) for candidate, more in pairs]


def _varies(key: str, settings: list[dict[str, Any]]) -> bool:
    return any(each.get(key) != settings[0].get(key) for each in settings)


def _among(seeds: np.ndarray, wanted: Seeds) -> np.ndarray:
    if isinstance(wanted, range):
        return (seeds >= wanted.start) & (seeds < wanted.stop)
    return np.ones(len(seeds), bool) if wanted is None else np.isin(seeds, wanted)


def _values_of(candidate: Candidate) -> dict[str, Any]:
    setting = candidate.setting
    own = {"experiment": candidate.plan.name, "subject": setting.subject, "index": setting.index}
    return own | dotted(setting.experiment) | candidate.parameters

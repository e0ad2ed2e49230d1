"""Scoring settings, and choosing the best of each file."""

import math
import operator
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparring.errors import InputError, suggest
from sparring.experiments.documents import parse_assignment
from sparring.sweeps.catalog import Entry, Seeds, by_group
from sparring.sweeps.chunks import SCORES, Chunk
from sparring.sweeps.identity import flatten, spell

_LOSSES = re.compile(r"exploitability|nash_conv|error|loss|cross_entropy|ppo/value")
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
class Criterion:
    """How settings are compared."""

    metric: str | None = None
    """By default, the first of the plan's measures that was recorded."""
    by: str = "auc"
    select_runs: int | None = None
    """Choose on this many seeds and report on the others, since the winner of a noisy contest was lucky."""
    lower: bool | None = None
    """Whether lower is better. By default it is for errors, and not for ratings, scores or returns."""

    def __post_init__(self) -> None:
        if self.by not in SCORES:
            raise InputError(f"--by {self.by}: there is no such score. {suggest(self.by, SCORES)}")


@dataclass(frozen=True)
class Selection:
    """A best setting, and the runs that measure it without the luck that made it win."""

    best: Entry
    runs: Sequence[tuple[Entry, Seeds]]
    """Each seed comes from the setting that is best without it, or else from seeds that chose nothing."""

    @property
    def is_mixed(self) -> bool:
        """Whether another setting wins when some seed is left out."""
        return any(entry is not self.best for entry, _ in self.runs)

    def scores(self, metric: str, score: str) -> np.ndarray:
        return np.concatenate([entry.scores(metric, score, seeds) for entry, seeds in self.runs])

    def chunks(self) -> Iterator[Chunk]:
        return (chunk for entry, seeds in self.runs for chunk in entry.chunks(seeds))


@dataclass(frozen=True)
class Ranking:
    """The settings of one file on one subject."""

    entries: Sequence[Entry]
    metric: str
    by: str
    lower: bool
    undecided: str | None
    """Why no setting can be called best yet."""
    choosing: np.ndarray | None
    """The seeds on which settings are compared."""
    reporting: range | None
    """The seeds to report, if they were kept apart from those."""

    @property
    def title(self) -> str:
        subject, name = self.entries[0].group
        return f"{name} on {subject}"

    def require_decided(self) -> None:
        if self.undecided:
            lacking = (each for each in self.entries if each.asked and (each.missing or each.held.failed))
            index = next(lacking, self.entries[0]).point.index
            outdated = any(entry.fault for entry in self.entries)
            way = (
                "read it --as-launched" if outdated else f"leave settings out, as in --where 'index!={index}'"
            )
            raise InputError(
                f"No setting of {self.title} is best, since {self.undecided}. "
                f"Launch the sweep again, or {way}."
            )

    def tried(self) -> list[Entry]:
        """The settings that the file has now, and of which a run has finished."""
        return [entry for entry in self.entries if entry.current and entry.held.finished]

    def swept(self) -> list[str]:
        """The keys of which more than one value was tried."""
        values = defaultdict(set)
        for entry in self.tried():
            for key, value in entry.parameters.items():
                values[key].add(spell(value))
        return [key for key, found in values.items() if len(found) > 1]

    def by_value(self, key: str) -> dict[str, list[Entry]]:
        """The tried settings by their value of this key, as it is spelt."""
        alike = defaultdict(list)
        for entry in self.tried():
            alike[spell(entry.parameters.get(key))].append(entry)
        return dict(alike)

    def ordered(self, among: Iterable[Entry] | None = None) -> list[Entry]:
        """Best first, and in the file's order if tied. Outdated ones, and any that diverged, are left out."""
        entries = [entry for entry in (self.entries if among is None else among) if entry.current]
        entries = [entry for entry in entries if not entry.held.diverged]
        means = [estimate(entry.scores(self.metric, self.by, self.choosing))[0] for entry in entries]
        scored = [(mean, entry) for mean, entry in zip(means, entries, strict=True) if mean is not None]
        return [entry for _, entry in sorted(scored, key=lambda pair: pair[0], reverse=not self.lower)]

    def select(self, among: Iterable[Entry] | None = None) -> Selection | None:
        """The best setting, unless the sweep is undecided or all diverged.

        The winner of a noisy contest was lucky on the seeds that chose it. So each seed in turn is left out
        of the choice, and reports on the setting that the others choose: leave-one-out cross-validation.
        """
        if self.undecided or not (ordered := self.ordered(among)):
            return None
        if self.reporting or self.choosing is None or min(len(self.choosing), len(ordered)) < 2:
            return Selection(ordered[0], [(ordered[0], self.reporting)])
        scores = np.stack([entry.scores(self.metric, self.by, self.choosing) for entry in ordered])
        without = scores.sum(axis=1, keepdims=True) - scores
        winners = without.argmin(axis=0) if self.lower else without.argmax(axis=0)
        runs = [(ordered[winner], self.choosing[winners == winner]) for winner in np.unique(winners)]
        return Selection(ordered[0], runs if winners.any() else [(ordered[0], None)])

    def reported(self, entry: Entry) -> np.ndarray:
        """[R] The scores of the runs to report."""
        return entry.scores(self.metric, self.by, self.reporting)


def estimate(scores: np.ndarray) -> tuple[float | None, float | None]:
    """The mean and its standard error, s / sqrt(n). None stands for whatever is not a finite number."""
    with np.errstate(all="ignore"):
        mean = float(scores.mean()) if len(scores) else math.nan
        error = float(scores.std(ddof=1)) / math.sqrt(len(scores)) if len(scores) > 1 else math.nan
    return mean if math.isfinite(mean) else None, error if math.isfinite(error) else None


def require_metric(entries: Sequence[Entry], metric: str | None) -> None:
    recorded = {name for entry in entries for name in entry.metrics()}
    if recorded and metric is not None and metric not in recorded:
        raise InputError(f"No run has the metric '{metric}'. {suggest(metric, recorded)}")


def rank(entries: Sequence[Entry], criterion: Criterion) -> list[Ranking]:
    require_metric(entries, criterion.metric)
    return [_ranking(group, criterion) for group in by_group(entries).values()]


def swept_keys(rankings: Iterable[Ranking], wanted: str | None = None) -> list[str]:
    """Those that any file sweeps; or `wanted` alone, which must be one of them."""
    swept = list(dict.fromkeys(key for ranking in rankings for key in ranking.swept()))
    if wanted is not None and wanted not in swept:
        advice = suggest(wanted, swept) if swept else ""
        raise InputError(f"--parameter {wanted}: no file sweeps it. {advice}".strip())
    return swept if wanted is None else [wanted]


def by_subject(rankings: Iterable[Ranking]) -> list[list[Ranking]]:
    """Those that can be compared, since they have the same subject and metric."""
    alike = defaultdict(list)
    for ranking in rankings:
        alike[ranking.entries[0].point.subject, ranking.metric].append(ranking)
    return list(alike.values())


def filtered(entries: Sequence[Entry], conditions: Sequence[str]) -> list[Entry]:
    """Those that meet every condition, such as `ratio>=1`. A setting without the key meets it."""
    if not conditions:
        return list(entries)
    kept = [(entry, _values_of(entry)) for entry in entries]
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
    if entries and not kept:
        raise InputError(f"No setting has {' and '.join(conditions)}.")
    return [entry for entry, _ in kept]


def _values_of(entry: Entry) -> dict[str, Any]:
    own = {"experiment": entry.plan.name, "subject": entry.point.subject, "index": entry.point.index}
    return own | flatten(entry.point.setting) | entry.parameters


def _ranking(entries: list[Entry], criterion: Criterion) -> Ranking:
    plan, asked = entries[0].plan, [entry for entry in entries if entry.asked]
    metric = criterion.metric or _usual_metric(plan.measures, asked or entries)
    is_loss = plan.family == "prediction" or bool(_LOSSES.search(metric))
    lower = is_loss if criterion.lower is None else criterion.lower
    ranking = partial(Ranking, entries, metric, criterion.by, lower, undecided := _undecided(asked, metric))
    finished = [entry.held.finished for entry in asked or entries if entry.held.finished]
    seeds = sorted(set.intersection(*finished)) if finished else []
    if criterion.select_runs is None or (undecided and len(seeds) <= criterion.select_runs):
        return ranking(None if undecided else np.array(seeds, int), None)
    if len(seeds) <= criterion.select_runs:
        raise InputError(
            f"--select-runs {criterion.select_runs}: {plan.name} has {len(seeds)} finished seeds, which "
            "leaves none to report. Choose fewer, or launch more with --runs."
        )
    split = seeds[criterion.select_runs]
    return ranking(np.array(seeds[: criterion.select_runs]), range(split, sys.maxsize))


def _usual_metric(measures: Sequence[str], entries: Sequence[Entry]) -> str:
    """The first of those that most settings have recorded."""
    recorded = Counter(name for entry in entries if not entry.held.diverged for name in entry.metrics())
    return max(measures, key=recorded.__getitem__)


def _undecided(asked: Sequence[Entry], metric: str) -> str | None:
    """A setting that lacks runs might be the best, and one whose bad runs failed might seem to be."""
    for entry in asked:
        if entry.fault:
            return f"its results are outdated: {entry.fault}"
    runs, failed = sum(entry.plan.runs for entry in asked), sum(len(entry.held.failed) for entry in asked)
    finished = sum(seed in entry.plan.seeds for entry in asked for seed in entry.held.finished)
    if failed or finished < runs:
        return f"{finished:,} of {runs:,} runs finished" + (f", and {failed:,} failed" if failed else "")
    for entry in asked:
        if len(entry.scores(metric, SCORES[0])) < len(entry.held.finished):
            return f"setting {entry.point.index} did not record {metric} in every run"
    return None

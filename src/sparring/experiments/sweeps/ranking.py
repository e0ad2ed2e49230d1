"""Scoring settings, and choosing the best of each file."""

import math
import operator
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.errors import InputError, suggest
from sparring.experiments.documents import parse_assignment
from sparring.experiments.sweeps.catalog import Entry, by_group
from sparring.experiments.sweeps.chunks import SCORES
from sparring.experiments.sweeps.identity import flatten, spell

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
class Ranking:
    """The settings of one file on one subject."""

    entries: Sequence[Entry]
    metric: str
    by: str
    lower: bool
    choosing: range | None
    reporting: range | None
    """The seeds for each purpose, where they are apart."""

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
        means = [estimate(entry.scores(self.metric, self.by, self.choosing))[0] for entry in entries]
        scored = [(mean, entry) for mean, entry in zip(means, entries, strict=True) if mean is not None]
        return [entry for _, entry in sorted(scored, key=lambda pair: pair[0], reverse=not self.lower)]

    def best(self, among: Iterable[Entry] | None = None) -> Entry | None:
        return next(iter(self.ordered(among)), None)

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
    kept = [(entry, flatten(entry.point.setting) | entry.parameters) for entry in entries]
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


def _ranking(entries: list[Entry], criterion: Criterion) -> Ranking:
    plan, recorded = entries[0].plan, {name for entry in entries for name in entry.metrics()}
    metric = criterion.metric or next((name for name in plan.measures if name in recorded), plan.measures[0])
    is_loss = plan.family == "prediction" or bool(_LOSSES.search(metric))
    lower = is_loss if criterion.lower is None else criterion.lower
    if criterion.select_runs is None:
        return Ranking(entries, metric, criterion.by, lower, None, None)
    seeds = sorted({seed for entry in entries for seed in entry.held.finished})
    if len(seeds) <= criterion.select_runs:
        raise InputError(
            f"--select-runs {criterion.select_runs}: {plan.name} has {len(seeds)} finished seeds, which "
            "leaves none to report. Choose fewer, or launch more with --runs."
        )
    split = seeds[criterion.select_runs]
    return Ranking(entries, metric, criterion.by, lower, range(split), range(split, sys.maxsize))

"""Scoring settings, and choosing the best of each file."""

import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sparring.errors import InputError, suggest
from sparring.grouping import group_by_key
from sparring.sweeps.candidates import Candidate, Seeds, by_group
from sparring.sweeps.curves import SCORES, Chunk
from sparring.sweeps.setting import spell

LOSSES = re.compile(r"exploitability|nash_conv|error|loss|cross_entropy|ppo/value")


@dataclass(frozen=True)
class Criterion:
    """A criterion says how settings are compared."""

    metric: str | None = None
    """By default it is the first of the plan's measures that was recorded."""
    by: str = "auc"
    select_runs: int | None = None
    """Choose on this many seeds and report on the others, since the winner of a noisy contest was lucky."""
    lower: bool | None = None
    """By default lower is better for errors, and higher for ratings, scores and returns."""

    def __post_init__(self) -> None:
        if self.by not in SCORES:
            raise InputError(f"--by {self.by}: there is no such score. {suggest(self.by, SCORES)}")


@dataclass(frozen=True)
class Selection:
    """A selection has a best setting, and the runs that measure it without the luck that made it win."""

    best: Candidate
    runs: Sequence[tuple[Candidate, Seeds]]
    """Each seed comes from the setting that is best without it, or else from seeds that chose nothing."""

    @property
    def is_mixed(self) -> bool:
        """Tell whether another setting wins when some seed is left out."""
        return any(each is not self.best for each, _ in self.runs)

    def scores(self, metric: str, score: str) -> np.ndarray:
        return np.concatenate([each.scores(metric, score, seeds) for each, seeds in self.runs])

    def chunks(self) -> Iterator[Chunk]:
        return (chunk for each, seeds in self.runs for chunk in each.chunks(seeds))


@dataclass(frozen=True)
class Ranking:
    """A ranking compares the settings of one file on one subject."""

    candidates: Sequence[Candidate]
    metric: str
    by: str
    lower: bool
    undecided: str | None
    """This says why no setting can be called best yet."""
    choosing: np.ndarray | None
    """Settings are compared on these seeds."""
    reporting: range | None
    """These seeds are reported, if they were kept apart from those."""

    @property
    def name(self) -> str:
        return self.candidates[0].plan.name

    @property
    def subject(self) -> str:
        return self.candidates[0].setting.subject

    @property
    def title(self) -> str:
        return f"{self.name} on {self.subject}"

    @property
    def is_outdated(self) -> bool:
        return any(each.fault for each in self.candidates)

    def require_decided(self) -> None:
        if self.undecided:
            asked = (each for each in self.candidates if each.asked)
            lacking = (each for each in asked if each.missing or each.stored.failed)
            index = next(lacking, self.candidates[0]).setting.index
            leave_out = f"leave settings out, as in --where 'index!={index}'"
            way = "read it --as-launched" if self.is_outdated else leave_out
            advice = f"Launch the sweep again, or {way}."
            raise InputError(f"No setting of {self.title} is best, since {self.undecided}. {advice}")

    def tried(self) -> list[Candidate]:
        """Return the settings that the file has now, and of which a run has finished."""
        return [each for each in self.candidates if each.current and each.stored.finished]

    def swept(self) -> list[str]:
        """Return the keys of which more than one value was tried."""
        values = group_by_key(pair for each in self.tried() for pair in each.parameters.items())
        return [key for key, found in values.items() if len(set(map(spell, found))) > 1]

    def by_value(self, key: str) -> dict[str, list[Candidate]]:
        """Group the tried settings by their value of this key, as it is spelt."""
        return group_by_key((spell(each.parameters.get(key)), each) for each in self.tried())

    def ordered(self, among: Iterable[Candidate] | None = None) -> list[Candidate]:
        """Sort best first, with ties in the file's order. Leave out outdated and diverged settings."""
        candidates = [each for each in (self.candidates if among is None else among) if each.current]
        candidates = [each for each in candidates if not each.stored.diverged]
        means = [estimate(each.scores(self.metric, self.by, self.choosing))[0] for each in candidates]
        scored = [(mean, each) for mean, each in zip(means, candidates, strict=True) if mean is not None]
        return [each for _, each in sorted(scored, key=lambda pair: pair[0], reverse=not self.lower)]

    def select(self, among: Iterable[Candidate] | None = None) -> Selection | None:
        """Choose the best setting, unless the sweep is undecided or all diverged.

        The winner of a noisy contest was lucky on the seeds that chose it. So each seed in turn is left out
        of the choice, and reports on the setting that the others choose: leave-one-out cross-validation.
        """
        if self.undecided or not (ordered := self.ordered(among)):
            return None
        if self.reporting or self.choosing is None or min(len(self.choosing), len(ordered)) < 2:
            return Selection(ordered[0], [(ordered[0], self.reporting)])
        scores = np.stack([each.scores(self.metric, self.by, self.choosing) for each in ordered])
        without = scores.sum(axis=1, keepdims=True) - scores
        winners = without.argmin(axis=0) if self.lower else without.argmax(axis=0)
        runs = [(ordered[winner], self.choosing[winners == winner]) for winner in np.unique(winners)]
        return Selection(ordered[0], runs if winners.any() else [(ordered[0], None)])


def estimate(scores: np.ndarray) -> tuple[float | None, float | None]:
    """Return the mean and its standard error, s / sqrt(n), each as None if it is not a finite number."""
    with np.errstate(all="ignore"):
        mean = float(scores.mean()) if len(scores) else math.nan
        error = float(scores.std(ddof=1)) / math.sqrt(len(scores)) if len(scores) > 1 else math.nan
    return mean if math.isfinite(mean) else None, error if math.isfinite(error) else None


def require_metric(candidates: Sequence[Candidate], metric: str | None) -> None:
    recorded = {name for each in candidates for name in each.metrics()}
    if recorded and metric is not None and metric not in recorded:
        raise InputError(f"No run has the metric '{metric}'. {suggest(metric, recorded)}")


def rank(candidates: Sequence[Candidate], criterion: Criterion) -> list[Ranking]:
    require_metric(candidates, criterion.metric)
    return [_ranking(group, criterion) for group in by_group(candidates).values()]


def swept_keys(rankings: Iterable[Ranking], wanted: str | None = None) -> list[str]:
    """Return the keys that any file sweeps, or `wanted` alone, which must be one of them."""
    swept = list(dict.fromkeys(key for ranking in rankings for key in ranking.swept()))
    if wanted is not None and wanted not in swept:
        advice = suggest(wanted, swept) if swept else ""
        raise InputError(f"--parameter {wanted}: no file sweeps it. {advice}".strip())
    return swept if wanted is None else [wanted]


def by_subject(rankings: Iterable[Ranking]) -> list[list[Ranking]]:
    """Group the rankings that can be compared, since they have the same subject and metric."""
    return list(group_by_key(((each.subject, each.metric), each) for each in rankings).values())


def _ranking(candidates: list[Candidate], criterion: Criterion) -> Ranking:
    plan, asked = candidates[0].plan, [each for each in candidates if each.asked]
    metric = criterion.metric or _usual_metric(plan.measures, asked or candidates)
    is_loss = plan.records_only_errors or bool(LOSSES.search(metric))
    lower = is_loss if criterion.lower is None else criterion.lower
    undecided = _undecided(asked, metric)
    ranking = partial(Ranking, candidates, metric, criterion.by, lower, undecided)
    finished = [each.stored.finished for each in asked or candidates if each.stored.finished]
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


def _usual_metric(measures: Sequence[str], candidates: Sequence[Candidate]) -> str:
    """Return the first of the measures that most settings have recorded."""
    recorded = Counter(name for each in candidates if not each.stored.diverged for name in each.metrics())
    return max(measures, key=recorded.__getitem__)


def _undecided(asked: Sequence[Candidate], metric: str) -> str | None:
    """Say why none is best: one that lacks runs might be, and one whose bad runs failed might seem so."""
    for candidate in asked:
        if candidate.fault:
            return f"its results are outdated: {candidate.fault}"
    runs, failed = sum(each.plan.runs for each in asked), sum(len(each.stored.failed) for each in asked)
    finished = sum(each.planned(each.stored.finished) for each in asked)
    if failed or finished < runs:
        return f"{finished:,} of {runs:,} runs finished" + (f", and {failed:,} failed" if failed else "")
    for candidate in asked:
        if len(candidate.scores(metric, SCORES[0])) < len(candidate.stored.finished):
            return f"setting {candidate.setting.index} did not record {metric} in every run"
    return None

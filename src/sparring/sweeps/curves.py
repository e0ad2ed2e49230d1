"""Curves: those of a training run, and the mean over the runs of a setting."""

from array import array
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sparring.sweeps.chunks import Chunk, Series

if TYPE_CHECKING:
    from sparring.runs.run import Run

TRAINING_MEASURES = ("exploitability", "rating", "return")
CONFIDENCE = 0.95


@dataclass(frozen=True)
class MeanCurve:
    """Each field has a value for each point."""

    steps: np.ndarray
    seconds: np.ndarray | None
    mean: np.ndarray
    margin: np.ndarray
    """Half the width of the confidence interval of the mean. NaN for one run."""


def chunk_of(run: "Run", metrics: Container[str] | None = None, *, diverged: bool = False) -> Chunk:
    """These metrics of a run, or all. The first learner's keep their names, and others are `LEARNER/NAME`."""
    first = next(iter(run.experiment["learners"]))
    points: dict[str, "array[float]"] = defaultdict(lambda: array("d"))
    for row in run.iter_metrics():
        prefix = "" if row["learner"] == first else f"{row['learner']}/"
        for name, value in row.items():
            wanted = (
                name not in ("steps", "seconds")
                if metrics is None
                else name in metrics or prefix + name in metrics
            )
            if wanted and isinstance(value, int | float):
                points[prefix + name].extend((row["steps"], value, row["seconds"]))
    series = {}
    for name, numbers in points.items():
        steps, values, seconds = np.array(numbers).reshape(-1, 3).T.copy()
        series[name] = Series(steps.astype(int), values[None], seconds[None])
    return Chunk(np.array([run.experiment["seed"]]), np.array([diverged]), series)


def mean_curve(chunks: Iterable[Chunk], metric: str) -> MeanCurve | None:
    """Runs that were measured at different steps are interpolated, as far as the shortest goes."""
    found = [chunk.series[metric] for chunk in chunks if metric in chunk.series]
    if not found:
        return None
    steps = min(found, key=lambda series: series.steps[-1]).steps
    values = np.concatenate([_at(steps, each.steps, each.values) for each in found]).astype(float)
    times = [_at(steps, each.steps, each.seconds) for each in found if each.seconds is not None]
    with np.errstate(all="ignore"):
        return MeanCurve(
            steps, np.concatenate(times).mean(axis=0) if times else None, values.mean(axis=0), margin(values)
        )


def margin(values: np.ndarray) -> np.ndarray:
    """t(n - 1) s / sqrt(n) over the first axis: Student's interval, which is honest about few runs."""
    from scipy.special import stdtrit

    if (runs := len(values)) < 2:
        return np.full(values.shape[1:], np.nan)
    with np.errstate(all="ignore"):
        return stdtrit(runs - 1, (1 + CONFIDENCE) / 2) * values.std(axis=0, ddof=1) / np.sqrt(runs)


def _at(steps: np.ndarray, measured: np.ndarray, values: np.ndarray) -> np.ndarray:
    if np.array_equal(steps, measured):
        return values
    return np.array([np.interp(steps, measured, row) for row in values])

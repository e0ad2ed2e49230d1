"""A single run's curves keep its learners, its roles and its stages apart."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from sparring.errors import InputError, suggest
from sparring.reporting.plots.figures import Line
from sparring.runs.run import Run
from sparring.sweeps.curves import TRAINING_MEASURES, Series, chunk_of
from sparring.sweeps.ranking import LOSSES

_ENDINGS = ("", "_low", "_high")


def stage_starts(run: Run, x: str) -> dict[str, float]:
    """Give the steps or the seconds at which each stage so far began."""
    ends = [getattr(run.checkpoint(stage).state.position, x) for stage in run.stages]
    return dict(zip(run.stages, [0, *ends], strict=False))


def lines(
    name: str, run: Run, metric: str | None, x: str, starts: Mapping[str, float]
) -> dict[str, list[Line]]:
    """Give the lines of this metric, or by default of exploitability and rating, or else of the return."""
    wanted = [metric] if metric else TRAINING_MEASURES
    roles = dict.fromkeys(
        role for each in run.checkpoint().state.learners.values() for role in each.header.roles
    )
    suffixes = (*_ENDINGS, *(f"/{role}" for role in roles))
    series = chunk_of(run, {each + suffix for each in wanted for suffix in suffixes}).series
    first, *others = run.experiment["learners"]
    prefixes = {first: ""} | {learner: f"{learner}/" for learner in others}

    def of(metric: str) -> Iterator[Line]:
        keys = {learner: _by_role(series, prefix + metric, roles) for learner, prefix in prefixes.items()}
        for learner, by_role in keys.items():
            who = f"{name}@{learner}" if sum(map(bool, keys.values())) > 1 else name
            for role, key in by_role.items():
                yield _line(f"{who}, {role}" if len(by_role) > 1 else who, series, key, x, starts)

    if not (found := {each: drawn for each in wanted if (drawn := list(of(each)))}):
        if not (logged := chunk_of(run).series):
            raise InputError(f"{name} has logged nothing yet.")
        raise InputError(f"{name} has no metric '{wanted[0]}'. {suggest(wanted[0], logged)}")
    return {each: drawn for each, drawn in found.items() if each != "return"} or found


def mark_stages(axes: Axes, starts: Mapping[str, float], row: int, *, alone: bool) -> None:
    """Name each stage where it begins. Runs whose stages differ each have a row."""
    for stage, start in starts.items():
        if start:
            axes.axvline(start, color="0.4" if alone else "0.7", linestyle=":", linewidth=1)
        place = {
            "xycoords": axes.get_xaxis_transform(),
            "xytext": (3, -10 * row),
            "textcoords": "offset points",
        }
        axes.annotate(stage, (start, 0.99), va="top", fontsize="x-small", color="0.3", **place)  # type: ignore[arg-type]


def _by_role(series: Mapping[str, Series], key: str, roles: Mapping[str, None]) -> dict[str, str]:
    """Where roles log a metric apart, the whole one would run from one role's values into another's."""
    apart = {role: f"{key}/{role}" for role in roles if f"{key}/{role}" in series}
    return apart or ({"": key} if key in series else {})


def _line(label: str, series: Mapping[str, Series], key: str, x: str, starts: Mapping[str, float]) -> Line:
    """A rating has its own interval as a band. A gap parts the stages."""
    own, low, high = (series.get(key + ending) for ending in _ENDINGS)
    assert own is not None
    assert own.seconds is not None
    along = own.steps if x == "steps" else own.seconds[0]
    gaps = [at for at in np.searchsorted(along, list(starts.values())[1:], "right") if 0 < at < len(along)]

    def parted(values: np.ndarray) -> np.ndarray:
        return np.insert(values.astype(float), gaps, np.nan)

    band = (parted(low.values[0]), parted(high.values[0])) if low and high else None
    return Line(label, parted(along), parted(own.values[0]), band, bool(LOSSES.search(key)))

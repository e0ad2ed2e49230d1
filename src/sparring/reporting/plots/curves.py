"""Learning curves: of each file's best setting, and of single runs."""

import logging
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from sparring.errors import InputError, suggest
from sparring.experiments.sweeps.catalog import Entry
from sparring.experiments.sweeps.chunks import Chunk
from sparring.experiments.sweeps.curves import TRAINING_MEASURES, chunk_of, mean_curve
from sparring.experiments.sweeps.identity import label
from sparring.experiments.sweeps.ranking import Ranking, swept_keys
from sparring.reporting import wording
from sparring.reporting.plots.figures import Line, Panel, draw, scale
from sparring.runs.run import Run

logger = logging.getLogger("sparring")
_LEGEND_WIDTH = 60


def panels(
    rankings: Sequence[Ranking], runs: Mapping[str, Run], x: str, metric: str | None, parameter: str | None
) -> list[Panel]:
    """One for each subject and metric, so that a run and a sweep of the same game share theirs.

    A file has one line or, with `parameter`, one for each value of that key.
    """
    swept_keys(rankings, parameter)
    lines: dict[tuple[str, str], list[Line]] = defaultdict(list)
    for ranking in rankings:
        shown = metric or ranking.metric
        for among in ranking.by_value(parameter).values() if parameter else [ranking.entries]:
            lines[among[0].point.subject, shown] += _best_line(ranking, among, shown, x)
    for name, run in runs.items():
        chunk, game = chunk_of(run), wording.short_name(run.experiment["game"]["name"])
        for shown in _metrics_of(name, chunk, metric):
            lines[game, shown] += _run_lines(name, list(run.experiment["learners"]), chunk, shown, x)
    return [
        partial(_panel, title=key[0], metric=key[1], x=x, lines=some) for key, some in lines.items() if some
    ]


def _best_line(ranking: Ranking, among: Sequence[Entry], metric: str, x: str) -> list[Line]:
    best, (subject, name) = ranking.best(among), among[0].group
    curve = mean_curve(best.chunks(ranking.reporting) if best else (), metric)
    if best is None or curve is None:
        logger.warning("A line of %s on %s is left out, for want of a finite %s.", name, subject, metric)
        return []
    if (along := curve.steps if x == "steps" else curve.seconds) is None:
        raise InputError(
            "Prediction runs are computed together, so they have no time of their own. Use --x steps."
        )
    choice = label({key: best.parameters[key] for key in ranking.swept()})
    text = f"{name} {choice}".strip() + f" (n={len(ranking.reported(best))})"
    return [Line(text, along, curve.mean, (curve.mean - curve.margin, curve.mean + curve.margin))]


def _metrics_of(name: str, chunk: Chunk, metric: str | None) -> list[str]:
    """By default exploitability and rating, or the return where neither is known."""
    if not chunk.series:
        raise InputError(f"{name} has logged nothing yet.")
    if metric is not None and metric not in chunk.series:
        raise InputError(f"{name} has no metric '{metric}'. {suggest(metric, chunk.series)}")
    known = [each for each in TRAINING_MEASURES if each in chunk.series]
    return [metric] if metric else [each for each in known if each != "return"] or known


def _run_lines(name: str, learners: list[str], chunk: Chunk, metric: str, x: str) -> Iterator[Line]:
    """A line for each learner that has the metric. A rating has its own interval as a band."""
    keys = {each: f"{each}/{metric}" for each in learners} | {learners[0]: metric}
    keys = {learner: key for learner, key in keys.items() if key in chunk.series}
    for learner, key in keys.items():
        series, low, high = (chunk.series.get(key + ending) for ending in ("", "_low", "_high"))
        assert series is not None
        assert series.seconds is not None
        yield Line(
            f"{name}@{learner}" if len(keys) > 1 else name,
            series.steps if x == "steps" else series.seconds[0],
            series.values[0],
            (low.values[0], high.values[0]) if low and high else None,
        )


def _panel(axes: Axes, title: str, metric: str, x: str, lines: Sequence[Line]) -> None:
    drawn = [draw(axes, line, colour) for colour, line in enumerate(lines)]
    if "rating" not in metric:  # Its zero is arbitrary.
        scale(axes, np.concatenate([line.y for line in lines]))
    axes.set(title=title, xlabel=x, ylabel=metric)
    if x == "steps":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(drawn, [textwrap.fill(line.label, _LEGEND_WIDTH) for line in lines])

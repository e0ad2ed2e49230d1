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
from sparring.reporting import wording
from sparring.reporting.plots.figures import Line, Panel, draw, scale
from sparring.runs.run import Run
from sparring.sweeps.curves import TRAINING_MEASURES, Chunk, chunk_of, mean_curve
from sparring.sweeps.ranking import Ranking, Selection, swept_keys
from sparring.sweeps.setting import label

logger = logging.getLogger("sparring")
_LEGEND_WIDTH = 60
_MOST_UNDECIDED = 10
_ENDINGS = ("", "_low", "_high")


def panels(
    rankings: Sequence[Ranking], runs: Mapping[str, Run], x: str, metric: str | None, parameter: str | None
) -> list[Panel]:
    """Return a panel for each subject and metric, so that a run and a sweep of one game share theirs.

    A file has its best setting's line or, with `parameter`, one for each value of that key. While no setting
    is best, each has its own.
    """
    swept_keys(rankings, parameter)
    lines: dict[tuple[str, str], list[Line]] = defaultdict(list)
    titles: dict[tuple[str, str], str] = {}
    for ranking in rankings:
        key = ranking.subject, metric or ranking.metric
        for selection in _selections(ranking, parameter):
            lines[key] += _line(ranking, selection, key[1], x)
        if ranking.undecided:
            titles[key] = f"{titles.get(key, key[0])}\n{ranking.name}: {ranking.undecided}"
    for name, run in runs.items():
        chunk, metrics = _curves_of(name, run, metric)
        game = wording.short_name(run.experiment["game"]["name"])
        for shown in metrics:
            lines[game, shown] += _run_lines(name, list(run.experiment["learners"]), chunk, shown, x)
    return [
        partial(_panel, title=titles.get(key, key[0]), metric=key[1], x=x, lines=some)
        for key, some in lines.items()
        if some
    ]


def _selections(ranking: Ranking, parameter: str | None) -> Iterator[Selection]:
    if ranking.undecided:
        if not 0 < len(tried := ranking.tried()) <= _MOST_UNDECIDED or ranking.is_outdated:
            ranking.require_decided()
        yield from (Selection(each, [(each, ranking.reporting)]) for each in tried)
        return
    for value, among in (ranking.by_value(parameter) if parameter else {"": ranking.tried()}).items():
        if selection := ranking.select(among):
            yield selection
        elif among:
            where = f" at {parameter}={value}" if parameter else ""
            logger.warning("%s has no line%s, since every setting diverged.", ranking.title, where)


def _line(ranking: Ranking, selection: Selection, metric: str, x: str) -> list[Line]:
    if (curve := mean_curve(selection.chunks(), metric)) is None:
        logger.warning("A line of %s is left out, since its runs have no %s.", ranking.title, metric)
        return []
    if (along := curve.steps if x == "steps" else curve.seconds) is None:
        raise InputError(
            "Prediction runs are computed together, so they have no time of their own. Use --x steps."
        )
    best, runs = selection.best, len(selection.scores(metric, ranking.by))
    lacking = best.missing + len(best.stored.failed)
    count = f"n={runs}" + f" of {runs + lacking}" * bool(lacking) + ", cross-validated" * selection.is_mixed
    text = f"{best.plan.name} {label({key: best.parameters[key] for key in ranking.swept()})}".strip()
    band = curve.mean - curve.margin, curve.mean + curve.margin
    return [Line(f"{text} ({count})", along, curve.mean, band)]


def _curves_of(name: str, run: Run, metric: str | None) -> tuple[Chunk, list[str]]:
    """Return a run's curves, and which to draw: by default exploitability and rating, or else the return."""
    wanted = [metric] if metric else TRAINING_MEASURES
    chunk = chunk_of(run, {each + ending for each in wanted for ending in _ENDINGS})
    if not (known := [each for each in wanted if each in chunk.series]):
        if not (logged := chunk_of(run).series):
            raise InputError(f"{name} has logged nothing yet.")
        raise InputError(f"{name} has no metric '{wanted[0]}'. {suggest(wanted[0], logged)}")
    return chunk, [each for each in known if each != "return"] or known


def _run_lines(name: str, learners: list[str], chunk: Chunk, metric: str, x: str) -> Iterator[Line]:
    """Yield a line for each learner that has the metric. A rating has its own interval as a band."""
    keys = {each: f"{each}/{metric}" for each in learners} | {learners[0]: metric}
    keys = {learner: key for learner, key in keys.items() if key in chunk.series}
    for learner, key in keys.items():
        series, low, high = (chunk.series.get(key + ending) for ending in _ENDINGS)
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

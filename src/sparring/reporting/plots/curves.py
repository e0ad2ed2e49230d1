"""Panels of learning curves: of each file's best setting, and of single runs."""

import logging
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from sparring.errors import InputError
from sparring.reporting import wording
from sparring.reporting.plots import bands, run_curves
from sparring.reporting.plots.figures import Line, Panel, draw, scale
from sparring.runs.run import Run
from sparring.sweeps.curves import mean_curve
from sparring.sweeps.ranking import LOSSES, Ranking, Selection, swept_keys
from sparring.sweeps.setting import label

logger = logging.getLogger("sparring")
_LEGEND_WIDTH = 60
_MOST_UNDECIDED = 10


def panels(
    rankings: Sequence[Ranking],
    runs: Mapping[str, Run],
    x: str,
    metric: str | None,
    parameter: str | None,
    band: str,
) -> list[Panel]:
    """Return a panel for each subject and metric, so that a run and a sweep of one game share theirs.

    A file has its best setting's line or, with `parameter`, one for each value of that key. While no setting
    is best, each has its own.
    """
    swept_keys(rankings, parameter)
    lines: dict[tuple[str, str], list[Line]] = defaultdict(list)
    stages: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)
    titles: dict[tuple[str, str], str] = {}
    for ranking in rankings:
        key = ranking.subject, metric or ranking.metric
        for selection in _selections(ranking, parameter):
            lines[key] += _line(ranking, selection, key[1], x, band)
        if ranking.undecided:
            titles[key] = f"{titles.get(key, key[0])}\n{ranking.name}: {ranking.undecided}"
    for name, run in runs.items():
        game, starts = wording.short_name(run.experiment["game"]["name"]), run_curves.stage_starts(run, x)
        for shown, some in run_curves.lines(name, run, metric, x, starts).items():
            lines[game, shown] += some if band != "none" else [replace(line, band=None) for line in some]
            if len(starts) > 1 and starts not in stages[game, shown]:
                stages[game, shown].append(starts)
    return [
        partial(_panel, title=titles.get(key, key[0]), metric=key[1], x=x, lines=some, stages=stages[key])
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


def _line(ranking: Ranking, selection: Selection, metric: str, x: str, band: str) -> list[Line]:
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
    edges = bands.band(curve.runs, band, bands.range_of(metric, ranking))
    is_error = best.plan.records_only_errors or bool(LOSSES.search(metric))
    return [Line(f"{text} ({count})", along, curve.mean, edges, is_error)]


def _panel(
    axes: Axes, title: str, metric: str, x: str, lines: Sequence[Line], stages: Sequence[Mapping[str, float]]
) -> None:
    drawn = [draw(axes, line, colour) for colour, line in enumerate(lines)]
    if any(line.is_error for line in lines):
        scale(axes, np.concatenate([line.y for line in lines]))
    for colour, starts in enumerate(stages):
        run_curves.mark_stages(axes, starts, colour, alone=len(stages) == 1)
    axes.set(title=title, xlabel=x, ylabel=metric)
    if x == "steps":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(drawn, [textwrap.fill(line.label, _LEGEND_WIDTH) for line in lines])

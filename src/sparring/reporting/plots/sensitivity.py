"""Sensitivity curves: a file's score against one of its parameters."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sparring.errors import InputError, suggest
from sparring.experiments.sweeps.catalog import Entry
from sparring.experiments.sweeps.curves import margin
from sparring.experiments.sweeps.identity import spell
from sparring.experiments.sweeps.ranking import Ranking, by_subject
from sparring.reporting.plots.figures import Line, Panel, draw, scale

_HEADROOM = 10
"""Errors more than this many times the worst file's best are off the scale."""


def panels(rankings: Sequence[Ranking], parameter: str | None, *, sliced: bool) -> list[Panel]:
    """One for each subject and swept key. The other keys are chosen anew at each value, unless `sliced`."""
    swept = list(dict.fromkeys(key for ranking in rankings for key in _swept(ranking)))
    if not swept:
        raise InputError("No key has more than one value, so there is no sensitivity to draw.")
    if parameter is not None and parameter not in swept:
        raise InputError(f"--parameter {parameter}: no file sweeps it. {suggest(parameter, swept)}")
    return [
        partial(_panel, rankings=alike, key=key, sliced=sliced)
        for alike in by_subject(rankings)
        for key in ([parameter] if parameter else swept)
        if any(key in _swept(ranking) for ranking in alike)
    ]


def scores_along(ranking: Ranking, key: str, *, sliced: bool) -> dict[str, tuple[float, float]]:
    """For each value of the key, as it is spelt: the mean and its margin. NaN where all diverged."""
    best, columns = ranking.best(), defaultdict(list)
    for entry in ranking.tried():
        if not sliced or best is None or _others(entry, key) == _others(best, key):
            columns[spell(entry.parameters.get(key))].append(entry)
    scores = {}
    for value, entries in columns.items():
        runs = ranking.reported(chosen) if (chosen := ranking.best(entries)) else np.empty(0)
        scores[value] = (float(runs.mean()), float(margin(runs))) if len(runs) else (np.nan, np.nan)
    return scores


def _swept(ranking: Ranking) -> list[str]:
    values = defaultdict(set)
    for entry in ranking.tried():
        for key, value in entry.parameters.items():
            values[key].add(spell(value))
    return [key for key, found in values.items() if len(found) > 1]


def _others(entry: Entry, key: str) -> dict[str, Any]:
    return {name: value for name, value in entry.parameters.items() if name != key}


def _panel(axes: Axes, rankings: Sequence[Ranking], key: str, sliced: bool) -> None:
    sweeping = [ranking for ranking in rankings if key in _swept(ranking)]
    places = _places(axes, [entry.parameters[key] for ranking in sweeping for entry in ranking.tried()])
    heights = []
    for colour, ranking in enumerate(rankings):
        name = ranking.entries[0].plan.name
        if key in _swept(ranking):
            scores = scores_along(ranking, key, sliced=sliced)
            x, y, half = np.array(sorted((places[value], *score) for value, score in scores.items())).T
            draw(axes, Line(name, x, y, (y - half, y + half)), colour, marker="o")
            axes.plot(
                x[np.isnan(y)],
                np.ones(np.isnan(y).sum()),
                f"C{colour}x",
                transform=axes.get_xaxis_transform(),
                clip_on=False,
            )
            heights.append(y)
        elif best := ranking.best():  # A baseline.
            heights.append(ranking.reported(best).mean(keepdims=True))
            axes.axhline(heights[-1][0], color=f"C{colour}", linestyle=":", label=name)
    first, bests = rankings[0], [np.nanmin(y) for y in heights if np.isfinite(y).any()]
    if first.lower and bests and min(bests) > 0:
        scale(axes, np.concatenate(heights), _HEADROOM * max(bests))
    axes.set(title=first.entries[0].point.subject, xlabel=key, ylabel=f"{first.metric} ({first.by})")
    axes.legend()


def _places(axes: Axes, values: list[Any]) -> dict[str, float]:
    """Where each value goes: numbers by size, on a logarithmic axis if they spread; others in a row."""
    if not all(type(value) in (int, float) for value in values):
        names = list(dict.fromkeys(map(spell, values)))
        axes.set_xticks(range(len(names)), names)
        return {name: place for place, name in enumerate(names)}
    if min(values) > 0 and max(values) >= 8 * min(values):
        axes.set_xscale("log", base=2 if all(np.log2(value).is_integer() for value in values) else 10)
        axes.xaxis.set_major_formatter("{x:.3g}")
        axes.xaxis.set_minor_formatter("")
    return {spell(value): value for value in values}

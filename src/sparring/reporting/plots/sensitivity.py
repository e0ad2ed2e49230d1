"""Sensitivity curves: a file's score against one of its parameters."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sparring.errors import InputError
from sparring.reporting.plots import bands
from sparring.reporting.plots.figures import Line, Panel, draw, mark_diverged, scale
from sparring.sweeps.candidates import Candidate
from sparring.sweeps.ranking import Ranking, by_subject, swept_keys
from sparring.sweeps.setting import spell

_HEADROOM = 10
"""Errors more than this many times the worst file's best are off the scale."""


def panels(rankings: Sequence[Ranking], parameter: str | None, band: str, *, sliced: bool) -> list[Panel]:
    """Return a panel for each subject and swept key. Unless `sliced`, other keys are chosen at each value."""
    for ranking in rankings:
        ranking.require_decided()
    if not (keys := swept_keys(rankings, parameter)):
        raise InputError("No key has more than one value, so there is no sensitivity to draw.")
    return [
        partial(_panel, rankings=alike, key=key, band=band, sliced=sliced)
        for alike in by_subject(rankings)
        for key in keys
        if key in swept_keys(alike)
    ]


def scores_along(ranking: Ranking, key: str, *, sliced: bool) -> dict[str, np.ndarray]:
    """Return the runs' scores at each value of the key, as it is spelt. It is one NaN where all diverged."""
    overall, scores = ranking.select(), {}
    for value, candidates in ranking.by_value(key).items():
        if sliced and overall:
            candidates = [each for each in candidates if _others(each, key) == _others(overall.best, key)]
        if candidates:
            chosen = ranking.select(candidates)
            runs = chosen.scores(ranking.metric, ranking.by) if chosen else np.empty(0)
            scores[value] = runs if len(runs) else np.array([np.nan])
    return scores


def _others(candidate: Candidate, key: str) -> dict[str, Any]:
    return {name: value for name, value in candidate.parameters.items() if name != key}


def _panel(axes: Axes, rankings: Sequence[Ranking], key: str, band: str, sliced: bool) -> None:
    sweeping = [ranking for ranking in rankings if key in ranking.swept()]
    places = _places(axes, [each.parameters[key] for ranking in sweeping for each in ranking.tried()])
    heights, legend = [], {}
    for colour, ranking in enumerate(rankings):
        name = ranking.name
        if key in ranking.swept():
            scores = scores_along(ranking, key, sliced=sliced)
            within = bands.range_of(ranking.metric, ranking)
            points = (
                (places[value], runs.mean(), *(bands.band(runs, band, within) or (np.nan, np.nan)))
                for value, runs in scores.items()
            )
            x, y, low, high = np.array(sorted(points)).T
            if ranking.lower:  # The band of a setting that has blown up would cover the panel.
                high[(y > _HEADROOM * np.fmin.reduce(y)) & (high > 1.5 * y)] = np.nan
            legend[name] = draw(axes, Line(name, x, y, (low, high)), colour, marker="o")
            mark_diverged(axes, x[np.isnan(y)], colour, on_top=ranking.lower)
            heights.append(y)
        elif baseline := ranking.select():
            heights.append(baseline.scores(ranking.metric, ranking.by).mean(keepdims=True))
            legend[name] = axes.axhline(heights[-1][0], color=f"C{colour}", linestyle=":")
    first, bests = rankings[0], [np.nanmin(y) for y in heights if np.isfinite(y).any()]
    if first.lower and bests and max(bests) > 0:
        scale(axes, np.concatenate(heights), _HEADROOM * max(bests))
    axes.set(title=first.subject, xlabel=key, ylabel=f"{first.metric} ({first.by})")
    axes.legend(legend.values(), legend)


def _places(axes: Axes, values: list[Any]) -> dict[str, float]:
    """Place the values: numbers by size, on a logarithmic axis if they spread, and others in a row."""
    if not all(type(value) in (int, float) for value in values):
        names = list(dict.fromkeys(map(spell, values)))
        axes.set_xticks(range(len(names)), names)
        return {name: place for place, name in enumerate(names)}
    if min(values) > 0 and max(values) >= 8 * min(values):
        axes.set_xscale("log", base=2 if all(np.log2(value).is_integer() for value in values) else 10)
        axes.xaxis.set_major_formatter("{x:.3g}")
        axes.xaxis.set_minor_formatter("")
    return {spell(value): value for value in values}

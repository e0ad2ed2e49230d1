"""A run's curves: its strength at each evaluation, and its training metrics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from sparring.grouping import group_by_key
from sparring.reporting import wording
from sparring.reporting.readings import Readings
from sparring.reporting.views.panels import Panel, lines, series
from sparring.storage.journal import Row

MOST_SERIES = 8
SCORE_AXIS: dict[str, Any] = {"range": (0, 1), "level": 0.5}

_POINTS, _SPEED_POINTS, _MOST_OTHERS = 100, 40, 12
_CHARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "score": ("Score in training, by opponent", SCORE_AXIS | {"named": True}),
    "wins": ("Games won by each team", {"range": (0, 1)}),
    "return": ("Return", {}),
    "length": ("Game length", {}),
    "truncated": ("Games cut off", {"range": (0, 1)}),
    "ppo/entropy": ("Entropy", {"range": (0, 0)}),
    "sac/entropy": ("Entropy", {"range": (0, 0)}),
    "ppo/policy": ("Policy loss", {}),
    "ppo/value": ("Value loss", {}),
    "dqn/error": ("Q loss", {}),
    "sac/error": ("Q loss", {}),
    "sac/temperature": ("Temperature", {}),
    "nfsp/cross_entropy": ("Average policy's loss", {}),
    "ppo/kl": ("KL from the old policy", {"range": (0, 0)}),
    "ppo/clipped": ("Ratios clipped", {"range": (0, 0)}),
    "elo": ("Online Elo", {}),
    "skill/mu": ("Online skill, μ", {}),
    "skill/sigma": ("Its uncertainty, σ", {"range": (0, 0)}),
}
"""A key is a metric's name, or the start of it. Any other metric gets a chart under its own name."""
_OF_THE_GAME = ("wins", "length", "truncated")
_SHOWN_ELSEWHERE = (
    *("steps", "seconds", "games", "population_size", "learning_rate", "utility", "score/team_"),
    *("rating", "evaluation", "exploitability"),
)

Points = list[tuple[float, float]]


def strength(readings: Readings) -> list[Panel | None]:
    learners = [name for name in readings.status.learners if readings.evaluated(name, "rating")]
    named = {name: "mixture" if readings.delivers_mixture else name for name in learners[:MOST_SERIES]}
    scores = (
        series(_label(label if len(named) > 1 else "", wording.short_name(bot)), points)
        for name, label in named.items()
        for bot, points in bot_scores(readings, name).items()
    )
    rated = (series(label, ratings(readings, name)) for name, label in named.items())
    gain = f"What a best response gains, in the game's utility. {exploitability_scale(readings)}"
    band = "The random bot is at 0. The band is the 95% interval, and a change within it may be chance."
    reach = min(0.5, readings.score_spread)
    axis: dict[str, Any] = {"named": True, "range": (0.5 - reach, 0.5 + reach), "level": 0.5}
    return [
        lines("Exploitability", [series("exploitability", readings.exploitabilities)], gain, log=True),
        lines("Rating", rated, band, range=(0, 0)),
        lines("Score against the bots", islice(scores, MOST_SERIES), readings.score_counts, **axis),
    ]


def exploitability_scale(readings: Readings) -> str:
    random = readings.random_exploitability
    also = "" if random is None else f", and random play {abs(round(random, 6)):.3g}"
    return f"An equilibrium has 0{also}."


def ratings(readings: Readings, learner: str) -> list[tuple[int, float, float, float]]:
    """Return the steps, the rating and the ends of its interval, at each evaluation."""
    columns = (readings.evaluated(learner, key) for key in ("rating", "rating_low", "rating_high"))
    return [(steps, value, low, high) for (steps, value), (_, low), (_, high) in zip(*columns, strict=False)]


def bot_scores(readings: Readings, learner: str) -> dict[str, Points]:
    history = readings.evaluated(learner, "scores")
    return group_by_key((bot, (steps, score)) for steps, scores in history for bot, score in scores.items())


def training(readings: Readings) -> list[Panel | None]:
    charts = _metric_curves(readings)
    others = sorted(charts.keys() - _CHARTS.keys())[:_MOST_OTHERS]
    panels = [lines("Steps a second", [series("speed", _speeds(readings.rows))], range=(0, 0))]
    for chart in (*(name for name in _CHARTS if name in charts), *others):
        title, axis = _CHARTS.get(chart, (chart, {}))
        curves = dict(islice(charts[chart].items(), MOST_SERIES))
        if chart != "truncated" or any(value for points in curves.values() for _, value in points):
            total = len(charts[chart])
            note = f"The first {len(curves)} of {total}." if total > len(curves) else ""
            drawn = (series(name, smoothed(each)) for name, each in curves.items())
            panels.append(lines(title, drawn, note, **axis))
    return panels


def _metric_curves(readings: Readings) -> dict[str, dict[str, Points]]:
    """Return the curves by chart, and then by the name of the series."""
    columns: dict[tuple[str, str], Points] = defaultdict(list)
    is_crowded = len(readings.status.learners) > 2  # Each against each would be more than a chart can hold.
    hidden = (*_SHOWN_ELSEWHERE, "score/@", "score/self") if is_crowded else _SHOWN_ELSEWHERE
    for row in readings.rows:
        learner, steps = row.get("learner", ""), row["steps"]
        for key, value in row.items():
            if not (isinstance(value, str) or key.startswith(hidden)):
                columns["" if key.startswith(_OF_THE_GAME) else learner, key].append((steps, value))
    charts: dict[str, dict[str, Points]] = defaultdict(dict)
    for (learner, key), points in sorted(columns.items()):
        chart = next((name for name in _CHARTS if key == name or key.startswith(f"{name}/")), key)
        part = wording.short_name(key.removeprefix(chart).removeprefix("/"))
        charts[chart][_label(learner if len(readings.status.learners) > 1 else "", part) or chart] = points
    return charts


def smoothed(points: Points) -> Sequence[Sequence[float]]:
    """Average neighbouring points, so that a long run has no more of them than a short one."""
    if len(points) <= _POINTS:
        return points
    starts = np.arange(0, len(points), -(-len(points) // _POINTS))
    return (np.add.reduceat(np.array(points), starts) / np.diff(starts, append=len(points))[:, None]).tolist()


def _speeds(rows: Iterable[Row]) -> Points:
    clock = [(row["steps"], row["seconds"]) for row in rows if "seconds" in row]
    marks = pairwise(clock[:: max(1, len(clock) // _SPEED_POINTS)])
    return [(steps, (steps - before) / (now - then)) for (before, then), (steps, now) in marks if now > then]


def _label(*parts: str) -> str:
    """Join the parts of a label, each once, since a learner is often named after its role."""
    return ": ".join(dict.fromkeys(part for part in parts if part))

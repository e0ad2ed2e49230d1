"""The charts of a run's training metrics. Its algorithm's are known only by the stored description."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice, pairwise
from typing import Any

from sparring.algorithms.description import Metric
from sparring.reporting import wording
from sparring.reporting.readings import Readings
from sparring.reporting.views.curves import MOST_SERIES, SCORE_AXIS, Points, label, smoothed
from sparring.reporting.views.panels import Panel, facts, lines, series
from sparring.storage.journal import Row

AXES: dict[str, dict[str, Any]] = {
    "linear": {},
    "from_zero": {"range": (0, 0)},
    "share": {"range": (0, 1)},
    "log": {"log": True},
}
"""These are the axes for each `Metric.scale`."""
RETURN = Metric("Return", "The learner's mean sum of rewards in a game, with any shaping.")

_SPEED_POINTS, _MOST_OTHERS = 40, 12
_OF_GAMES = {
    "score": Metric("Score in training, by opponent", "The learner's mean score in its training games."),
    "wins": Metric(
        "Games won by each team", "The share in which it finished first alone, whoever played it.", "share"
    ),
    "return": RETURN,
    "length": Metric("Game length", "The mean number of steps in a game."),
    "truncated": Metric("Games cut off", "The share of games that reached the time limit.", "share"),
}
_OF_RATINGS = {
    "elo": Metric("Online Elo", "It moves with every training game, and so depends on the opponents."),
    "skill/mu": Metric("Online skill, μ", "The OpenSkill rating from the training games."),
    "skill/sigma": Metric("Its uncertainty, σ", "The standard deviation of that rating.", "from_zero"),
}
_OF_NO_LEARNER = ("wins", "length", "truncated")
_SHOWN_ELSEWHERE = (
    *("steps", "seconds", "games", "population_size", "learning_rate", "utility"),
    *("rating", "rating_low", "rating_high", "evaluation", "exploitability"),
)


def training(readings: Readings) -> list[Panel | None]:
    """Draw every metric that has a meaning and the first few others, and list the latest of the rest."""
    known = _OF_GAMES | readings.description.metrics | _OF_RATINGS
    charts = _curves(readings, known)
    if not any(value for points in charts.get("truncated", {}).values() for _, value in points):
        charts.pop("truncated", None)
    others = sorted(charts.keys() - known.keys())
    drawn = known | {name: Metric(name, "") for name in others[:_MOST_OTHERS]}
    rest = {
        label(name, part): f"{points[-1][1]:.4g}"
        for name in others[_MOST_OTHERS:]
        for part, points in charts[name].items()
    }
    return [
        lines("Steps a second", [series("speed", _speeds(readings.rows))], range=(0, 0)),
        *(_chart(name, metric, charts[name]) for name, metric in drawn.items() if name in charts),
        facts("Other metrics", rest, "Their latest values."),
    ]


def _chart(name: str, metric: Metric, curves: Mapping[str, Points]) -> Panel | None:
    axis = SCORE_AXIS | {"named": True} if name == "score" else AXES[metric.scale]
    drawn = (series(part, smoothed(points)) for part, points in islice(curves.items(), MOST_SERIES))
    cut = f"These are the first {MOST_SERIES} of {len(curves)}." if len(curves) > MOST_SERIES else ""
    return lines(metric.title, drawn, wording.sentences(metric.meaning, cut), **axis)


def _curves(readings: Readings, known: Iterable[str]) -> dict[str, dict[str, Points]]:
    """Return the curves by chart, and then by the name of the series."""
    columns: dict[tuple[str, str], Points] = defaultdict(list)
    for row in readings.rows:
        for key, value in row.items():
            if not isinstance(value, str):
                columns[key, row.get("learner", "")].append((row["steps"], value))
    learners = len(readings.status.learners)
    # With over two learners, each against each would be more than a chart can hold.
    hidden = ("score/team_", "score/@", "score/self") if learners > 2 else ("score/team_",)
    charts: dict[str, dict[tuple[str, str], Points]] = defaultdict(lambda: defaultdict(list))
    for (key, learner), points in sorted(columns.items()):
        chart = _longest_covering([*known, *_SHOWN_ELSEWHERE], key)
        if chart not in _SHOWN_ELSEWHERE and not key.startswith(hidden):
            whose = learner if learners > 1 and chart not in _OF_NO_LEARNER else ""
            charts[chart][whose, key.removeprefix(chart).removeprefix("/")] += points
    return {chart: _labelled(chart, curves) for chart, curves in charts.items()}


def _labelled(chart: str, curves: Mapping[tuple[str, str], Points]) -> dict[str, Points]:
    names = wording.short_names(part for _, part in curves)
    return {label(whose, names[part]) or chart: sorted(each) for (whose, part), each in curves.items()}


def _longest_covering(names: Iterable[str], key: str) -> str:
    """Return the longest of the names that is the key or one of its first parts, or else the key."""
    return max((name for name in names if f"{key}/".startswith(f"{name}/")), key=len, default=key)


def _speeds(rows: Iterable[Row]) -> Points:
    clock = [(row["steps"], row["seconds"]) for row in rows if "seconds" in row]
    marks = pairwise(clock[:: max(1, len(clock) // _SPEED_POINTS)])
    return [(steps, (steps - before) / (now - then)) for (before, then), (steps, now) in marks if now > then]

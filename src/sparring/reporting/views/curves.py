"""A run's curves of strength, with a point for each evaluation."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from sparring.grouping import group_by_key
from sparring.reporting import wording
from sparring.reporting.readings import Readings
from sparring.reporting.views.panels import Cell, Panel, lines, series, stack, table

MOST_SERIES = 8
SCORE_AXIS: dict[str, Any] = {"range": (0, 1), "level": 0.5}

_POINTS = 100

Points = list[tuple[float, float]]


def strength(readings: Readings) -> list[Panel | None]:
    learners = [name for name in readings.status.learners if readings.evaluated(name, "rating")]
    named = {name: "mixture" if readings.delivers_mixture else name for name in learners[:MOST_SERIES]}
    scores = (
        series(label(shown if len(named) > 1 else "", bot), points)
        for name, shown in named.items()
        for bot, points in bot_scores(readings, name).items()
    )
    rated = (series(shown, ratings(readings, name)) for name, shown in named.items())
    counts = wording.sentences(readings.score_counts, readings.rated_as)
    gain = f"What a best response gains, in the game's utility. {exploitability_scale(readings)}"
    band = "The random bot is at 0. The band is the 95% interval, and a change within it may be chance."
    reach = min(0.5, readings.score_spread)
    axis: dict[str, Any] = {"named": True, "range": (0.5 - reach, 0.5 + reach), "level": 0.5}
    return [
        lines("Exploitability", [series("exploitability", readings.exploitabilities)], gain, log=True),
        lines("Rating", rated, wording.sentences(band, readings.rated_as), range=(0, 0)),
        lines("Score against the bots", islice(scores, MOST_SERIES), counts, **axis),
        *_places(readings, learners[:MOST_SERIES]),
    ]


def _places(readings: Readings, learners: Sequence[str]) -> Iterator[Panel | None]:
    """Show where each learner finishes among copies of each bot, and how that has changed for the first."""
    histories = {name: found for name in learners if (found := readings.evaluated(name, "places"))}
    if not (histories and readings.spec):
        return
    places = [wording.ordinal(place + 1) for place in range(readings.spec.num_teams)]
    note = (
        f"Ties split their places, and an equal player would have {1 / len(places):.0%} of each. "
        "An evaluation may have few games, and sparring rate adds to the last."
    )
    rows: list[dict[str, Cell]] = [
        {"Learner": name if len(histories) > 1 else "", "Against": short}
        | {place: {"text": f"{x:.1%}", "share": x} for place, x in zip(places, latest[bot], strict=False)}
        for name, (*_, (_, latest)) in histories.items()
        for bot, short in wording.short_names(latest).items()
    ]
    history = next(iter(histories.values()))
    bot = list(history[-1][1])[-1]
    shares = [(steps, dict(zip(places, each[bot], strict=False))) for steps, each in history if bot in each]
    shades = {place: 1 - index / (len(places) - 1) for index, place in enumerate(places)}
    yield stack(f"Places against {wording.short_name(bot)}", note, shares, shades)
    yield table("Finishing places", rows, note)


def exploitability_scale(readings: Readings) -> str:
    random = readings.random_exploitability
    also = "" if random is None else f", and random play {abs(round(random, 6)):.3g}"
    return f"An equilibrium has 0{also}."


def ratings(readings: Readings, learner: str) -> list[tuple[int, float, float, float]]:
    """Return the steps, the rating and the ends of its interval, at each evaluation."""
    columns = (readings.evaluated(learner, key) for key in ("rating", "rating_low", "rating_high"))
    return [(steps, value, low, high) for (steps, value), (_, low), (_, high) in zip(*columns, strict=False)]


def bot_scores(readings: Readings, learner: str) -> dict[str, Points]:
    """Return the learner's scores against each bot, under the bot's short name."""
    history = readings.evaluated(learner, "scores")
    by_bot: dict[str, Points] = group_by_key(
        (bot, (steps, score)) for steps, scores in history for bot, score in scores.items()
    )
    return {short: by_bot[bot] for bot, short in wording.short_names(by_bot).items()}


def smoothed(points: Points) -> Sequence[Sequence[float]]:
    """Average neighbouring points, so that a long run has no more of them than a short one."""
    if len(points) <= _POINTS:
        return points
    starts = np.arange(0, len(points), -(-len(points) // _POINTS))
    return (np.add.reduceat(np.array(points), starts) / np.diff(starts, append=len(points))[:, None]).tolist()


def label(*parts: str) -> str:
    """Join the parts of a label, each once, since a learner is often named after its role."""
    return ": ".join(dict.fromkeys(part for part in parts if part))

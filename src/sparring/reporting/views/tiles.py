"""The figures at the top of a run's page, the surest first."""

import math
from collections.abc import Iterator

from sparring.reporting import wording
from sparring.reporting.readings import Readings
from sparring.reporting.views import curves
from sparring.reporting.views.panels import Tile
from sparring.runs.records import Rating

_MOST_BOTS = 3


def tiles(readings: Readings) -> Iterator[Tile]:
    status, learner = readings.status, next(iter(readings.status.learners), "")
    if (exploitability := readings.exploitability) is not None:
        yield Tile("Exploitability", f"{exploitability:.3g}", note=curves.exploitability_scale(readings))
    for _, value, low, high in curves.ratings(readings, learner)[-1:]:
        whose = f" of {learner}" if len(readings.status.learners) > 1 and not readings.is_psro else ""
        doubt = _doubt(readings, learner, Rating(value=value, low=low, high=high))
        yield Tile(f"Rating{whose}", str(round(value)), f"± {(high - low) / 2:.0f}", doubt)
    for index, (bot, points) in enumerate(list(curves.bot_scores(readings, learner).items())[-_MOST_BOTS:]):
        note = "" if index else readings.score_counts
        yield Tile(f"Against {wording.short_name(bot)}", f"{points[-1][1]:.2f}", note=note)
    yield Tile("Population", f"{status.population_size:,}", "frozen")
    if status.steps_per_second:
        yield Tile("Speed", wording.amount(status.steps_per_second), "steps/s")
    yield Tile("Time", wording.duration(max(status.seconds, readings.rows[-1].get("seconds", 0))))


def _doubt(readings: Readings, learner: str, rating: Rating) -> str:
    """Say so if the rating's interval shows no gain on the random bot, or on the first weights."""
    if doubt := wording.doubt(rating.low, rating.high):
        is_sound = readings.exploitability is not None and readings.exploitability <= readings.good_enough
        return (
            f"{doubt.capitalize()}{', which an equilibrium need not be' * (is_sound and rating.high >= 0)}."
        )
    members = readings.run.members
    founder = next(
        (each for each in members if each.learner == learner and not each.steps and each.rated), None
    )
    first = None if founder is None or readings.is_psro else readings.run.rating(founder.number)
    if first and rating.value - first.value <= math.hypot(
        rating.high - rating.value, first.high - first.value
    ):
        return (
            f"Not clearly above its first weights, at {wording.rating(first.value, first.low, first.high)}."
        )
    return ""

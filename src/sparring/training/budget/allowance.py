"""An allowance is what a budget of time comes to, once a trial has measured the run's costs."""

import logging
import time
from typing import NamedTuple

from sparring.compiling import Compilations
from sparring.durations import parse_duration
from sparring.errors import require
from sparring.runs.records import Hardware
from sparring.training.budget.trial import OpenDispatcher, measure
from sparring.training.config.setup import Setup, paced

logger = logging.getLogger("sparring")

_AIM = 0.98
"""A run aims to end at this share of its budget."""
_ENDING = 1.0
"""These seconds are kept for the report, and for the process to exit."""
_GRACE = 0.1
"""A run that proves slower than its trial is stopped when it is over its budget by this share."""
_NOTABLE = 0.25
"""The user is told if compiling has taken this share of the budget."""


class Allowance(NamedTuple):
    steps: int
    hardware: Hardware | None
    """The steps fit only on the hardware that was timed."""
    deadline: float
    """At this `time.monotonic`, the run is to stop even if it has steps left."""


def allowance(setup: Setup, open_dispatcher: OpenDispatcher, budget: str, began: float) -> Allowance:
    """Find the steps that a run can make if it is to end when the budget has passed since `began`."""
    seconds = parse_duration(budget)
    with Compilations() as compilations:
        costs, hardware = measure(setup, open_dispatcher, seconds)
    now, compiling = time.monotonic(), compilations.take()
    left = began + _AIM * seconds - _ENDING - now
    steps = costs.steps_within(left, lambda steps: paced(setup, steps))
    end = now + costs.of(paced(setup, steps), steps)
    if end > began + seconds:
        message = "A budget of %s is too short. Starting took %.0f s, so the run makes only one update."
        logger.warning(message, budget, now - began)
    if compiling > _NOTABLE * seconds:
        message = "Compiling took %.0f s of the %s. The command keeps that code, so a second run loses less."
        logger.warning(message, compiling, budget)
    return Allowance(steps, hardware, max(end, began + seconds) + _GRACE * seconds)


def require_timeable(setup: Setup) -> None:
    """Refuse a run whose first steps say little about the time that its later ones take."""
    experiment, first = setup.experiment, setup.stages[0]
    instead = "Give steps, and add --seconds for a limit on the time."
    require(experiment.algorithm != "cfr", "budget", "cfr ends at its target. To stop sooner, add --seconds.")
    slows = f"each step of an oracle takes longer than the last. {instead}"
    require(not experiment.has_oracles, "budget", slows)
    for stage in setup.stages:
        alike = (stage.roles, stage.settings.args) == (first.roles, first.settings.args)
        differs = f"the stage {stage.settings.name} has other learners, roles or arguments than the first"
        require(alike, "budget", f"{differs}, and so a speed of its own. {instead}")

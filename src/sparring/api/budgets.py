"""`--budget` of `train` and `resume`."""

import sys
from datetime import timedelta
from functools import partial

from sparring.api.workers import WorkerOptions
from sparring.durations import parse_duration
from sparring.errors import InputError
from sparring.runs.records import Hardware
from sparring.training.budget.allowance import Allowance, allowance, require_timeable
from sparring.training.config.setup import Setup

Budget = str | float | timedelta
"""A budget is a time with its unit, such as `"10min"`, or in Python a number of seconds."""


def spelled(budget: Budget | None, steps: object) -> str | None:
    """Check the argument, and write it as an experiment does."""
    if budget is None:
        return None
    if steps is not None:
        raise InputError("--budget decides the steps. Give either --budget or --steps.")
    if isinstance(budget, timedelta):
        budget = budget.total_seconds()
    text = f"{budget:.3f}".rstrip("0").rstrip(".") + "s" if type(budget) in (int, float) else str(budget)
    try:
        parse_duration(text)
    except ValueError as error:
        raise InputError(f"--budget {budget}: {error}") from error
    return text


def measured(
    setup: Setup, where: WorkerOptions, before: Hardware | None, budget: str, began: float, progress: bool
) -> Allowance:
    """Time a trial where the run is to train, and give what the budget allows."""
    require_timeable(setup)
    if progress:
        print(f"Timing a trial, to find the steps that fit in {budget}", file=sys.stderr, flush=True)
    return allowance(setup, partial(where.dispatcher, before=before), budget, began)

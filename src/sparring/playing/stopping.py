"""Very long evaluation games are given up when the process has been asked to stop.

Signals reach a whole process, so the request is kept for the whole process. Games of a usual length are
always played out, which keeps a stopped and resumed run equal to an unbroken one.
"""

import math
import time

LONG_GAME = 1000
_GRACE_SECONDS = 3.0

_deadline = math.inf


class GivenUpError(Exception):
    """Games were left unfinished, so that the run can be saved."""


def request() -> None:
    """Give long games a few more seconds."""
    global _deadline
    _deadline = min(_deadline, time.monotonic() + _GRACE_SECONDS)


def withdraw() -> None:
    global _deadline
    _deadline = math.inf


def give_up_if_due(steps: int = LONG_GAME) -> None:
    """Raise `GivenUpError` if games that have lasted so many steps should be left."""
    if steps >= LONG_GAME and time.monotonic() > _deadline:
        raise GivenUpError

"""This module reads a length of time as people type it, and knows when the command began."""

import re
import time

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}
_PART = r"(\d{1,9}(?:\.\d+)?) ?([a-z]+) ?"
_ON_A_CLOCK = r"(\d{1,4}):([0-5]\d):([0-5]\d)"

_command_began: float | None = None


def parse_duration(value: object) -> float:
    """Give the seconds in `90s`, `10min`, `1.5 hours`, `1h30m` or `1:30:00`."""
    text = str(value).strip()
    if re.fullmatch(r"[\d._]+ ?[MkK]", text):
        raise ValueError("looks like a number of steps. Give it as steps, or write a time such as 10min")
    if found := re.fullmatch(_ON_A_CLOCK, text):
        text = "{}h{}m{}s".format(*found.groups())
    parts = re.findall(_PART, text.lower()) if re.fullmatch(f"({_PART})+", text.lower()) else []
    if not parts or any(unit not in _UNITS for _, unit in parts):
        raise ValueError("should be a time with its unit, such as 90s, 10min or 1h30min")
    if not (seconds := sum(float(number) * _UNITS[unit] for number, unit in parts)):
        raise ValueError("should be above 0")
    return seconds


def begin_command() -> None:
    """Note the time before the command imports anything slow."""
    global _command_began
    _command_began = time.monotonic()


def began() -> float:
    """Give the `time.monotonic` at which the command began. In a program of the user's, it is now."""
    return time.monotonic() if _command_began is None else _command_began

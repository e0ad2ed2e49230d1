"""A log is a JSON Lines file with one decision on each line."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from pydantic_core import from_json

from sparring.demonstrations.recorded import Recorded
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spec import GameSpec

SUFFIX = ".jsonl"
KEYS = Recorded._fields[1:]
_LONGEST_LINE = 64 << 20


def read_log(path: Path, spec: GameSpec | None) -> Iterator[Recorded]:
    """Read the decisions of a log, in any encoding of Unicode. Empty lines and other keys are left out."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="replace") as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
            # Files that were joined end to end have a byte-order mark where each began.
            if text := line.strip("\ufeff \t\n"):
                try:
                    yield Recorded(f"line {number}", *_values(text, line))
                except ValueError as error:
                    raise InputError(f"{path}, line {number}: {error}") from error


def write_decision(
    file: TextIO, spec: GameSpec, game: int, seat: int, observation: Any, legal: Any, action: Any
) -> None:
    """Add a line to a log, from a decision as a batch of games holds it."""
    role = spec.role(spec.seats[seat].role)
    native = spaces.unflatten(role.observation, observation), legal, role.layout.to_native(action)
    line = dict(zip(KEYS, (game, seat, *native), strict=True))
    file.write(json.dumps(line, separators=(",", ":"), default=_plain, allow_nan=False) + "\n")


def _plain(array: np.ndarray | np.generic) -> Any:
    return array.tolist()


def _values(text: str, line: str) -> list[Any]:
    try:
        found = from_json(text)
    except ValueError as error:
        if len(line) >= _LONGEST_LINE:
            raise ValueError(f"it is longer than the limit of {_LONGEST_LINE >> 20} MiB.") from error
        if text.startswith("{") and not line.endswith("\n"):
            raise ValueError("the file ends in the middle of it. Delete that last line.") from error
        cause = str(error).replace("line 1 ", "")
        raise ValueError(f"it is not JSON ({cause}). A log has one whole object on each line.") from error
    if missing := [key for key in KEYS if not isinstance(found, dict) or key not in found]:
        raise ValueError(f"it lacks `{missing[0]}`. A decision is an object with the keys {', '.join(KEYS)}.")
    for key in ("game", "seat"):
        if type(found[key]) not in (int, str):
            raise ValueError(
                f"`{key}` should be a whole number or a text, and is {json.dumps(found[key]):.60}."
            )
    return [found[key] for key in KEYS]

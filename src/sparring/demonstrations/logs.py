"""A log is a JSON Lines file with one decision on each line."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from sparring.demonstrations.recorded import Recorded
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.storage.atomic import remove, writing

SUFFIX = ".jsonl"
KEYS = Recorded._fields[1:]
_LONGEST_LINE = 64 << 20


class Decision(NamedTuple):
    """This is a seat's decision, in the arrays that a batch of games holds."""

    seat: int
    observation: np.ndarray
    legal: np.ndarray
    action: Any


class LogWriter:
    """A writer makes a new log, and never replaces one. Closing it removes a log that is empty."""

    def __init__(self, path: Path, spec: GameSpec) -> None:
        self.path, self._spec, self.decisions = path, spec, 0
        with writing(path):
            self._file = path.open("xb")

    def add(self, game: int, decisions: Iterable[Decision]) -> None:
        """Write some decisions of a game, at once, so that an interruption leaves whole lines."""
        lines = [self._line(game, decision) for decision in decisions]
        with writing(self.path):
            self._file.write("".join(lines).encode())
            self._file.flush()
        self.decisions += len(lines)

    def close(self) -> None:
        with writing(self.path):
            self._file.close()
        if not self.path.stat().st_size:
            remove(self.path)

    def _line(self, game: int, decision: Decision) -> str:
        seat, observation, legal, action = decision
        role = self._spec.role(self._spec.seats[seat].role)
        native = spaces.unflatten(role.observation, observation), legal, role.layout.to_native(action)
        line = dict(zip(KEYS, (game, seat, *native), strict=True))
        return json.dumps(line, separators=(",", ":"), default=lambda array: array.tolist()) + "\n"


def read_log(path: Path, spec: GameSpec | None) -> Iterator[Recorded]:
    """Read the decisions of a log, in any encoding of Unicode. Empty lines and other keys are left out."""
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    with path.open(encoding=encoding, errors="replace") as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
            # Files that were joined end to end have a byte-order mark where each began.
            if text := line.strip("\ufeff \t\n"):
                try:
                    yield Recorded(f"line {number}", *_values(text, line))
                except ValueError as error:
                    raise InputError(f"{path}, line {number}: {error}") from error


def _values(text: str, line: str) -> list[Any]:
    try:
        found = from_json(text)
    except ValueError as error:
        if len(line) >= _LONGEST_LINE:
            raise ValueError(f"it is longer than the limit of {_LONGEST_LINE >> 20} MiB.") from error
        if text.startswith("{") and not line.endswith("\n") and "EOF" in str(error):
            raise ValueError("the file ends in the middle of it. Delete that last line.") from error
        cause = str(error).replace("line 1 ", "")
        raise ValueError(f"it is not JSON ({cause}). A log has one whole object on each line.") from error
    if missing := [key for key in KEYS if not isinstance(found, dict) or key not in found]:
        raise ValueError(f"it lacks `{missing[0]}`. A decision is an object with the keys {', '.join(KEYS)}.")
    for key in ("game", "seat"):
        if isinstance(found[key], float) and found[key].is_integer():  # Some languages have no other numbers.
            found[key] = int(found[key])
        if type(found[key]) not in (int, str):
            raise ValueError(
                f"`{key}` should be a whole number or a text, and is {json.dumps(found[key]):.60}."
            )
    if "\ufffd" in str(found["game"]):  # Two games whose names cannot be read would pass for one.
        raise ValueError("`game` has letters that cannot be read. Save the file as UTF-8.")
    return [found[key] for key in KEYS]

"""This module writes JSON that every parser accepts. The standard has no NaN or Infinity."""

import dataclasses
import json
from typing import Any


def to_json(data: Any, *, indent: int | None = None) -> str:
    """Return the JSON of plain data and dataclasses, with null for each number that is not finite."""
    finite = json.loads(json.dumps(data, default=dataclasses.asdict), parse_constant=lambda _: None)
    return json.dumps(finite, indent=indent, separators=None if indent else (",", ":"))

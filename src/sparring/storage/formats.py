"""Every file states the version of its format, and any JSON in it is what every parser accepts."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.errors import InputError

FORMAT_VERSION = 2


def check_format(header: Mapping[str, Any], kind: str, path: Path | str) -> None:
    """Refuse a file unless its header's `kind` is the one wanted and its `format` is known."""
    found, version = (header.get(key) if isinstance(header, Mapping) else None for key in ("kind", "format"))
    if not isinstance(found, str) or type(version) is not int or version < 1:
        raise InputError(f"{path} is not a Sparring {kind} file.")
    if found != kind:
        raise InputError(f"{path} is a Sparring {found} file, not the {kind} file that is needed here.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, from a newer Sparring; this one reads up to format "
            f"{FORMAT_VERSION}. Upgrade Sparring to open it."
        )


def to_json(data: Any, *, indent: int | None = None) -> str:
    """Return the JSON of plain data and dataclasses. The standard has no NaN or Infinity, so each is null."""
    finite = json.loads(json.dumps(data, default=dataclasses.asdict), parse_constant=lambda _: None)
    return json.dumps(finite, indent=indent, separators=None if indent else (",", ":"))

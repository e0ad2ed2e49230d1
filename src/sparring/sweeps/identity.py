"""What makes two settings the same, and how a setting is named in a path."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

ID_LENGTH = 16
_LONGEST_NAME = 100

Outline = dict[str, Any] | None
"""Some keys of nested data, each with the outline of its value. None stands for a whole value."""


def canonical(value: Any, names: Mapping[str, str] | None = None) -> Any:
    """Plain data in which 1.0 is 1, and any key or text in `names` has its other name."""

    def plain(item: Any) -> Any:
        whole = isinstance(item, float) and item.is_integer() and abs(item) < 2**63
        return int(item) if whole else (names or {}).get(item, item)

    return _mapped(value, plain)


def renamed(value: Any, names: Mapping[str, str]) -> Any:
    """Plain data in which any key or text in `names` has its other name."""
    return _mapped(value, lambda item: names.get(item, item))


def outline_of(value: Any) -> Outline:
    section = as_section(value)
    return None if section is None else {key: outline_of(item) for key, item in section.items()}


def joined(first: Outline, second: Outline) -> Outline:
    """The keys of both."""
    if first is None or second is None:
        return None
    return {key: joined(first.get(key, {}), second.get(key, {})) for key in first | second}


def part_of(value: Any, outline: Outline) -> Any:
    """What the data has at the outline's keys."""
    if outline is None or (section := as_section(value)) is None:
        return value
    return {key: part_of(section[key], inner) for key, inner in outline.items() if key in section}


def digest(value: Any) -> str:
    """A short hash of plain data that ignores the order of keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:ID_LENGTH]


def flatten(section: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested sections as dotted keys, in their order."""
    flat: dict[str, Any] = {}
    for key, value in section.items():
        nested = isinstance(value, Mapping) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def spell(value: Any) -> str:
    """A value as one would type it after `--set KEY=`."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def label(parameters: Mapping[str, Any], separator: str = " ") -> str:
    return separator.join(f"{key}={spell(value)}" for key, value in parameters.items())


def path_name(text: str) -> str:
    """Any text as one part of a path, which no shell or file system treats specially."""
    plain = re.sub(r"[^\w.,=+-]+", "_", text).lstrip("._-")
    return plain.encode()[:_LONGEST_NAME].decode(errors="ignore").rstrip("._") or "setting"


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    return [_mapped(item, change) for item in value] if isinstance(value, list | tuple) else change(value)


def as_section(value: Any) -> Mapping[str, Any] | None:
    """A list of sections, such as the stages, counts as a section whose keys are its positions."""
    if isinstance(value, list) and all(isinstance(item, Mapping) for item in value):
        return {str(position): item for position, item in enumerate(value)}
    return value if isinstance(value, Mapping) else None

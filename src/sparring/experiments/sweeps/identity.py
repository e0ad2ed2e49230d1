"""What makes two settings the same, and how a setting is named in a path."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

ID_LENGTH = 16
_LONGEST_NAME = 100


def canonical(value: Any, renamed: Mapping[str, str] | None = None) -> Any:
    """Plain data in which 1.0 is 1, and any key or text in `renamed` has its other name."""
    if isinstance(value, Mapping):
        return {canonical(key, renamed): canonical(item, renamed) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [canonical(item, renamed) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return renamed.get(value, value) if renamed and isinstance(value, str) else value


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

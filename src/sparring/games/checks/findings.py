"""What a check reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """An error spoils training or ratings. A warning may be the nature of the game."""

    code: str
    severity: Literal["error", "warning"]
    message: str


def error(code: str, message: str) -> Finding:
    return Finding(code, "error", message)


def warning(code: str, message: str) -> Finding:
    return Finding(code, "warning", message)

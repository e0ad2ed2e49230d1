"""What a translation says about the keys that it could not carry over as they are."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Effect = Literal["approximated", "no effect"]


@dataclass(frozen=True)
class Note:
    key: str
    """The key is dotted, and spelt as in the original file. A section stands for all its keys."""
    line: int | None
    effect: Effect
    reason: str


def summary(notes: Iterable[Note]) -> list[str]:
    """Return a sentence for each reason, with the keys that it applies to. Approximations come first."""
    groups: dict[tuple[str, str], list[str]] = {}
    for note in sorted(notes, key=lambda note: note.effect):
        named = note.key if note.line is None else f"{note.key} (line {note.line})"
        groups.setdefault((note.effect, note.reason), []).append(named)
    sentences = (f"{effect}: {', '.join(keys)}: {reason}" for (effect, reason), keys in groups.items())
    return [" ".join(sentence.split()) for sentence in sentences]

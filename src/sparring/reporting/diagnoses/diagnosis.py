"""One thing that is wrong with a run."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "cycling",
    "forgetting",
    "no_progress",
    "entropy_collapse",
    "seat_advantage",
    "timeouts",
    "gate_shut",
    "few_games",
]


@dataclass(frozen=True)
class Diagnosis:
    """A diagnosis names a fault. Scripts can rely on `kind`, and the other fields are for a person."""

    kind: Kind
    summary: str
    evidence: str
    advice: str

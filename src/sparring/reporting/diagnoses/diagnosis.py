"""One thing that is wrong with a run."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "cycling", "forgetting", "no_progress", "entropy_collapse", "seat_advantage", "timeouts", "gate_shut"
]


@dataclass(frozen=True)
class Diagnosis:
    """Scripts can rely on `kind`. The other fields are sentences for a person."""

    kind: Kind
    summary: str
    evidence: str
    advice: str

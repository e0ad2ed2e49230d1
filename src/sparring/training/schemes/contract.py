"""What the population loop asks of a scheme."""

from enum import Enum
from typing import Protocol

import numpy as np

from sparring.policies.weights import Tensors
from sparring.training.schemes.gates import Spell
from sparring.training.schemes.matchmakers import History, Vector


class Restart(Enum):
    ITSELF = "itself"
    FRESH = "fresh"


class Scheme(Protocol):
    """Vectors run over the population's contestants, and so does `record`, a learner's own results."""

    saved: Tensors
    """All the scheme's state, which the run saves and restores."""

    def founders(self) -> list[str]:
        """The learners whose first weights are the population's first members."""

    def turns(self, learners: list[str]) -> list[str]:
        """Those that have something to train on."""

    def shares(self, learner: str, side: int, record: History) -> Vector:
        """The matchmaker: the learner's opponents on a side."""

    def progress(self, learner: str, spell: Spell) -> float | None:
        """How far along its schedules the learner is. None follows the run."""

    def after_update(self, learner: str) -> bool:
        """Note that its weights have changed. False while it may not freeze, which holds its spell at 0."""

    def opens(self, learner: str, spell: Spell, record: History) -> bool:
        """The gate."""

    def after_freeze(self, learner: str, random: np.random.Generator) -> Restart | int:
        """The restart: what it goes on from, which may be a contestant's weights."""

    def answer(self) -> dict[int, Vector] | None:
        """For each side, a mixture of members. None makes the learners the answer. It must change nothing."""

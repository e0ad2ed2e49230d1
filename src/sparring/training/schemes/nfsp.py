"""Neural fictitious self-play (Heinrich and Silver 2016): a response plays the average of its own past.

It is self-play against the current self, by a learner that publishes its average policy.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from sparring.algorithms.settings import Schedule
from sparring.errors import require
from sparring.settings import Count, Fraction, NonNegative
from sparring.training.schemes.matchmakers import Latest, Mixed
from sparring.training.schemes.scheme import Scheme
from sparring.training.schemes.self_play import SelfPlay
from sparring.training.schemes.settings import SchemeSettings, require_no_matchmaker

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm
    from sparring.games.spec import GameSpec
    from sparring.training.config.experiment import Experiment


class NFSPSettings(SchemeSettings):
    """In neural fictitious self-play, a response plays the average of its own past, which is the answer."""

    replays: ClassVar[bool] = True

    kind: Literal["nfsp"] = "nfsp"
    anticipation: Fraction = 0.1
    """In this share of the games, the opponent is the response and not the average."""
    recency: NonNegative = 0.0
    """The average weighs step t by t ^ recency. With 0 it is even, and more forgets the start sooner."""
    capacity: Count = 500_000
    """The reservoir from which the average is learned holds this many decisions."""
    gradient_steps: Count = 8
    """The average policy takes this many gradient steps in each update."""
    minibatch: Count = 256
    """Each of those steps uses this many decisions."""
    learning_rate: Schedule = Field(default_factory=lambda: Schedule(start=3e-3, end=1e-4))
    """This is Adam's step size for the average policy."""

    def build(self) -> Scheme:
        return SelfPlay()

    def resolved(self, experiment: Experiment, spec: GameSpec) -> Experiment:
        is_default = experiment.matchmaker in (Mixed(), Latest())
        require(is_default, "matchmaker", "NFSP plays its own average. Leave this out.")
        require_no_matchmaker(experiment.replace(matchmaker=Mixed()), self.kind)
        return experiment.replace(matchmaker=Latest())

    def wrap(self, algorithm: Algorithm) -> Algorithm:
        from sparring.algorithms.averaging import Averaging

        return Averaging(algorithm, self.capacity, self.gradient_steps, self.minibatch)

    def at(self, progress: float) -> dict[str, float | None]:
        return {"average_rate": self.learning_rate.at(progress), "recency": self.recency}

    def footprint(self, step_bytes: int) -> dict[str, int]:
        return {"capacity": 2 * step_bytes * self.capacity}

    @property
    def playing_share(self) -> float:
        return self.anticipation

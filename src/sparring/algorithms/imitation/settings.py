"""The `imitation` section of an experiment."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sparring.algorithms.settings import Schedule, default_schedule
from sparring.settings import Count, Fraction, NonNegative, Settings

GRADIENT_STEPS = 16
"""An update of `algorithm: imitation` takes so many."""
_FEWEST_STEPS, _PASSES, _MANY_STEPS = 250_000, 6, 10_000_000


def _as_list(files: Any) -> Any:
    return [files] if isinstance(files, str) else files


class ImitationSettings(Settings):
    """Recorded decisions keep self-play near them. `algorithm: imitation` learns from them alone, and plays
    no games, so each decision in a minibatch counts as a step."""

    files: Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1)]
    """These are logs, Unity's `.demo` files, or folders of either."""
    weight: Schedule = default_schedule(0.5, 0.5)
    """In self-play, this weighs the cross-entropy with the recorded actions in the policy's loss."""
    minibatch: Count = 512
    """A gradient step uses this many recorded decisions."""
    length: Count = 64
    """With memory, a gradient passes back through at most this many of a seat's decisions."""
    held_out: Annotated[Fraction, Field(le=0.5)] = 0.1
    """Under `algorithm: imitation`, this share of the games is kept to measure the accuracy. Half as many
    more are kept to choose the weights that are delivered."""
    learning_rate: Schedule = default_schedule(2e-2, 2e-4)
    """Under `algorithm: imitation`, this is Muon's step size in the hidden layers."""
    weight_decay: NonNegative = 0.05
    """Under `algorithm: imitation`, each step shrinks the weights by this times the learning rate."""

    @property
    def steps_per_update(self) -> int:
        return GRADIENT_STEPS * self.minibatch

    def usual_steps(self, decisions: int) -> int:
        """Make several passes over the decisions, or a single one over very many."""
        return max(_FEWEST_STEPS, min(_PASSES * decisions, _MANY_STEPS), decisions)

"""Self-play: a learner meets its own past as its matchmaker says, and is frozen when its gate opens."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from sparring import user_code
from sparring.settings import Count
from sparring.training.schemes.matchmakers import Vector, checked_weights
from sparring.training.schemes.scheme import Scheme
from sparring.training.schemes.settings import SchemeSettings

if TYPE_CHECKING:
    from sparring.training.learner import Learner
    from sparring.training.population import Candidates


class SelfPlaySettings(SchemeSettings):
    """Each learner follows its `matchmaker` and `gate`, keeps its weights when frozen, and is the answer."""

    kind: Literal["self_play"] = "self_play"
    turn: Count | None = None
    """A learner trains for this many steps before the next takes over. By default that is one update."""

    def build(self) -> Scheme:
        return SelfPlay(self.turn)


class SelfPlay(Scheme):
    def __init__(self, turn: int | None = None) -> None:
        self._turn = turn

    def opponents(self, learner: Learner, candidates: Candidates) -> Vector:
        rule, (members, current) = learner.matchmaker.shares, candidates
        asked = user_code.call(rule, learner.history.of(members))
        meaning = "one for each snapshot, then the current self's"
        weights = checked_weights(asked, len(members) + 1, rule, meaning)
        shared_out = np.full(len(current), weights[-1] / len(current))
        return self.population.mixture(np.append(members, current), np.append(weights[:-1], shared_out))

    def turns(self, learners: list[Learner]) -> list[Learner]:
        """With `turn`, one learner trains at a time, for a whole number of updates."""
        if self._turn is None:
            return learners
        position, update = self.population.position, learners[0].steps_per_update
        turn = -(-self._turn // update) * update
        return [learners[(position.steps - position.stage_start) // turn % len(learners)]]

"""The questions that the training loop asks of a scheme."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring import user_code
from sparring.training.schemes.matchmakers import Vector

if TYPE_CHECKING:
    from sparring.policies.weights import Tensors
    from sparring.training.learner import Learner, Restart
    from sparring.training.population import Candidates, Population


class Scheme(ABC):
    """A scheme says whom a learner plays, when it is frozen, what it goes on from, and what the run delivers.

    A subclass must define `opponents`. The other methods default to what self-play does.
    """

    population: Population
    """The run sets this before it asks any question."""

    @cached_property
    def state(self) -> dict[str, Any]:
        """All that the scheme remembers, as arrays and numbers by name. The run saves and restores it."""
        return {}

    @abstractmethod
    def opponents(self, learner: Learner, candidates: Candidates) -> Vector:
        """Give each policy of the population its share of the learner's next games."""

    def after_update(self, learner: Learner) -> None:  # noqa: B027
        """Take note that the learner has played those games, and that its weights have changed."""

    def should_freeze(self, learner: Learner) -> bool:
        """Say whether a copy of the learner joins the population now. By default its gate decides."""
        return bool(user_code.call(learner.gate.opens, learner.spell))

    def restart(self, learner: Learner, random: np.random.Generator) -> Restart:
        """Say what a learner goes on from once it is frozen: "itself", "fresh" weights, or a policy's id."""
        return "itself"

    def answer(self) -> Vector | None:
        """Give the mixture of members that the run delivers, or None to deliver the learners.

        It is asked whenever the run is saved, which goes by the clock, so it must change nothing.
        """
        return None

    def turns(self, learners: list[Learner]) -> list[Learner]:
        """Give those of the stage's learners that may train now. Like `answer`, it must change nothing."""
        return learners

    def progress(self, learner: Learner) -> float:
        """Say how far along its schedules the learner is. By default they run once, over the whole run."""
        return self.population.progress

    # The rest is not part of the public protocol.

    def founders(self) -> list[Learner]:
        """Give the learners whose first weights are the population's first members."""
        return [learner for _, learner in sorted(self.population.learners.items())]

    def request_payoffs(self) -> None:  # noqa: B027
        """Ask for whatever payoffs the answer still lacks."""

    def attach(self, population: Population, saved: Tensors) -> None:
        """Join a run, with the state that `save` gave, if there is any."""
        self.population = population
        if saved:
            self.state = {}
        for name, array in saved.items():
            group, _, key = name.rpartition(".")
            holder = self.state.setdefault(group, {}) if group else self.state
            holder[key] = array.copy() if array.ndim else array.item()

    def save(self) -> Tensors:
        """Give the state as named arrays. A dict in it is saved as `GROUP.KEY`."""
        named = {name: value for name, value in self.state.items() if not isinstance(value, dict)}
        for group in self.state.keys() - named.keys():
            named |= {f"{group}.{key}": value for key, value in self.state[group].items()}
        return {name: np.asarray(value) for name, value in named.items()}

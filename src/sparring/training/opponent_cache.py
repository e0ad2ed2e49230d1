"""A fixed number of slots for opponents' weights, so that a new opponent changes no shape."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from sparring.playing.networks import Stack
from sparring.playing.seating import gather
from sparring.policies.network import outline_networks
from sparring.policies.weights import Tensors, is_array_or_shape, to_tensors
from sparring.training.config.setup import Setup


class Live(NamedTuple):
    """A learner that is met with its current weights, which are loaded again for every update."""

    name: str
    as_it_plays: bool
    share: float
    """The part of that learner's games which this form of it gets."""


def live_opponents(setup: Setup, name: str) -> list[Live]:
    """List the learners that need a slot in this one's cache. Its own playing weights need none."""
    met, playing = set(setup.placements[name].meets) or {name}, setup.experiment.scheme.playing_share
    others = sorted(met - {name})
    if playing is None:
        return [Live(other, False, 1.0) for other in others]
    published = [name, *others] if name in met else others
    return [Live(each, True, playing) for each in others] + [
        Live(each, False, 1 - playing) for each in published
    ]


class OpponentCache:
    """Its slots are arrays on the host, which are overwritten in place between calls of compiled code.

    Among the players of a batch they follow the learner, and come before the named baselines.
    """

    def __init__(self, setup: Setup, roles: Collection[str], slots: int, baselines: Iterable[str]) -> None:
        def room(leaf: Any) -> Any:
            return np.zeros((slots, *leaf.shape), leaf.dtype) if is_array_or_shape(leaf) else leaf

        outline = outline_networks(setup.spec, tuple(roles), setup.experiment.network)
        self.stack = Stack(jax.tree.map(room, outline), slots)
        self.seating = gather([setup.baselines[name] for name in baselines], setup.spec.num_teams, self.stack)
        self._arrays = to_tensors(self.stack.networks)

    @classmethod
    def for_learner(cls, setup: Setup, name: str) -> Self:
        """Make slots for the live opponents and then for members, followed by the fixed opponents."""
        sides, settings = setup.placements[name].opponents, setup.experiment.opponents
        teams = [team for side, names in sides.items() if names for team in setup.teams_on(side)]
        slots = len(live_opponents(setup, name)) + settings.in_memory
        return cls(setup, sorted(setup.spec.roles_of(teams)), slots, settings.fixed)

    def put(self, index: int, weights: Tensors) -> None:
        """Load a policy. Roles that the cache or the policy lacks are passed over."""
        for name in self._arrays.keys() & weights.keys():
            self._arrays[name][index] = weights[name]

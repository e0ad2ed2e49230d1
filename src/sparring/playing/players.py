"""Every player that a batch of games can seat has a numbered slot."""

from typing import TYPE_CHECKING, NewType

import equinox as eqx

from sparring.policies.actors import Bot

if TYPE_CHECKING:
    from sparring.playing.networks import NetworkActor

Slot = NewType("Slot", int)
"""A slot is a place in `Players`. The learner has the first, then come frozen networks, and then bots."""
NOBODY, LEARNER = Slot(-1), Slot(0)


class Players(eqx.Module):
    """The players are the actors of a batch: one for all the networks, and each of the bots."""

    networks: "NetworkActor"
    bots: tuple[Bot, ...] = eqx.field(static=True, default=())

    @property
    def count(self) -> int:
        return self.networks.slots + len(self.bots)

    @property
    def memory_size(self) -> int:
        return max(actor.memory_size for actor in (self.networks, *self.bots))

    @property
    def bots_by_slot(self) -> dict[Slot, Bot]:
        return {Slot(number): bot for number, bot in enumerate(self.bots, self.networks.slots)}

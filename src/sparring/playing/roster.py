"""From policies and bots to the numbered players of a batch. A mixture is several players."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from sparring.playing.players import NOBODY, Players, Stack
from sparring.policies.bots import Bot
from sparring.policies.network import Networks
from sparring.policies.neural import Policy

Entrant = Policy | Bot


class Roster(NamedTuple):
    """The learner's number and the slots of the caller's own stack come first, and belong to no entrant."""

    players: Players
    entrant: Int[np.ndarray, "players"]
    odds: Float[np.ndarray, "P players"]
    """For each team, the chance of each player given its entrant."""

    def seating(
        self, entrants: Int[np.ndarray, "N P"], random: np.random.Generator
    ) -> Int[np.ndarray, "N P"]:
        """A player for the entrant of each team. A negative entry, −n, is the player n itself."""
        seating = -entrants
        for team, column in enumerate(entrants.T):
            for entrant in np.unique(column[column >= 0]):
                odds, rows = self.odds[team] * (self.entrant == entrant), np.flatnonzero(column == entrant)
                seating[rows, team] = random.choice(len(odds), len(rows), p=odds / odds.sum())
        return seating


def gather(
    entrants: Sequence[Entrant], teams: int, own: Stack | None = None, *, greedy: bool = False
) -> Roster:
    """Networks of one architecture share a stack, so that many entrants compile no more than two."""
    groups: dict[object, list[tuple[int, np.ndarray, Networks]]] = {}
    for index, entrant in enumerate(entrants):
        if isinstance(entrant, Policy):
            for odds, networks in zip(entrant.header.odds(teams).T, entrant.members, strict=True):
                groups.setdefault((entrant.header.network, *networks), []).append((index, odds, networks))
    bots = {index: entrant for index, entrant in enumerate(entrants) if not isinstance(entrant, Policy)}
    stacks = [Stack.of([networks for _, _, networks in group]) for group in groups.values()]
    certain = np.ones(teams)
    seats = [(NOBODY, certain)] * (1 + (own.size if own else 0))
    seats += [(index, odds) for group in groups.values() for index, odds, _ in group]
    seats += [(index, certain) for index in bots]
    players = Players({}, (own, *stacks) if own else tuple(stacks), tuple(bots.values()), greedy)
    return Roster(players, np.array([index for index, _ in seats]), np.array([odds for _, odds in seats]).T)


def against(
    home: Int[np.ndarray, "N"], first: np.ndarray | int, second: np.ndarray, teams: int
) -> Int[np.ndarray, "N P"]:
    """The first in the home team, and the second in all the others."""
    return np.where(np.arange(teams)[None] == home[:, None], np.reshape(first, (-1, 1)), second[:, None])

"""Policies and bots are given the slots of a batch. A mixture has a slot for each of its members."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from sparring.playing.players import NOBODY, NetworkActor, Players, Stack
from sparring.policies.actors import Bot
from sparring.policies.network import Networks
from sparring.policies.neural import Policy

Player = Policy | Bot


class Seating(NamedTuple):
    """A seating knows the slots of the players that were gathered, and draws one for each team of a game."""

    players: Players
    owner: Int[np.ndarray, "slots"]
    """The index of each slot's player. The learner's slot and the caller's own stack have none."""
    odds: Float[np.ndarray, "P slots"]
    """The chance of each slot, given its owner and the team."""

    def draw(self, lineups: Int[np.ndarray, "N P"], random: np.random.Generator) -> Int[np.ndarray, "N P"]:
        """Draw a slot for each team's player. A negative entry, −n, stands for the slot n itself."""
        slots = -lineups
        for team, column in enumerate(lineups.T):
            for player in np.unique(column[column >= 0]):
                odds, rows = self.odds[team] * (self.owner == player), np.flatnonzero(column == player)
                slots[rows, team] = random.choice(len(odds), len(rows), p=odds / odds.sum())
        return slots


def gather(
    players: Sequence[Player], teams: int, own: Stack | None = None, *, greedy: bool = False
) -> Seating:
    """Networks of one architecture share a stack, so that many policies compile no more code than two."""
    groups: dict[object, list[tuple[int, np.ndarray, Networks]]] = {}
    for index, player in enumerate(players):
        if isinstance(player, Policy):
            for odds, networks in zip(player.header.odds(teams).T, player.members, strict=True):
                architecture = player.header.network, player.header.trained_on, *networks
                groups.setdefault(architecture, []).append((index, odds, networks))
    bots: dict[int, Bot] = {
        index: _greedy(player) if greedy else player
        for index, player in enumerate(players)
        if not isinstance(player, Policy)
    }
    stacks = [Stack.of([networks for _, _, networks in group]) for group in groups.values()]
    certain = np.ones(teams)
    slots: list[tuple[int, np.ndarray]] = [(NOBODY, certain)] * (1 + (own.size if own else 0))
    slots += [(index, odds) for group in groups.values() for index, odds, _ in group]
    slots += [(index, certain) for index in bots]
    actors = Players(NetworkActor({}, (own, *stacks) if own else tuple(stacks), greedy), tuple(bots.values()))
    return Seating(actors, np.array([index for index, _ in slots]), np.array([odds for _, odds in slots]).T)


def _greedy(bot: Any) -> Bot:
    return replace(bot, greedy=True) if hasattr(bot, "greedy") else bot


def against(
    home: Int[np.ndarray, "N"], first: np.ndarray | int, second: np.ndarray, teams: int
) -> Int[np.ndarray, "N P"]:
    """Make line-ups with the first in the home team, and the second in all the others."""
    return np.where(np.arange(teams)[None] == home[:, None], np.reshape(first, (-1, 1)), second[:, None])

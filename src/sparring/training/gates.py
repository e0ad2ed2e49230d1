"""Gates: when a learner is frozen into the population. They count steps and games, never seconds."""

from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sparring.settings import Count, Fraction, Settings
from sparring.training.rules import UsersRule, short_forms

LONGEST_SPELL = 1_000_000


@dataclass(frozen=True)
class Spell:
    """A learner's training since it was last frozen."""

    since: int
    """Its own steps when it was last frozen."""
    steps: int
    """Its own steps now."""
    scores: NDArray[np.float32]
    """1, 0.5 or 0 for its games against anyone but its current self, oldest first: the last million."""


class Gate(Protocol):
    def opens(self, spell: Spell) -> bool:
        """Asked after each of the learner's updates."""


class Steps(Settings):
    """Every n of the learner's steps."""

    kind: Literal["steps"] = "steps"
    every: Count | Literal["auto"] = "auto"
    """`auto` makes 20 snapshots in a run of a compiled game, and 10 in a hosted one."""

    def opens(self, spell: Spell) -> bool:
        return _passed(spell, self.every)


class WinRate(Settings):
    """When the learner has won enough of its latest games since it was last frozen."""

    kind: Literal["win_rate"] = "win_rate"
    rate: Fraction = 0.6
    """The share of the games to be won."""
    games: Annotated[Count, Field(le=LONGEST_SPELL)] = 1000
    """How many games. Those against its current self do not count."""
    draw: Fraction = 0.0
    """What a draw is worth."""

    def opens(self, spell: Spell) -> bool:
        return _won(spell, self.rate, self.games, self.draw)


class Either(Settings):
    """At that win rate, or at the latest after n steps since the last snapshot."""

    kind: Literal["either"] = "either"
    every: Count | Literal["auto"] = "auto"
    """The longest wait, in the learner's steps."""
    rate: Fraction = 0.6
    """As for `win_rate`."""
    games: Annotated[Count, Field(le=LONGEST_SPELL)] = 1000
    """As for `win_rate`."""
    draw: Fraction = 0.0
    """As for `win_rate`."""

    def opens(self, spell: Spell) -> bool:
        return spell.steps - spell.since >= int(self.every) or _won(spell, self.rate, self.games, self.draw)


def _passed(spell: Spell, every: int | str) -> bool:
    """By multiples, so that the rounding to whole updates does not add up."""
    return spell.steps // int(every) > spell.since // int(every)


def _won(spell: Spell, rate: float, games: int, draw: float) -> bool:
    latest = spell.scores[-games:]
    return len(latest) == games and bool(((latest == 1).sum() + draw * (latest == 0.5).sum()) / games >= rate)


GateSettings = Annotated[
    Steps | WinRate | Either | UsersRule, Field(discriminator="kind"), short_forms("steps")
]

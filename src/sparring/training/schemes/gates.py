"""Gates: when a learner is frozen into the population. They count steps and games, never seconds."""

from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sparring.settings import Count, Fraction, Number, Settings
from sparring.training.schemes.plugged import UsersRule, short_forms

LONGEST_SPELL = 1_000_000
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Spell:
    """A learner's training since it was last frozen."""

    since: int
    """Its own steps when it was last frozen."""
    steps: int
    """Its own steps now."""
    tallies: NDArray[np.float32]
    """What it won, drew and lost in each game against anyone but its current self: the last million."""
    returns: NDArray[np.float64]
    """A row for each update: its own steps, then the sum and the count of its utilities."""

    @classmethod
    def starting(cls, steps: int) -> "Spell":
        return cls(steps, steps, np.zeros((0, 3), np.float32), np.zeros((0, 3)))

    @property
    def length(self) -> int:
        return self.steps - self.since

    @property
    def scores(self) -> NDArray[np.float32]:
        """Its score in each of those games, oldest first."""
        return (1 + self.tallies[:, 0] - self.tallies[:, 2]) / 2

    def extended(self, steps: int, tallies: np.ndarray, utilities: np.ndarray) -> "Spell":
        tallies = np.concatenate([self.tallies, tallies], dtype=np.float32)[-LONGEST_SPELL:]
        returns = np.vstack([self.returns, [steps, utilities.sum(), len(utilities)]])
        return Spell(self.since, steps, tallies, returns)


class Gate(Protocol):
    def opens(self, spell: Spell) -> bool:
        """Asked after each of the learner's updates."""


class Steps(Settings):
    """It opens at fixed intervals. In PSRO they count from when all the policies below are frozen."""

    kind: Literal["steps"] = "steps"
    every: Count | Literal["auto"] = "auto"
    """This is the interval in steps. `auto` makes 20 snapshots in a compiled game and 10 in a hosted one."""

    def opens(self, spell: Spell) -> bool:
        """It goes by multiples, so that the rounding to whole updates does not add up."""
        return spell.steps // int(self.every) > spell.since // int(self.every)


class Doubling(Settings):
    """It opens whenever the learner's steps have doubled, which suits a run of unknown length."""

    kind: Literal["doubling"] = "doubling"

    def opens(self, spell: Spell) -> bool:
        return spell.steps >= 2 * spell.since


class WinRate(Settings):
    """It opens when the learner has won enough of its latest games since it was last frozen."""

    kind: Literal["win_rate"] = "win_rate"
    rate: Fraction = 0.6
    """The learner must win this share of the games or, if scores count amounts, of all that changes hands."""
    games: Annotated[Count, Field(le=LONGEST_SPELL)] = 1000
    """This many of its latest games count. Those against its current self never do."""
    draw: Fraction = 0.0
    """A draw counts as this share of a win."""

    def opens(self, spell: Spell) -> bool:
        return _won(spell, self.rate, self.games, self.draw)


class Either(Settings):
    """It opens at a win rate, or at the latest `every` steps after the last snapshot."""

    kind: Literal["either"] = "either"
    every: Count | Literal["auto"] = "auto"
    """This is the longest wait, in the learner's steps."""
    rate: Fraction = 0.6
    """This is as in `win_rate`."""
    games: Annotated[Count, Field(le=LONGEST_SPELL)] = 1000
    """This is as in `win_rate`."""
    draw: Fraction = 0.0
    """This is as in `win_rate`."""

    def opens(self, spell: Spell) -> bool:
        return spell.length >= int(self.every) or _won(spell, self.rate, self.games, self.draw)


class Plateau(Settings):
    """It opens when the mean utility over `every` steps is not `delta` above that of the `every` before.

    It is the default in PSRO, where the count starts once all the policies below the learner are frozen.
    """

    kind: Literal["plateau"] = "plateau"
    delta: Number | Literal["auto"] = "auto"
    """A gain in utility counts as progress if it is at least this. `auto` is a hundredth of the range of
    those means since the learner was last frozen."""
    every: Count | Literal["auto"] = "auto"
    """This many steps pass between checks. `auto` is a quarter of `least`."""
    least: Count | Literal["auto"] = "auto"
    """The gate stays shut for this many steps. In PSRO a response's schedules run over them. `auto` is a 20th
    of the learner's budget, or one step for an oracle."""
    most: Count | Literal["auto"] = "auto"
    """The gate opens after this many steps at the latest. `auto` is twice `least`."""

    def resolved(self, least: int, update: int, cap: int = 2) -> "Plateau":
        least = least if self.least == "auto" else self.least
        every = max(update, least // 4) if self.every == "auto" else self.every
        return self.replace(least=least, every=every, most=cap * least if self.most == "auto" else self.most)

    def opens(self, spell: Spell) -> bool:
        if not int(self.least) <= spell.length < int(self.most):
            return spell.length >= int(self.most)
        steps, totals, counts = spell.returns.T
        checks = (np.append(spell.since, steps) - spell.since) // int(self.every)
        if checks[-1] == checks[-2] or checks[-2] == 0:  # No check is due, or it is the first.
            return False
        total, count = (np.bincount(checks[:-1].astype(int), each) for each in (totals, counts))
        means = total[count > 0] / count[count > 0]
        if not count[-1] or len(means) < 2:  # A window in which no game ended has no mean.
            return False
        if self.delta == "auto":
            return bool(means[-1] <= means[-2] + _LEAST_GAIN * np.ptp(means))
        return bool(means[-1] < means[-2] + self.delta)


def _won(spell: Spell, rate: float, games: int, draw: float) -> bool:
    """The games that are not drawn are shared out by what was won and lost in them."""
    if len(spell.tallies) < games:
        return False
    won, drawn, lost = spell.tallies[-games:].sum(axis=0, dtype=float)
    decided = (games - drawn) * won / (won + lost) if won else 0.0
    return bool((decided + draw * drawn) / games >= rate)


GateSettings = Annotated[
    Steps | Doubling | WinRate | Either | Plateau | UsersRule,
    Field(discriminator="kind"),
    short_forms("steps"),
]

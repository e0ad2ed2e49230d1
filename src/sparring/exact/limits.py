"""The size at which a game can no longer be enumerated, and the errors that say so."""

from typing import NamedTuple

from sparring.errors import InputError
from sparring.games.spec import GameSpec

LIMIT = 4_000_000
"""The most nodes that are enumerated by default. Liar's dice has 294,876, and tic-tac-toe 549,946."""
SMALL = 20_000
"""A limit that is cheap enough to try on any game. Leduc poker has about half as many nodes."""
VAST = 10**10
"""An estimate stops at this many nodes."""
MOST_NUMBERS = 2**28
"""A tree may hold this many numbers, and more in proportion under a limit above the default."""
MOST_MOVES = 1000
_ESTIMATE_MARGIN = 1.25


class NotEnumerableError(InputError):
    """A game cannot be evaluated exactly. `reason` is a clause that says why."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"{self.name} cannot be evaluated exactly: {self.reason}."


class TooLargeError(NotEnumerableError):
    """A game's tree is past the limit."""


class Size(NamedTuple):
    """A tree's size is estimated by stochastic enumeration (Rubinstein, 2013).

    A sample of each depth's nodes stands for them all, and the next sample is drawn from its children. The
    estimate is unbiased, and its seed is fixed, so a game is always accepted or always refused.
    """

    nodes: float
    numbers: float
    """Enumerating the tree reads so many numbers of observations, masks and states."""

    def __str__(self) -> str:
        if self.nodes >= VAST:
            return f"over {VAST:,}"
        return f"about {float(f'{self.nodes:.2g}'):,.0f}"

    def check(self, spec: GameSpec, limit: int) -> None:
        """Refuse a tree that is clearly too large. One near the limit is counted as it is built."""
        if self.nodes > _ESTIMATE_MARGIN * limit + SMALL:
            raise TooLargeError(spec.name, f"its tree has more than {limit:,} nodes ({self})")
        if self.numbers > (most := MOST_NUMBERS * max(limit, LIMIT) // LIMIT):
            raise TooLargeError(spec.name, f"its tree would hold more than {most:,} numbers")


def check_nodes(spec: GameSpec, nodes: float, limit: int) -> None:
    """Refuse a game that is known to have more nodes than the limit."""
    if nodes > limit:
        raise TooLargeError(spec.name, f"its tree has more than {limit:,} nodes")


def check_length(spec: GameSpec, moves: int) -> None:
    """Refuse a game that is narrow but very long, or endless."""
    if moves > MOST_MOVES:
        raise NotEnumerableError(spec.name, f"one game can last more than {MOST_MOVES:,} moves")

"""Every history of a small game, as flat arrays, and the size at which a game stops being small.

A *node* is a point at which somebody acts or the game is over; chance events lie on the edges between.
More axis letters: H nodes, V a seat's views.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from sparring.errors import InputError
from sparring.games.spec import GameSpec

LIMIT = 1_000_000
"""The most nodes that are enumerated by default. Tic-tac-toe has 549,946."""
SMALL = 20_000
"""A limit that is cheap enough to try on any game. Leduc poker has about half as many nodes."""
MOST_NUMBERS = 2**27
MOST_MOVES = 1000
NONE = -1
"""The parent of a deal, and the view and the action of a seat that does not act."""


class NotEnumerableError(InputError):
    """A game cannot be evaluated exactly. `reason` is a clause that says why."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"{self.name} cannot be evaluated exactly: {self.reason}."


@dataclass(frozen=True, eq=False, repr=False)
class Histories:
    """Nodes are ordered by depth, then by parent, then by the seats' actions, the first seat's slowest."""

    spec: GameSpec
    depths: Int[np.ndarray, "H"]
    parents: Int[np.ndarray, "H"]
    actions: Int[np.ndarray, "H S"]
    """What was played at the parent."""
    chance: Float[np.ndarray, "H"]
    """The probability of this node, given the parent and the actions."""
    over: Bool[np.ndarray, "H"]
    returns: Float[np.ndarray, "H S"]
    """The utilities where the game is over. In an OpenSpiel game, elsewhere, the rewards so far."""
    views: Int[np.ndarray, "H S"]
    """A view is a row of `observations` and `legal`. A seat cannot tell apart the nodes that share one."""
    observations: tuple[Shaped[np.ndarray, "V D"], ...]
    legal: tuple[Bool[np.ndarray, "V A"], ...]
    public: bool
    """Every seat knows which node it is at, whatever its view shows."""

    def __len__(self) -> int:
        return len(self.parents)

    def generations(self) -> list[slice]:
        """The nodes of each depth after the deals."""
        starts = np.flatnonzero(np.diff(self.depths)) + 1
        return [slice(*bounds) for bounds in pairwise([*starts, len(self)])]


def check_size(spec: GameSpec, nodes: float, limit: int, width: int = 0) -> None:
    """Refuse a game with too many nodes, or too many numbers if each node takes `width` of them."""
    if nodes > limit:
        raise NotEnumerableError(spec.name, f"its tree has more than {limit:,} nodes")
    if nodes * width > MOST_NUMBERS:
        raise NotEnumerableError(spec.name, f"its tree would hold more than {MOST_NUMBERS:,} numbers")


def check_length(spec: GameSpec, moves: int) -> None:
    """Refuse a game that is narrow but very long, or endless."""
    if moves > MOST_MOVES:
        raise NotEnumerableError(spec.name, f"one game can last more than {MOST_MOVES:,} moves")

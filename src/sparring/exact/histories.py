"""Every history of a game, as flat arrays.

A *node* is a point at which somebody acts or the game is over; chance events lie on the edges between.
More axis letters: H nodes, V a seat's views.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from sparring.games.spec import GameSpec

NONE = -1
"""The parent of a deal, and the view and the action of a seat that does not act."""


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

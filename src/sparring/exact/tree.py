"""A game in sequence form (von Stengel, 1996).

A seat's *sequence* is the list of its own decisions so far. With perfect recall the last of them names
it, so there is one for each legal action of each information state, and the empty one.

More axis letters: I a seat's information states, Q its sequences, Z the leaves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from scipy import sparse

from sparring.games.spec import GameSpec

Strategy: TypeAlias = Float[np.ndarray, "I A"]
"""One seat's action probabilities, zero where illegal."""
Profile: TypeAlias = Sequence[Strategy]
"""A strategy for each seat."""
Plan: TypeAlias = Float[np.ndarray, "Q"]
"""A *realisation plan* gives each of a seat's sequences the product of the probabilities along it."""


class Level(NamedTuple):
    """The information states that a seat reaches after the same number of its own decisions."""

    states: slice
    sequences: slice


class Sequences(NamedTuple):
    """One seat's sequences: 0 is the empty one, and the rest are the true cells of `legal`, row by row."""

    cells: Int[np.ndarray, "Q-1"]
    """Where each sequence but the empty one lies in a flattened strategy."""
    states: Int[np.ndarray, "Q-1"]
    """The information state in which each of those ends."""
    starts: Int[np.ndarray, "I"]
    """Each information state's first sequence."""
    parents: Int[np.ndarray, "I"]
    """The sequence that leads to each information state."""
    levels: tuple[Level, ...]
    """The shallowest level comes first."""

    @property
    def size(self) -> int:
        return len(self.cells) + 1

    def plan(self, probabilities: Float[np.ndarray, "Q-1"]) -> Plan:
        """x(∅) = 1, and x(σa) = x(σ) π(a | s) where the sequence σ leads to the information state s."""
        plan = np.append(1.0, probabilities)
        for level in self.levels[1:]:
            states = self.states[level.sequences.start - 1 : level.sequences.stop - 1]
            plan[level.sequences] *= plan[self.parents[states]]
        return plan

    def constraints(self) -> sparse.csr_array:
        """A realisation plan has x(∅) = 1 and, for each information state, Σₐ x(σa) − x(σ) = 0."""
        states = len(self.starts)
        rows = np.concatenate([[0], 1 + self.states, 1 + np.arange(states)])
        columns = np.concatenate([np.arange(self.size), self.parents])
        signs = np.repeat([1.0, -1.0], [self.size, states])
        return sparse.csr_array((signs, (rows, columns)), shape=(1 + states, self.size))


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A tree is a game in sequence form. Tuples have an entry for each seat, and arrays are read-only."""

    spec: GameSpec
    observations: tuple[Shaped[np.ndarray, "I D"], ...]
    """Observations are encoded. Rows repeat where a seat knows more than its observation shows."""
    legal: tuple[Bool[np.ndarray, "I A"], ...]
    sequences: tuple[Sequences, ...]
    leaves: Int[np.ndarray, "S Z"]
    """Each seat's sequence at the end of a game."""
    payoffs: Float[np.ndarray, "S Z"]
    """Each seat's utility there, times the probability of the chance events on the way."""

    def __post_init__(self) -> None:
        for array in (*self.observations, *self.legal, self.leaves, self.payoffs):
            array.flags.writeable = False

    def __repr__(self) -> str:
        states = [len(legal) for legal in self.legal]
        return f"Tree({self.spec.name}, information states {states}, {self.leaves.shape[1]} leaves)"

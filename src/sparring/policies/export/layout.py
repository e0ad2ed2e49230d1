"""A layout gives a file's inputs and outputs the names, shapes and types that some program expects."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from sparring.games.spec import GameSpec, Role
from sparring.policies.export.graph import Graph, Tensor

Arrays = dict[str, np.ndarray]
"""These are the values of a file's inputs or outputs, by name."""


@dataclass(frozen=True)
class Signature:
    """A signature says what a role's decision takes, which is all that a layout needs to know."""

    spec: GameSpec
    role: Role
    memory: int
    """The memory has this many numbers. The last one of a mixture's is the member that it has drawn."""
    takes_seat: bool


class Inputs(NamedTuple):
    """A decision depends on these inputs. Whatever the policy does not take is None."""

    parts: list[Any]
    """There is a native value for each leaf of the observation space."""
    seat: Any
    legal: Any
    """Without a mask, every action is legal."""
    memory: Any


class Layout(Protocol):
    """A layout is made from a `Signature`. Two methods write a file, and their inverses play it."""

    def add_inputs(self, graph: Graph) -> Inputs:
        """Add the inputs to the graph. A layout that cannot serve its signature raises `InputError`."""

    def add_outputs(self, graph: Graph, results: dict[str, Tensor]) -> dict[str, Any]:
        """Add the outputs, from the results of `decision.decide`. Return what else `export` is to report."""

    def feed(self, inputs: Inputs) -> Arrays:
        """Give each input's value for a batch of decisions. The caller sees to its type and its shape."""

    def read(self, outputs: Arrays, legal: np.ndarray, random: np.random.Generator | None) -> tuple[Any, Any]:
        """Give the actions, as `ActionLayout` has them, and any next memory.

        Without `random`, the actions are the most likely ones.
        """

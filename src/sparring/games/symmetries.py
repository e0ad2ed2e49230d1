"""A symmetry turns a position into another that is worth the same, as a mirror does in Connect Four."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.user_code import reported_as

if TYPE_CHECKING:
    from jaxtyping import Array, Int, Shaped

Rearrangement = Callable[[Any], Any]
MOST_SYMMETRIES = 256
"""Any part of a group is as valid as the whole, so a larger one is cut short."""


class Symmetry(NamedTuple):
    """A symmetry is two NumPy functions that move elements about and change none.

    The mirror of Connect Four is `Symmetry(np.fliplr, np.flip)`.
    """

    observation: Rearrangement
    """This function takes an observation, in which any Discrete part is one-hot, and gives its image."""
    actions: Rearrangement
    """This function takes a vector with an element for each action, such as a mask, and gives its image."""

    @classmethod
    def of_cells(cls, turn: Rearrangement, rows: int, columns: int) -> Symmetry:
        """Turn a board whose first actions are its cells, row by row. Any others, such as a pass, stay."""
        return cls(turn, partial(_turn_cells, turn, rows, columns))


class Permutations(NamedTuple):
    """Row k says from where each element of an image under the k-th symmetry comes."""

    observation: Int[np.ndarray, "K D"]
    actions: Int[np.ndarray, "K A"]

    @property
    def size(self) -> int:
        return len(self.actions)

    def apply(
        self,
        which: Int[Array, "N"],
        observation: Shaped[Array, "N D"],
        *by_action: Shaped[Array, "N A"],
        xp: Any = np,
    ) -> tuple[Any, ...]:
        """Give the image of each row's encoded observation, mask and policy under the symmetry `which`."""

        def image(rows: Any, table: np.ndarray) -> Any:
            return xp.take_along_axis(rows, xp.asarray(table)[which], axis=-1)

        return image(observation, self.observation), *(image(rows, self.actions) for rows in by_action)


def permutations(spec: GameSpec, symmetries: Sequence[Symmetry]) -> Permutations:
    """Tabulate the identity, then the symmetries, and then all their combinations."""
    declared = [as_permutation(spec, symmetry) for symmetry in symmetries]
    role = spec.roles[0]
    group = [(np.arange(spec.input_size(role.name)), np.arange(role.layout.mask_size))]
    seen = {np.concatenate(group[0]).tobytes()}
    for observation, actions in group:  # The list grows until no product is new.
        for product in ((observation[each], actions[its]) for each, its in declared):
            if (key := np.concatenate(product).tobytes()) not in seen and len(group) < MOST_SYMMETRIES:
                seen.add(key)
                group.append(product)
    return Permutations(*(np.array(rows, np.int32) for rows in zip(*group, strict=True)))


def as_permutation(spec: GameSpec, symmetry: Symmetry) -> tuple[Int[np.ndarray, "D"], Int[np.ndarray, "A"]]:
    """Find where the elements of an image come from, by rearranging their own numbers."""
    role = spec.roles[0]
    if not isinstance(symmetry, Symmetry):
        raise InputError(
            f"{spec.name}: `symmetries` should be a tuple of Symmetry, and has {symmetry!r:.80}."
        )
    if len(spec.roles) > 1 or not role.layout.single_choice:
        raise InputError(f"{spec.name} declares symmetries, which need one role with Discrete actions.")
    space, size = role.observation, spec.input_size(role.name)
    numbered = (
        part.reshape(leaf.shape) if isinstance(leaf, spaces.Box) else part
        for leaf, part in spaces.split(space, np.arange(space.size))
    )
    with reported_as(f"{spec.name}: a symmetry"):
        image = spaces.leaf_values(space, symmetry.observation(spaces.assemble(space, numbered)))
        appended_seat = np.arange(space.size, size)
        observation = np.concatenate([*(np.ravel(part) for _, part in image), appended_seat])
        actions = np.ravel(symmetry.actions(np.arange(role.layout.mask_size)))
    for name, order, count in ("observation", observation, size), ("actions", actions, role.layout.mask_size):
        if not np.array_equal(np.sort(order), np.arange(count)):
            raise InputError(
                f"{spec.name}: a symmetry's `{name}` should only move elements about, "
                "but it drops, repeats or changes some."
            )
    return observation.astype(int), actions.astype(int)


def square(size: int) -> tuple[Symmetry, ...]:
    """Give a rotation and a reflection, which combine to all eight symmetries of a square board."""
    return tuple(Symmetry.of_cells(turn, size, size) for turn in (np.rot90, np.fliplr))


def _turn_cells(turn: Rearrangement, rows: int, columns: int, actions: np.ndarray) -> np.ndarray:
    cells, others = np.split(actions, [rows * columns])
    return np.concatenate([turn(cells.reshape(rows, columns)).ravel(), others])

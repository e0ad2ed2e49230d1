"""Recorded decisions are checked against the game, and encoded as a batch of games would hold them.

Many records are checked at once, as arrays. Only if that fails are they taken one by one, to find the first.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from sparring.demonstrations.recorded import Recorded
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.adapters.masks import flat_mask
from sparring.games.spec import GameSpec, Role

_ROUNDING = 1e-4
"""A continuous action may pass its bound by this much, or by this share of it, as a printed number can."""


def row_type(spec: GameSpec, role: Role) -> np.dtype:
    """Give the type of an encoded decision. Its parts lie side by side, so that one read fetches it."""
    observation = ("observation", spaces.flat_dtype(role.observation), (spec.input_size(role.name),))
    layout = role.layout
    return np.dtype(
        [observation, ("legal", bool, (layout.mask_size,)), ("action", layout.dtype, layout.shape)]
    )


def seat_of(spec: GameSpec, record: Recorded, file: Path) -> int:
    try:
        return spec.seat_number(record.seat)
    except InputError as error:
        raise InputError(f"{file}, {record.place}: {error}") from error


def encode(spec: GameSpec, role: Role, records: Sequence[Recorded], file: Path) -> np.ndarray:
    """Give a row for each of a role's records, or refuse the first that the game could not have had."""
    seats = [seat_of(spec, record, file) for record in records]
    try:
        return _rows(spec, role, records, seats)
    except ValueError as error:
        if len(records) == 1:
            raise InputError(f"{file}, {records[0].place}: {error}.") from error
    return np.concatenate([encode(spec, role, [record], file) for record in records])


def _rows(spec: GameSpec, role: Role, records: Sequence[Recorded], seats: list[int]) -> np.ndarray:
    rows = np.zeros(len(records), row_type(spec, role))
    observations = [role.keyed(record.observation) for record in records]
    parts = [_observed(leaf, observations, path) for path, leaf in spaces.paths(role.observation)]
    rows["observation"] = np.hstack(parts + [np.eye(spec.num_seats, dtype=bool)[seats]] * spec.append_seat)
    rows["legal"] = _masks(role, records)
    rows["action"] = _actions(role.layout, [record.action for record in records], rows["legal"])
    return rows


def _observed(leaf: spaces.Leaf, observations: list[Any], path: spaces.Path) -> np.ndarray:
    numbers = _numbers(leaf, observations, "observation", path)
    if isinstance(leaf, spaces.Box):
        return numbers
    return np.hstack([(numbers[:, i, None] == np.arange(n)) for i, n in enumerate(leaf.branches)])


def _masks(role: Role, records: Sequence[Recorded]) -> np.ndarray:
    size = role.layout.mask_size
    wanted = f"`legal` should be a mask of {size} values, true where legal, and not a list of actions"

    def given(record: Recorded) -> np.ndarray:
        mask = record.legal
        if mask is None and role.mask_key and isinstance(record.observation, Mapping):
            mask = record.observation.get(role.mask_key)
        return np.ones(size, bool) if mask is None or not size else flat_mask(role.action, mask)

    try:
        masks = np.array([given(record) for record in records])
    except (TypeError, ValueError) as error:
        raise ValueError(wanted) from error
    if masks.dtype.kind not in "biuf" or masks.shape[1:] != (size,) or ((masks != 0) & (masks != 1)).any():
        raise ValueError(wanted)
    return masks


def _actions(layout: ActionLayout, natives: list[Any], legal: np.ndarray) -> np.ndarray:
    flat = np.zeros((len(natives), layout.width))
    for path, leaf, columns in layout.parts:
        flat[:, columns.start : columns.stop] = _numbers(leaf, natives, "action", path)
    given = flat.reshape(len(natives), *layout.shape)
    actions = layout.clip(given)
    if not np.allclose(actions, given, _ROUNDING, _ROUNDING):
        low, high = layout.bounds.tolist()
        raise ValueError(
            f"the action {natives[0]!s:.80} is not within the bounds {low!s:.80} and {high!s:.80}"
        )
    if not layout.contains(actions, legal).all():
        raise ValueError(f"the action {natives[0]!s:.80} is not legal, by the mask in `legal`")
    return actions


def _numbers(leaf: spaces.Leaf, natives: list[Any], key: str, path: spaces.Path) -> np.ndarray:
    """Give one part of each value as a flat row, with choices counted from zero."""
    name = f"`{'.'.join(map(str, (key, *path)))}`"
    try:
        parts = [reduce(getitem, path, native) for native in natives]
        array = np.array([_padded(leaf, part) for part in parts] if spaces.sets(leaf) else parts)
    except (LookupError, TypeError) as error:
        raise ValueError(f"it lacks {name}") from error
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal lengths, and should be a {leaf}") from error
    is_choice = isinstance(leaf, spaces.Discrete) and leaf.n > 2  # NumPy would take `true` for 1.
    if array.dtype.kind not in "biuf" or (is_choice and bool in map(type, parts)):
        raise ValueError(f"{name} should hold only numbers, as a {leaf} does")
    if not spaces.fits(leaf, array.shape[1:]):
        raise ValueError(f"{name} has the shape {array.shape[1:]}, and should have {leaf.shape}")
    array = array.reshape(len(natives), math.prod(leaf.shape))
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise ValueError(f"{name} holds a number that is not finite")
    if isinstance(leaf, spaces.Box) and leaf.dtype.startswith("float"):
        return array  # Games often pass the bounds that they state for such values.
    low, high = _whole_bounds(leaf)
    if (wrong := (array < low) | (array > high) | (array.dtype.kind == "f" and array % 1 != 0)).any():
        row, column = np.argwhere(wrong)[0]
        allowed = f"a whole number from {low[column]:.0f} to {high[column]:.0f}"
        raise ValueError(f"{name} holds {array[row, column]}, in place of {allowed}")
    return array if isinstance(leaf, spaces.Box) else array - low


def _padded(leaf: spaces.Leaf, rows: Any) -> list[Any]:
    """A set may be given without its absent rows."""
    return [*rows, *[[0] * leaf.shape[1]] * (leaf.shape[0] - len(rows))]


def _whole_bounds(leaf: spaces.Leaf) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(leaf, spaces.Box):
        return np.array(leaf.starts), np.add(leaf.starts, leaf.branches) - 1
    least, most = (0, 1) if leaf.dtype == "bool" else (np.iinfo(leaf.dtype).min, np.iinfo(leaf.dtype).max)
    low, high = leaf.bounds(np.float64)
    return np.maximum(low, float(least)), np.minimum(high, float(most))

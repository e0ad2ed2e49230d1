"""Faults that show in a single frame of a game."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.games.checks.findings import Finding, error
from sparring.games.contract import Frame
from sparring.games.spec import GameSpec

UNPLAYABLE = ("no_legal_action", "nobody_acts", "bad_mask", "bad_frame")
"""Codes after which a game cannot go on."""


def inspect_frame(spec: GameSpec, frame: Frame) -> Iterator[Finding]:
    if problem := _malformed(spec, frame):
        yield error("bad_frame", problem)
        return
    for seat, observation in frame.observations.items():
        space = spec.role(spec.seats[seat].role).observation
        yield from _inspect_value(space, observation, f"The observation of {spec.seats[seat].name}")
    over = frame.terminated or frame.truncated
    if spec.global_state is not None and not (over and frame.global_state is None):
        yield from _inspect_value(spec.global_state, frame.global_state, "The global state")
    for name, values in (("reward", frame.reward), ("utility", frame.utility if over else None)):
        if values is not None and not np.isfinite(values).all():
            yield error("reward_not_finite", f"The {name} is {np.asarray(values).tolist()}.")
    if frame.truncated and not frame.terminated and not spec.truncates:
        yield error(
            "false_truncates",
            "A game was truncated, but the spec lacks truncates=True, so its last value is not bootstrapped.",
        )
    if not over:
        yield from _inspect_turn(spec, frame)


def _malformed(spec: GameSpec, frame: Frame) -> str | None:
    if not isinstance(frame, Frame):
        return f"The game returned a {type(frame).__name__} in place of a Frame."
    for name in ("reward", "alive", "utility", "rank"):
        values, count = getattr(frame, name), spec.num_teams if name == "rank" else spec.num_seats
        if not (values is None and name in ("utility", "rank")) and np.shape(values) != (count,):
            return f"The {name} should have {count} entries, but is {values}."
    if strangers := [seat for seat in frame.observations if seat not in range(spec.num_seats)]:
        return (
            f"Observations should be keyed by seat, from 0 to {spec.num_seats - 1}, and not by {strangers}."
        )
    return None


def _inspect_turn(spec: GameSpec, frame: Frame) -> Iterator[Finding]:
    names = [spec.seats[seat].name for seat in frame.observations]
    if not names:
        yield error("nobody_acts", "The game is not over, but no seat is to act.")
    if spec.turn_based and len(names) > 1:
        yield error("false_turn_based", f"The spec says turn_based, but {' and '.join(names)} act at once.")
    for seat, name in zip(frame.observations, names, strict=True):
        if not frame.alive[seat]:
            yield error("dead_seat_acts", f"{name} is to act, but is not alive.")
        layout, mask = spec.role(spec.seats[seat].role).layout, frame.legal.get(seat)
        if mask is None or not layout.branches:
            continue
        if np.shape(mask) != (layout.mask_size,):
            yield error(
                "bad_mask",
                f"The mask of {name} has shape {np.shape(mask)}, "
                f"but {layout.space} needs {layout.mask_size}.",
            )
        elif not layout.has_legal_action(np.asarray(mask, bool)):
            yield error(
                "no_legal_action", f"{name} is to act, but has no legal action. End the game or add a pass."
            )


def _inspect_value(space: spaces.Space, value: Any, what: str) -> Iterator[Finding]:
    try:
        parts = [(leaf, np.asarray(part, float)) for leaf, part in spaces.leaf_values(space, value)]
    except (LookupError, TypeError, ValueError) as problem:
        yield error("observation_outside_space", f"{what} does not have the parts of {space}: {problem!r}.")
        return
    for leaf, array in parts:
        if not (finite := np.isfinite(array)).all():
            index = int(finite.argmin())
            yield error("observation_not_finite", f"{what} holds {array.flat[index]} at element {index}.")
        elif complaint := _misfit(leaf, array):
            yield error("observation_outside_space", f"{what} {complaint}.")


def _misfit(leaf: spaces.Leaf, array: np.ndarray) -> str | None:
    low, high, whole = _limits(leaf)
    transposed = isinstance(leaf, spaces.Box) and array.ndim == len(leaf.shape) and array.shape != leaf.shape
    if array.size != len(low) or transposed:
        return f"has shape {array.shape}, which does not fit {leaf}"
    values = array.reshape(-1)
    slack = 1e-5 * np.abs(values)  # Bounds are kept in float32.
    wrong = (values + slack < low) | (values - slack > high) | (whole and values != values.round())
    if not wrong.any():
        return None
    index, kind = int(wrong.argmax()), "whole numbers" if whole else "numbers"
    allowed = f"{kind} from {low[index]:g} to {high[index]:g}"
    return f"holds {values[index]:g} at element {index}, where {leaf} allows {allowed}"


def _limits(leaf: spaces.Leaf) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each element's bounds, and whether it must be whole. Values beyond an integer type would wrap."""
    if not isinstance(leaf, spaces.Box):
        low = np.array(leaf.starts)
        return low, low + leaf.branches - 1, True
    low, high = leaf.bounds()
    kind = np.dtype(leaf.dtype).kind
    if kind == "f":
        return low, high, False
    least, most = (0, 1) if kind == "b" else (np.iinfo(leaf.dtype).min, np.iinfo(leaf.dtype).max)
    return np.maximum(low, float(least)), np.minimum(high, float(most)), True

"""The faults that show in a single frame of a game."""

import re
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from sparring.games import rules, spaces
from sparring.games.checks.findings import Finding, error, warning
from sparring.games.contract import Frame, Outcome, View
from sparring.games.spec import GameSpec

UNPLAYABLE = ("no_legal_action", "nobody_acts", "bad_mask", "bad_frame")
"""A game cannot go on after a finding with one of these codes."""


def inspect_frame(spec: GameSpec, frame: Frame) -> Iterator[Finding]:
    """Yield where a frame's form or values differ from the spec, and which of the `rules` it breaks."""
    if problem := _malformed(spec, frame):
        yield error("bad_frame", problem)
        return
    over = frame.terminated or frame.truncated
    for seat in frame.observations:
        yield from _inspect_seat(spec, frame, seat, acting=not over)
    if spec.global_state is not None and not (over and frame.global_state is None):
        whole = yield from _numbers(spec.global_state, frame.global_state, "The global state")
        yield from _breaches(spec, "The game", View._make((None, {}, {}, whole, None)))
    reward = np.array([frame.reward], float)
    utility = np.zeros_like(reward) if frame.utility is None else np.array([frame.utility], float)
    outcome = (reward, np.array([over]), None, utility, None, None)
    yield from _breaches(spec, "The game", Outcome._make(outcome))
    if frame.truncated and not frame.terminated and not spec.truncates:
        yield error(
            "false_truncates",
            "A game was truncated, but the spec lacks truncates=True, so its last value is not bootstrapped.",
        )
    names = [spec.seats[seat].name for seat in frame.observations]
    if not (over or names):
        yield error("nobody_acts", "The game is not over, but no seat is to act.")
    if not over and spec.turn_based and len(names) > 1:
        yield error("false_turn_based", f"The spec says turn_based, but {' and '.join(names)} act at once.")


def _malformed(spec: GameSpec, frame: Frame) -> str | None:
    if not isinstance(frame, Frame):
        return f"The game returned a {type(frame).__name__} in place of a Frame."
    for name in ("reward", "alive", "utility", "rank"):
        values, count = getattr(frame, name), spec.num_teams if name == "rank" else spec.num_seats
        if not (values is None and name in ("utility", "rank")) and np.shape(values) != (count,):
            return f"The {name} should have {count} entries, but is {values}."
    if frame.rank is not None and not np.isfinite(frame.rank).all():
        return f"The rank should be finite, but is {frame.rank}."
    if strangers := [seat for seat in frame.observations if seat not in range(spec.num_seats)]:
        return (
            f"Observations should be keyed by seat, from 0 to {spec.num_seats - 1}, and not by {strangers}."
        )
    return None


def _inspect_seat(spec: GameSpec, frame: Frame, seat: int, acting: bool) -> Iterator[Finding]:
    name, role, mask = spec.seats[seat].name, spec.role(spec.seats[seat].role), frame.legal.get(seat)
    seen = yield from _numbers(role.observation, frame.observations[seat], f"The observation of {name}")
    if acting and not frame.alive[seat]:
        yield error("dead_seat_acts", f"{name} is to act, but is not alive.")
    legal, size = {}, role.layout.mask_size
    if acting and size and mask is not None:
        if np.shape(mask) == (size,):
            legal[role.name] = np.array([[mask]], bool)
        else:
            needs = f"{role.action} needs {size}"
            yield error("bad_mask", f"The mask of {name} has shape {np.shape(mask)}, but {needs}.")
    elif acting and size and isinstance(role.observation, spaces.Dict):
        for key, part in role.observation.parts.items():
            if part.size == size and re.search("mask|legal|valid", str(key), re.IGNORECASE):
                advice = f"If `{key}` is one, name it `action_mask`."
                yield warning("unread_mask", f"{name} has no mask, so it may take any action. {advice}")
    view = (np.ones((1, spec.num_seats), bool), {role.name: seen}, legal, None, None)
    yield from _breaches(spec, f"For {name}, the game", View._make(view))


def _breaches(spec: GameSpec, subject: str, output: View | Outcome) -> Iterator[Finding]:
    for rule, _, evidence in rules.breaches(spec, output):
        yield error(rule.code, f"{subject} {rule.breach}{evidence}.")


def _numbers(space: spaces.Space, value: Any, what: str) -> Generator[Finding, None, np.ndarray]:
    """Yield where a native value lies outside its space, and return its numbers as a batch of one."""
    try:
        parts = [(leaf, np.asarray(part, float)) for leaf, part in spaces.leaf_values(space, value)]
    except (LookupError, TypeError, ValueError) as problem:
        yield error("observation_outside_space", f"{what} does not have the parts of {space}: {problem!r}.")
        return np.zeros((1, 0))
    for leaf, array in parts:
        if np.isfinite(array).all() and (complaint := _misfit(leaf, array)):
            yield error("observation_outside_space", f"{what} {complaint}.")
    return np.concatenate([array.ravel() for _, array in parts])[None]


def _misfit(leaf: spaces.Leaf, array: np.ndarray) -> str | None:
    if not spaces.fits(leaf, array.shape):
        return f"has shape {array.shape}, which does not fit {leaf}"
    (low, high, whole), values = _limits(leaf), array.reshape(-1)
    slack = 1e-5 * np.abs(values)  # Bounds are kept in float32.
    wrong = (values + slack < low) | (values - slack > high) | (whole and values != values.round())
    if not wrong.any():
        return None
    index, kind = int(wrong.argmax()), "whole numbers" if whole else "numbers"
    allowed = f"{kind} from {low[index]:g} to {high[index]:g}"
    return f"holds {values[index]:g} at element {index}, where {leaf} allows {allowed}"


def _limits(leaf: spaces.Leaf) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return each element's bounds, which an integer type narrows, and whether it must be whole."""
    if not isinstance(leaf, spaces.Box):
        low = np.array(leaf.starts)
        return low, low + leaf.branches - 1, True
    low, high = leaf.bounds()
    kind = np.dtype(leaf.dtype).kind
    if kind == "f":
        return low, high, False
    least, most = (0, 1) if kind == "b" else (np.iinfo(leaf.dtype).min, np.iinfo(leaf.dtype).max)
    return np.maximum(low, float(least)), np.minimum(high, float(most)), True

"""A person takes one seat of a game, at the terminal."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.spec import Role
from sparring.playing.seating import Player
from sparring.playing.single import SingleGame
from sparring.policies.actors import Choice, Inputs
from sparring.reporting import wording

_LEAVING = ("q", "quit", "exit")
_WIDTH = 100


@dataclass(unsafe_hash=True)  # All are equal, so that a new one compiles nothing anew.
class Human:
    """A human is a bot on the host, whose moves are typed. Give it a seat in a game, and then call `play`."""

    name, on_host, memory_size = "human", True, 0

    def play(self, game: SingleGame, seat: int, adviser: Player | None = None) -> None:
        """Play until the game ends, or the person leaves. Moves are announced only if nothing is hidden.

        If there is an `adviser`, the person can ask it for a hint.
        """
        self._game, self._adviser, spec = game, adviser, game.spec
        with suppress(EOFError):
            while game.ending is None:
                names = game.action_names(range(spec.num_seats) if spec.perfect_information else [])
                for other, action in game.step().items():
                    if other != seat and other in names:
                        print(f"{spec.seats[other].name} plays {names[other][action]}")
            if view := game.describe(seat) or game.text():
                print(f"\n{view}")

    def act(self, game: Any, role: Role, inputs: Inputs, random: Any) -> Choice:
        (seat,), (observation,) = inputs.seat.tolist(), inputs.observation
        own = self._game.describe(seat)
        print(
            "",
            *filter(None, [own] if own else [self._game.text(), observed(role.observation, observation)]),
            sep="\n",
        )
        if role.layout.single_choice:
            hint = None if self._adviser is None else partial(self._hint, self._adviser)
            return Choice(np.array([_ask(self._game.action_names([seat])[seat], hint)]))
        return Choice(_ask_each_element(role.layout, inputs.legal[0])[None])

    def _hint(self, adviser: Player, names: Mapping[int, str]) -> str:
        found = self._game.analyse(adviser)
        value = wording.value(found.value, found.proven)
        return f"{adviser.name} would play {names[found.best]}, and gives you {value}."


def matching(typed: str, names: Mapping[int, str]) -> list[int]:
    """List the actions with this name, or else with it but for case and punctuation, or else that start so.

    Only a word may be cut short: `1` for a full column must never be taken for `10`.
    """
    bare = _bare(typed)
    tests = (
        lambda name: name == typed,
        lambda name: bool(bare) and _bare(name) == bare,
        lambda name: typed.isalpha() and _bare(name).startswith(bare),
    )
    found = ([action for action, name in names.items() if test(name)] for test in tests)
    return next(filter(None, found), [])


def _ask_each_element(layout: ActionLayout, legal: Any) -> np.ndarray:
    """Ask for an action that is more than one choice, in the order and the units of its space."""
    action, masks, bounds = np.zeros(layout.width, layout.dtype), layout.by_branch(legal), layout.bounds.T
    for path, leaf, columns in layout.parts:
        for index, column in enumerate(columns):
            print(f"{'.'.join(map(str, ('action', *path)))}{f'[{index}]' * (len(columns) > 1)}")
            if isinstance(leaf, spaces.Box):
                action[column] = _ask_number(*bounds[column - len(masks)])
            else:
                choices = np.flatnonzero(masks[column]).tolist()
                action[column] = _ask({choice: str(choice + leaf.starts[index]) for choice in choices})
    return action.reshape(layout.shape)


def _ask_number(low: float, high: float) -> float:
    while True:
        typed = _typed(f"A number from {low:g} to {high:g}")
        with suppress(ValueError), np.errstate(over="ignore"):
            if np.isfinite(number := np.float32(typed)) and low <= number <= high:
                return float(number)
        print(f"{typed!r} is not such a number.")


def _typed(prompt: str, moves: Container[str] = (), others: str = "quit") -> str:
    """Read a line. If the person leaves, this raises `EOFError`, as the end of input does."""
    try:
        typed = input(f"{prompt} (or {others}): ").strip()
    except EOFError:
        print()
        raise
    except UnicodeDecodeError:
        return "?"
    if typed.lower() in _LEAVING and typed not in moves:
        raise EOFError
    return typed


def _ask(names: dict[int, str], hint: Callable[[Mapping[int, str]], str] | None = None) -> int:
    """Ask for one of these choices by its name."""
    uses = Counter(names.values())
    names = {action: name if uses[name] == 1 else f"{name} #{action}" for action, name in names.items()}
    # No-break spaces keep each name on one line.
    listed = ", ".join(name.replace(" ", "\xa0") for name in names.values())
    offer = textwrap.fill(f"Moves: {listed}", _WIDTH, break_on_hyphens=False).replace("\xa0", " ")
    print(offer)
    while True:
        typed = _typed("Your move", names.values(), "hint, or quit" if hint else "quit")
        if len(found := matching(typed, names)) == 1:
            return found[0]
        if hint and not found and typed.lower() == "hint":
            print(hint(names))
        elif found:
            print(f"{typed!r} could be {' or '.join(names[action] for action in found)}.")
        else:
            print(f"{typed!r} is not a legal move here. {offer}" if typed else offer)


def _bare(name: str) -> str:
    """A hyphen that joins two squares goes, and a minus sign or a decimal point stays."""
    return " ".join(re.findall(r"(?<!\w)-\d+(?:\.\d+)?|\d+(?:\.\d+)?|[^\W\d_]+", name.lower()))


def observed(space: spaces.Space, encoded: np.ndarray) -> str:
    """Show the numbers that a network would be given, for a game with no text of its own."""
    lines, values = ["You observe:"], spaces.leaf_values(space, spaces.unflatten(space, encoded))
    for (path, _), (leaf, value) in zip(spaces.paths(space), values, strict=True):
        label, text = ".".join(map(str, path)), "\n".join(_numbers(leaf, value))
        lines.append(f"{label}:{chr(10) if chr(10) in text else ' '}{text}" if label else text)
    return "\n".join(filter(None, lines))


def _numbers(leaf: spaces.Leaf, value: Any) -> Iterator[str]:
    if isinstance(leaf, spaces.Box) and len(leaf.shape) == 3:
        planes = value if leaf.channels_first else np.moveaxis(value, -1, 0)
        yield from (f"Plane {n}:\n{_array(plane)}" for n, plane in enumerate(planes) if plane.any())
    else:
        yield _array(value)


def _array(value: Any) -> str:
    return np.array2string(np.asarray(value) * 1, _WIDTH, precision=3, suppress_small=True, threshold=10_000)

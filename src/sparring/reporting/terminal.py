"""A person in one seat of a game, at the terminal."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.playing.exhibition import Exhibition

_LEAVING = ("q", "quit", "exit")
_WIDTH = 100


def take_seat(game: Exhibition, seat: int) -> None:
    """Play until the game ends, or the person leaves. Moves are announced only if nothing is hidden."""
    spec = game.spec
    while game.ending is None:
        moves = game.decide()
        if seat in moves:
            print(f"\n{game.describe(seat) or _observed(spec, seat, game.observation(seat))}")
            moves[seat] = _ask(
                {action: game.action_name(seat, action) for action in game.legal_actions(seat)}
            )
            if moves[seat] is None:
                return
        for other in moves.keys() - {seat} if spec.perfect_information else ():
            if np.ndim(moves[other]) == 0:
                print(f"{spec.seats[other].name} plays {game.action_name(other, moves[other])}")
        game.play(moves)
    if view := game.describe(seat):
        print(f"\n{view}")


def matching(typed: str, names: Mapping[int, str]) -> list[int]:
    """The actions with this name, or else with it but for case and punctuation, or else that start so.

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


def _ask(names: dict[int, str]) -> int | None:
    """A legal action, or None if the person leaves."""
    uses = Counter(names.values())
    names = {action: name if uses[name] == 1 else f"{name} #{action}" for action, name in names.items()}
    # No-break spaces keep each name on one line.
    listed = ", ".join(name.replace(" ", "\xa0") for name in names.values())
    offer = textwrap.fill(f"Moves: {listed}", _WIDTH, break_on_hyphens=False).replace("\xa0", " ")
    print(offer)
    while True:
        try:
            typed = input("Your move (or quit): ").strip()
        except EOFError:
            print()
            return None
        except UnicodeDecodeError:
            typed = "?"
        if typed.lower() in _LEAVING and typed not in names.values():
            return None
        if len(found := matching(typed, names)) == 1:
            return found[0]
        if found:
            print(f"{typed!r} could be {' or '.join(names[action] for action in found)}.")
        else:
            print(f"{typed!r} is not a legal move here. {offer}" if typed else offer)


def _bare(name: str) -> str:
    """A hyphen that joins two squares goes, and a minus sign or a decimal point stays."""
    return " ".join(re.findall(r"(?<!\w)-\d+(?:\.\d+)?|\d+(?:\.\d+)?|[^\W\d_]+", name.lower()))


def _observed(spec: GameSpec, seat: int, observation: Any) -> str:
    """For a game with no text of its own: the numbers that a network would be given."""
    space = spec.role(spec.seats[seat].role).observation
    parts = (line for leaf, value in spaces.leaf_values(space, observation) for line in _numbers(leaf, value))
    return "\n".join(["You observe:", *parts])


def _numbers(leaf: spaces.Leaf, value: Any) -> Iterator[str]:
    if isinstance(leaf, spaces.Box) and len(leaf.shape) == 3:
        planes = value if leaf.channels_first else np.moveaxis(value, -1, 0)
        yield from (f"Plane {n}:\n{_array(plane)}" for n, plane in enumerate(planes) if plane.any())
    else:
        yield _array(value)


def _array(value: Any) -> str:
    return np.array2string(np.asarray(value) * 1, _WIDTH, precision=3, suppress_small=True, threshold=10_000)

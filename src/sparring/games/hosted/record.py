"""A record keeps what led up to a game's failure, so that it can be played again."""

import hashlib
import json
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.errors import GameError
from sparring.user_code import describe_error, with_place

_MOVES_KEPT = 5000  # A game that never ends must not fill the memory.


Move = Mapping[int, Any]
"""A move is the native actions of one step, by seat."""


class FaultError(Exception):
    """One game of a batch failed. `what` continues a sentence that starts with the game's name."""

    def __init__(self, game: int, what: str, resetting: bool = False) -> None:
        super().__init__(game, what, resetting)
        self.game, self.what, self.resetting = game, what, resetting


class Record:
    """A record holds the seed and the moves of one game in progress."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.length = 0
        self.moves: deque[Move] = deque(maxlen=_MOVES_KEPT)

    def add(self, move: Move) -> None:
        self.length += 1
        self.moves.append(move)

    def error(self, name: str, what: str, code: str = "") -> GameError:
        """Make the error to raise, given what the game called `name` did and where its `code` is."""
        what = with_place(what, code)
        if not self.moves:
            return GameError(f"{name} {what}\nThat was on a reset with seed {self.seed}, before any moves.")
        which = "these" if self.length == len(self.moves) else f"{self.length} moves, ending with these"
        return GameError(
            f"{name} {what}\nThat was after a reset with seed {self.seed} and {which} moves, "
            f"each as {{seat: action}}: [{', '.join(map(_show, self.moves))}]"
        )


def derive_seed(*numbers: int) -> int:
    """Derive a seed from all the numbers, in 31 bits because C++ games take an `int`."""
    digest = hashlib.blake2b(" ".join(map(str, numbers)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


def describe(error: BaseException) -> str:
    """Say what a game did, in words that follow its name."""
    if isinstance(error, GameError):
        return f"broke the contract: {error}"
    return describe_error(error, in_libraries=True)


def _show(move: Move) -> str:
    plain = json.dumps(list(move.values()), default=lambda array: np.asarray(array).tolist())
    return str(dict(zip(move, json.loads(plain), strict=True)))

"""Whether an AEC environment is really simultaneous, whatever its `is_parallelizable` claims."""

from typing import Any

import numpy as np

from sparring.games.contract import Frame
from sparring.games.hosted.game import Hosted
from sparring.games.hosted.moves import random_move

_CYCLES = 100


def is_simultaneous(game: Hosted) -> bool:
    """Whether, in random play, the agents move in order and none sees a move of the same cycle."""
    generator = np.random.default_rng(0)
    try:
        frame = game.reset(0)
        for cycle in range(1, _CYCLES):
            before = {seat: _observed(game, seat) for seat in np.flatnonzero(frame.alive).tolist()}
            for seat, seen in before.items():
                if _is_over(frame) or seat not in frame.observations or _observed(game, seat) != seen:
                    return False
                frame = game.step({seat: random_move(game.spec, frame, seat, generator)})
            frame = game.reset(cycle) if _is_over(frame) else frame
    except Exception:  # It cannot be observed out of turn, or has a fault that play in turns will report.
        return False
    return True


def _is_over(frame: Frame) -> bool:
    return frame.terminated or frame.truncated


def _observed(game: Hosted, seat: int) -> tuple[bytes, bytes | None]:
    adapter: Any = game.instance
    observation, mask = adapter.look(seat)
    encoded = game.spec.encode(game.spec.seats[seat].role, seat, observation)
    return encoded.tobytes(), None if mask is None else mask.tobytes()

"""The moves that win Connect Four at once, found from the board alone and without the game's own code."""

import numpy as np


def winning_columns(boards: np.ndarray) -> np.ndarray:
    """Take boards [N, 6, 7, 2] with the mover's stones first, and mark the columns [N, 7] that make four."""
    own = np.pad(boards[..., 0] > 0, ((0, 0), (3, 3), (3, 3)))
    completes = np.zeros(boards.shape[:3], bool)
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        for first in range(-3, 1):
            places = [(3 + n * down, 3 + n * right) for n in range(first, first + 4) if n]
            completes |= np.all(
                [own[:, row : row + 6, column : column + 7] for row, column in places], axis=0
            )
    landing = 5 - boards.sum(axis=(1, 3))
    return (completes & (np.arange(6)[None, :, None] == landing[:, None])).any(axis=1)

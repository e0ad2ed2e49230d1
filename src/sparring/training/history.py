"""A learner's running results against each policy of the population."""

import numpy as np

from sparring.policies.weights import Tensors
from sparring.training.schemes.matchmakers import History, Vector

_DECAY = 0.99


class HeadToHead:
    """The record has decayed sums of points and games by policy id, and the matchmaker's quality of each."""

    def __init__(self) -> None:
        self.points, self.games, self.quality = np.zeros((3, 0))

    def __len__(self) -> int:
        return len(self.games)

    def history(self) -> History:
        score = np.divide(self.points, self.games, out=np.full(len(self), 0.5), where=self.games > 0)
        return History(score.clip(0, 1), self.quality)

    def grow(self, size: int, met: np.ndarray) -> None:
        """Make room for new members, which get the best quality among the members that it meets."""
        known, extra = met[met < len(self)], (0, size - len(self))
        best = self.quality[known].max() if len(known) else 0
        self.quality = np.pad(self.quality, extra, constant_values=best)
        self.points, self.games = np.pad(self.points, extra), np.pad(self.games, extra)

    def add(self, opponent: int, points: Vector) -> None:
        """Add the points of some games against one opponent, oldest first."""
        weights, kept = _DECAY ** np.arange(len(points))[::-1], _DECAY ** len(points)
        self.points[opponent] = self.points[opponent] * kept + (weights * points).sum()
        self.games[opponent] = self.games[opponent] * kept + weights.sum()

    def reset(self) -> None:
        """Forget the results, which were those of other weights."""
        self.points, self.games = np.zeros((2, len(self)))

    def save(self) -> Tensors:
        return {"points": self.points, "games": self.games, "quality": self.quality}

    def restore(self, saved: Tensors) -> None:
        self.points, self.games, self.quality = (saved[key].copy() for key in self.save())

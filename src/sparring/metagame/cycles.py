"""Policies may beat each other in a cycle, which no rating can express."""

import numpy as np

from sparring.errors import InputError


def find_cycles(scores: np.ndarray, margin: np.ndarray | float, limit: int = 5) -> list[tuple[int, ...]]:
    """Find the cycles in which each policy scores above 0.5 + margin against the next.

    `scores[i, j]` is i's score against j, or NaN if they have not played. A cycle is as strong as its
    narrowest win. Each win offers the strongest of the shortest cycles through it, so a cycle that only
    recombines wins of better ones is left out. The shortest come first, then the strongest, and each
    starts at its lowest index.
    """
    scores = np.asarray(scores, float)
    if scores.ndim != 2 or scores.shape[0] != scores.shape[1]:
        raise InputError(f"Scores must be a square matrix, not of shape {scores.shape}.")
    beats = scores > 0.5 + np.asarray(margin)
    beats &= ~beats.T
    wins, waiting = np.where(beats, scores, 0.0), _on_a_cycle(beats)
    cycles: list[tuple[int, ...]] = []
    walks = [wins]  # walks[k][i, j]: the strength of the best walk of k + 1 wins from i to j, or zero.
    while waiting.any() and len(cycles) < limit:
        walks.append(np.array([np.minimum(row[:, None], walks[-1]).max(axis=0) for row in wins]))
        strengths = np.where(waiting, np.minimum(wins, walks[-1].T), 0.0)
        waiting &= strengths == 0
        for place in np.argsort(-strengths, axis=None, kind="stable")[: np.count_nonzero(strengths)]:
            cycle = _trace(walks, *divmod(int(place), len(wins)))
            if cycle not in cycles:
                cycles.append(cycle)
            if len(cycles) == limit:
                break
    return cycles


def _on_a_cycle(beats: np.ndarray) -> np.ndarray:
    """A win lies on a cycle when both policies are in one strongly connected component."""
    from scipy.sparse.csgraph import connected_components

    components = connected_components(beats, connection="strong")[1]
    return beats & (components[:, None] == components[None, :])


def _trace(walks: list[np.ndarray], winner: int, loser: int) -> tuple[int, ...]:
    """Return the cycle made of this win and the best walk of the greatest length back to the winner."""
    cycle = [winner, loser]
    for rest in reversed(walks[:-1]):
        cycle.append(int(np.minimum(walks[0][cycle[-1]], rest[:, winner]).argmax()))
    start = cycle.index(min(cycle))
    return (*cycle[start:], *cycle[:start])

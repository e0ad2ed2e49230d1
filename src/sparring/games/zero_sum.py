"""Comparing what the teams of a game were paid."""

from typing import Any

import numpy as np


def team_means(teams: np.ndarray, by_seat: Any) -> np.ndarray:
    """[..., S] as [..., P], given each seat's team."""
    members = teams[:, None] == np.arange(teams.max() + 1)
    return np.asarray(by_seat) @ members / members.sum(axis=0)


def cancels(teams: np.ndarray, by_seat: Any) -> np.ndarray:
    """For [..., S], whether the seats' values or, since teams can differ in size, their means add up to 0."""
    tolerance = 1e-4 * np.abs(by_seat).max() + 1e-6
    sums = np.sum(by_seat, axis=-1), team_means(teams, by_seat).sum(axis=-1)
    return (np.abs(sums) <= tolerance).any(axis=0)


def reverses(teams: np.ndarray, standing: Any, paid: Any) -> np.ndarray:
    """For two values [..., S], whether a team is ahead of another by the first and behind by the second."""
    first, second = team_means(teams, standing), team_means(teams, paid)
    ahead = first[..., :, None] > first[..., None, :]
    behind = second[..., :, None] < second[..., None, :] - 1e-5 * np.abs(second).max()
    return (ahead & behind).any(axis=(-2, -1))

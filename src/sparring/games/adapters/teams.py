"""The teams that agents' names suggest are tested against how the agents fare in random games."""

from itertools import combinations

import numpy as np
from jaxtyping import Float, Int

from sparring.errors import InputError
from sparring.games.settings import Teams
from sparring.games.spec import GameSpec
from sparring.games.zero_sum import cancels, team_means

_RIVALS_CORRELATION = 0.25
"""Rivals may correlate this much by chance. It is four standard errors of 256 independent games."""
_ALLIES_CORRELATION = -0.5
"""Team-mates who compete for the same rewards may have a correlation as low as this."""
_FEWEST_GAMES, _FEWEST_TELLING_GAMES = 8, 3


def tested_teams(spec: GameSpec, outcomes: Float[np.ndarray, "N S"], lengths: Int[np.ndarray, "N"]) -> Teams:
    """The spec's teams, with those joined that always fare alike. Any doubt that remains is an error."""
    teams = _joined(spec.teams, outcomes, lengths)
    names = np.array([seat.name for seat in spec.seats])
    if doubt := _doubt(names, teams, outcomes, lengths):
        raise InputError(
            f"The teams of {spec.name} cannot be told: in {len(outcomes)} random games, {doubt}. Set "
            f"game.teams to the agents of each team, to `together` for one team, or to `by_name` for "
            f"{_members(names, spec.teams)}."
        )
    if (teams == spec.teams).all():
        return "by_name"
    return tuple(map(tuple, _members(names, teams))) if teams.any() else "together"


def _joined(teams: np.ndarray, outcomes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Rivals can share costs, so equal outcomes count only if some are gains that length does not explain."""
    luck = _beyond_length(outcomes, lengths)
    telling = (np.abs(luck - np.median(luck, axis=0)) > _tolerance(outcomes)).sum(axis=0)
    gaining = (telling >= _FEWEST_TELLING_GAMES) & (outcomes > 0).any(axis=0)
    for first, second in combinations(np.flatnonzero(gaining), 2):
        if _equal(outcomes[:, first], outcomes[:, second]):
            low, high = sorted(teams[[first, second]])
            teams = np.where(teams == high, low, teams)
    return np.unique(teams, return_inverse=True)[1]


def _doubt(names: np.ndarray, teams: np.ndarray, outcomes: np.ndarray, lengths: np.ndarray) -> str | None:
    members, means = [", ".join(each) for each in _members(names, teams)], team_means(teams, outcomes)
    together, beyond_length = _correlations(means), _correlations(_beyond_length(means, lengths))
    for pair in combinations(range(len(members)), 2):
        both = " and ".join(f"[{members[team]}]" for team in pair)
        if _equal(*means[:, pair].T):
            return f"{both} always fared alike" if means[:, pair].any() else f"{both} were paid nothing"
        if together[pair] > _RIVALS_CORRELATION and beyond_length[pair] > -_RIVALS_CORRELATION:
            return f"{both} tended to do well together (correlation {together[pair]:.2f})"
    apart = (_correlations(outcomes) < _ALLIES_CORRELATION) | _never_ahead_together(outcomes)
    opposed = np.argwhere((teams[:, None] == teams) & apart)
    if len(opposed):
        return f"{' tended to gain when '.join(names[opposed[0]])} lost, though they seem to be allies"
    constant_sum = len(outcomes) > 1 and cancels(teams, outcomes - outcomes.mean()).all()
    if len(outcomes) < _FEWEST_GAMES and not (constant_sum or cancels(teams, outcomes).all()):
        return "the rewards were not zero-sum, and the games are too long to play more"
    return None


def _never_ahead_together(outcomes: Float[np.ndarray, "N S"]) -> np.ndarray:
    """The pairs that are never both above a game's mean, although by chance they often would be."""
    ahead = (outcomes > outcomes.mean(axis=1, keepdims=True) + _tolerance(outcomes)).astype(int)
    by_chance = np.outer(ahead.sum(axis=0), ahead.sum(axis=0)) / len(ahead)
    return (ahead.T @ ahead == 0) & (by_chance >= _FEWEST_GAMES)


def _members(names: np.ndarray, teams: np.ndarray) -> list[list[str]]:
    return [names[teams == team].tolist() for team in range(teams.max() + 1)]


def _beyond_length(values: Float[np.ndarray, "N K"], lengths: np.ndarray) -> Float[np.ndarray, "N K"]:
    """The residuals of a straight line through each column against the games' lengths."""
    basis = np.column_stack([np.ones(len(lengths)), lengths])
    residuals = values - basis @ np.linalg.lstsq(basis, values)[0]
    return np.where(np.abs(residuals) > _tolerance(values), residuals, 0.0)


def _correlations(values: Float[np.ndarray, "N K"]) -> Float[np.ndarray, "K K"]:
    """Give Pearson's correlations, which are 0 for a column that never varies."""
    centred = values - values.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(norms > _tolerance(values), norms, np.inf)
    return unit.T @ unit


def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() <= _tolerance(first))


def _tolerance(values: np.ndarray) -> float:
    return 1e-5 * float(np.abs(values).max())

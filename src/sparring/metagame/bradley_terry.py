"""Ratings are fitted to all results at once: i scores 1 / (1 + exp(r_j - r_i)) against j, on average.

**The prior** is flat wherever the games bound a rating, and one virtual draw wherever they do not.

Players form a *group* when each has taken points from each other one, directly or through a chain.
Within a group the likelihood has a finite maximum (Zermelo, 1929; Ford, 1957), and that is the fit.
Between groups every match was a clean sweep, which bounds the gap only from below. A sweep of n games is
read as n wins and one draw, so as a gap of at least log(2n + 1), and each group is put as near to the
anchor as those bounds allow. In effect its closest sweep gets the virtual draw and the rest are ignored.

The usual priors drift as a run grows. One that acts on every player or pair (a Gaussian about the anchor,
a draw for each pair) gains force with each snapshot and drags strong ones down. One of fixed total weight
is outvoted by a thousand sweeps of the anchor, and lets them rise without end.

Errors add up along a chain of matches, so new players should meet distant ones as well as neighbours.

**Intervals** use the variance that each pair's games showed (Huber's sandwich), since replaying a deal
cancels more luck between some players than between others.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.metagame.elo import ELO_PER_LOGIT, Z_95
from sparring.metagame.scoring import mean_score, variance


class Pairing(NamedTuple):
    """A pairing sums up games between two players."""

    first: Any
    second: Any
    points: float
    """These are the first one's scores, added up."""
    games: float
    variance: float | None = None
    """This is the variance of the points, as the deals showed it. Format 1 did not record it."""

    def scaled(self, factor: float) -> "Pairing":
        """Return the pairing once every score's distance from a half is multiplied by this factor."""
        points = self.points if factor == 1 else self.games / 2 + (self.points - self.games / 2) * factor
        return self._replace(points=points, variance=self.variance and self.variance * factor**2)

    def dispersion(self, usual: float) -> float:
        """Compare the variance with that of wins and losses. A few games say little, and leave it `usual`."""
        if self.variance is None:
            return usual
        binomial = self.points * (1 - self.points / self.games)
        return (self.variance + _USUAL_WEIGHT * usual) / (binomial + _USUAL_WEIGHT)


_USUAL_WEIGHT = 2.0  # As much as eight even games that were won or lost.
_ANCHOR = 0
_NEWTON_STEPS = 100
_TOLERANCE = 1e-5  # In logits, for a Newton step; the error that remains after it is far smaller.


class _Matches(NamedTuple):
    """The arrays have one entry for each pair that has played, with the better scorer first."""

    first: np.ndarray
    second: np.ndarray
    points: np.ndarray
    games: np.ndarray
    dispersion: np.ndarray

    def select(self, which: np.ndarray) -> "_Matches":
        return _Matches(*(column[which] for column in self))

    def gaps(self, logits: np.ndarray) -> np.ndarray:
        return logits[self.first] - logits[self.second]

    def loss(self, logits: np.ndarray) -> float:
        """Return the negative log-likelihood."""
        gaps = self.gaps(logits)
        return float(np.sum(self.games * np.logaddexp(0, gaps) - self.points * gaps))

    def surplus(self, logits: np.ndarray) -> np.ndarray:
        """Return each player's points less those expected, which is the gradient of the log-likelihood."""
        excess = self.points - self.games * (1 + np.tanh(self.gaps(logits) / 2)) / 2
        return np.bincount(self.first, excess, len(logits)) - np.bincount(self.second, excess, len(logits))

    def weights(self, logits: np.ndarray) -> np.ndarray:
        """Return the variance that each pair's points would have, if games were simply won or lost."""
        odds = np.exp(-np.abs(self.gaps(logits)))
        return self.games * np.maximum(odds / (1 + odds) ** 2, 1e-12)

    def information(self, logits: np.ndarray, pinned: np.ndarray) -> Any:
        """Return the Fisher information, a sparse graph Laplacian. Pinned players get identity rows."""
        from scipy.sparse import csr_array

        weights, size = self.weights(logits), len(logits)
        free = ~(pinned[self.first] | pinned[self.second])
        degrees = np.bincount(self.first, weights, size) + np.bincount(self.second, weights, size)
        first, second, players = self.first[free], self.second[free], np.arange(size)
        values = np.concatenate([-weights[free], -weights[free], np.where(pinned, 1.0, degrees)])
        places = np.concatenate([first, second, players]), np.concatenate([second, first, players])
        return csr_array((values, places), shape=(size, size))


@dataclass(frozen=True, eq=False)
class Fit:
    """A fit rates, on the Elo scale, the anchor and every player linked to it by a chain of matches."""

    _numbers: dict[Hashable, int]
    _logits: np.ndarray
    _evidence: _Matches

    def __contains__(self, player: Hashable) -> bool:
        return player in self._numbers

    def rating(self, player: Hashable) -> float:
        return float(self._logits[self._numbers[player]] * ELO_PER_LOGIT)

    def interval(self, player: Hashable, z: float = Z_95) -> tuple[float, float]:
        """Return the interval of z standard errors about the gap to the anchor."""
        evidence, rating = self._evidence, self.rating(player)
        variances = evidence.dispersion * evidence.weights(self._logits)
        radius = z * ELO_PER_LOGIT * float(np.sqrt(variances @ evidence.gaps(self._pull(player)) ** 2))
        return rating - radius, rating + radius

    def beats(self, player: Hashable, other: Hashable) -> bool:
        """Say whether the player took more than half of the points in its games against the other."""
        first, second, points, games, _ = self._evidence
        met = (first == self._numbers[player]) & (second == self._numbers[other])
        return bool((2 * points[met] > games[met]).any())

    def leverage(self, player: Hashable) -> dict[Hashable, float]:
        """Say how far a point that each one gains would move this player's rating, in logits.

        A game between two moves it by the difference of theirs, so the game tells most where that is large.
        """
        pull = self._pull(player)
        return {name: float(pull[number]) for name, number in self._numbers.items()}

    def _pull(self, player: Hashable) -> np.ndarray:
        players = np.arange(len(self._logits))
        if (number := self._numbers[player]) == _ANCHOR:
            return np.zeros(len(players))
        pinned = (players == _ANCHOR) | np.isnan(self._logits)
        return _solve(self._evidence.information(self._logits, pinned), (players == number).astype(float))


class Dispersion(NamedTuple):
    """Dispersion compares how much scores vary with wins and losses of equal means (Wedderburn, 1974).

    Scores by amounts, or against several teams, lie nearer their mean, so each game tells more. Both sums
    start at four games that were won or lost, so that a few equal scores close no interval.
    """

    observed: float = 1.0
    binomial: float = 1.0

    @property
    def ratio(self) -> float:
        return self.observed / self.binomial

    def scaled(self, factor: float) -> "Dispersion":
        """Return the dispersion once every score's distance from a half is multiplied by this factor."""
        return self._replace(observed=1 + (self.observed - 1) * factor**2)

    def including(self, scores: np.ndarray, home: np.ndarray) -> "Dispersion":
        """Add one match. Draws count as if they were won or lost, since only some pairs draw often."""
        mean = mean_score(scores)
        binomial = len(scores) * mean * (1 - mean)
        observed = binomial if np.isin(scores, (0, 0.5, 1)).all() else len(scores) * variance(scores, home)
        return Dispersion(self.observed + observed, self.binomial + binomial)


def fit(results: Iterable[tuple[Any, ...]], anchor: Hashable, dispersion: float = 1.0) -> Fit:
    """Rate the players of these pairings, with the anchor at 0. Order and mirror matches have no effect."""
    players, matches = _tally([Pairing(*each) for each in results], anchor, dispersion)
    groups = _groups(matches, len(players))
    inside = groups[matches.first] == groups[matches.second]
    logits = _maximise_likelihood(matches.select(inside), groups)
    softened = matches._replace(points=matches.points + 0.5 * ~inside, games=matches.games + ~inside)
    offsets, closest = _place_groups(softened.select(~inside), groups, logits)
    logits += offsets[groups]
    counted = inside & ~np.isnan(logits[matches.first])
    counted[np.flatnonzero(~inside)[closest]] = True
    numbers = {players[number]: number for number in np.flatnonzero(~np.isnan(logits)).tolist()}
    return Fit(numbers, logits, softened.select(counted))


def _tally(results: list[Pairing], anchor: Hashable, usual: float) -> tuple[list[Hashable], _Matches]:
    """Number the players and add up each pair's results, both in an order that the input does not affect."""
    played = [each for each in results if each.first != each.second and each.games != 0]
    for a, b, scored, count, _ in played:
        if not 0 <= scored <= count < np.inf:
            raise InputError(f"{a} cannot have scored {scored} points in {count} games against {b}.")
    rows = [(*each[:4], each.dispersion(usual)) for each in played]
    firsts, seconds, *totals = zip(*rows, strict=True) if played else ((),) * 5
    players = [anchor, *sorted({*firsts, *seconds} - {anchor}, key=repr)]
    numbers = {player: number for number, player in enumerate(players)}
    first, second = (np.array([numbers[player] for player in side], int) for side in (firsts, seconds))
    points, games, dispersion = np.array(totals, float)
    codes = np.minimum(first, second) * len(players) + np.maximum(first, second)
    pairs, pair = np.unique(codes, return_inverse=True)
    low, high = np.divmod(pairs, len(players))
    points = np.bincount(pair, np.where(first < second, points, games - points))
    games, dispersion = np.bincount(pair, games), np.bincount(pair, games * dispersion)
    first, second = np.where(2 * points >= games, [low, high], [high, low])
    return players, _Matches(first, second, np.maximum(points, games - points), games, dispersion / games)


def _groups(matches: _Matches, size: int) -> np.ndarray:
    """Find each player's strongly connected component in the graph of who took points from whom."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    shared = matches.select(matches.points < matches.games)
    arrows = np.concatenate([matches.first, shared.second]), np.concatenate([matches.second, shared.first])
    graph = csr_array((np.ones(len(arrows[0])), arrows), shape=(size, size))
    return connected_components(graph, connection="strong")[1]


def _maximise_likelihood(matches: _Matches, groups: np.ndarray) -> np.ndarray:
    """Take damped Newton steps on all groups at once, with the first player of each held at zero."""
    logits, pinned = np.zeros(len(groups)), np.zeros(len(groups), bool)
    pinned[np.unique(groups, return_index=True)[1]] = True
    loss = matches.loss(logits)
    for _ in range(_NEWTON_STEPS):
        step = _solve(matches.information(logits, pinned), np.where(pinned, 0.0, matches.surplus(logits)))
        while (size := np.abs(step).max()) > _TOLERANCE and (trial := matches.loss(logits + step)) > loss:
            step /= 2
        logits += step
        if size <= _TOLERANCE:
            break
        loss = trial
    return logits


def _place_groups(sweeps: _Matches, groups: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each group's offset (NaN if nothing links it to the anchor), and the sweeps that settled them.

    Starting from the anchor's group, those who swept a placed group go as low as they can, then those
    swept by one go as high as they can, and so on in turn.
    """
    winners, losers = groups[sweeps.first], groups[sweeps.second]
    leads = np.log(sweeps.points / (sweeps.games - sweeps.points)) - sweeps.gaps(logits)
    offsets, closest = np.full(groups.max() + 1, np.nan), np.full(groups.max() + 1, -1)
    offsets[groups[_ANCHOR]] = 0.0
    while (np.isnan(offsets[winners]) != np.isnan(offsets[losers])).any():
        offsets, closest = _longest_paths(offsets, closest, losers, winners, leads)
        depths, closest = _longest_paths(-offsets, closest, winners, losers, leads)
        offsets = 0.0 - depths  # A plain minus would give the anchor a negative zero.
    return offsets, closest[closest >= 0]


def _longest_paths(
    heights: np.ndarray, last_arrows: np.ndarray, tails: np.ndarray, heads: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in each NaN height that a known one leads to, and its arrow, by Bellman-Ford without cycles."""
    heights, last_arrows, unknown = heights.copy(), last_arrows.copy(), np.isnan(heights[heads])
    while True:
        reached = heights[tails] + lengths
        higher = np.flatnonzero(unknown & ~np.isnan(reached) & ~(reached <= heights[heads]))
        if not len(higher):
            return heights, last_arrows
        higher = higher[np.argsort(-reached[higher], kind="stable")]
        nodes, best = np.unique(heads[higher], return_index=True)
        heights[nodes], last_arrows[nodes] = reached[higher[best]], higher[best]


def _solve(information: Any, target: np.ndarray) -> np.ndarray:
    """Conjugate gradients are quick on a well-knit graph, and where they are not, it factorises sparsely."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import cg, splu

    scaling = diags_array(1 / information.diagonal())
    solution, unfinished = cg(information, target, rtol=1e-3, maxiter=40, M=scaling)
    if unfinished:
        return splu(information.T, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(target)
    return solution

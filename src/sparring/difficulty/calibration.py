"""The power at which a tempered policy has a given score is found by playing matches."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sparring.difficulty.tempering import tempered
from sparring.errors import SparringError
from sparring.playing.batches import Batch
from sparring.playing.calibration import scoring_of
from sparring.playing.contests import Contest
from sparring.playing.matches import MatchResult, match_in
from sparring.playing.seating import gather
from sparring.policies.neural import Policy

RANDOM, SAME, GREEDY = -12.0, 0.0, 6.0
"""At these logarithms of the power, a policy plays at random, as it is, and always its likeliest move."""
_ROUGHER = 2.5
"""A match that only steers the search has an interval so many times as wide."""
_NARROW, _LONGEST_STEP, _MOST_TRIES = 1.0, 0.5, 16
_MOST_GAMES = 5_000_000


class Trial(NamedTuple):
    """A trial is a match, which was played until its interval was ± `within`."""

    log_power: float
    within: float
    result: MatchResult


class Calibration:
    """A calibration tempers one policy, plays it against the opponent, and keeps what it has measured.

    All its matches share one batch, since a hosted game's may have processes to start.
    """

    def __init__(self, batch: Batch, policy: Policy, opponent: Policy, random: np.random.Generator) -> None:
        self.policy, self._batch, self._opponent, self._random = policy, batch, opponent, random
        self._scoring = scoring_of(batch.game)
        self._trials: dict[float, Trial] = {}

    def at(self, log_power: float) -> Policy:
        return tempered(self.policy, math.exp(log_power))

    def score_at(self, log_power: float, within: float) -> float:
        """Play a match at this power, unless one as precise has been played."""
        if log_power not in self._trials or self._trials[log_power].within > within:
            players = [self.at(log_power), self._opponent]
            contest = Contest(self._batch, gather(players, self._batch.game.spec.num_teams), self._random)
            result = match_in(contest, players, self._scoring, _MOST_GAMES, within)
            self._trials[log_power] = Trial(log_power, within, result)
        return self._trials[log_power].result.score

    def highest(self, within: float, enough: float = math.inf) -> float:
        """Give the best score of the policy and of sharper ones, or the first that is `enough`."""
        best = self.score_at(SAME, within)
        for log_power in (1.0, GREEDY):
            best = best if best >= enough else max(best, self.score_at(log_power, within))
        return best

    def roughly(self, score: float, within: float) -> float:
        """Halve the first interval of powers over which the scores pass this one, until it is narrow."""
        for log_power in (RANDOM, SAME):
            self.score_at(log_power, _ROUGHER * within)
        while True:
            points = sorted((log_power, trial.result.score) for log_power, trial in self._trials.items())
            passing = (pair for pair in pairwise(points) if pair[0][1] <= score <= pair[1][1])
            if (ends := next(passing, None)) is None:
                return min(points, key=lambda point: abs(point[1] - score))[0]
            (left, low), (right, high) = ends
            if right - left <= _NARROW:
                return float(np.interp(score, (low, high), (left, right)))
            self.score_at((left + right) / 2, _ROUGHER * within)

    def closely(self, score: float, within: float) -> Trial:
        """Take Newton's steps, until a match with an interval of ± `within` comes out near the score."""
        log_power = self.roughly(score, within)
        for _ in range(_MOST_TRIES):
            gap = score - self.score_at(log_power, within)
            if abs(gap) <= within * 2 / 3:
                return self._trials[log_power]
            step = gap / max(self._slope(log_power), within)
            log_power += float(np.clip(step, -_LONGEST_STEP, _LONGEST_STEP))
        raise SparringError(f"No level with a score of {score:g} was found. The last had {score - gap:.3f}.")

    def _slope(self, log_power: float) -> float:
        """Fit a line to the trials, with most weight on those that are near and precise."""
        powers, widths, scores = np.array(
            [(*trial[:2], trial.result.score) for trial in self._trials.values()]
        ).T
        return np.polyfit(powers, scores, 1, w=1 / widths / (1 + (2 * (powers - log_power)) ** 2))[0]

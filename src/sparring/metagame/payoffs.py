"""The empirical game says what each policy gets against each other one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

EXACT = -1
"""The game count of an entry that was computed and not sampled."""


@dataclass
class PayoffTable:
    """`mean[i, j]` is i's mean utility against j, and NaN until it is known."""

    mean: np.ndarray
    games: np.ndarray
    standard_error: np.ndarray

    @classmethod
    def empty(cls) -> "PayoffTable":
        return cls(np.zeros((0, 0)), np.zeros((0, 0), np.int64), np.zeros((0, 0)))

    def grow(self, size: int) -> None:
        if extra := size - len(self.mean):
            self.mean = np.pad(self.mean, (0, extra), constant_values=np.nan)
            self.games = np.pad(self.games, (0, extra))
            self.standard_error = np.pad(self.standard_error, (0, extra))

    def knows(self, rows: np.ndarray, columns: np.ndarray) -> bool:
        return not np.isnan(self.mean)[rows].any(axis=0)[columns].any()

    def missing(self, rows: np.ndarray, columns: np.ndarray) -> dict[int, np.ndarray]:
        """List the opponents that each policy has yet to meet. A pair comes once, under the busier."""
        everyone = np.arange(len(self.mean))
        unknown = np.isnan(self.mean) & np.isin(everyone, rows)[:, None] & np.isin(everyone, columns)[None]
        unknown |= unknown.T
        found, counts = {}, np.count_nonzero(unknown, axis=1)
        while counts.any():
            policy = int(counts.argmax())
            found[policy] = np.flatnonzero(unknown[policy])
            counts[found[policy]] -= 1
            counts[policy], unknown[:, policy] = 0, False
        return found

    def leads(self, opponents: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Give by how much each policy's payoff exceeds that of a mixture of opponents, in their games."""
        opponents, shares = opponents[shares > 0], shares[shares > 0]
        return self.mean.take(opponents, axis=1) @ shares - shares @ self.mean[opponents]

    def set_exact(self, policy: int, opponents: np.ndarray, own: ArrayLike, theirs: ArrayLike) -> None:
        for place, mean in (((opponents, policy), theirs), ((policy, opponents), own)):
            self.mean[place], self.games[place], self.standard_error[place] = mean, EXACT, 0.0

    def set_sampled(self, policy: int, opponent: int, own: np.ndarray, theirs: np.ndarray) -> None:
        """Record each side's utilities in the same games. Against itself, a policy gets their mean."""
        if policy == opponent:
            own = theirs = (own + theirs) / 2
        for place, sample in (((opponent, policy), theirs), ((policy, opponent), own)):
            self.mean[place], self.games[place] = sample.mean(), len(sample)
            self.standard_error[place] = sample.std(ddof=1) / np.sqrt(len(sample))

    def forget(self, policy: int) -> None:
        """Forget the payoffs of a learner, whose weights have moved on."""
        self.mean[policy] = self.mean[:, policy] = np.nan
        self.games[policy] = self.games[:, policy] = 0

    def between(self, policies: ArrayLike) -> "PayoffTable":
        block = np.ix_(np.asarray(policies, int), np.asarray(policies, int))
        return PayoffTable(self.mean[block], self.games[block], self.standard_error[block])

"""Matchmakers: what share of a learner's games goes to each snapshot, and to its current self.

A matchmaker is a pure function of the `History`, so all its state is saved with the run.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sparring import user_code
from sparring.settings import Count, Fraction, NonNegative, Positive, Settings
from sparring.training.schemes.plugged import UsersRule, short_forms

Vector = NDArray[np.float64]

_ROUNDING = 1e-9  # A linear programme's zeros may be this far below zero.


@dataclass(frozen=True)
class History:
    """A learner's results against M policies. A matchmaker gets those of the snapshots, oldest first."""

    score: Vector
    """Its recent score against each, in which every game weighs 0.99 of the next; 0.5 if unplayed."""
    quality: Vector
    """The matchmaker's own number for each. A new snapshot gets the largest so far."""

    def __len__(self) -> int:
        return len(self.score)

    def of(self, chosen: np.ndarray) -> "History":
        return History(self.score[chosen], self.quality[chosen])


class Matchmaker(Protocol):
    """It may also have `requalify(history, wins, shares)`, which gives the qualities after an update.

    `wins` counts the learner's wins over each snapshot, each by its margin where scores go by amounts.
    `shares` are those at which the snapshots were drawn, as fractions of the past's share.
    """

    def shares(self, history: History) -> Vector:
        """M + 1 weights: one for each snapshot, and last the current self's."""


def checked_weights(returned: Any, count: int, function: Callable[..., Any], meaning: str) -> Vector:
    """Read what a user's function returned as this many weights, or refuse it by the function's name."""
    with suppress(TypeError, ValueError):
        weights = np.array(returned, float)
        if (
            weights.shape == (count,)
            and 0 < weights.sum() < np.inf
            and weights.min() >= -_ROUNDING * weights.sum()
        ):
            return weights.clip(0)
    wanted = f"{count} weight{'s' * (count > 1)}, none negative and not all zero: {meaning}"
    raise user_code.wrong_return(function, wanted, returned)


def _split(latest: float, past: Vector) -> Vector:
    return np.append((1 - latest) * past / past.sum(), latest)


def _newest(history: History, count: int) -> Vector:
    """Uniform over the newest snapshots."""
    recent = np.arange(len(history)) >= len(history) - count
    return recent / recent.sum()


class Latest(Settings):
    """The learner always plays its current self, which is plain self-play."""

    kind: Literal["latest"] = "latest"

    def shares(self, history: History) -> Vector:
        return _split(1.0, np.ones(len(history)))


class Mixed(Settings):
    """The learner plays its current self, and otherwise all the snapshots equally often."""

    kind: Literal["mixed"] = "mixed"
    latest: Fraction = 0.8
    """This share of the games goes to the current self."""

    def shares(self, history: History) -> Vector:
        return _split(self.latest, np.ones(len(history)))


class Window(Settings):
    """The learner plays its current self, and otherwise the newest snapshots equally often."""

    kind: Literal["window"] = "window"
    size: Count = 10
    """The window holds this many snapshots."""
    latest: Fraction = 0.5
    """This share of the games goes to the current self."""

    def shares(self, history: History) -> Vector:
        return _split(self.latest, _newest(history, self.size))


class Ghost(Settings):
    """With probability p the learner plays one of the newest k snapshots, and otherwise any of them."""

    kind: Literal["ghost"] = "ghost"
    p: Fraction = 0.6
    """This is the chance of drawing from the recent snapshots only."""
    k: Count = 10
    """This many snapshots count as recent."""
    latest: Fraction = 0.0
    """This share of the games goes to the current self."""

    def shares(self, history: History) -> Vector:
        return _split(self.latest, self.p * _newest(history, self.k) + (1 - self.p) / len(history))


class DeltaUniform(Settings):
    """The learner plays itself and all but the oldest snapshots equally often (Hernandez et al. 2019)."""

    kind: Literal["delta_uniform"] = "delta_uniform"
    delta: Fraction = 0.5
    """This oldest fraction of the snapshots is dropped. With 1 it is plain self-play."""

    def shares(self, history: History) -> Vector:
        eligible = _eligible(history, self.delta)
        return eligible / eligible.sum()


class DeltaLimitUniform(Settings):
    """The k-th newest policy has weight 1 / k², so that over time each gets a similar total of games."""

    kind: Literal["delta_limit_uniform"] = "delta_limit_uniform"
    delta: Fraction = 0.0
    """This oldest fraction of the snapshots is dropped."""

    def shares(self, history: History) -> Vector:
        weights = _eligible(history, self.delta) / np.arange(len(history) + 1, 0, -1) ** 2
        return weights / weights.sum()


def _eligible(history: History, delta: float) -> Vector:
    first = math.ceil(round(delta * len(history), 9))  # 0.07 * 100 is a little over 7 in floating point.
    return (np.arange(len(history) + 1) >= first).astype(float)


class Quality(Settings):
    """As in OpenAI Five, shares are a softmax of qualities, and a win lowers the loser's by η / (M p)."""

    kind: Literal["quality"] = "quality"
    eta: NonNegative = 0.01
    """This is the step size η."""
    latest: Fraction = 0.8
    """This share of the games goes to the current self."""

    def shares(self, history: History) -> Vector:
        return _split(self.latest, np.exp(history.quality - history.quality.max()))

    def requalify(self, history: History, wins: Vector, shares: Vector) -> Vector:
        return history.quality - self.eta * wins / (len(history) * np.maximum(shares, 1e-12))


class PFSP(Settings):
    """Prioritised fictitious self-play weighs a snapshot by the score x against it (Vinyals et al. 2019)."""

    kind: Literal["pfsp"] = "pfsp"
    weighting: Literal["hard", "even"] = "hard"
    """The weight is (1 − x) ^ power if this is `hard`, and x (1 − x) if it is `even`."""
    power: Positive = 2.0
    """This is the exponent of `hard`."""
    latest: Fraction = 0.0
    """This share of the games goes to the current self."""

    def shares(self, history: History) -> Vector:
        x = history.score
        weights = (1 - x) ** self.power if self.weighting == "hard" else x * (1 - x)
        return _split(self.latest, weights if weights.sum() >= 1e-10 else np.ones(len(history)))


MatchmakerSettings = Annotated[
    Latest | Mixed | Window | Ghost | DeltaUniform | DeltaLimitUniform | Quality | PFSP | UsersRule,
    Field(discriminator="kind"),
    short_forms("mixed"),
]

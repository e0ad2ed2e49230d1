"""A run's ratings leave questions open, and some games would answer them sooner than others.

Each question is the gap between a side's final policy and one other player: an early snapshot, the random
bot, or a member that may be the best. The games that tell most about it are those that lower its variance
most, which makes this a sequential c-optimal design.
"""

import math
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from sparring.metagame.bradley_terry import Fit
from sparring.metagame.elo import Z_95, expected_score
from sparring.runs.ratings import (
    ANCHOR,
    fit_about,
    lineage,
    rating_in,
    rating_name,
    score_radius,
    without_side,
)
from sparring.runs.records import Rating, RunState
from sparring.training.evaluation.meetings import Meetings, Name

_MOST_CONTENDERS = 32
_CLEARLY = 3.5
"""So many standard errors settle a question early. That is strict, since each round is another look."""


class Final(NamedTuple):
    """This is the player who stands for a side's final policy."""

    player: Name
    learner: str
    side: int

    @property
    def name(self) -> str:
        return without_side(rating_name(self.player, self.side))


class Question(NamedTuple):
    """A question has another player's gap to the final policy, which is the anchor of `fit`."""

    final: Final
    other: Name
    gap: Rating
    fit: Fit
    is_about_progress: bool

    def is_open(self, within: float) -> bool:
        """Only a member that is behind is settled early, or else repeated looks would favour a lucky one."""
        errors = (self.gap.high - self.gap.value) / Z_95
        is_behind = self.other != ANCHOR and self.gap.value + _CLEARLY * errors < 0
        return not is_behind and score_radius(self.gap) > within


def questions(state: RunState, finals: Iterable[Final]) -> Iterator[Question]:
    """Yield the gaps to the first two snapshots, to the random bot, and to the members rated highest."""
    for final in finals:
        name = rating_name(final.player, final.side)
        fit, early = fit_about(state, name, name), [m.number for m in lineage(state, final.side)[1][:2]]
        names = {m.number: rating_name(m.number, m.side) for m in state.members if m.side == final.side}
        rated = sorted((n for n in names if names[n] in fit), key=lambda n: -fit.rating(names[n]))
        others: list[Name] = [*early, ANCHOR, *rated[:_MOST_CONTENDERS]]
        for other in dict.fromkeys(others):
            if other != final.player and (gap := rating_in(fit, rating_name(other, final.side))):
                yield Question(final, other, gap, fit, other in (*early, ANCHOR))


def most_pressing(asked: Iterable[Question], within: float) -> Question | None:
    """Choose an open question: one about the run's progress, or else the member that may lead by most."""

    def urgency(question: Question) -> tuple[bool, float]:
        gap = question.gap
        return (True, score_radius(gap)) if question.is_about_progress else (False, gap.high)

    return max((question for question in asked if question.is_open(within)), key=urgency, default=None)


def most_telling(question: Question, state: RunState, meetings: Meetings) -> tuple[Name, Name]:
    """Choose one of the question's two players, and an opponent for it.

    A game lowers the gap's variance by p (1 − p) times the square of the difference in their leverage, where
    p is the expected score. That is usually most for the two themselves, if they can meet and are close.
    """
    (final, learner, side), other, fit = question.final, question.other, question.fit
    leverage, away = fit.leverage(rating_name(other, side)), meetings.away_sides(side)
    players = {final: learner, other: state.members[other].learner if isinstance(other, int) else learner}

    def gain(pair: tuple[Name, Name]) -> float:
        own, theirs = rating_name(pair[0], side), [rating_name(pair[1], each) for each in away]
        if not all(name in fit for name in theirs):
            return 0.0
        score = expected_score(fit.rating(own), fmean(map(fit.rating, theirs)))
        return score * (1 - score) * (leverage[own] - fmean(leverage[name] for name in theirs)) ** 2

    def age(player: Name) -> float:
        return math.inf if player == ANCHOR else -player if isinstance(player, int) else -math.inf

    # One among copies of another may do quite unlike the reverse. So, as in training, the copies are older.
    pairs: list[tuple[Name, Name]] = []
    for player, owner in players.items():
        able = meetings.rivals_of(owner)
        opponents: list[Name] = [ANCHOR, *(m.number for m in state.members if m.rated and m.learner in able)]
        pairs += [
            (player, opponent) for opponent in opponents if side not in away or age(opponent) > age(player)
        ]
    return max(pairs, key=gain)

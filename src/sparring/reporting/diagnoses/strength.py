"""Faults that show in the evaluations.

Margins are in standard deviations of one game's score, so they mean the same for wins and for amounts.
Play near an equilibrium need not gain from a weak opponent, so these checks keep quiet where exact
exploitability says that the run is converging.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from sparring.metagame.cycles import find_cycles
from sparring.reporting import wording
from sparring.reporting.crosstable import tally
from sparring.reporting.diagnoses import advice
from sparring.reporting.diagnoses.diagnosis import Diagnosis
from sparring.reporting.readings import SOLVED, Readings
from sparring.runs.ratings import ANCHOR, has_gained, rating_name, without_side
from sparring.runs.records import Member

_NEWEST = 64
_CYCLE_MARGIN, _CYCLE_ERRORS = 0.1, 2.5
_LOSS_MARGIN, _LOSS_ERRORS = 0.2, 3.0
_SMALL_GAIN, _GAIN_ERRORS = 0.16, 2.0
_LEAST_GAMES, _LEAST_EVALUATIONS, _CEILING = 32, 6, 0.9
_FALLEN = 0.8
_LEAST_RELAPSES, _SWING = 2, 0.1


def cycling(readings: Readings) -> Iterator[Diagnosis]:
    """Find a cycle. A wide one shows in the games, and a narrow one perhaps only in the exploitability."""
    for evidence in chain(_ring(readings), _swings(readings)):
        yield Diagnosis("cycling", "The population is cycling.", evidence, advice.against_cycling(readings))


def _ring(readings: Readings) -> Iterator[str]:
    """Describe a ring among the newest snapshots, in which each clearly beats the next."""
    protagonists = set(readings.protagonists)
    members = [member for member in readings.run.members if member.learner in protagonists][-_NEWEST:]
    if len(members) < 3 or _is_converging(readings):
        return
    names = [[rating_name(member.number, member.side)] for member in members]
    points, games = tally(readings.run.pairings, names, names)
    scores = np.divide(points, games, out=np.full(games.shape, np.nan), where=games > 0)
    margin = readings.score_spread * _margin(np.maximum(games, 1), _CYCLE_MARGIN, _CYCLE_ERRORS)
    if not np.triu(scores > 0.5 + margin).any():  # No older one beats a newer, which spares us SciPy.
        return
    for cycle in find_cycles(scores, margin, limit=1):
        wins = [
            f"@{members[i].number} scores {scores[i, j]:.2f} against @{members[j].number}"
            for i, j in zip(cycle, (*cycle[1:], cycle[0]), strict=True)
        ]
        fewest = games[list(cycle), np.roll(cycle, -1)].min()
        yield f"{', '.join(wins[:-1])}, and {wins[-1]}, each over at least {fewest:,.0f} games."


def _swings(readings: Readings) -> Iterator[str]:
    """Describe an exploitability that falls and comes back, again and again, and gets nowhere.

    Even on a steady orbit it does so a little, as one best response gives way to the next. It is exact, so
    a small swing is not chance. A run that ends worse than random play has got nowhere, wherever it began.
    """
    values, random = [value for _, value in readings.exploitabilities], readings.random_exploitability
    if len(values) < _LEAST_EVALUATIONS or readings.is_psro or not readings.has_opponents:
        return
    early, late, relapses = fmean(values[: len(values) // 4]), values[len(values) // 2 :], _relapses(values)
    start = early if random is None else min(early, random)
    is_high = fmean(late) > max(readings.good_enough, _FALLEN * start)
    if is_high and relapses >= _LEAST_RELAPSES and not readings.is_solved:
        yield (
            f"Exploitability has fallen and come back {relapses} times. It averaged {early:.2f} in the first "
            f"quarter of the run, and swung between {min(late):.2f} and {max(late):.2f} in the second half."
        )


def forgetting(readings: Readings) -> Iterator[Diagnosis]:
    """Find a learner that, in its last three evaluations, clearly lost to a snapshot it once matched."""
    if _is_converging(readings):
        return
    for learner in readings.protagonists:
        for member, steps, score, games in _old_rivals(readings, learner):
            margin = readings.score_spread * _margin(games, _LOSS_MARGIN, _LOSS_ERRORS)
            if score < 0.5 - margin and score < _former_score(readings, learner, member) - margin:
                yield Diagnosis(
                    "forgetting",
                    f"{_subject(readings, learner)} now loses to an old snapshot.",
                    f"At step {wording.amount(steps)} it scored {score:.2f} in {games:,.0f} games against "
                    f"@{member.number}, which was frozen at step {wording.amount(member.steps)}.",
                    f"{advice.against_forgetting(readings)} RUN@{member.number} is that snapshot.",
                )


def no_progress(readings: Readings) -> Iterator[Diagnosis]:
    """Find a learner that, in the last third of its evaluations, has not clearly gained on any bot."""
    if readings.steps < readings.status.budget / 4 or _is_converging(readings):
        return
    if readings.is_psro and not any(member.steps for member in readings.run.members):
        return  # The mixture that is evaluated holds only the first weights as yet.
    is_above_random = (readings.status.rating_interval or (0, 0))[0] > 0
    if (readings.status.added_games or is_above_random) and has_gained(readings.run.rated_state):
        return  # The ratings rest on more games than a few evaluations' scores do.
    for learner in readings.protagonists or list(readings.status.learners)[:1]:
        changes = list(_changes(readings, learner))
        if changes and all(each.now - each.start < each.chance for each in changes):
            listed = (f"{each.start:.2f} to {each.now:.2f} against {each.bot}" for each in changes)
            hidden = max(each.chance for each in changes)
            unsure = f"A gain of under {hidden:.2f} would not show, unless evaluation.games were larger. "
            yield Diagnosis(
                "no_progress",
                f"{_subject(readings, learner)} shows no clear progress against the bots.",
                f"In {wording.amount(readings.steps)} steps its score went from {', from '.join(listed)}.",
                (unsure if hidden > _SMALL_GAIN * readings.score_spread else "")
                + advice.against_no_progress(readings),
            )


class _Change(NamedTuple):
    """A change has a learner's score against a bot, at the start and of late."""

    bot: str
    start: float
    now: float
    chance: float
    """This is the largest gain that chance would explain."""


def _changes(readings: Readings, learner: str) -> Iterator[_Change]:
    """Yield the change against each bot. A score of p has the variance p (1 - p) times the dispersion."""
    history = [scores for _, scores in readings.evaluated(learner, "scores")]
    if len(history) < _LEAST_EVALUATIONS:
        return
    latest = history[-(len(history) // 3) :]
    for bot, (start, games) in _first_scores(readings, learner).items():
        if all(bot in each for each in latest):
            now = fmean(each[bot] for each in latest)
            # The first snapshot's games serve for both, since later evaluations play no fewer.
            variance = max(start * (1 - start) + now * (1 - now) / len(latest), 1 / games) / games
            chance = _GAIN_ERRORS * math.sqrt(readings.run.dispersion * variance)
            yield _Change(wording.short_name(bot), start, now, chance)


def _margin(games: Any, least: float, errors: float) -> Any:
    return np.maximum(least, errors / np.sqrt(games))


def _is_converging(readings: Readings) -> bool:
    """Tell whether the last quarter's worst exploitability is small, or well below the first quarter's."""
    values = [value for _, value in readings.exploitabilities]
    quarter = max(1, len(values) // 4)
    bar = max(readings.good_enough, _FALLEN * max(values[:quarter], default=0.0))
    return bool(values) and max(values[-quarter:]) <= bar


def _relapses(values: Sequence[float]) -> int:
    """Count how often a clear fall from a peak is followed by a clear rise from the trough."""
    count, extreme, is_falling = 0, values[0], False
    for value in values:
        low, high = sorted((value, extreme))
        if (value < extreme) == is_falling:
            extreme = value
        elif low < (1 - _SWING) * high:
            count, extreme, is_falling = count + is_falling, value, not is_falling
    return count


def _subject(readings: Readings, learner: str) -> str:
    return f"Learner {learner}" if len(readings.protagonists) > 1 else "The learner"


def _old_rivals(readings: Readings, learner: str) -> list[tuple[Member, int, float, float]]:
    """Return each old rival's latest result, worst first. A snapshot is old once there is a newer one."""
    members, protagonists = readings.run.members, readings.protagonists
    latest = {
        number: (steps, score, games)
        for steps, rivals in readings.evaluated(learner, "rivals")[-3:]
        for number, (score, games) in rivals.items()
        if 0 <= number < len(members)  # The log of a live run is ahead of its checkpoint.
    }
    newest = {member.learner: member.number for member in members}
    old = [
        (members[number], *result)
        for number, result in latest.items()
        if members[number].learner in protagonists and number not in newest.values()
    ]
    return sorted(old, key=lambda each: each[2])


def _former_score(readings: Readings, learner: str, rival: Member) -> float:
    """Return a half against the learner's own snapshot, and else the best score of its snapshots."""
    if rival.learner == learner:
        return 0.5
    own = [[rating_name(m.number, m.side)] for m in readings.run.members if m.learner == learner]
    points, games = tally(readings.run.pairings, own, [[rating_name(rival.number, rival.side)]])
    return float((points / np.maximum(games, 1)).max(initial=0.0))


def _first_scores(readings: Readings, learner: str) -> dict[str, tuple[float, float]]:
    """Return the first snapshot's score and games against each bot that it met often and did not rout."""
    own = (member for member in readings.run.members if readings.is_psro or member.learner == learner)
    founders = {rating_name(member.number, member.side) for member in own if member.steps == 0}
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for first, second, points, games, _ in readings.run.pairings:
        if first in founders:
            totals[without_side(second)] += points, games
    enough = {bot: total for bot, total in totals.items() if total[1] >= _LEAST_GAMES}
    scores = {bot: (points / games, games) for bot, (points, games) in enough.items()}
    if readings.random_exploitability is not None and readings.random_exploitability <= SOLVED:
        scores.pop(ANCHOR, None)  # Random play is an equilibrium, as in rock-paper-scissors.
    return {bot: (score, games) for bot, (score, games) in scores.items() if score < _CEILING}

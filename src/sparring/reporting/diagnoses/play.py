"""Faults that show in the training games."""

import math
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np

from sparring.games.spec import Role
from sparring.reporting import wording
from sparring.reporting.diagnoses.diagnosis import Diagnosis
from sparring.reporting.readings import Readings, mean_by_games

_COLLAPSED = 0.02
_NEARLY_ALL, _LEAST_GAMES = 0.9, 100
_LEAST_UPDATES = 10


def entropy_collapse(readings: Readings) -> Iterator[Diagnosis]:
    """Find a learner with opponents that has all but stopped varying its play. A best response may do so.

    So may a policy at a pure equilibrium, and one whose algorithm explores by other means.
    """
    spec, entropy = readings.spec, readings.description.entropy
    responds = readings.scheme["kind"] == "nfsp" or readings.sides_alternate
    if spec is None or entropy is None or spec.num_teams == 1 or responds or readings.is_solved:
        return
    for learner in readings.protagonists:
        for role in spec.roles:
            key = entropy + (f"/{role.name}" if len(spec.roles) > 1 else "")
            values = [row[key] for row in readings.rows if key in row and row.get("learner") == learner]
            if len(values) < _LEAST_UPDATES:
                continue
            peak, now = max(values), fmean(values[-max(3, len(values) // 10) :])
            if _has_collapsed(role, peak, now):
                yield Diagnosis(
                    "entropy_collapse",
                    "Entropy has collapsed.",
                    f"{key} of {learner} fell from {peak:.2f} to {now:.3f}, so it plays one line and "
                    "no longer tries others.",
                    readings.description.advice.get("entropy_collapse", "Make the algorithm explore more."),
                )


def seat_advantage(readings: Readings) -> Iterator[Diagnosis]:
    """Find a team that wins whoever plays it. Games against fixed or frozen opponents do not show that."""
    spec, fixed = readings.spec, sum(readings.run.experiment["opponents"]["fixed"].values())
    if spec is None or spec.num_teams == 1 or fixed > 0.5 or readings.sides_alternate:
        return
    if len({key for row in readings.recent for key in row if key.startswith("score/team_")}) == 1:
        return  # An engine's pairing has kept the learner in one team, which may win by its skill.
    for team in range(spec.num_teams):
        share, games = mean_by_games(readings.recent, f"wins/team_{team}")
        if share >= _NEARLY_ALL and _has_played(readings, games) and _gains_most(readings, team):
            seats = [seat.name for seat in spec.seats if seat.team == team]
            yield Diagnosis(
                "seat_advantage",
                f"One {'seat' if len(seats) == 1 else 'team'} nearly always wins.",
                f"Team {team} ({', '.join(seats)}) won {share:.0%} of {games:,} recent games.",
                "The other side has little to learn from. Unless the game is a forced win, even it out with "
                "a handicap or random openings, or let the weaker side train alone for a stage.",
            )


def timeouts(readings: Readings) -> Iterator[Diagnosis]:
    """Find that games are cut off, unless that is their only way to end and it gives a result."""
    share, games = mean_by_games(readings.recent, "truncated")
    if readings.spec is None or share < _NEARLY_ALL or not _has_played(readings, games):
        return
    teams = range(readings.spec.num_teams)
    decided = sum(mean_by_games(readings.recent, f"wins/team_{team}")[0] for team in teams)
    has_fixed_length = all(row.get("truncated", 1) == 1 for row in readings.rows)
    if not has_fixed_length or (len(teams) > 1 and decided < 0.5):
        length, _ = mean_by_games(readings.recent, "length")
        yield Diagnosis(
            "timeouts",
            "Nearly all games time out.",
            f"{share:.0%} of {games:,} recent games were cut off. The mean length was {length:,.0f} steps.",
            "Unless lasting that long is the aim, make stalling cost something, reward steps towards a win, "
            "or raise the game's time limit. By default, rewards that differ from the result fade out over "
            "the first half of the run, and shaping=1 keeps them.",
        )


def gate_shut(readings: Readings) -> Iterator[Diagnosis]:
    """Find a learner that has had no snapshot for half of the run so far, and has no deadline for one."""
    experiment, stage = readings.run.experiment, readings.rows[-1].get("stage")
    rows = [row for row in readings.rows if row.get("stage") == stage]
    starts = {row.get("learner"): row["steps"] for row in reversed(rows)}
    for learner in (name for name in readings.status.learners if name in starts):
        settings = experiment["learners"][learner]
        gate = settings["gate"] or experiment["gate"]
        members = (each for each in readings.run.members if readings.is_psro or each.learner == learner)
        frozen = max((each.steps for each in members), default=0)
        waited = readings.status.steps - max(frozen, starts[learner])
        is_long = waited >= max(readings.status.steps / 2, readings.status.budget / 4)
        if is_long and len(readings.rows) >= _LEAST_UPDATES and _longest_wait(gate) > readings.status.budget:
            since = f"since step {wording.amount(frozen)}" if frozen else "since the start"
            yield Diagnosis(
                "gate_shut",
                "The gate has stopped opening." if frozen else "The gate never opens.",
                f"In {wording.amount(readings.status.steps)} steps, {learner} has not been frozen {since}. "
                + _demand(gate),
                _gate_advice(gate, settings["matchmaker"] or experiment["matchmaker"]),
            )


def _has_collapsed(role: Role, peak: float, now: float) -> bool:
    """Compare two entropies. A Gaussian's is its log spreads plus a constant, so only differences count."""
    if continuous := role.layout.continuous:
        return now - peak < continuous * math.log(_COLLAPSED) - sum(map(math.log, role.layout.branches))
    return now < _COLLAPSED * peak


def _gains_most(readings: Readings, team: int) -> bool:
    """Tell whether a team gains most. Where amounts count, it may win most games and yet lose more."""
    if readings.spec is None or readings.run.scoring.measure != "amounts":
        return True
    sizes = np.bincount(readings.spec.teams)
    totals = [mean_by_games(readings.recent, f"utility/team_{each}")[0] for each in range(len(sizes))]
    return int(np.argmax(totals / sizes)) == team


def _has_played(readings: Readings, games: int) -> bool:
    return games >= _LEAST_GAMES and len(readings.rows) >= _LEAST_UPDATES


def _longest_wait(gate: dict[str, Any]) -> float:
    return gate.get("most", gate.get("every", math.inf))


def _demand(gate: dict[str, Any]) -> str:
    if "rate" in gate:
        return f"Its gate asks for a win rate of {gate['rate']:.0%} over {gate['games']:,} games."
    if "every" in gate:
        wait = wording.amount(_longest_wait(gate))
        return f"Its gate may wait {wait} steps, which is more than the budget."
    return f"Its gate is {wording.short_name(gate['factory'])}."


def _gate_advice(gate: dict[str, Any], matchmaker: dict[str, Any]) -> str:
    if "rate" not in gate:
        return "Its opponents are growing stale. Let the gate open sooner, or use gate=steps."
    if matchmaker["kind"] == "latest":
        return "Games against its current self do not count, and it plays no others. Try matchmaker=mixed."
    return "Lower gate.rate, count draws with gate.draw=0.5, or use gate.kind=either, which has a deadline."

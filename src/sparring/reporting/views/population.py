"""The population: who beats whom, who carries weight, and who is being played."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from sparring.metagame import bradley_terry, elo, solvers
from sparring.reporting import crosstable, wording
from sparring.reporting.crosstable import Crosstable, Group
from sparring.reporting.readings import Readings
from sparring.reporting.views import curves
from sparring.reporting.views.panels import Cell, Panel, numbers, stack, table
from sparring.runs.ratings import ANCHOR, rating_name
from sparring.runs.records import Member

_MOST_MEMBERS, _MOST_EQUILIBRIA, _MOST_SIDES = 40, 20, 2

Shares = list[tuple[int, Mapping[str, float]]]


def population(readings: Readings) -> list[Panel | None]:
    run = readings.run
    sides = sorted({member.side for member in run.members}) if run.pairings else []
    fits = {side: bradley_terry.fit(run.pairings, rating_name(ANCHOR, side)) for side in sides}
    if readings.is_psro:
        results = crosstable.from_payoffs(run) if run.members else None
        weights = _mixtures(readings)
    else:
        results = crosstable.from_pairings(run.members, run.pairings)
        is_duel = readings.spec is not None and readings.spec.num_teams == 2
        weights = _equilibria(results, fits[sides[0]]) if results and is_duel else []
    return [
        _heat_map(results, readings.is_psro) if results else None,
        *weights,
        *_opponents(readings),
        _active(readings),
        _frozen(readings, fits),
    ]


def _heat_map(results: Crosstable, is_utility: bool) -> Panel | None:
    if np.isnan(results.mean[:, : len(results.columns)]).all():
        return None
    what = "mean utility" if is_utility else "score in the rating games"
    pooled = " Neighbours are pooled." if len(results.rows[0].members) > 1 else ""
    blank = " Blank pairs have not met." if np.isnan(results.mean).any() else ""
    return {
        "kind": "heatmap",
        "title": "Who beats whom",
        "note": f"Each row's {what} against each column.{pooled}{blank}",
        "rows": [group.label for group in results.rows],
        "columns": [*(group.label for group in results.columns), *map(wording.short_name, results.bots)],
        "bots": len(results.bots),
        "values": [numbers(row) for row in results.mean.tolist()],
        "games": results.games.astype(int).tolist(),
        "centre": 0 if is_utility else 0.5,
        "reach": (float(np.nanpercentile(np.abs(results.mean), 98)) or 1.0) if is_utility else 0.5,
    }


def _mixtures(readings: Readings) -> list[Panel | None]:
    """The weights that a PSRO run chose, for each side."""
    scheme, sides = readings.scheme, crosstable.by_side(readings.run.members)
    is_nash = "nash" in scheme["solver"] and scheme["kind"] != "anytime"
    title, note = (
        "Meta-Nash weights" if is_nash else "Meta-strategy",
        "Each member's share of the run's answer.",
    )
    panels = []
    for side, groups in sides.items():
        labels = {member.number: group.label for group in groups for member in group.members}
        history: Shares = [
            (each.steps, _pooled((labels[n], max(odds)) for n, odds in each.mixture.items() if n in labels))
            for each in readings.evaluations
            if each.mixture and each.steps <= readings.status.steps
        ]
        panels.append(stack(_for_side(title, side, len(sides)), note, history, _ages(groups)))
    return panels


def _equilibria(results: Crosstable, fit: bradley_terry.Fit) -> list[Panel | None]:
    """The Nash weights of the members that there were at each time. Ratings fill in for games not played."""
    axes, played = (results.rows, results.columns), results.mean[:, : len(results.columns)]
    if np.isnan(played).all() or not all(
        name in fit for axis in axes for g in axis for name in g.rating_names
    ):
        return []
    rows, columns = ([fmean(map(fit.rating, group.rating_names)) for group in axis] for axis in axes)
    scores = np.where(np.isnan(played), [[elo.expected_score(a, b) for b in columns] for a in rows], played)
    frozen = [np.array([group.members[-1].steps for group in axis]) for axis in axes]
    times = [int(steps) for steps in np.union1d(*frozen) if steps >= max(1, frozen[0][0], frozen[1][0])]
    times = times[:: -max(1, -(-len(times) // _MOST_EQUILIBRIA))][::-1]
    solved = [_nash(scores[np.ix_(frozen[0] <= steps, frozen[1] <= steps)]) for steps in times]
    sides = 1 if axes[0][0].side == axes[1][0].side else 2
    return [
        stack(
            _for_side("Meta-Nash weights", groups[0].side, sides),
            "The best mixture of the snapshots so far. Ratings fill in for pairs that have not met.",
            [
                (at, dict(zip(_ages(groups), pair[index].tolist(), strict=False)))
                for at, pair in zip(times, solved, strict=True)
            ],
            _ages(groups),
        )
        for index, groups in enumerate(axes[:sides])
    ]


def _nash(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A population that only improves has a saddle point, which needs no linear programme."""
    floors, ceilings = scores.min(axis=1), scores.max(axis=0)
    if floors.max() < ceilings.min():
        return solvers.nash(scores)
    return np.eye(len(floors))[floors.argmax()], np.eye(len(ceilings))[ceilings.argmin()]


def _opponents(readings: Readings) -> list[Panel | None]:
    learners = [name for name in readings.status.learners if readings.evaluated(name, "opponents")]
    if not readings.has_opponents:
        return []
    sides = crosstable.by_side(readings.run.members).values()
    labels = {
        f"@{member.number}": group.label for groups in sides for group in groups for member in group.members
    }
    ages = {label: age for groups in sides for label, age in _ages(groups).items()}
    return [
        stack(
            f"Whom {name if len(readings.status.learners) > 1 else 'the learner'} is playing",
            "Shares of its training games.",
            [
                (
                    steps,
                    _pooled(
                        (labels.get(who) or _opponent(who, name), share) for who, share in shares.items()
                    ),
                )
                for steps, shares in readings.evaluated(name, "opponents")
                if steps <= readings.status.steps
            ],
            ages,
        )
        for name in learners[:_MOST_SIDES]
    ]


def _active(readings: Readings) -> Panel | None:
    rows: list[dict[str, Cell]] = []
    for name, learner in readings.status.learners.items():
        latest: dict[str, Any] = next(
            (shares for _, shares in readings.evaluated(name, "opponents")[-1:]), {}
        )
        most = sorted(latest, key=lambda who: -latest[who])[:3]
        ratings = [] if readings.is_psro else curves.ratings(readings, name)  # PSRO rates only its mixture.
        rows.append(
            {
                "Learner": name,
                "Steps": wording.amount(learner.steps),
                "Games": wording.amount(learner.games) if learner.games else "",
                "Rating": wording.rating(*ratings[-1][1:]) if ratings else "",
                "Plays most": ", ".join(f"{_opponent(who, name)} {latest[who]:.0%}" for who in most),
            }
        )
    return table("Active policies", rows)


def _frozen(readings: Readings, fits: Mapping[int, bradley_terry.Fit]) -> Panel | None:
    members, weights = readings.run.members, {n: max(odds) for n, odds in readings.run.mixture.items()}

    def row(member: Member) -> dict[str, Cell]:
        name, fit = rating_name(member.number, member.side), fits.get(member.side)
        weight = weights.get(member.number, 0.0)
        return {
            "Member": f"@{member.number}",
            "From": member.learner if len(readings.status.learners) > 1 else "",
            "Frozen at": wording.amount(member.steps),
            "Rating": str(round(fit.rating(name))) if fit and name in fit else "",
            "Weight": {"text": f"{weight:.1%}", "share": weight} if weight else "",
        }

    shown = sorted(members, key=lambda m: (weights.get(m.number, 0.0), m.number), reverse=True)[
        :_MOST_MEMBERS
    ]
    order = "heaviest" if weights else "newest"
    note = f"The {len(shown)} {order} of {len(members):,}." if len(shown) < len(members) else ""
    return table("Frozen policies", [row(member) for member in shown], note)


def _pooled(shares: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for label, share in shares:
        totals[label] += share
    return totals


def _ages(groups: Sequence[Group]) -> dict[str, float]:
    return {group.label: round(index / max(1, len(groups) - 1), 3) for index, group in enumerate(groups)}


def _opponent(name: str, learner: str) -> str:
    return "itself" if name == f"@{learner}" else wording.short_name(name)


def _for_side(title: str, side: int, sides: int) -> str:
    return f"{title}, side {side}" if sides > 1 else title

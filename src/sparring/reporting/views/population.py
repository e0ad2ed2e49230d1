"""The population: who beats whom, who carries weight, and who is being played."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from sparring.metagame import bradley_terry
from sparring.reporting import crosstable, equilibria, wording
from sparring.reporting.crosstable import Crosstable, Group
from sparring.reporting.readings import Readings
from sparring.reporting.views import curves
from sparring.reporting.views.panels import Cell, Panel, numbers, stack, table
from sparring.runs.ratings import ANCHOR, rating_name
from sparring.runs.records import Member

_MOST_MEMBERS, _MOST_SIDES = 40, 2

Shares = list[tuple[int, Mapping[str, float]]]


def population(readings: Readings) -> list[Panel | None]:
    run = readings.run
    sides = sorted({member.side for member in run.members}) if run.pairings else []
    anchors = {side: rating_name(ANCHOR, side) for side in sides}
    fits = {side: bradley_terry.fit(run.pairings, anchor, run.dispersion) for side, anchor in anchors.items()}
    if readings.is_psro:
        results = crosstable.from_payoffs(run) if run.members else None
    else:
        results = crosstable.from_pairings(run.members, run.pairings)
    panels = [_heat_map(results, readings) if results else None]
    if readings.delivers_mixture:
        panels += _mixtures(readings)
    elif results and readings.spec and readings.spec.num_teams == 2:
        panels += _equilibria(results, fits[sides[0]], readings.score_spread)
    active = [_learner_row(readings, name) for name in readings.status.learners]
    return [*panels, *_opponents(readings), table("Active policies", active), _frozen(readings, fits)]


def _heat_map(results: Crosstable, readings: Readings) -> Panel | None:
    is_utility, reach = readings.is_psro, min(0.5, readings.score_spread)
    if np.isnan(results.mean[:, : len(results.columns)]).all():
        return None
    what = "mean utility" if is_utility else "score in the rating games"
    groups, home, away = [*results.rows, *results.columns], results.rows[0].side, results.columns[0].side
    sides = f" The rows are side {home}, and the columns side {away}." if home != away else ""
    pooled = " Successive members are pooled." if any(len(group.members) > 1 for group in groups) else ""
    lineages = {group.label: group.lineage for group in groups}
    blank = " Blank pairs have not met." if np.isnan(results.mean).any() else ""
    return {
        "kind": "heatmap",
        "title": "Who beats whom",
        "note": f"Each row's {what} against each column.{sides}{pooled}{blank} {readings.rated_as}".strip(),
        "rows": [group.label for group in results.rows],
        "columns": [*(group.label for group in results.columns), *wording.short_names(results.bots).values()],
        "lineages": lineages if len({group.lineage for group in results.rows}) > 1 else {},
        "bots": len(results.bots),
        "values": [numbers(row) for row in results.mean.tolist()],
        "games": results.games.astype(int).tolist(),
        "centre": 0 if is_utility else 0.5,
        "reach": (float(np.nanpercentile(np.abs(results.mean), 98)) or 1.0) if is_utility else reach,
    }


def _mixtures(readings: Readings) -> Iterator[Panel | None]:
    """Show the weights that the scheme chose, for each side."""
    scheme, sides = readings.scheme, crosstable.by_side(readings.run)
    is_nash = "nash" in scheme.get("solver", "") and scheme["kind"] != "anytime"
    title = "Meta-Nash weights" if is_nash else "Meta-strategy"
    note = "Each member's share of the run's answer."
    for side, groups in sides.items():
        labels = _labels(groups)
        history: Shares = [
            (each.steps, _pooled((labels[n], max(odds)) for n, odds in each.mixture.items() if n in labels))
            for each in readings.evaluations
            if each.mixture and each.steps <= readings.status.steps
        ]
        yield stack(_for_side(title, side, len(sides)), note, history, _ages(groups))


def _equilibria(results: Crosstable, fit: bradley_terry.Fit, spread: float) -> Iterator[Panel | None]:
    """Show the Nash weights of the members that there were at each time."""
    history, axes = equilibria.history(results, fit, spread), (results.rows, results.columns)
    sides = 1 if axes[0][0].side == axes[1][0].side else 2
    note = (
        "The equilibrium of the snapshots so far. Ratings stand in for a pair's games, unless those "
        "differ from them by more than chance."
    )
    for index, groups in enumerate(axes[:sides]):
        shares: Shares = [(steps, weights[index]) for steps, weights in history]
        yield stack(_for_side("Meta-Nash weights", groups[0].side, sides), note, shares, _ages(groups))


def _opponents(readings: Readings) -> Iterator[Panel | None]:
    if not readings.has_opponents:
        return
    learners = [name for name in readings.status.learners if readings.evaluated(name, "opponents")]
    sides = crosstable.by_side(readings.run).values()
    labels = {f"@{number}": label for groups in sides for number, label in _labels(groups).items()}
    ages = {label: age for groups in sides for label, age in _ages(groups).items()}
    for name in learners[:_MOST_SIDES]:
        history: Shares = [
            (steps, _pooled((labels.get(who) or _opponent(who, name), part) for who, part in shares.items()))
            for steps, shares in readings.evaluated(name, "opponents")
            if steps <= readings.status.steps
        ]
        title = f"Whom {name if len(readings.status.learners) > 1 else 'the learner'} is playing"
        note = "Each opponent's share of its training games, as it stood at each evaluation."
        yield stack(title, note, history, ages)


def _learner_row(readings: Readings, name: str) -> dict[str, Cell]:
    learner, history = readings.status.learners[name], readings.evaluated(name, "opponents")
    latest = history[-1][1] if history else {}
    most = sorted(latest, key=lambda who: -latest[who])[:3]
    ratings = [] if readings.delivers_mixture else curves.ratings(readings, name)
    return {
        "Learner": name,
        "Steps": wording.amount(learner.steps),
        "Games": wording.amount(learner.games) if learner.games else "",
        "Rating": wording.rating(*ratings[-1][1:], readings.status.simulations) if ratings else "",
        "Plays most": ", ".join(f"{_opponent(who, name)} {latest[who]:.0%}" for who in most),
    }


def _frozen(readings: Readings, fits: Mapping[int, bradley_terry.Fit]) -> Panel | None:
    members, weights = readings.run.members, {n: max(odds) for n, odds in readings.run.mixture.items()}
    has_sides = len({member.side for member in members}) > 1

    def row(member: Member) -> dict[str, Cell]:
        name, fit = rating_name(member.number, member.side), fits.get(member.side)
        weight = weights.get(member.number, 0.0)
        return {
            "Member": f"@{member.number}",
            "From": member.learner if len(readings.status.learners) > 1 else "",
            "Side": str(member.side) if has_sides else "",
            "Frozen at": wording.amount(member.steps),
            "Rating": wording.rating(fit.rating(name), *fit.interval(name)) if fit and name in fit else "",
            "Weight": {"text": f"{weight:.1%}", "share": weight} if weight else "",
        }

    ordered = sorted(members, key=lambda each: (weights.get(each.number, 0.0), each.number), reverse=True)
    shown = ordered[:_MOST_MEMBERS]
    order = "heaviest" if weights else "newest"
    part = f"The {len(shown)} {order} of {len(members):,}." if len(shown) < len(members) else ""
    apart = "Each side has its own ratings and weights." if has_sides else ""
    note = wording.sentences(part, apart, readings.rated_as if fits else "")
    return table("Frozen policies", [row(member) for member in shown], note)


def _pooled(shares: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for label, share in shares:
        totals[label] += share
    return totals


def _labels(groups: Sequence[Group]) -> dict[int, str]:
    return {member.number: group.label for group in groups for member in group.members}


def _ages(groups: Sequence[Group]) -> dict[str, float]:
    ordered = sorted(groups, key=lambda group: group.members[-1].number)
    return {group.label: round(index / max(1, len(groups) - 1), 3) for index, group in enumerate(ordered)}


def _opponent(name: str, learner: str) -> str:
    return "itself" if name == f"@{learner}" else wording.short_name(name)


def _for_side(title: str, side: int, sides: int) -> str:
    return f"{title}, side {side}" if sides > 1 else title

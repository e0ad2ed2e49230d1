"""Who beats whom in a run, at a size that can be drawn: in a large population, similar members are pooled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from sparring.grouping import group_by_key
from sparring.metagame.bradley_terry import Pairing
from sparring.metagame.payoffs import EXACT
from sparring.runs.ratings import rating_name, side_of, without_side
from sparring.runs.records import Member
from sparring.runs.run import Run

_MOST_GROUPS = 32


@dataclass(frozen=True)
class Group:
    """A group has members that follow one another in a lineage, as they play on one side."""

    members: Sequence[Member]
    side: int
    lineage: str
    """They were frozen from this learner. It is empty where all learners extend one lineage."""

    @property
    def label(self) -> str:
        """`@4-7` is every member from 4 to 7, and `@4..7` only those of the lineage."""
        first, last = self.members[0].number, self.members[-1].number
        is_unbroken = last - first < len(self.members)
        return f"@{first}" if first == last else f"@{first}{'-' if is_unbroken else '..'}{last}"

    @property
    def rating_names(self) -> list[str]:
        return [rating_name(member.number, self.side) for member in self.members]


@dataclass(frozen=True)
class Crosstable:
    """`mean[i, j]` is what row i gets against column j, or NaN. The bots' columns come after the groups'."""

    rows: list[Group]
    columns: list[Group]
    bots: list[str]
    mean: np.ndarray
    games: np.ndarray


def grouped(members: Iterable[Member], side: int, *, by_learner: bool = True) -> list[Group]:
    """Group the members lineage by lineage, oldest first. No group mixes an agent with its exploiter."""
    lineages = group_by_key((member.learner if by_learner else "", member) for member in members)
    lengths, most = np.array([len(each) for each in lineages.values()]), max(_MOST_GROUPS, len(lineages))
    size = next(size for size in count(1) if np.ceil(lengths / size).sum() <= most)
    return [
        Group(lineage[start : start + size], side, name)
        for name, lineage in lineages.items()
        for start in range(0, len(lineage), size)
    ]


def by_side(run: Run) -> dict[int, list[Group]]:
    """Group each side's members. In PSRO a side's learners extend one lineage, except for DCH's levels."""
    scheme = run.experiment["scheme"]
    by_learner = "solver" not in scheme or scheme["kind"] == "dch"
    sides = group_by_key((member.side, member) for member in run.members)
    return {side: grouped(sides[side], side, by_learner=by_learner) for side in sorted(sides)}


def from_payoffs(run: Run) -> Crosstable:
    """Return a PSRO run's mean utilities, for the first side against the last."""
    table, sides = run.payoffs(), list(by_side(run).values())
    rows, columns = (_membership(groups, len(run.members)) for groups in (sides[0], sides[-1]))
    known = table.games != 0
    by_member = np.where(known, table.mean, 0.0), known, table.games
    total, entries_known, games = (rows @ entries @ columns.T for entries in by_member)
    return Crosstable(sides[0], sides[-1], [], _ratio(total, entries_known), np.maximum(games, EXACT))


def from_pairings(members: Sequence[Member], pairings: Sequence[Pairing]) -> Crosstable | None:
    """Return the scores in the rating games of the first side, or None if it has played none."""
    home = min((member.side for member in members), default=0)
    rows = grouped([member for member in members if member.side == home and member.rated], home)
    own = {name for group in rows for name in group.rating_names}
    met = dict.fromkeys(second for first, second, *_ in pairings if first in own)
    if not met:
        return None
    away = side_of(next(iter(met)))
    rivals = [m for m in members if m.rated and (m.side == away or rating_name(m.number, away) in met)]
    columns = grouped(rivals, away)
    bots = [name for name in met if side_of(name) == away and not _is_member(name)]
    opponents = [group.rating_names for group in columns] + [[bot] for bot in bots]
    points, games = tally(pairings, [group.rating_names for group in rows], opponents)
    return Crosstable(rows, columns, list(map(without_side, bots)), _ratio(points, games), games)


def tally(
    pairings: Iterable[Pairing], rows: Sequence[Sequence[str]], columns: Sequence[Sequence[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and the games of each row's players against each column's."""
    row_of = {name: row for row, names in enumerate(rows) for name in names}
    column_of = {name: column for column, names in enumerate(columns) for name in names}
    entries = [
        (row_of[player] * len(columns) + column_of[opponent], won, games)
        for first, second, points, games, *_ in pairings
        for player, opponent, won in ((first, second, points), (second, first, games - points))
        if player in row_of and opponent in column_of
    ]
    cells, *weights = np.array(entries, float).reshape(-1, 3).T
    points, games = (np.bincount(cells.astype(int), each, len(rows) * len(columns)) for each in weights)
    return points.reshape(len(rows), len(columns)), games.reshape(len(rows), len(columns))


def _is_member(name: str) -> bool:
    return name.startswith("@") and name[1:].partition("/")[0].isdecimal()


def _membership(groups: Sequence[Group], population: int) -> np.ndarray:
    """Return a [groups, members] matrix, with a 1 where the member is in the group."""
    matrix = np.zeros((len(groups), population))
    for row, group in zip(matrix, groups, strict=True):
        row[[member.number for member in group.members]] = 1
    return matrix


def _ratio(total: np.ndarray, number: np.ndarray) -> np.ndarray:
    return np.divide(total, number, out=np.full(total.shape, np.nan), where=number > 0)

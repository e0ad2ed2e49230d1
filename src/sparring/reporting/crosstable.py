"""Who beats whom in a run, at a size that can be drawn: a large population is pooled into runs of members."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sparring.metagame.payoffs import EXACT
from sparring.runs.ratings import rating_name
from sparring.runs.records import Member, Pairing
from sparring.runs.run import Run

_MOST_GROUPS = 32


@dataclass(frozen=True)
class Group:
    """Members that were frozen one after another, as they play on one side."""

    members: Sequence[Member]
    side: int

    @property
    def label(self) -> str:
        first, last = self.members[0].number, self.members[-1].number
        return f"@{first}" if first == last else f"@{first}-{last}"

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


def grouped(members: Sequence[Member], side: int) -> list[Group]:
    size = max(1, -(-len(members) // _MOST_GROUPS))
    return [Group(members[start : start + size], side) for start in range(0, len(members), size)]


def by_side(members: Iterable[Member]) -> dict[int, list[Group]]:
    sides = defaultdict(list)
    for member in members:
        sides[member.side].append(member)
    return {side: grouped(sides[side], side) for side in sorted(sides)}


def from_payoffs(run: Run) -> Crosstable:
    """A PSRO run's mean utilities, for the first side against the last."""
    table, sides = run.payoffs(), list(by_side(run.members).values())
    rows, columns = (_membership(groups, len(run.members)) for groups in (sides[0], sides[-1]))
    known = table.games != 0
    total, count, games = (
        rows @ entries @ columns.T for entries in (np.where(known, table.mean, 0.0), known, table.games)
    )
    return Crosstable(sides[0], sides[-1], [], _ratio(total, count), np.maximum(games, EXACT))


def from_pairings(members: Sequence[Member], pairings: Sequence[Pairing]) -> Crosstable | None:
    """The scores in the rating games of the first side, or None if it has played none."""
    home = min((member.side for member in members), default=0)
    rows = grouped([member for member in members if member.side == home and member.rated], home)
    own = {name for group in rows for name in group.rating_names}
    met = dict.fromkeys(second for first, second, _, _ in pairings if first in own)
    if not met:
        return None
    away = int(next(iter(met)).rpartition("/")[2])
    rivals = [m for m in members if m.rated and (m.side == away or rating_name(m.number, away) in met)]
    columns = grouped(rivals, away)
    bots = [name for name in met if name.endswith(f"/{away}") and not _is_member(name)]
    points, games = tally(
        pairings,
        [group.rating_names for group in rows],
        [*(group.rating_names for group in columns), *([bot] for bot in bots)],
    )
    return Crosstable(rows, columns, [bot.rpartition("/")[0] for bot in bots], _ratio(points, games), games)


def tally(
    pairings: Iterable[Pairing], rows: Sequence[Sequence[str]], columns: Sequence[Sequence[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """The points and the games of each row's players against each column's."""
    row_of, column_of = (
        {name: i for i, names in enumerate(axis) for name in names} for axis in (rows, columns)
    )
    entries = [
        (row_of[player] * len(columns) + column_of[opponent], won, games)
        for first, second, points, games in pairings
        for player, opponent, won in ((first, second, points), (second, first, games - points))
        if player in row_of and opponent in column_of
    ]
    cells, *weights = np.array(entries, float).reshape(-1, 3).T
    points, games = (np.bincount(cells.astype(int), each, len(rows) * len(columns)) for each in weights)
    return points.reshape(len(rows), len(columns)), games.reshape(len(rows), len(columns))


def _is_member(name: str) -> bool:
    return name.startswith("@") and name[1:].partition("/")[0].isdecimal()


def _membership(groups: Sequence[Group], population: int) -> np.ndarray:
    """[groups, members], with a 1 where the member is in the group."""
    matrix = np.zeros((len(groups), population))
    for row, group in zip(matrix, groups, strict=True):
        row[[member.number for member in group.members]] = 1
    return matrix


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.divide(total, count, out=np.full(total.shape, np.nan), where=count > 0)

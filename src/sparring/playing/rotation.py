"""A table of players is rotated through the seats, and plays each deal once in every position."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from sparring.errors import InputError
from sparring.games.spec import GameSpec
from sparring.metagame.intervals import renumbered
from sparring.playing.seating import Player, against


class Schedule(NamedTuple):
    """A schedule lists games to play. Those of one deal follow one another."""

    lineups: Int[np.ndarray, "N _"]
    """These are the players' numbers, with a column for each team or else for each seat."""
    home: Int[np.ndarray, "N"]
    deals: Int[np.ndarray, "N"]
    """The deals are numbered from 0, without gaps."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put schedules end to end, each with deals of its own."""
        lineups, home, deals = zip(*parts, strict=True)
        return cls(np.concatenate(lineups), np.concatenate(home), renumbered(deals))


class Rotation(NamedTuple):
    """A rotation has the line-ups that play each deal, and in each the team of the first player."""

    lineups: Int[np.ndarray, "R _"]
    home: Int[np.ndarray, "R"]
    others: Int[np.ndarray, "R O _"] | None = None
    """If the other teams of a mixed table can sit in any order, these are their columns in each line-up."""

    @classmethod
    def of(cls, spec: GameSpec, players: Sequence[Player], table: Sequence[int]) -> Self:
        """Rotate the players with the numbers in `table`, wherever they have the roles.

        Of two, the first plays among copies of the second. More are one for each team, or one for each seat.
        They keep their team-mates, and all move on by one team at a time.
        """
        require_opponents(spec)
        seated, teams = [players[number] for number in table], spec.num_teams
        if len(table) == 2:
            return cls.among_copies(table[0], table[1], possible_homes(spec, *seated), teams)
        columns = _columns(spec, len(table))
        lineups = np.empty((teams, len(table)), int)
        for turn, lineup in enumerate(lineups):
            lineup[np.roll(columns, -turn, axis=0)] = np.array(table)[columns]
        by_seat = lineups[:, spec.teams] if len(table) == teams else lineups
        able = [
            all(seat.role in roles_of(spec, players[n]) for seat, n in zip(spec.seats, row, strict=True))
            for row in by_seat
        ]
        if not any(able):
            raise _unfilled(spec, seated)
        first_team = 0 if len(table) == teams else spec.seats[0].team
        others = np.array([np.roll(columns, -first_team - turn, axis=0)[1:] for turn in range(teams)])
        return cls(lineups[able], (first_team + np.flatnonzero(able)) % teams, others if all(able) else None)

    @classmethod
    def among_copies(cls, first: int, second: int, homes: Sequence[int], teams: int) -> Self:
        """Put the first player in each of these teams in turn, and the second in all the others."""
        home = np.array(homes)
        return cls(against(home, first, np.full(len(home), second), teams), home)

    def schedule(self, games: int, random: np.random.Generator | None = None) -> Schedule:
        """List so many games. If the rotation does not divide their number, the last deal is cut short.

        With `random`, each deal draws the order at the table, since it can matter whom a player follows.
        """
        deals, turn = np.divmod(np.arange(games), len(self.home))
        lineups = self.lineups[turn]
        if random is not None and self.others is not None:
            orders = random.random((deals[-1] + 1, self.others.shape[1])).argsort(axis=1)
            rows, columns = np.arange(games)[:, None, None], self.others[turn]
            lineups[rows, columns] = lineups[
                rows, np.take_along_axis(columns, orders[deals, :, None], axis=1)
            ]
        return Schedule(lineups, self.home[turn], deals)


def require_opponents(spec: GameSpec) -> None:
    if spec.num_teams < 2:
        raise InputError(f"{spec.name} has one team, so there is nobody to play against. Set game.teams.")


def require_every_role(spec: GameSpec, player: Player) -> None:
    if missing := spec.roles_of(range(spec.num_teams)) - roles_of(spec, player):
        raise InputError(f"{player.name} has to play every team here, and lacks {', '.join(sorted(missing))}")


def possible_homes(spec: GameSpec, first: Player, second: Player) -> list[int]:
    """List the teams that the first can take while the second fills the others."""
    teams = range(spec.num_teams)
    own = [team for team in teams if spec.roles_of([team]) <= roles_of(spec, first)]
    homes = [team for team in own if spec.roles_of(set(teams) - {team}) <= roles_of(spec, second)]
    if not homes:
        raise _unfilled(spec, [first, second])
    return homes


def roles_of(spec: GameSpec, player: Player) -> set[str]:
    return set(getattr(player, "roles", None) or (role.name for role in spec.roles))


def _columns(spec: GameSpec, players: int) -> Int[np.ndarray, "P _"]:
    """Give each team's columns in a line-up of so many players."""
    teams, seats, are_even = spec.num_teams, spec.num_seats, np.ptp(np.bincount(spec.teams)) == 0
    if players == teams:
        return np.arange(teams)[:, None]
    if players == seats and are_even:
        return np.argsort(spec.teams, kind="stable").reshape(teams, -1)
    counts = " or ".join(map(str, sorted({2, teams, seats if are_even else 2})))
    raise InputError(
        f"{spec.name} has {teams} teams in {seats} seats, so a match takes {counts} policies, "
        f"and not {players}. A policy can be named more than once, and a tournament takes any number."
    )


def _unfilled(spec: GameSpec, players: Sequence[Player]) -> InputError:
    has = (f"{each.name} plays {', '.join(sorted(roles_of(spec, each)))}" for each in players)
    return InputError(f"{' and '.join(has)}, so together they cannot fill the seats of {spec}")

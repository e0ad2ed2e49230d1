"""Teams and roles for a game that only names its agents."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from sparring.errors import InputError, suggest
from sparring.games.settings import GameSettings, Teams
from sparring.games.spaces import Space
from sparring.games.spec import SOLE_ROLE, Role, Seat

Spaces = dict[str, tuple[Space, Space]]


def infer_seats(
    names: Sequence[str],
    observation_spaces: Sequence[Space],
    action_spaces: Sequence[Space],
    settings: GameSettings,
) -> tuple[tuple[Seat, ...], tuple[Role, ...]]:
    """A seat for each name, in order, and their roles. `settings.teams` and `settings.roles` come first.

    Agents whose names differ only in a final number form a side. Sides of one size with equal spaces share
    a role. Teams that the settings do not state are only a guess, which `inference` has to test.
    """
    if not names or len(set(names)) < len(names):
        raise InputError(f"{settings.name} needs agents with distinct names, but has {list(names)}")
    spaces = dict(zip(names, zip(observation_spaces, action_spaces, strict=True), strict=True))
    teams = _teams(names, settings.teams or "by_name")
    roles = _infer_roles(spaces) if settings.roles is None else settings.roles
    _check_partition("game.teams", teams, names)
    _check_partition("game.roles", roles.values(), names)
    team_of = {name: team for team, members in enumerate(teams) for name in members}
    role_of = {name: role for role, members in roles.items() for name in members}
    seats = tuple(Seat(name, team_of[name], role_of[name]) for name in names)
    return seats, tuple(_role(role, members, spaces) for role, members in roles.items())


def teams_by_name(names: Sequence[str]) -> list[list[str]]:
    """The sides, unless there is only one, whose agents then each play for themselves."""
    sides = _sides(names)
    return list(sides.values()) if len(sides) > 1 else [[name] for name in names]


def _sides(names: Iterable[str]) -> dict[str, list[str]]:
    sides: dict[str, list[str]] = {}
    for name in names:
        sides.setdefault(re.sub(r"[-_ ]?\d+$", "", name) or SOLE_ROLE, []).append(name)
    return sides


def _teams(names: Sequence[str], teams: Teams) -> Sequence[Sequence[str]]:
    if isinstance(teams, str):
        return [names] if teams == "together" else teams_by_name(names)
    return teams


def _infer_roles(spaces: Spaces) -> dict[str, tuple[str, ...]]:
    sides = _sides(spaces)
    if len(set(spaces.values())) == 1 and len({len(members) for members in sides.values()}) == 1:
        return {SOLE_ROLE: tuple(spaces)}
    roles = {}
    for side, members in sides.items():
        for kind in dict.fromkeys(spaces[name] for name in members):
            alike = tuple(name for name in members if spaces[name] == kind)
            roles[side if len(alike) == len(members) else alike[0]] = alike
    return roles


def _check_partition(key: str, groups: Iterable[Sequence[str]], names: Sequence[str]) -> None:
    counts: Counter[str] = Counter()
    for members in groups:
        if not members:
            raise InputError(f"{key} has an entry without agents. Remove it.")
        counts.update(members)
    for name, count in counts.items():
        if name not in names:
            raise InputError(f"{key} names '{name}', which is no agent of this game. {suggest(name, names)}")
        if count > 1:
            raise InputError(f"{key} names '{name}' {count} times. Name each agent once.")
    if missing := [name for name in names if name not in counts]:
        raise InputError(f"{key} leaves out {', '.join(missing)}. Name each agent once.")


def _role(name: str, members: Sequence[str], spaces: Spaces) -> Role:
    first = members[0]
    for other in members[1:]:
        if spaces[other] != spaces[first]:
            both = "; ".join(f"{n} sees {spaces[n][0]} and chooses {spaces[n][1]}" for n in (first, other))
            raise InputError(
                f"game.roles: the agents of '{name}' differ in their spaces or bounds ({both}). "
                "Give them separate roles."
            )
    return Role(name, *spaces[first])

"""Who plays where: the sides of a game, and each learner's teams and opponents."""

from collections import Counter
from dataclasses import dataclass

from sparring.errors import SettingError, suggest
from sparring.games.spec import GameSpec
from sparring.training.config.experiment import RESERVED_NAMES, LearnerSettings


@dataclass(frozen=True)
class Part:
    """A learner's place in the game."""

    roles: tuple[str, ...]
    teams: tuple[int, ...]
    """Those that it learns in."""
    opponents: dict[int, tuple[str, ...]]
    """For each side that it can face, the learners that fill it."""


@dataclass(frozen=True)
class Cast:
    """Teams that can swap their players are one side. Ratings compare only within a side."""

    sides: tuple[int, ...]
    """Each team's side."""
    parts: dict[str, Part]

    def side_of(self, learner: str) -> int:
        """The side on which a learner and its snapshots are rated."""
        return self.sides[self.parts[learner].teams[0]]

    def teams_on(self, side: int) -> tuple[int, ...]:
        return tuple(team for team, each in enumerate(self.sides) if each == side)


def default_learners(spec: GameSpec, talking: bool) -> dict[str, LearnerSettings]:
    """One for each set of roles that a team has. Gradients along messages need one learner for all."""
    role_sets = list(dict.fromkeys(tuple(sorted(spec.roles_of([team]))) for team in range(spec.num_teams)))
    if talking or len(role_sets) == 1:
        return {"main": LearnerSettings()}
    names = ["_".join(roles) for roles in role_sets]
    if not all(
        name.isascii() and name.isidentifier() and name[0] != "_" and name not in RESERVED_NAMES
        for name in names
    ):
        names = [f"side_{index}" for index in range(len(names))]
    return {name[:64]: LearnerSettings(roles=roles) for name, roles in zip(names, role_sets, strict=True)}


def make_cast(spec: GameSpec, learners: dict[str, LearnerSettings], fixed_share: float) -> Cast:
    """Place the learners, or say which one has no team or no opponent."""
    placed = {name: _place(spec, name, settings) for name, settings in learners.items()}
    if any(settings.seat is not None for settings in learners.values()):
        sides = tuple(range(spec.num_teams))
    else:
        makeups = [
            Counter(seat.role for seat in spec.seats if seat.team == team) for team in range(spec.num_teams)
        ]
        sides = tuple(map(makeups.index, makeups))
    parts = {}
    for name, (roles, teams) in placed.items():
        away = {sides[team]: team for team in range(spec.num_teams) if teams != (team,)}
        opponents = {
            side: _opponents(spec, name, learners[name], team, placed) for side, team in away.items()
        }
        for side, found in opponents.items():
            if not found and fixed_share < 1:
                raise SettingError(
                    f"learners.{name}",
                    f"no learner that it may meet plays {', '.join(sorted(spec.roles_of([away[side]])))}. "
                    "Add one, or give opponents.fixed shares that add up to 1.",
                )
        parts[name] = Part(roles, teams, opponents)
    return Cast(sides, parts)


def require_known(key: str, what: str, given: tuple[str, ...] | None, known: list[str]) -> None:
    for name in given or ():
        if name not in known:
            raise SettingError(key, f"there is no {what} '{name}'. {suggest(name, known)}")


Placement = tuple[tuple[str, ...], tuple[int, ...]]


def _place(spec: GameSpec, name: str, settings: LearnerSettings) -> Placement:
    known = [role.name for role in spec.roles]
    require_known(f"learners.{name}.roles", "role", settings.roles, known)
    teams = range(spec.num_teams)
    if settings.seat is not None:
        if settings.seat >= spec.num_seats:
            raise SettingError(
                f"learners.{name}.seat", f"the seats of {spec.name} are 0 to {spec.num_seats - 1}"
            )
        teams = range(team := spec.seats[settings.seat].team, team + 1)
    roles = spec.roles_of(teams) if settings.roles is None else frozenset(settings.roles)
    playable = tuple(team for team in teams if spec.roles_of([team]) <= roles)
    if not playable:
        needed = ", ".join(sorted(spec.roles_of(teams[:1])))
        raise SettingError(
            f"learners.{name}.roles", f"a learner plays whole teams, and team {teams[0]} needs {needed}"
        )
    return tuple(sorted(roles)), playable


def _opponents(
    spec: GameSpec, name: str, settings: LearnerSettings, team: int, placed: dict[str, Placement]
) -> tuple[str, ...]:
    require_known(f"learners.{name}.opponents", "learner", settings.opponents, list(placed))
    able = [other for other, (roles, _) in placed.items() if spec.roles_of([team]) <= set(roles)]
    if settings.opponents is not None:
        return tuple(other for other in able if other in settings.opponents)
    others = tuple(other for other in able if other != name and team in placed[other][1])
    return others or tuple(other for other in able if other == name)

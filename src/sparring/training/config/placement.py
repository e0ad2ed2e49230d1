"""Who plays where: the sides of a game, and each learner's teams and opponents."""

from dataclasses import dataclass

from sparring.errors import SettingError, suggest
from sparring.games.spec import GameSpec
from sparring.settings import Settings, Whole
from sparring.training.schemes.gates import GateSettings
from sparring.training.schemes.matchmakers import MatchmakerSettings

RESERVED_NAMES = frozenset(("best", "all"))


class LearnerSettings(Settings):
    """A learner has the rules at the top of the experiment, unless it is given its own here."""

    roles: tuple[str, ...] | None = None
    """It has networks for these roles. By default they are those of its seat's team, or else all."""
    seat: Whole | None = None
    """It is pinned to this seat's team. Otherwise it rotates over the teams whose roles it has."""
    opponents: tuple[str, ...] | None = None
    """It meets these learners and their snapshots. By default it meets the others, or else itself."""
    matchmaker: MatchmakerSettings | None = None
    """This matchmaker replaces the experiment's."""
    gate: GateSettings | None = None
    """This gate replaces the experiment's."""
    start_from: str | None = None
    """Its first weights come from this run, member or policy file."""


@dataclass(frozen=True)
class Placement:
    """A learner's place in the game."""

    roles: tuple[str, ...]
    teams: tuple[int, ...]
    """The teams that it learns in."""
    side: int
    """The side on which it and its snapshots are rated."""
    opponents: dict[int, tuple[str, ...]]
    """For each side that it can face, the learners that fill it."""

    @property
    def meets(self) -> list[str]:
        """The learners whose current selves and snapshots it meets, on any side."""
        return list(dict.fromkeys(name for names in self.opponents.values() for name in names))


def makeup(spec: GameSpec, team: int) -> list[str]:
    """List the roles of a team's seats. A policy can play any team of the same makeup."""
    return sorted(seat.role for seat in spec.seats if seat.team == team)


def sides_of(spec: GameSpec, learners: dict[str, LearnerSettings]) -> tuple[int, ...]:
    """Give each team's side. Teams that can swap their players are one side, unless a learner is pinned."""
    if any(settings.seat is not None for settings in learners.values()):
        return tuple(range(spec.num_teams))
    makeups = [makeup(spec, team) for team in range(spec.num_teams)]
    return tuple(map(makeups.index, makeups))


def default_learners(spec: GameSpec, talking: bool) -> dict[str, LearnerSettings]:
    """Make one for each set of roles that a team has. Gradients along messages need one learner for all."""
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


def place_learners(spec: GameSpec, learners: dict[str, LearnerSettings], rest: float) -> dict[str, Placement]:
    """Place the learners, or say which one has no team or no opponent for the `rest` of its games."""
    placed = {name: _place(spec, name, settings) for name, settings in learners.items()}
    sides = sides_of(spec, learners)
    placements = {}
    for name, (roles, teams) in placed.items():
        away = {sides[team]: team for team in range(spec.num_teams) if teams != (team,)}
        opponents = {
            side: _opponents(spec, name, learners[name], team, placed) for side, team in away.items()
        }
        for side, found in opponents.items():
            if not found and rest:
                raise SettingError(
                    f"learners.{name}",
                    f"no learner that it may meet plays {', '.join(sorted(spec.roles_of([away[side]])))}. "
                    "Add one, or give opponents.fixed shares that add up to 1.",
                )
        placements[name] = Placement(roles, teams, sides[teams[0]], opponents)
    return placements


def require_known(key: str, what: str, given: tuple[str, ...] | None, known: list[str]) -> None:
    for name in given or ():
        if name not in known:
            raise SettingError(key, f"there is no {what} '{name}'. {suggest(name, known)}")


_RolesAndTeams = tuple[tuple[str, ...], tuple[int, ...]]


def _place(spec: GameSpec, name: str, settings: LearnerSettings) -> _RolesAndTeams:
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
    spec: GameSpec, name: str, settings: LearnerSettings, team: int, placed: dict[str, _RolesAndTeams]
) -> tuple[str, ...]:
    require_known(f"learners.{name}.opponents", "learner", settings.opponents, list(placed))
    able = [other for other, (roles, _) in placed.items() if spec.roles_of([team]) <= set(roles)]
    if settings.opponents is not None:
        return tuple(other for other in able if other in settings.opponents)
    others = tuple(other for other in able if other != name and team in placed[other][1])
    return others or tuple(other for other in able if other == name)

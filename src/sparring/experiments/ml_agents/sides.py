"""Which behaviour plays each side of the game, and how its agent steps compare with the game's steps."""

from dataclasses import dataclass

from sparring.errors import InputError, suggest
from sparring.experiments.documents import spelling
from sparring.experiments.ml_agents.behaviors import Behavior
from sparring.games.spec import GameSpec
from sparring.settings import fold
from sparring.training.config.placement import default_learners

_FIRST_FORMAT = {"gamma", "use_curiosity", "use_elo_rating"}


@dataclass(frozen=True)
class Side:
    learner: str
    roles: tuple[str, ...] | None
    """None if one learner plays every team."""
    behavior: Behavior
    ghost: Behavior | None
    """The entry with `trainer: ghost` that plays its past selves."""
    spec: GameSpec
    live: bool
    """The game runs in an engine, whose roles are named after its behaviours."""

    @property
    def counted_roles(self) -> list[str]:
        """Name the roles whose decisions are this behaviour's steps."""
        roles = list(self.roles or (role.name for role in self.spec.roles))
        return [role for role in roles if self.live and fold(role) == fold(self.behavior.name)] or roles

    @property
    def decisions(self) -> float:
        """Count the agent steps in a step of the game. Under self-play only the learning team's count."""
        spec = self.spec
        teams = [t for t in range(spec.num_teams) if not self.roles or spec.roles_of([t]) == set(self.roles)]
        counted = teams[:1] if self.ghost or self.behavior.settings.self_play else teams
        seats = sum(seat.team in counted and seat.role in self.counted_roles for seat in spec.seats)
        return seats / spec.num_seats if spec.turn_based else seats

    @property
    def counts_game_steps(self) -> bool:
        """Tell whether `max_steps` counts steps of the whole scene, as it did in the first format."""
        given = self.behavior.data.keys()
        return "self_play" not in given and bool(self.ghost or given & _FIRST_FORMAT)

    def steps(self, agent_steps: float) -> int:
        return max(1, round(agent_steps / self.decisions))

    def conversion(self, agent_steps: int) -> str:
        """Say how agent steps become steps of the game, or nothing if the two counts are the same."""
        if self.decisions == 1:
            return ""
        return (
            f"{agent_steps:,} agent steps are {self.steps(agent_steps):,} steps of {self.spec.name}, "
            f"at {self.decisions:.3g} a step."
        )


def choose_sides(
    behaviors: dict[str, Behavior], spec: GameSpec, asked: str | None, source: str, live: bool
) -> list[Side]:
    """Give each side a behaviour. That of the first decides the settings that learners share."""
    ghosts = _ghosts(behaviors)
    offered = {name: each for name, each in behaviors.items() if each.trainer != "ghost"}
    if not offered:
        raise InputError(f"{source} has no behaviour to train. Add one under 'behaviors'.")
    roles = {name: each.roles for name, each in default_learners(spec, talking=False).items()}
    named = [_find(name.strip(), behaviors, source) for name in asked.split(",")] if asked is not None else []
    if len(named) not in (0, 1, len(roles)):
        wanted = "one" if len(roles) == 1 else f"one, or one for each of {', '.join(roles)}"
        problem = f"that is {len(named)} behaviours, and {spec.name} takes {wanted}."
        raise InputError(f"--behavior {asked}: {problem}")
    self_playing = {name for name, each in offered.items() if each.data.get("self_play") is not None}
    competing = [name for name in offered if name in ghosts or name in self_playing]
    assigned = _namesakes(roles, spec, list(offered)) if live and not named else None
    assigned = assigned or _assign(roles, named, list(offered), competing or list(offered))
    if assigned is None:
        raise _ambiguous(source, spec, list(roles), competing, list(offered))
    order = list(dict.fromkeys([*named, *offered]))
    return [
        Side(learner, roles[learner], offered[name], ghosts.get(name), spec, live)
        for learner, name in sorted(assigned.items(), key=lambda pair: order.index(pair[1]))
    ]


def _namesakes(
    roles: dict[str, tuple[str, ...] | None], spec: GameSpec, offered: list[str]
) -> dict[str, str] | None:
    """Give each learner the first behaviour that has the name of one of its roles, if all have one."""
    assigned = {}
    for learner, own in roles.items():
        names = set(map(fold, own or (role.name for role in spec.roles)))
        if not (found := [name for name in offered if fold(name) in names]):
            return None
        assigned[learner] = found[0]
    return assigned


def _assign(
    roles: dict[str, tuple[str, ...] | None], named: list[str], offered: list[str], likely: list[str]
) -> dict[str, str] | None:
    """Give each learner the behaviour that is named like one of its roles, or else the one that is left."""
    pool = named if len(named) > 1 else offered
    assigned = {}
    for learner, own in roles.items():
        namesakes = [name for name in pool if any(_alike(name, role) for role in own or ())]
        if len(namesakes) == 1 or (namesakes := [name for name in namesakes if name in named]):
            assigned[learner] = namesakes[0]
    if len(named) == 1 and named[0] not in assigned.values():
        return dict.fromkeys(roles, named[0])
    vacant = [learner for learner in roles if learner not in assigned]
    spare = [name for name in named or likely if name not in assigned.values()] or named or likely
    if not vacant or len(spare) == 1:
        return assigned | dict.fromkeys(vacant, spare[0])
    return assigned | dict(zip(vacant, spare, strict=True)) if named and len(spare) == len(vacant) else None


def _alike(name: str, role: str) -> bool:
    return fold(name).removesuffix("s") == fold(role).removesuffix("s")


def _find(name: str, behaviors: dict[str, Behavior], source: str) -> str:
    """Find a behaviour by its name. A ghost's name stands for its master's."""
    found = [name] if name in behaviors else [known for known in behaviors if fold(known) == fold(name)]
    if not found:
        raise InputError(f"--behavior {name}: {source} has no such behaviour. It has {', '.join(behaviors)}.")
    behavior = behaviors[found[0]]
    return _master(behavior, behaviors) if behavior.trainer == "ghost" else behavior.name


def _master(ghost: Behavior, behaviors: dict[str, Behavior]) -> str:
    return spelling(str(ghost.data.get("ghost_master_brain") or ""), behaviors)


def _ghosts(behaviors: dict[str, Behavior]) -> dict[str, Behavior]:
    """Return the ghosts by the names of their masters. If a master has several, the first plays."""
    masters = [name for name, each in behaviors.items() if each.trainer != "ghost"]
    ghosts: dict[str, Behavior] = {}
    for ghost in (each for each in behaviors.values() if each.trainer == "ghost"):
        if (master := _master(ghost, behaviors)) not in masters:
            advice = suggest(master, masters) if masters else "The file has none."
            problem = f"ghost_master_brain should name a behaviour that learns. {advice}"
            raise ghost.refusal("ghost_master_brain", problem)
        ghosts.setdefault(master, ghost)
    return ghosts


def _ambiguous(
    source: str, spec: GameSpec, learners: list[str], competing: list[str], offered: list[str]
) -> InputError:
    others = [name for name in offered if name not in competing]
    groups = (("With self-play", competing), ("Without self-play", others))
    choices = " ".join(f"{kind}: {', '.join(names)}." for kind, names in groups if names)
    flag = "--behavior NAME"
    if len(learners) > 1:
        flag += f", or give one for each side of {spec.name}, with commas between, "
        flag += f"in the order {', '.join(learners)}"
    return InputError(f"{source} has several behaviours. Choose one with {flag}. {choices}")

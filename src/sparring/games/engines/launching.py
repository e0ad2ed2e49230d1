"""What sets the engines apart before a game dials: its program, its port, and the link that it gets."""

import os
import shutil
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path

from sparring import plugins
from sparring.errors import InputError
from sparring.games.engines.link import NO_GROUP, Link, Options
from sparring.games.engines.parameters import SEEDS
from sparring.games.engines.settings import EngineSettings
from sparring.games.settings import GameSettings, Teams

_EDITOR_PORTS = {"unity": 5004, "godot": 11008}
_OF_PLAY = {"swap_steps", "cut_short", "rating_share", "survey"}
_LAST_PORT = 65535
_UNITY_SUFFIXES = ("", ".x86_64", ".x86", ".exe", ".app")


@dataclass(frozen=True)
class Launch:
    """A launch is all that decides how a game's processes start."""

    name: str
    settings: EngineSettings
    teams: Teams | None
    timeout: float

    @classmethod
    def of(cls, game: GameSettings) -> "Launch":
        launch = cls(game.name, game.engine or EngineSettings(), game.teams, game.timeout)
        if game.roles is not None or (game.teams is not None and launch.engine == "unity"):
            key = "roles" if game.roles is not None else "teams"
            raise InputError(f"{game.name} declares its own {key}. Remove game.{key}.")
        if launch.is_editor and launch.settings.processes > 1:
            raise InputError("The editor is one process. For more game.engine.processes, make a build.")
        if (launch.settings.port or 0) + launch.settings.processes - 1 > _LAST_PORT:
            raise InputError(f"game.engine.port: the last process would need a port above {_LAST_PORT}")
        return launch

    @cached_property
    def identity(self) -> Hashable:
        """Games in which this is equal can be played by the same processes."""
        return self.teams, self.timeout, self.settings.model_dump_json(exclude=_OF_PLAY)

    @property
    def engine(self) -> str:
        return self.name.partition(":")[0]

    @property
    def is_editor(self) -> bool:
        return plugins.program_of(self.name) is None

    def options(self, process: int) -> Options:
        given = {field.name: getattr(self.settings, field.name) for field in fields(Options)}
        return replace(Options(**given), seed=((self.settings.seed or 0) + process) % SEEDS)

    def listen(self, process: int) -> Link:
        first = self.settings.port or (_EDITOR_PORTS[self.engine] if self.is_editor else 0)
        port = first and first + process
        if self.engine == "unity":
            return plugins.import_extra("sparring.games.engines.unity.link", "sparring[unity]").UnityLink(
                port
            )
        from sparring.games.engines.godot.link import GodotLink

        return GodotLink(port, partial(seat, self.teams))

    def program(self) -> list[str]:
        """Give the start of a build's command line."""
        path = plugins.program_of(self.name)
        assert path is not None
        if self.engine == "godot" and (path / "project.godot").is_file():
            if not (godot := shutil.which(os.environ.get("GODOT", "godot"))):
                raise InputError(f"{path} is a project, which needs Godot. Put godot on PATH, or set GODOT.")
            return [godot, "--path", str(path)]
        for file in (Path(f"{path}{suffix}") for suffix in _UNITY_SUFFIXES):
            file = next(file.glob("Contents/MacOS/*"), file)
            if file.is_file():
                return [sys.executable, str(file)] if file.suffix == ".py" else [str(file)]
        raise InputError(f"There is no program {path}. Name a build's executable, or {self.engine}:editor.")


def seat(teams: Teams | None, names: Sequence[str], stated: Sequence[int | None]) -> list[tuple[int, int]]:
    """Give each of a Godot scene's agents a team and a group, from its policy's name or its `info`.

    `teams` may list each team's policy names, or its agents' places within an arena. Only places say who
    shares an arena, and so only they make groups.
    """
    if teams == "together":
        return [(0, NO_GROUP)] * len(names)
    if teams is None and None not in stated:
        return [(team or 0, NO_GROUP) for team in stated]
    listed = [(name,) for name in dict.fromkeys(names)] if teams is None or teams == "by_name" else teams
    team_of = {member: team for team, members in enumerate(listed) for member in members}
    size = sum(map(len, listed))
    if len(team_of) == size and team_of.keys() == set(names):
        return [(team_of[name], NO_GROUP) for name in names]
    if not size or team_of.keys() != set(map(str, range(size))) or len(names) % size:
        raise InputError(
            f"game.teams should list each policy name once ({', '.join(dict.fromkeys(names))}), "
            f"or each place in an arena once, as in [[0, 1], [2, 3]]. The scene has {len(names)} agents."
        )
    places = (divmod(agent, size) for agent in range(len(names)))
    return [(team := team_of[str(place)], 1 + arena * len(listed) + team) for arena, place in places]

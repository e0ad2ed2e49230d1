"""The link to a game that has the Godot RL Agents plugin in it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games.adapters.masks import MASK_KEY
from sparring.games.engines.godot.agents import Agents
from sparring.games.engines.godot.behaviours import Codec, Json
from sparring.games.engines.godot.connection import Connection
from sparring.games.engines.link import LinkError, Options, Parameters, Records, Report, Waiting
from sparring.grouping import group_by_key

Seating = Callable[[list[str], list[int | None]], Sequence[tuple[int, int]]]
"""This gives each agent's team and group, from its policy's name and the team that it states, if any."""

_DEFAULT_POLICY = "shared_policy"


class GodotLink:
    """This is a `Link` that speaks version 0.7 of the plugin's protocol, and the earlier ones."""

    def __init__(self, port: int, seat: Seating) -> None:
        self._connection, self._seat = Connection(port), seat
        self._declared: Json = {}
        self._agents: list[Agents] = []
        self._resetting = False

    @property
    def port(self) -> int:
        return self._connection.port

    def arguments(self, options: Options) -> list[str]:
        headless = [] if options.graphics else ["--headless", "--disable-render-loop"]
        repeat = [f"--action_repeat={options.action_repeat}"] if options.action_repeat else []
        # Godot ignores this flag unless its value is an argument of its own, and then keeps to the clock.
        unpaced = ["--fixed-fps", "60"]
        return [*headless, *unpaced, f"--port={self.port}", f"--env_seed={options.seed}", *repeat]

    def greet(self, options: Options, waiting: Waiting) -> None:
        self._connection.accept(waiting)
        self._connection.send("handshake", major_version="0", minor_version="7")
        self._connection.send("env_info")
        self._declared = self._connection.receive("env_info", waiting)

    def reset(self, parameters: Parameters) -> None:
        if parameters:
            raise InputError(f"Godot's plugin takes no parameters, such as '{next(iter(parameters))}'.")
        self._connection.send("reset")
        self._resetting = True

    def act(self, actions: Sequence[np.ndarray]) -> None:
        by_place: dict[int, Json] = {}
        for agents, rows in zip(self._agents, actions, strict=True):
            by_place.update(zip(agents.places, agents.codec.encode(rows), strict=True))
        self._connection.send("action", action=[by_place[place] for place in range(len(by_place))])

    def receive(self, waiting: Waiting) -> Report:
        if not self._resetting:
            return self._report(Agents.step, self._connection.receive("step", waiting))
        # The game runs on stale actions before it answers a reset, and again after. What they earn or end
        # lands in the next step, so that step is spent here, and the episodes begin after it.
        self._resetting = False
        answer = self._connection.receive("reset", waiting)
        self._agents = self._agents or self._seated(answer)
        self._idle(answer)
        return self._report(Agents.begin, self._connection.receive("step", waiting))

    def close(self) -> None:
        self._connection.close()

    def _idle(self, answer: Json) -> None:
        """Let a step pass. Masks are stale by now, so where there are any, no choice is safe to send."""
        with _reading("reset"):
            masked = any(MASK_KEY in each for each in (*answer["obs"], *answer.get("info", ())))
        if masked:
            self._connection.send("action", action=[])  # The plugin gives out as many actions as it gets.
        else:
            self.act([np.zeros((len(each.places), each.codec.layout.width)) for each in self._agents])

    def _report(self, read: Callable[[Agents, Json], Records], message: Json) -> Report:
        with _reading(message["type"]):
            return Report([read(agents, message) for agents in self._agents])

    def _seated(self, first: Json) -> list[Agents]:
        """Sort the agents into behaviours. Old plugins send one space for all, and no names or `info`."""
        with _reading("env_info"):
            count = int(self._declared["n_agents"])
            names = _each(self._declared.get("agent_policy_names", _DEFAULT_POLICY), count)
            declared = [_each(self._declared[key], count) for key in ("observation_space", "action_space")]
            infos = _each(first.get("info", {}), count)
            teams = [None if (team := info.get("team")) is None else int(team) for info in infos]
        if not count:
            raise LinkError("it has no agent to train")
        seats = self._seat(names, teams)
        places_of = group_by_key(((names[place], seats[place][0]), place) for place in range(count))
        seated = []
        for (name, team), places in places_of.items():
            observation, action = (_shared(name, [each[place] for place in places]) for each in declared)
            with _reading("env_info"):
                codec = Codec.of(name, team, observation, action, first["obs"][places[0]])
            seated.append(Agents(codec, places, [seats[place][1] for place in places]))
        return seated


def _each(value: Any, count: int) -> list[Any]:
    return [value[place] for place in range(count)] if isinstance(value, list) else [value] * count


def _shared(name: str, declared: list[Json]) -> Json:
    if any(each != declared[0] for each in declared):
        raise LinkError(
            f"its agents with the policy name {name} differ in their spaces, and so need two names"
        )
    return declared[0]


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        problem = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise LinkError(f"it sent a message of the type '{kind}' that cannot be read: {problem}") from error

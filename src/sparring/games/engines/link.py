"""A link speaks one engine's protocol to one running game, and hides which engine that is.

A link only listens and translates. It starts no process, keeps no clock and pairs no agents: `instance`
starts and watches the game, and `episodes` groups its agents. The calls come in this order:

    link = UnityLink(port)                  # It listens on loopback, or raises PortInUseError.
    start the program with link.arguments(options), or wait for the editor
    link.greet(options, waiting)
    link.reset(parameters)
    forever:
        report = link.receive(waiting)
        link.act(actions)  or  link.reset(parameters)
    link.close()

Only `greet` and `receive` block, so one thread can keep several games busy.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

import numpy as np

from sparring.errors import GameError
from sparring.games.spaces import Space

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int, Shaped

NO_GROUP = 0
POLL_SECONDS = 0.1

Waiting = Callable[[], None]
"""A blocked link calls this every `POLL_SECONDS`. It raises if the game has died, or has had its time."""


class LinkError(GameError):
    """The game left, or sent what cannot be read. The message is a clause, such as "it hung up"."""


class PortInUseError(GameError):
    """Another program listens on the port, which the message names."""


@dataclass(frozen=True)
class Options:
    """The options say how one process runs. An engine ignores those that it lacks."""

    seed: int = 0
    graphics: bool = False
    time_scale: float = 20.0
    areas: int = 1
    """How many copies of its arena a Unity scene with a `TrainingAreaReplicator` makes."""
    action_repeat: int | None = None
    """For how many of Godot's physics steps an action holds. By default the scene says."""
    width: int = 84
    height: int = 84
    quality_level: int = 5
    target_frame_rate: int = -1
    capture_frame_rate: int = 60


@dataclass(frozen=True)
class Sampler:
    """The game draws a parameter anew from its sampler whenever it reads it."""

    kind: Literal["uniform", "gaussian", "intervals"]
    values: tuple[float, ...]
    """These are the least and the most, the mean and the deviation, or the ends of each interval in turn."""
    seed: int = 0


Parameters = Mapping[str, float | Sampler]


@dataclass(frozen=True, eq=False)
class Behaviour:
    """A behaviour is a kind of agent on one team. A link makes each once, so they compare by identity."""

    name: str
    """The name has no team in it, and becomes the name of a role."""
    team: int
    """The engine's own number for the team, which may be any integer."""
    observation: Space
    action: Space


class Records(NamedTuple):
    """These agents of one behaviour are due a decision, or have ended an episode, in the game's order.

    An agent may be here twice, with the end of one episode and the first decision of the next.
    """

    behaviour: Behaviour
    agent: Int[np.ndarray, "N"]
    """The numbers are unique within a process."""
    observation: Shaped[np.ndarray, "N D"]
    """Each row is what `spaces.flatten` gives, with the type `spaces.flat_dtype`. It may hold NaN."""
    legal: Bool[np.ndarray, "N A"]
    """The branches lie end to end, true where a choice is allowed."""
    reward: Float[np.ndarray, "N"]
    """The agent's own reward since its last record."""
    group: Int[np.ndarray, "N"]
    """Team-mates in one arena share a group, unless it is `NO_GROUP`."""
    group_reward: Float[np.ndarray, "N"]
    done: Bool[np.ndarray, "N"]
    """The record ends the agent's episode, and takes no action."""
    cut_short: Bool[np.ndarray, "N"]
    """A limit ended the episode, and the observation is its last one."""
    outcome: Float[np.ndarray, "N"] | None = None
    """A game may state how an episode ended: 1 for a win, 0 for a draw, -1 for a loss, and otherwise NaN."""


class Statistic(NamedTuple):
    """A statistic is a number that the game reports, with the way to sum up many of its name."""

    name: str
    value: float
    summary: Literal["mean", "latest", "sum"] = "mean"


class Report(NamedTuple):
    """A report is all that a game says at one time. It lists no behaviour twice, and may list none."""

    records: Sequence[Records]
    statistics: Sequence[Statistic] = ()


class Link(Protocol):
    """Each report is answered once, by `act` or by `reset`. Any call but `close` may raise `LinkError`."""

    @property
    def port(self) -> int:
        """The port that the link listens on. If it was asked for port 0, the system has chosen one."""

    def arguments(self, options: Options) -> list[str]:
        """Give the arguments that make a build dial this link, and write its log to standard output."""

    def greet(self, options: Options, waiting: Waiting) -> None:
        """Wait until a game dials, and agree on the protocol. The next call must be `reset`."""

    def reset(self, parameters: Parameters) -> None:
        """Set the parameters, and restart every arena. No report ends the episodes that were open."""

    def act(self, actions: Sequence[np.ndarray]) -> None:
        """Answer the last report, with an array for each of its `records`.

        An array has a row for each record that is not done, in order. The row is an action of the
        behaviour's `ActionLayout`, flattened to its `width`.
        """

    def receive(self, waiting: Waiting) -> Report: ...

    def close(self) -> None:
        """Tell the game to quit, if it is still there, and stop listening. It can be called again."""

"""The `game` section of an experiment."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from sparring.settings import Count, Positive, Settings, Whole

Teams = tuple[tuple[str, ...], ...] | Literal["by_name", "together"]
Results = Literal["auto", "declared", "consistent", "rewards"]
End = Literal["first", "last"]
Channels = End | dict[str, End] | None


class GameSettings(Settings):
    """Which game to play. A plain name stands for `{name: ...}`."""

    name: str
    """A built-in name, or `openspiel:`, `pettingzoo:`, `pgx:`, `jaxmarl:`, `race:` or `python:` and more."""
    args: dict[str, Any] = Field(default_factory=dict)
    """Arguments of the game's constructor."""
    text_args: tuple[str, ...] = ()
    """The arguments of unknown type in which `true`, `no`, `off` and the like are meant as text."""
    teams: Teams | None = None
    """For an adapted game: the agents of each team, `together` for one team, or `by_name` for the teams that
    the agents' names suggest. By default they are known, or are tested in random games."""
    roles: dict[str, tuple[str, ...]] | None = None
    """For an adapted game, the agents of each role, in place of the inferred roles."""
    same_as: tuple[str, ...] = ()
    """Other names of this game of your own, such as its file's old one. Their policies may play it."""
    results: Results = "auto"
    """Who wins a PettingZoo game: as its last infos have `declared`, or as its `rewards` add up. `consistent`
    is `declared`, but a rank against zero-sum rewards is an error. `auto` chooses by random games."""
    factory: Literal["auto", "env", "parallel_env"] = "auto"
    """The function that is preferred in a PettingZoo module. `auto` takes `env` if the game has turns."""
    channels: Channels = None
    """Where a PettingZoo or Gymnasium image has its channels: `first`, `last`, or by shape, as in
    `{12x8x8: first}`. By default, where its shape leaves no doubt."""
    graph: bool = True
    """Messages follow a hosted game's `graph` method, if it has one."""
    tabulate: bool = True
    """Train on a small OpenSpiel game through its enumerated tree, on the compiled path."""
    workers: Whole | Literal["auto"] = "auto"
    """Processes that step a hosted game; 0 steps it in this one, and `auto` decides by the game's speed."""
    timeout: Positive = 60.0
    """Seconds that one step of a hosted game may take before it counts as hung."""
    max_steps: Count | None = None
    """Steps after which a hosted game counts as endless: 10,000 for your own, and 100,000 for a library's."""

    def with_args(self, args: Mapping[str, Any]) -> Self:
        """A copy with these arguments on top of its own."""
        return self.replace(args=self.args | dict(args))

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

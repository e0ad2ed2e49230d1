"""The `game` section of an experiment."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from sparring.games.engines.settings import EngineSettings
from sparring.plugins import ENGINES
from sparring.settings import Count, Positive, Settings, Whole

_Agent = Annotated[str, Field(coerce_numbers_to_str=True)]
Teams = tuple[tuple[_Agent, ...], ...] | Literal["by_name", "together"]
Results = Literal["auto", "declared", "consistent", "rewards"]
End = Literal["first", "last"]
Channels = End | dict[str, End] | None
TABLES = {"matrix": ("payoffs", "column_payoffs"), "stratego": ("setups",)}
"""These arguments of built-in games may name a file, whose numbers the run then keeps."""


class GameSettings(Settings):
    """This section says which game to play. A plain name stands for `{name: ...}`."""

    name: str
    """This is a built-in name, or starts with `openspiel:`, `pettingzoo:`, `pgx:`, `jaxmarl:`, `race:`,
    `python:`, `unity:` or `godot:`."""
    args: dict[str, Any] = Field(default_factory=dict)
    """These arguments go to the game's constructor. In Unity they are the environment parameters."""
    text_args: tuple[str, ...] = ()
    """In these arguments, words such as `true`, `no` and `off` are passed on as text."""
    teams: Teams | None = None
    """For another library's game, this lists the agents of each team. `together` makes one team, and
    `by_name` accepts the teams that the agents' names suggest. By default they are known or tested.
    For Godot it lists policy names, or places within an arena."""
    roles: dict[str, tuple[str, ...]] | None = None
    """For another library's game, this lists the agents of each role. By default they are inferred."""
    same_as: tuple[str, ...] = ()
    """These are other names of your own game, such as its file's old one. Their policies may play it."""
    results: Results = "auto"
    """This says whether a PettingZoo game is won as its last infos have `declared`, or by its `rewards`.
    `consistent` is like `declared`, but a rank against zero-sum rewards is an error. `auto` tests the
    game."""
    factory: Literal["auto", "env", "parallel_env"] = "auto"
    """This function of a PettingZoo module is preferred. `auto` takes `env` if the game has turns."""
    channels: Channels = None
    """This says whether a PettingZoo or Gymnasium image has its channels `first` or `last`, for all images or
    by shape, as in `{12x8x8: first}`. By default the shape decides, if it leaves no doubt."""
    graph: bool = True
    """If this is true, messages follow a hosted game's `graph` method, where it has one."""
    tabulate: bool = True
    """If this is true, an OpenSpiel game within `tree_limit` trains as a compiled game."""
    tree_limit: Whole | Literal["auto"] = "auto"
    """A game's tree is built, for exact figures, if it has at most this many nodes. `auto` is 4M. In a game
    of perfect information it is 20k, unless the run needs the tree."""
    workers: Whole | Literal["auto"] = "auto"
    """This many processes step a hosted game. With 0 the run's own does, and `auto` goes by its speed."""
    timeout: Positive = 60.0
    """A hosted game or an engine counts as hung if one step takes this many seconds."""
    max_steps: Count | None = None
    """A hosted game counts as endless after this many steps: 10,000 for yours or an engine's, and 100,000 for
    a library's."""
    engine: EngineSettings | None = None
    """No other game takes it."""

    def seeded(self, seed: int) -> Self:
        """Give an engine this seed, unless it has its own. Other games get one at each reset."""
        engine = self.engine or EngineSettings()
        if self.name.partition(":")[0] not in ENGINES or engine.seed is not None:
            return self
        return self.replace(engine=engine.replace(seed=seed))

    def with_args(self, args: Mapping[str, Any]) -> Self:
        """A copy with these arguments on top of its own."""
        return self.replace(args=self.args | dict(args))

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

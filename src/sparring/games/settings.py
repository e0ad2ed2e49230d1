"""The `game` section of an experiment."""

from typing import Any, Literal

from pydantic import Field, model_validator

from sparring.settings import Positive, Settings, Whole


class GameSettings(Settings):
    """Which game to play. A plain name stands for `{name: ...}`."""

    name: str
    """A built-in name, or `openspiel:`, `pettingzoo:`, `pgx:`, `jaxmarl:`, `race:` or `python:` and more."""
    args: dict[str, Any] = Field(default_factory=dict)
    """Arguments of the game's constructor."""
    teams: tuple[tuple[str, ...], ...] | None = None
    """For an adapted game, the agents of each team, in place of the inferred teams."""
    roles: dict[str, tuple[str, ...]] | None = None
    """For an adapted game, the agents of each role, in place of the inferred roles."""
    same_as: tuple[str, ...] = ()
    """Other names of this game of your own, such as its file's old one. Their policies may play it."""
    tabulate: bool = True
    """Train on a small OpenSpiel game through its enumerated tree, on the compiled path."""
    workers: Whole | Literal["auto"] = "auto"
    """Processes that step a hosted game; 0 steps it in this one, and `auto` decides by the game's speed."""
    timeout: Positive = 60.0
    """Seconds that one step of a hosted game may take before it counts as hung."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

"""The user's hooks into a run."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.errors import InputError, suggest
from sparring.games.hosted.infos import Info
from sparring.playing.results import Results
from sparring.runs.records import Member, Position, RunState, Standing
from sparring.runs.run import Run

Metrics = Mapping[str, float] | None


@dataclass(frozen=True)
class FinishedGames:
    """The N training games that ended in one update, from the learner's side."""

    learner: str
    steps: int
    opponent: list[str]
    """A fixed opponent's name, `@` and a member's number, or `@` and a learner's name. Where the other
    teams had different players, their names are joined by commas."""
    team: np.ndarray
    """[N] The learner's team."""
    score: np.ndarray
    """[N] From 0 to 1, against all the other teams."""
    utility: np.ndarray
    """[N, seats]"""
    returns: np.ndarray
    """[N, seats] Summed rewards."""
    length: np.ndarray
    """[N]"""
    truncated: np.ndarray
    """[N]"""
    info: list[Info]
    """Each game has its last `info` for each seat. They are empty unless the game is hosted."""

    @classmethod
    def of(
        cls,
        learner: str,
        steps: int,
        opponents: list[str],
        games: Results,
        score: np.ndarray,
        infos: np.ndarray | None,
    ) -> "FinishedGames":
        facts = games.home, score, games.utility, games.returns, games.length, games.truncated
        info = [tuple({} for _ in seats) for seats in games.utility] if infos is None else infos.tolist()
        return cls(learner, steps, opponents, *facts, info)


@dataclass(frozen=True)
class Progress:
    """Where a run stands after an update."""

    position: Position
    population_size: int
    standings: dict[str, Standing]
    exploitability: float | None
    metrics: Mapping[str, Any]

    @classmethod
    def of(cls, state: RunState, metrics: Mapping[str, Any]) -> "Progress":
        standings = {name: record.standing for name, record in state.learners.items() if record.standing}
        return cls(state.position.model_copy(), len(state.members), standings, state.exploitability, metrics)


class Callback:
    """A callback has any of these methods, and need not be a subclass. Numbers that it returns are logged."""

    def on_start(self, run: Run) -> None:
        """This is called before the first update of each `train` or `resume`."""

    def on_games(self, games: FinishedGames) -> Metrics:
        """This is called after each update in which games ended."""

    def on_snapshot(self, member: Member, path: Path) -> Metrics:
        """This is called when a policy has been frozen into the file at `path`."""

    def on_stage_end(self, stage: str, steps: int) -> Metrics:
        """This is called when a stage ends, including the last one."""

    def on_update(self, progress: Progress) -> None:
        """This is called after each update has been logged."""

    def on_end(self, run: Run) -> None:
        """This is called when the run has finished or stopped, and is saved. An error skips it."""


_EVENTS = [name for name in vars(Callback) if name.startswith("on_")]


class Callbacks:
    """Calls them all, and gathers their metrics until the next row is logged."""

    def __init__(self, callbacks: Iterable[Any]) -> None:
        self._methods: dict[str, list[Callable[..., Metrics]]] = {event: [] for event in _EVENTS}
        self._gathered: dict[str, float] = {}
        for callback in callbacks:
            names = [name for name in dir(callback) if name.startswith("on_")]
            if not names:
                raise InputError(f"The callback {callback!r} has none of the methods {', '.join(_EVENTS)}")
            for name in names:
                if name not in _EVENTS:
                    advice = suggest(name.replace("episode_end", "games"), _EVENTS)
                    raise InputError(f"The callback method {name} would never be called. {advice}")
                self._methods[name].append(getattr(callback, name))

    def wants(self, event: str) -> bool:
        return bool(self._methods[event])

    def notify(self, event: str, *arguments: Any) -> None:
        for method in self._methods[event]:
            returned = method(*arguments) or {}
            try:
                numbers = {f"user/{name}": float(value) for name, value in returned.items()}
            except (AttributeError, TypeError, ValueError) as error:
                raise InputError(
                    f"{event} should return None or a dict of numbers, not {returned!r}"
                ) from error
            self._gathered |= {name: value for name, value in numbers.items() if math.isfinite(value)}

    def take_metrics(self) -> dict[str, float]:
        gathered, self._gathered = self._gathered, {}
        return gathered

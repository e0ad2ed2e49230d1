"""Live progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from sparring.reporting import wording
from sparring.runs.ratings import unclear_gain
from sparring.runs.records import RunState, Standing

if TYPE_CHECKING:  # Launching a sweep needs no JAX.
    from sparring.training.callbacks import Progress

_REDRAW_SECONDS = 0.25
_LINE_SECONDS = 10.0
_FEW_GAMES = "the snapshots cannot be told apart yet: `sparring rate RUN` adds games"


class ProgressDisplay:
    """The display shows a run, as its callback, or a sweep. It has no thread, and draws only when called."""

    def __init__(
        self, title: str, simulations: int | None = None, rated_state: Callable[[], RunState] | None = None
    ) -> None:
        """`rated_state` gives the state of the run, with any games that have been added to it."""
        self._simulations, self._rated_state = simulations, rated_state
        self._evaluated: dict[str, int] = {}
        self._standings: dict[str, Standing] = {}
        self._doubts: list[str] = []
        self._title, self._began, self._shown_at = title, time.monotonic(), -float("inf")
        live = Live(console=Console(stderr=True), auto_refresh=False, redirect_stdout=False)
        self._live = live if live.console.is_terminal else None

    def __enter__(self) -> Self:
        print(self._title, file=sys.stderr, flush=True)
        if self._live:
            self._live.start()
            self._live.update(Text("Compiling...", "dim"), refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def on_update(self, progress: "Progress") -> None:
        position = progress.position
        if position.finished or self._is_due():
            self._follow_ratings(progress)
            lines = describe(
                replace(progress, standings=progress.standings | self._standings), self._simulations
            )
            self._show(position.steps, position.budget, lines + self._doubts)

    def show_games(self, games: int, most: int) -> None:
        if self._is_due():
            self._show(games, most, [f"{games:,} of at most {most:,} games"])

    def show_runs(self, ended: int, total: int) -> None:
        if ended == total or self._is_due():
            line = f"{ended:,} of {total:,} runs"
            if 0 < ended < total:
                line += f", {wording.duration((time.monotonic() - self._began) * (total / ended - 1))} left"
            self._show(ended, total, [line])

    def _follow_ratings(self, progress: "Progress") -> None:
        """Fitting ratings takes time, so it is done once for each evaluation."""
        evaluated = {name: standing.steps for name, standing in progress.standings.items()}
        if self._rated_state and evaluated != self._evaluated:
            self._evaluated, state = evaluated, self._rated_state()
            self._standings = {name: each.standing for name, each in state.learners.items() if each.standing}
            self._doubts = [_FEW_GAMES] if unclear_gain(state) else []

    def _is_due(self) -> bool:
        return time.monotonic() - self._shown_at >= (_REDRAW_SECONDS if self._live else _LINE_SECONDS)

    def _show(self, done: int, total: int, lines: list[str]) -> None:
        self._shown_at = time.monotonic()
        if self._live:
            bar = ProgressBar(total, done, width=60)
            self._live.update(Group(bar, Text(), *map(Text, lines)), refresh=True)
        else:
            print(" | ".join(lines), file=sys.stderr, flush=True)


def describe(progress: "Progress", simulations: int | None = None) -> list[str]:
    """Return a line for the pace, and then one for each learner that has been evaluated."""
    position, speed = progress.position, progress.position.steps_per_second or 1.0
    pace = [
        f"{wording.amount(position.steps)} of {wording.amount(position.budget)} steps",
        f"{wording.amount(speed)} steps/s",
        f"{wording.duration(max(0, position.budget - position.steps) / speed)} left",
        f"population {progress.population_size}",
    ]
    if position.stage_name != "main":
        pace.append(f"stage {position.stage_name}")
    if progress.exploitability is not None:
        pace.append(f"exploitability {wording.exploitability(progress.exploitability)}")
    lines = [", ".join(pace)]
    for name, standing in progress.standings.items():
        rating = wording.rating(standing.rating.value, standing.rating.low, standing.rating.high, simulations)
        if doubt := wording.doubt(standing.rating.low, standing.rating.high):
            rating += f" ({doubt})"
        who = f"{name}: " if len(progress.standings) > 1 else ""
        lines.append(f"{who}rating {rating}, score against {wording.scores(standing.scores)}")
    return lines

"""What the views and the diagnoses read from a run: each part at most once, and the logs by sample."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from sparring.games.spec import GameSpec
from sparring.reporting.sampling import Row, sample_rows
from sparring.runs import folder as layout
from sparring.runs.run import Run

_RECENT = 0.1


class Readings:
    def __init__(self, run: Run) -> None:
        self.run, self.status = run, run.status()
        self.scheme: dict[str, Any] = run.experiment["scheme"]

    @cached_property
    def rows(self) -> list[Row]:
        """Of the metrics. In a live run they go beyond the checkpoint."""
        return sample_rows(self.run.path / layout.METRICS)

    @cached_property
    def evaluations(self) -> list[Row]:
        return sample_rows(self.run.path / layout.EVALUATIONS)

    @cached_property
    def steps(self) -> int:
        return max([self.status.steps, *(row["steps"] for row in self.rows[-1:])])

    @cached_property
    def recent(self) -> list[Row]:
        """The rows from the last tenth of the steps so far."""
        return [row for row in self.rows if row["steps"] >= (1 - _RECENT) * self.steps]

    @cached_property
    def spec(self) -> GameSpec | None:
        """None until the first checkpoint."""
        first = next(iter(self.status.learners), None)
        return None if first is None else self.run.stored_policy(first).header.game

    @cached_property
    def exploitabilities(self) -> list[tuple[int, float]]:
        """With the steps at which they were measured."""
        found = ((row["steps"], row.get("exploitability")) for row in self.evaluations)
        return [(steps, value) for steps, value in found if value is not None]

    @property
    def is_psro(self) -> bool:
        return "solver" in self.scheme

    @property
    def protagonists(self) -> list[str]:
        """The learners that should be good against everyone, unlike a best response or an exploiter."""
        if self.scheme["kind"] == "league":
            return [name for name in self.status.learners if "exploiter" not in name]
        return [] if self.is_psro else list(self.status.learners)

    def evaluated(self, learner: str, key: str) -> list[tuple[int, Any]]:
        """The steps and the value at each evaluation that has this entry for the learner."""
        entries = ((row["steps"], row.get("learners", {}).get(learner, {})) for row in self.evaluations)
        return [(steps, entry[key]) for steps, entry in entries if entry.get(key) not in (None, {})]


def mean_by_games(rows: Iterable[Row], key: str) -> tuple[float, int]:
    """A metric's mean over the games that ended in these rows, and the number of those."""
    counted = [(row[key], row["games"]) for row in rows if key in row and row.get("games")]
    games = sum(count for _, count in counted)
    return sum(value * count for value, count in counted) / max(1, games), games

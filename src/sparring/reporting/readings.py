"""What the views and the diagnoses read from a run: each part at most once, and the logs by sample."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from sparring.games.spec import GameSpec
from sparring.reporting import wording
from sparring.reporting.sampling import Row, sample, sample_rows
from sparring.runs import folder as layout
from sparring.runs.folder import Damage
from sparring.runs.policies import stored_policy
from sparring.runs.records import Record
from sparring.runs.run import Run

_RECENT, _FAR_BELOW_RANDOM = 0.1, 0.5
SOLVED = 0.05
"""An exploitability that is too small to worry about."""


class Evaluated(Record):
    """One learner at an evaluation. Without rating games it has only its opponents."""

    model_config = ConfigDict(allow_inf_nan=False)

    rating: float | None = None
    rating_low: float | None = None
    rating_high: float | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    rivals: dict[int, tuple[float, float]] = Field(default_factory=dict)
    opponents: dict[str, float] = Field(default_factory=dict)


class Evaluation(Record):
    """A line of the log of evaluations."""

    model_config = ConfigDict(allow_inf_nan=False)

    steps: int
    exploitability: float | None = None
    random_exploitability: float | None = None
    mixture: dict[int, Annotated[list[float], Field(min_length=1)]] = Field(default_factory=dict)
    learners: dict[str, Evaluated] = Field(default_factory=dict)


class Readings:
    """`verified` is what a thorough search found damaged, if one was made."""

    def __init__(self, run: Run, verified: Sequence[Damage] = ()) -> None:
        self.run, self.status, self._verified = run, run.status(), verified
        self.scheme: dict[str, Any] = run.experiment["scheme"]
        self._damaged_lines: list[str] = []

    @cached_property
    def rows(self) -> list[Row]:
        """Of the metrics. In a live run they go beyond the checkpoint."""
        return sample_rows(self.run.path / layout.METRICS, self._damaged_lines.append)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return sample(
            self.run.path / layout.EVALUATIONS, Evaluation.model_validate_json, self._damaged_lines.append
        )

    @cached_property
    def damage(self) -> list[str]:
        """Each sentence names a damaged file. A bad line is found only if it is in the log's sample."""
        _ = self.rows, self.evaluations  # Reading them finds the lines.
        return [each.message for each in self._verified] or [*self.status.damage, *self._damaged_lines]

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
        return None if first is None else stored_policy(self.run, first).header.game

    @cached_property
    def exploitabilities(self) -> list[tuple[int, float]]:
        """With the steps at which they were measured."""
        return [
            (each.steps, each.exploitability) for each in self.evaluations if each.exploitability is not None
        ]

    @property
    def exploitability(self) -> float | None:
        """That at the latest evaluation. An earlier stage's would be of another game."""
        return self.evaluations[-1].exploitability if self.evaluations else None

    @cached_property
    def random_exploitability(self) -> float | None:
        """That of uniformly random play, in the latest stage."""
        return self.evaluations[-1].random_exploitability if self.evaluations else None

    @property
    def is_solved(self) -> bool:
        """Exploitability has been tiny throughout the last quarter of the evaluations."""
        values = [value for _, value in self.exploitabilities]
        return bool(values) and max(values[-max(1, len(values) // 4) :]) <= SOLVED

    @property
    def good_enough(self) -> float:
        """An exploitability up to this is small, in itself or beside that of random play."""
        return max(SOLVED, _FAR_BELOW_RANDOM * (self.random_exploitability or 0.0))

    @property
    def score_counts(self) -> str:
        """A sentence that says what a score counts in this run."""
        scoring = self.run.scoring
        return wording.scoring(scoring.measure, scoring.stake, self.spec.num_teams if self.spec else 2)

    @property
    def score_spread(self) -> float:
        """The standard deviation of one game's score between equals: 0.5 for wins, and less for amounts."""
        return 0.5 * math.sqrt(self.run.dispersion)

    @property
    def sides_alternate(self) -> bool:
        """Stages train some roles against others that stay as they are, which is a best response."""
        return any(stage["train"] for stage in self.run.experiment["stages"])

    @property
    def has_opponents(self) -> bool:
        return self.spec is not None and self.spec.num_teams > 1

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
        found = (
            (each.steps, each.learners[learner]) for each in self.evaluations if learner in each.learners
        )
        return [(steps, value) for steps, entry in found if (value := getattr(entry, key)) not in (None, {})]


def mean_by_games(rows: Iterable[Row], key: str) -> tuple[float, int]:
    """A metric's mean over the games that ended in these rows, and the number of those."""
    counted = [(row[key], row["games"]) for row in rows if key in row and row.get("games")]
    games = sum(count for _, count in counted)
    return sum(value * count for value, count in counted) / max(1, games), games

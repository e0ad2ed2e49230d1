"""What the views and the diagnoses read from a run: each part at most once, and the logs by sample."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from sparring.games.spec import GameSpec
from sparring.reporting import wording
from sparring.runs import folder as layout
from sparring.runs.folder import Damage
from sparring.runs.records import Record, Standing
from sparring.runs.run import Run
from sparring.runs.selection import stored_policy
from sparring.storage.journal import Row, parse_row, read_lines

logger = logging.getLogger("sparring")
_NAMES = ("learner", "stage")
_RECENT, _FAR_BELOW_RANDOM = 0.1, 0.5
SOLVED = 0.05
"""An exploitability up to this is too small to worry about."""


class Evaluated(Record):
    """This is one learner at an evaluation. Without rating games it has only its opponents."""

    model_config = ConfigDict(allow_inf_nan=False)

    rating: float | None = None
    rating_low: float | None = None
    rating_high: float | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    places: dict[str, list[float]] = Field(default_factory=dict)
    rivals: dict[int, tuple[float, float]] = Field(default_factory=dict)
    opponents: dict[str, float] = Field(default_factory=dict)


class Evaluation(Record):
    """An evaluation is one line of the log of evaluations."""

    model_config = ConfigDict(allow_inf_nan=False)

    steps: int
    exploitability: float | None = None
    random_exploitability: float | None = None
    mixture: dict[int, Annotated[list[float], Field(min_length=1)]] = Field(default_factory=dict)
    learners: dict[str, Evaluated] = Field(default_factory=dict)


class Readings:
    """Readings hold what has been read of a run. `verified` is the damage that a thorough search found."""

    def __init__(self, run: Run, verified: Sequence[Damage] = ()) -> None:
        self.run, self.status, self._verified = run, run.status(), verified
        self.scheme: dict[str, Any] = run.experiment["scheme"]
        self.description = run.manifest.description
        self._damaged_lines: list[str] = []

    @cached_property
    def rows(self) -> list[Row]:
        """Return a sample of the rows of metrics. In a live run they go beyond the checkpoint."""
        return sample_rows(self.run.path / layout.METRICS, self._damaged_lines.append)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """Return a sample of the evaluations. Games that `rate` has added improve the last one."""
        path, parse = self.run.path / layout.EVALUATIONS, Evaluation.model_validate_json
        logged = list(read_lines(path, parse, sampled=True, on_damage=self._damaged_lines.append))
        for name, record in self.run.rated_state.learners.items() if self.status.added_games else ():
            if record.standing is not None:
                _restate(logged, name, record.standing)
        return logged

    @cached_property
    def damage(self) -> list[str]:
        """Return a sentence for each damaged file. A bad line is found only if it is in the log's sample."""
        _ = self.rows, self.evaluations  # Reading them finds the lines.
        return [each.message for each in self._verified] or [*self.status.damage, *self._damaged_lines]

    @cached_property
    def steps(self) -> int:
        return max([self.status.steps, *(row["steps"] for row in self.rows[-1:])])

    @cached_property
    def recent(self) -> list[Row]:
        """Return the rows from the last tenth of the steps so far."""
        return [row for row in self.rows if row["steps"] >= (1 - _RECENT) * self.steps]

    @cached_property
    def spec(self) -> GameSpec | None:
        """Return the game's spec, which is None until the first checkpoint."""
        first = next(iter(self.status.learners), None)
        return None if first is None else stored_policy(self.run, first).header.game

    @cached_property
    def exploitabilities(self) -> list[tuple[int, float]]:
        """Return each exploitability, with the step at which it was measured."""
        points = ((each.steps, each.exploitability) for each in self.evaluations)
        return [(steps, value) for steps, value in points if value is not None]

    @property
    def exploitability(self) -> float | None:
        """Return the exploitability at the latest evaluation. An earlier stage's would be of another game."""
        return self.evaluations[-1].exploitability if self.evaluations else None

    @cached_property
    def random_exploitability(self) -> float | None:
        """Return the exploitability of uniformly random play, in the latest stage."""
        return self.evaluations[-1].random_exploitability if self.evaluations else None

    @property
    def is_solved(self) -> bool:
        """Tell whether exploitability has been tiny throughout the last quarter of the evaluations."""
        values = [value for _, value in self.exploitabilities]
        return bool(values) and max(values[-max(1, len(values) // 4) :]) <= SOLVED

    @property
    def good_enough(self) -> float:
        """Return the largest exploitability that is small, in itself or beside that of random play."""
        return max(SOLVED, _FAR_BELOW_RANDOM * (self.random_exploitability or 0.0))

    @property
    def score_counts(self) -> str:
        """Return a sentence that says what a score counts in this run."""
        scoring = self.run.scoring
        return wording.scoring(scoring.measure, scoring.stake, self.spec.num_teams if self.spec else 2)

    @property
    def rated_as(self) -> str:
        """Return a sentence that says how far the run's policies search in rating games, if they can."""
        if (simulations := self.description.simulations) is None:
            return ""
        alone = "" if simulations else ", as networks alone"
        return f"The run's policies are rated{wording.searching(simulations)}{alone}."

    @property
    def score_spread(self) -> float:
        """Return the standard deviation of a score between equals: 0.5 for wins, and less for amounts."""
        return 0.5 * math.sqrt(self.run.dispersion)

    @property
    def sides_alternate(self) -> bool:
        """Tell whether stages train some roles against others that stay fixed, as a best response does."""
        return any(stage["train"] for stage in self.run.experiment["stages"])

    @property
    def has_opponents(self) -> bool:
        return self.spec is not None and self.spec.num_teams > 1

    @cached_property
    def delivers_mixture(self) -> bool:
        """Tell whether the run's answer, which is what it rates, is a mixture and not a learner."""
        return self.is_psro or any(each.mixture for each in self.evaluations)

    @property
    def is_psro(self) -> bool:
        return "solver" in self.scheme

    @property
    def protagonists(self) -> list[str]:
        """Return the learners that should be good against everyone, unlike best responses or exploiters."""
        if self.scheme["kind"] == "league":
            return [name for name in self.status.learners if "exploiter" not in name]
        return [] if self.is_psro else list(self.status.learners)

    def evaluated(self, learner: str, key: str) -> list[tuple[int, Any]]:
        """Return the steps and the value at each evaluation that has this entry for the learner."""
        found = ((each.steps, each.learners.get(learner)) for each in self.evaluations)
        values = ((steps, getattr(entry, key)) for steps, entry in found if entry is not None)
        return [(steps, value) for steps, value in values if value not in (None, {})]


def _restate(logged: list[Evaluation], learner: str, standing: Standing) -> None:
    """Put a learner's standing into the evaluation of the same step, or else into one more at the end."""
    if not logged or logged[-1].steps < standing.steps:
        logged.append((logged[-1] if logged else Evaluation(steps=0)).model_copy(deep=True))
        logged[-1].steps = standing.steps
    for evaluation in (each for each in logged if each.steps == standing.steps):
        entry, rating = evaluation.learners.setdefault(learner, Evaluated()), standing.rating
        entry.rating, entry.rating_low, entry.rating_high = rating.value, rating.low, rating.high
        entry.scores, entry.places = standing.scores, standing.places


def mean_by_games(rows: Iterable[Row], key: str) -> tuple[float, int]:
    """Return a metric's mean over the games that ended in these rows, and the number of those."""
    counted = [(row[key], row["games"]) for row in rows if key in row and row.get("games")]
    games = sum(count for _, count in counted)
    return sum(value * count for value, count in counted) / max(1, games), games


def sample_rows(path: Path, on_damage: Callable[[str], object] = logger.warning) -> list[Row]:
    """Read evenly spaced rows of a log of metrics, at a cost that does not grow with its length."""
    return list(read_lines(path, _row, sampled=True, on_damage=on_damage))


def _row(line: bytes) -> Row:
    """Parse a row, and keep its `learner`, its `stage` and its finite numbers."""
    return {
        key: str(value) if key in _NAMES else value
        for key, value in parse_row(line).items()
        if key in _NAMES or (isinstance(value, int | float) and math.isfinite(value))
    }

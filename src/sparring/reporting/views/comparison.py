"""Several runs: a table of them all, and the chosen ones on the same axes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sparring.algorithms.description import Metric
from sparring.grouping import group_by_key
from sparring.reporting import wording
from sparring.reporting.diagnoses.checks import examine
from sparring.reporting.readings import Readings
from sparring.reporting.views import curves
from sparring.reporting.views.metrics import AXES, RETURN
from sparring.reporting.views.notices import state
from sparring.reporting.views.panels import Cell, Notice, Panel, lines, notice, series, table
from sparring.runs.run import Run

Curve = Sequence[Sequence[float]]

_EXPLOITABILITY = Metric("Exploitability", "What a best response gains, in the game's utility.", "log")
_RATING = Metric("Rating", "The random bot is at 0. The band is the 95% interval.", "from_zero")
_AGAINST = "Score against "


@dataclass(frozen=True)
class RunSummary:
    """A summary has all that a comparison needs of a run, and is small enough to keep until it changes."""

    game: str
    cells: dict[str, Cell]
    curves: dict[Metric, Curve] = field(default_factory=dict)
    """Two runs' curves share a chart only if their metrics have the same title and meaning."""
    score_counts: str = ""
    """This says what its scores count, if it has any."""
    simulations: int | None = None


@dataclass(frozen=True)
class Listed:
    path: str
    """The path is within the dashboard's folder."""
    name: str
    summary: RunSummary
    is_outdated: bool
    """It is a run of a sweep that `results` marks so."""

    def label(self, of_strength: bool) -> str:
        searching = wording.searching(self.summary.simulations) if of_strength else ""
        return f"{self.name}{searching}{' (outdated)' if self.is_outdated else ''}"


def summarise(run: Run) -> RunSummary:
    readings = Readings(run)
    status, learner = readings.status, next(iter(readings.status.learners), "")
    rating = curves.ratings(readings, learner)
    cells: dict[str, Cell] = {
        "State": {"state": state(readings)},
        "Steps": {"text": wording.amount(readings.steps), "share": readings.steps / status.budget},
        "Game": wording.short_name(status.game),
        "Exploitability": "" if readings.exploitability is None else f"{readings.exploitability:.3g}",
        "Rating": wording.rating(*rating[-1][1:], status.simulations) if rating else "",
        "Population": f"{status.population_size:,}",
        "Diagnoses": ", ".join(found.kind.replace("_", " ") for found in examine(readings)),
    }
    drawn: dict[Metric, Curve] = {_EXPLOITABILITY: readings.exploitabilities, _RATING: rating}
    for bot, points in curves.bot_scores(readings, learner).items():
        drawn[Metric(_AGAINST + bot, "")] = points
    own = [row for row in readings.rows if row.get("learner") == learner]
    for key, metric in ({"return": RETURN} | readings.description.metrics).items():
        if points := [(row["steps"], row[key]) for row in own if key in row]:
            drawn[metric] = curves.smoothed(points)
    return RunSummary(status.game, cells, drawn, readings.score_counts if rating else "", status.simulations)


def unreadable() -> RunSummary:
    """Return the summary of a run that cannot be read. Its own page says why."""
    return RunSummary("", {"State": {"state": "unreadable"}})


@dataclass(frozen=True)
class Comparison:
    """A comparison has the runs that a page lists, newest first, and those that its address names."""

    runs: Sequence[Listed]
    total: int
    """The folder holds this many runs, listed or not."""
    chosen: Sequence[str] | None
    """These paths are chosen. By default they are the current runs of the newest one's game."""

    @cached_property
    def drawn(self) -> list[Listed]:
        return sorted(self._wanted[: curves.MOST_SERIES], key=lambda run: run.path)

    def notices(self) -> Iterator[Notice]:
        """Name each chosen run that is not drawn, and the drawn ones whose scores do not compare."""
        listed = {run.path for run in self.runs}
        if gone := [path for path in self.chosen or () if path and path not in listed]:
            text = f"The address names {', '.join(gone)}, which this folder does not hold."
            yield notice("Not every run was found", text, is_fault=True)
        if self.chosen and (beyond := self._wanted[curves.MOST_SERIES :]):
            names = ", ".join(run.name for run in beyond)
            text = f"A chart holds {curves.MOST_SERIES}, which leaves out {names}."
            yield notice("Not every run is drawn", text)
        if len(self._by_scoring) > 1:
            kinds = (f"{', '.join(names)}: {counts}" for counts, names in self._by_scoring.items())
            yield notice("These runs' scores and ratings do not compare", "\n".join(kinds))

    def panels(self) -> dict[str, list[Panel | None]]:
        """Return the panels, by the titles of their sections."""
        found = dict.fromkeys(metric for run in self.drawn for metric in run.summary.curves)
        first = _EXPLOITABILITY, _RATING
        metrics = sorted(found, key=lambda each: (each not in first, not each.title.startswith(_AGAINST)))
        counts = next(iter(self._by_scoring)) if len(self._by_scoring) == 1 else ""
        overlays = [_overlay(metric, self.drawn, counts) for metric in metrics]
        return {"Runs": [self._table()], "Side by side": overlays}

    @cached_property
    def _wanted(self) -> list[Listed]:
        if self.chosen is not None:
            return [run for run in self.runs if run.path in self.chosen]
        current = [run for run in self.runs if run.summary.game and not run.is_outdated]
        return [run for run in current if run.summary.game == current[0].summary.game]

    @cached_property
    def _by_scoring(self) -> dict[str, list[str]]:
        scored = (run for run in self.drawn if run.summary.score_counts)
        return group_by_key((run.summary.score_counts, run.name) for run in scored)

    def _table(self) -> Panel | None:
        colours = {run.path: index for index, run in enumerate(self.drawn)}
        is_full = len(colours) == curves.MOST_SERIES
        rows: list[Mapping[str, Cell]] = []
        for run in sorted(self.runs, key=lambda run: (run.is_outdated, run.path)):
            box = {"text": run.name, "choice": run.path, "colour": colours.get(run.path), "is_full": is_full}
            outdated = {"State": {"state": "outdated"}} if run.is_outdated else {}
            rows.append({"Run": box, **run.summary.cells, **outdated})
        note = f"Tick up to {curves.MOST_SERIES} to compare them."
        if self.total > len(self.runs):
            note += f" These are {len(self.runs)} of {self.total:,}: the newest, and those that are ticked."
        return table("Runs", rows, note)


def _overlay(metric: Metric, runs: Sequence[Listed], score_counts: str) -> Panel | None:
    is_score = metric.title.startswith(_AGAINST)
    drawn = (
        series(run.label(is_score or metric == _RATING), run.summary.curves.get(metric, []), colour)
        for colour, run in enumerate(runs)
    )
    axis, note = (curves.SCORE_AXIS, score_counts) if is_score else (AXES[metric.scale], metric.meaning)
    return lines(metric.title, drawn, note, named=True, **axis)

"""Several runs: a table of them all, and the chosen ones on the same axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sparring.reporting import wording
from sparring.reporting.diagnoses.checks import examine
from sparring.reporting.readings import Readings
from sparring.reporting.views import curves
from sparring.reporting.views.panels import Cell, Panel, lines, series, table
from sparring.reporting.views.run import state
from sparring.runs.run import Run

_AGAINST = "Score against "
_AXES: dict[str, dict[str, Any]] = {
    "Rating": {"range": (0, 0)},
    "Exploitability": {"log": True},
    "Entropy": {"range": (0, 0)},
}


@dataclass(frozen=True)
class RunSummary:
    """All that a comparison needs of a run. It is small, so it can be kept until the run changes."""

    game: str
    cells: dict[str, Cell]
    curves: dict[str, Sequence[Sequence[float]]] = field(default_factory=dict)
    """By the title of the chart."""


@dataclass(frozen=True)
class Listed:
    path: str
    """Within the dashboard's folder."""
    name: str
    summary: RunSummary


def summarise(run: Run) -> RunSummary:
    readings = Readings(run)
    status, learner = readings.status, next(iter(readings.status.learners), "")
    rating, exploitability = curves.ratings(readings, learner), readings.exploitabilities
    cells: dict[str, Cell] = {
        "State": {"state": state(readings)},
        "Steps": {"text": wording.amount(readings.steps), "share": readings.steps / status.budget},
        "Game": wording.short_name(status.game),
        "Rating": wording.rating(*rating[-1][1:]) if rating else "",
        "Exploitability": f"{exploitability[-1][1]:.3g}" if exploitability else "",
        "Population": f"{status.population_size:,}",
        "Diagnoses": ", ".join(found.kind.replace("_", " ") for found in examine(readings)),
    }
    own = [row for row in readings.rows if row.get("learner") == learner]
    metrics = {"Return": "return", "Entropy": f"{run.experiment['algorithm']}/entropy"}
    drawn: dict[str, Sequence[Sequence[float]]] = {
        "Rating": rating,
        **{
            _AGAINST + wording.short_name(bot): each
            for bot, each in curves.bot_scores(readings, learner).items()
        },
        "Exploitability": exploitability,
        **{
            title: curves.smoothed([(row["steps"], row[key]) for row in own if key in row])
            for title, key in metrics.items()
        },
    }
    return RunSummary(status.game, cells, drawn)


def unreadable() -> RunSummary:
    """Its own page says why."""
    return RunSummary("", {"State": {"state": "unreadable"}})


def comparison(
    runs: Sequence[Listed], chosen: Sequence[str] | None, total: int
) -> dict[str, list[Panel | None]]:
    """`runs` come newest first. By default, those of the newest one's game are drawn."""
    if chosen is None:
        game = next((run.summary.game for run in runs if run.summary.game), None)
        chosen = [run.path for run in runs if run.summary.game == game]
    drawn = sorted(
        [run for run in runs if run.path in chosen][: curves.MOST_SERIES], key=lambda run: run.path
    )
    colours = {run.path: index for index, run in enumerate(drawn)}
    rows: list[Mapping[str, Cell]] = [
        {"Run": {"text": run.name, "choice": run.path, "colour": colours.get(run.path)}, **run.summary.cells}
        for run in sorted(runs, key=lambda run: run.path)
    ]
    note = f"Tick up to {curves.MOST_SERIES} to compare them."
    if total > len(runs):
        note += f" These are the newest {len(runs)} of {total:,}."
    found = dict.fromkeys(title for run in drawn for title in run.summary.curves)
    titles = sorted(found, key=lambda title: (title != "Rating", not title.startswith(_AGAINST)))
    return {"Runs": [table("Runs", rows, note)], "Side by side": [_overlay(title, drawn) for title in titles]}


def _overlay(title: str, runs: Sequence[Listed]) -> Panel | None:
    axis = curves.SCORE_AXIS if title.startswith(_AGAINST) else _AXES.get(title, {})
    drawn = (series(run.name, run.summary.curves.get(title, []), colour) for colour, run in enumerate(runs))
    return lines(title, drawn, "", named=True, **axis)

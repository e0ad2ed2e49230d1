"""The page for one run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sparring.algorithms.settings import CFRSettings, OracleSettings, PlayingSettings
from sparring.experiments.documents import dotted
from sparring.reporting import wording
from sparring.reporting.diagnoses.checks import examine
from sparring.reporting.readings import Readings
from sparring.reporting.views import curves, metrics
from sparring.reporting.views.notices import notices, state
from sparring.reporting.views.panels import Cell, Page, Panel, Tile, facts, sections, table
from sparring.reporting.views.population import population
from sparring.runs.folder import Damage
from sparring.runs.ratings import has_gained
from sparring.runs.records import Rating
from sparring.runs.run import Run
from sparring.sweeps.setting import spell
from sparring.training.config.experiment import Experiment

_MOST_BOTS = 3
_ALGORITHMS_SECTIONS = {
    key
    for key, field in Experiment.model_fields.items()
    if isinstance(
        field.get_default(call_default_factory=True), PlayingSettings | OracleSettings | CFRSettings
    )
}


def run_page(run: Run, verified: Sequence[Damage] = ()) -> Page:
    readings = Readings(run, verified)
    status, experiment, has_data = readings.status, run.experiment, bool(readings.rows)
    scheme = readings.scheme.get("factory") or readings.scheme["kind"].replace("_", "-")
    names = map(wording.short_name, (status.game, scheme, experiment["algorithm"]))
    return {
        "title": run.path.resolve().name,
        "subtitle": [*names, f"seed {experiment['seed']}"],
        "state": state(readings),
        "progress": {"share": readings.steps / status.budget, "text": _progress(readings)},
        "notices": list(notices(readings)),
        "tiles": list(_tiles(readings)) if has_data else [],
        "diagnoses": [asdict(diagnosis) for diagnosis in examine(readings)],
        "axis": {"end": readings.steps, "stages": _stages(readings)},
        "sections": sections(
            {
                "Strength": curves.strength(readings),
                "Population": population(readings) if has_data else [],
                "Workers": _workers(run.activity()),
                "Training": metrics.training(readings),
                "Setup": _setup(run),
            }
        ),
    }


def _progress(readings: Readings) -> str:
    status = readings.status
    parts = [f"{wording.amount(readings.steps)} of {wording.amount(status.budget)} steps"]
    if len(readings.run.experiment["stages"]) > 1 and status.stage:
        parts.append(f"stage {status.stage}")
    if status.state == "training" and status.steps_per_second:
        seconds = max(0, status.budget - readings.steps) / status.steps_per_second
        parts.append(f"{wording.duration(seconds)} left")
    return ", ".join(parts)


def _stages(readings: Readings) -> list[tuple[int, str]]:
    """Return where each stage after the first begins."""
    starts = {row["stage"]: row["steps"] for row in reversed(readings.rows) if "stage" in row}
    return sorted((steps, name) for name, steps in starts.items())[1:]


def _workers(activity: Mapping[str, Any] | None) -> list[Panel | None]:
    if activity is None:
        return []
    workers: list[dict[str, Cell]] = [
        {
            "Worker": str(worker["name"]),
            "Doing": worker["job"] or "idle",
            "Jobs done": f"{worker['jobs_done']:,}",
            "Last heard": f"{worker['silent_seconds']:.0f} s ago",
            "Host": str(worker["host"]),
            "Process": str(worker["pid"]),
        }
        for worker in activity["workers"]
    ]
    pending: list[dict[str, Cell]] = [{"Job": job} for job in activity["pending"] or ["None"]]
    waiting = f"{activity['pending_count']:,} waiting for a worker."
    return [table("Workers", workers), table("Pending match-ups", pending, waiting)]


def _setup(run: Run) -> list[Panel | None]:
    manifest = run.manifest
    unread = _ALGORITHMS_SECTIONS - {Experiment.model_construct(**run.experiment).section}
    settings = {key: value for key, value in run.experiment.items() if key not in unread}
    flat = dotted(settings, in_lists=True)
    shown = {key: spell(value) for key, value in flat.items() if value not in (None, [], {})}
    created = manifest.created.replace("T", " ")
    origin = {"seed": run.experiment["seed"], "created": created, "threads": manifest.threads}
    return [
        facts("Settings", shown, "Resolved, with the keys that --set takes."),
        facts("Seed and versions", {key: str(value) for key, value in (origin | manifest.versions).items()}),
    ]


def _tiles(readings: Readings) -> Iterator[Tile]:
    """Yield the figures at the top of the page, the surest first."""
    status, learner = readings.status, next(iter(readings.status.learners), "")
    if (exploitability := readings.exploitability) is not None:
        yield Tile("Exploitability", f"{exploitability:.3g}", note=curves.exploitability_scale(readings))
    for _, value, low, high in curves.ratings(readings, learner)[-1:]:
        whose = f" of {learner}" if len(status.learners) > 1 and not readings.delivers_mixture else ""
        doubt = _doubt(readings, learner, Rating(value=value, low=low, high=high))
        unit = f"± {(high - low) / 2:.0f}{wording.searching(status.simulations)}"
        yield Tile(f"Rating{whose}", str(round(value)), unit, doubt)
    for index, (bot, points) in enumerate(list(curves.bot_scores(readings, learner).items())[-_MOST_BOTS:]):
        note = "" if index else wording.sentences(readings.score_counts, readings.rated_as)
        yield Tile(f"Against {bot}", f"{points[-1][1]:.2f}", note=note)
    yield Tile("Population", f"{status.population_size:,}", "frozen")
    if status.steps_per_second:
        yield Tile("Speed", wording.amount(status.steps_per_second), "steps/s")
    yield Tile("Time", wording.duration(max(status.seconds, readings.rows[-1].get("seconds", 0))))


def _doubt(readings: Readings, learner: str, rating: Rating) -> str:
    """Say so if the rating's interval shows no gain on the random bot, or on the first weights."""
    if doubt := wording.doubt(rating.low, rating.high):
        is_sound = readings.exploitability is not None and readings.exploitability <= readings.good_enough
        excuse = ", which an equilibrium need not be" if is_sound and rating.high >= 0 else ""
        return f"{doubt.capitalize()}{excuse}."
    founders = (each for each in readings.run.members if each.learner == learner and not each.steps)
    founder = next((each for each in founders if each.rated), None)
    if founder is None or readings.delivers_mixture or not (first := readings.run.rating(founder.number)):
        return ""
    chance = math.hypot(rating.high - rating.value, first.high - first.value)
    if rating.value - first.value > chance or (
        readings.status.added_games and has_gained(readings.run.rated_state)
    ):
        return ""
    return f"Not clearly above its first weights, at {wording.rating(first.value, first.low, first.high)}."

"""The page for one run."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sparring.reporting import wording
from sparring.reporting.diagnoses.checks import examine
from sparring.reporting.readings import Readings
from sparring.reporting.views import curves
from sparring.reporting.views.panels import Cell, Notice, Page, Panel, facts, notice, sections, table
from sparring.reporting.views.population import population
from sparring.reporting.views.tiles import tiles
from sparring.runs.folder import Damage
from sparring.runs.run import Run
from sparring.sweeps.setting import spell

_ALGORITHMS = {"ppo", "dqn", "sac", "mixing"}


def run_page(run: Run, verified: Sequence[Damage] = ()) -> Page:
    readings = Readings(run, verified)
    status, experiment, has_data = readings.status, run.experiment, bool(readings.rows)
    scheme = readings.scheme["kind"].replace("_", "-")
    return {
        "title": run.path.resolve().name,
        "subtitle": [
            wording.short_name(status.game),
            scheme,
            experiment["algorithm"],
            f"seed {experiment['seed']}",
        ],
        "state": state(readings),
        "progress": {"share": readings.steps / status.budget, "text": _progress(readings)},
        "notices": list(_notices(readings)),
        "tiles": list(tiles(readings)) if has_data else [],
        "diagnoses": [asdict(diagnosis) for diagnosis in examine(readings)],
        "axis": {"end": readings.steps, "stages": _stages(readings)},
        "sections": sections(
            {
                "Strength": curves.strength(readings),
                "Population": population(readings) if has_data else [],
                "Workers": _workers(run.activity()),
                "Training": curves.training(readings),
                "Setup": _setup(run),
            }
        ),
    }


def state(readings: Readings) -> str:
    """Return the state that `status` gives, or else `damaged`, or `starting` until the first update."""
    if readings.damage:
        return "damaged"
    return "starting" if readings.status.state == "training" and not readings.steps else readings.status.state


def _progress(readings: Readings) -> str:
    status = readings.status
    parts = [f"{wording.amount(readings.steps)} of {wording.amount(status.budget)} steps"]
    if len(readings.run.experiment["stages"]) > 1 and status.stage:
        parts.append(f"stage {status.stage}")
    if status.state == "training" and status.steps_per_second:
        parts.append(
            f"{wording.duration(max(0, status.budget - readings.steps) / status.steps_per_second)} left"
        )
    return ", ".join(parts)


def _notices(readings: Readings) -> Iterator[Notice]:
    """Yield a run's notices. A damaged run has only that one, since damage can look like a crash."""
    saved, resume = readings.status.steps, shlex.join(["sparring", "resume", readings.status.run])
    match state(readings):
        case "damaged":
            yield _damage(readings)
        case "starting":
            yield notice("No data yet", "The run is compiling, or playing its first games.")
        case "crashed":
            kept = f"It can go on from step {saved:,}." if saved else "It can start again from step 0."
            yield notice("This run ended without saving", f"It raised an error or was killed. {kept}", resume)
        case "stopped":
            yield notice("This run was stopped", f"It can go on from step {saved:,}.", resume)


def _damage(readings: Readings) -> Notice:
    lines = wording.first_few(readings.damage)
    lines.append("This page shows what could be read. This command verifies every file:")
    return notice(
        "This run is damaged", "\n".join(lines), shlex.join(["sparring", "check", readings.status.run])
    )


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
    return [
        table("Workers", workers),
        table("Pending match-ups", pending, f"{activity['pending_count']:,} waiting for a worker."),
    ]


def _setup(run: Run) -> list[Panel | None]:
    manifest, algorithm = run.manifest, run.experiment["algorithm"]
    settings = {key: value for key, value in run.experiment.items() if key not in _ALGORITHMS - {algorithm}}
    created = manifest.created.replace("T", " ")
    origin = {"seed": run.experiment["seed"], "created": created, "threads": manifest.threads}
    return [
        facts("Settings", dict(_flattened(settings)), "Resolved, with the keys that --set takes."),
        facts("Seed and versions", {key: str(value) for key, value in (origin | manifest.versions).items()}),
    ]


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, list) and any(isinstance(each, dict) for each in value):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            yield f"{prefix}{key}", spell(value)

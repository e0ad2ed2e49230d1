"""The pages for a folder of runs and sweeps, and for one sweep."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sparring.experiments.sweeps.identity import ID_LENGTH, label, spell
from sparring.reporting.views.comparison import Comparison, Listed
from sparring.reporting.views.panels import Cell, Page, Panel, Tile, notice, sections, table
from sparring.reporting.wording import counted

Overview = Mapping[str, Any]
"""What `experiments.sweeps.overview` gives."""


def folder_page(title: str, runs: Comparison, sweeps: Sequence[tuple[str, str, Overview | None]]) -> Page:
    """Each sweep comes with its path and its name, and has no overview if it cannot be read."""
    rows = [{"Sweep": {"text": name, "path": path}, **_sweep_cells(found)} for path, name, found in sweeps]
    counts = Counter({"run": runs.total, "sweep": len(sweeps)})
    empty = notice("No runs here yet", "Runs and sweeps in this folder will appear as soon as they start.")
    return {
        "title": title,
        "subtitle": [counted(count, noun) for noun, count in counts.items() if count],
        "notices": [*runs.notices(), *([] if counts.total() else [empty])],
        "drawn": [run.path for run in runs.drawn],
        "sections": sections({"Sweeps": [table("Sweeps", rows)], **runs.panels()}),
    }


def sweep_page(title: str, overview: Overview, runs: Comparison) -> Page:
    counts = {key.capitalize(): overview[key] for key in ("finished", "diverged", "failed")}
    counts["To do"] = overview["runs"] - overview["finished"] - overview["failed"]
    runs = replace(runs, runs=_briefly_named(runs.runs))
    empty = notice("No results yet", "No run has finished.")
    return {
        "title": title,
        "subtitle": ["sweep", counted(overview["settings"], "setting")],
        "state": _state(overview),
        "progress": _progress(overview),
        "notices": [*runs.notices(), *([] if overview["finished"] else [empty])],
        "drawn": [run.path for run in runs.drawn],
        "tiles": [Tile(label, f"{count:,}") for label, count in counts.items()],
        "sections": sections({"Best settings": _best(overview["best"]), **runs.panels()}),
    }


def error_page(title: str, message: str) -> Page:
    problem = notice("This cannot be shown", message)
    return {"title": title, "subtitle": [], "state": "unreadable", "notices": [problem], "sections": []}


def _briefly_named(runs: Sequence[Listed]) -> list[Listed]:
    """Without the folders that all of a sweep's runs share, or the ids of their settings."""
    shared = posixpath.commonpath([posixpath.dirname(run.name) for run in runs] or [""])
    unwanted = re.compile(rf"^{re.escape(shared)}/|-[0-9a-f]{{{ID_LENGTH}}}(?=/)")
    return [replace(run, name=unwanted.sub("", run.name)) for run in runs]


def _sweep_cells(overview: Overview | None) -> dict[str, Cell]:
    if overview is None:
        return {"State": {"state": "unreadable"}}
    contests = {(setting["experiment"], setting["subject"]) for setting in overview["best"]}
    best = overview["best"][0]["parameters"] if len(contests) == 1 else {}
    return {
        "State": {"state": _state(overview)},
        "Progress": _progress(overview),
        "Settings": f"{overview['settings']:,}",
        "Best so far": label(best, ", "),
    }


def _best(settings: Sequence[Mapping[str, Any]]) -> list[Panel | None]:
    """Settings compete only within one file and one game or problem."""
    groups = defaultdict(list)
    for setting in settings:
        groups[f"{setting['experiment']} on {setting['subject']}"].append(setting)
    return [
        table(
            title,
            [_setting_cells(place, setting) for place, setting in enumerate(group, 1)],
            f"By the area under {group[0]['metric']}, {'least' if group[0]['lower_is_better'] else 'most'} "
            "first. Mean ± standard error.",
        )
        for title, group in groups.items()
    ]


def _setting_cells(place: int, setting: Mapping[str, Any]) -> dict[str, Cell]:
    mean, error = setting["mean"], setting["stderr"]
    area = "diverged" if mean is None else f"{mean:.4g}" + ("" if error is None else f" ± {error:.2g}")
    parameters = {key: spell(value) for key, value in setting["parameters"].items()}
    return {"#": str(place), "Area": area, **parameters, "Runs": f"{setting['runs']:,}"}


def _state(overview: Overview) -> str:
    if overview["finished"] + overview["failed"] < max(1, overview["runs"]):
        return "unfinished"
    return "failed" if overview["failed"] else "finished"


def _progress(overview: Overview) -> dict[str, Any]:
    finished, runs = overview["finished"], overview["runs"]
    return {"share": finished / max(1, runs), "text": f"{finished:,} of {counted(runs, 'run')}"}

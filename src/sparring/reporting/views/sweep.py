"""The page for one sweep. Its figures and its verdicts are those of `results`, and it needs no JAX."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.reporting.plots import tables
from sparring.reporting.views.comparison import Comparison, Listed
from sparring.reporting.views.notices import RELAUNCH
from sparring.reporting.views.panels import Cell, Notice, Page, Panel, Tile, notice, sections, table
from sparring.reporting.wording import counted, first_few
from sparring.sweeps.candidates import read_candidates
from sparring.sweeps.ranking import Criterion, Ranking, rank
from sparring.sweeps.setting import ID_LENGTH, label, spell
from sparring.sweeps.tables import Result, results_of

Overview = Mapping[str, Any]
"""This is what `overview` gives, and `is_under_way`, which can change while no file does."""

_ID = f"-[0-9a-f]{{{ID_LENGTH}}}(?=/)"


def overview(path: Path, top: int = 5) -> dict[str, Any]:
    """Sum up what the latest launch of each file asked for: its progress, and its `top` settings by area.

    `runs`, `finished`, `diverged` and `failed` count the runs that were asked for, and the finished include
    the diverged. `further` counts other finished seeds of those settings, which the figures include.
    `folders` are the current settings' folders, and every run outside them is outdated. `outdated` counts the
    settings that were asked for and are not current, as after an edit of `sources`.
    """
    candidates = [each for each in read_candidates([path], repeatedly=True) if each.asked]
    rankings = rank(candidates, Criterion())
    results = [results_of(ranking) for ranking in rankings]
    finished = sum(each.planned(each.stored.finished) for each in candidates)
    return {
        "settings": len(candidates),
        "runs": sum(each.plan.runs for each in candidates),
        "finished": finished,
        "further": sum(len(each.stored.finished) for each in candidates) - finished,
        "diverged": sum(each.planned(each.stored.diverged) for each in candidates),
        "failed": sum(each.planned(each.stored.failed) for each in candidates),
        "tables": [_table(ranking, rows, top) for ranking, rows in zip(rankings, results, strict=True)],
        "failures": [each for rows in results for each in rows if each.failed],
        "folders": {path for each in candidates if each.current for path in each.folder.paths},
        "outdated": sum(each.fault is not None for each in candidates),
        "sources": {Path(name) for each in candidates for name in each.setting.files or ()},
        "damaged": sorted({file for each in candidates for file in each.stored.damaged}),
    }


def sweep_page(title: str, overview: Overview, runs: Comparison) -> Page:
    runs = replace(runs, runs=_briefly_named(runs.runs))
    return {
        "title": title,
        "subtitle": ["sweep", counted(overview["settings"], "setting")],
        "state": _state(overview),
        "progress": _progress(overview),
        "notices": [*_notices(overview), *runs.notices()],
        "drawn": [run.path for run in runs.drawn],
        "tiles": list(_tiles(overview)),
        "sections": sections({"Settings": map(_leaders, overview["tables"]), **runs.panels()}),
    }


def sweep_cells(overview: Overview) -> dict[str, Cell]:
    """Return a sweep's row on its folder's page. Only one file on one subject has a single best."""
    leaders = overview["tables"][0]["top"] if len(overview["tables"]) == 1 else []
    return {
        "State": {"state": _state(overview)},
        "Progress": _progress(overview),
        "Settings": f"{overview['settings']:,}",
        "Best": next((label(each.parameters, ", ") for each in leaders if each.best), ""),
    }


def _state(overview: Overview) -> str:
    if overview["damaged"]:
        return "damaged"
    if overview["outdated"]:
        return "outdated"
    if overview["is_under_way"]:
        return "active"
    if overview["is_under_way"] is None:
        return "unknown"
    if overview["finished"] + overview["failed"] < max(1, overview["runs"]):
        return "stopped"
    return "failed" if overview["failed"] else "finished"


def _progress(overview: Overview) -> dict[str, Any]:
    finished, runs = overview["finished"], overview["runs"]
    return {"share": finished / max(1, runs), "text": f"{finished:,} of {counted(runs, 'run')}"}


def _tiles(overview: Overview) -> Iterator[Tile]:
    further = f"The figures also count {overview['further']:,} with other seeds."
    yield Tile("Finished", f"{overview['finished']:,}", note=further if overview["further"] else "")
    yield Tile("Diverged", f"{overview['diverged']:,}")
    yield Tile("Failed", f"{overview['failed']:,}")
    yield Tile("To do", f"{overview['runs'] - overview['finished'] - overview['failed']:,}")


def _notices(overview: Overview) -> Iterator[Notice]:
    if _state(overview) == "stopped":
        yield notice("This sweep has stopped", f"No process or SLURM job is at work on it. {RELAUNCH}")
    if _state(overview) == "unknown":
        yield notice("SLURM cannot be asked from here", "The sweep's jobs may still be waiting or running.")
    if damaged := [f"{file} is left out." for file in overview["damaged"]]:
        lines = [*first_few(damaged), "Launch the sweep again to redo their runs."]
        yield notice("Some results are damaged", "\n".join(lines), is_fault=True)
    if failures := [_failure(each) for each in overview["failures"]]:
        yield notice("Some runs failed", "\n".join(first_few(failures)), is_fault=True)
    if not overview["finished"]:
        yield notice("No results yet", "No run has finished.")
        return
    for each in overview["tables"]:
        if each["undecided"] and not each["top"]:  # Otherwise its table says so.
            yield notice(f"No setting of {each['title']} is best", f"That is because {each['undecided']}.")


def _failure(result: Result) -> str:
    setting = label(result.parameters, ", ") or f"setting {result.index}"
    cause = " ".join((result.error or "").split())
    return f"{result.experiment} on {result.subject}, {setting}: {counted(result.failed, 'run')}. {cause}"


def _leaders(ranked: Mapping[str, Any]) -> Panel | None:
    """List the first settings of one file on one subject, and call none best unless `results` does."""
    rows: list[dict[str, Cell]] = [
        {
            "Index": str(each.index),
            **{key: spell(value) for key, value in each.parameters.items()},
            "Runs": tables.runs_text(each),
            "Area": tables.score_text(each, "auc"),
            "Final": tables.score_text(each, "final"),
            "Remarks": tables.remarks_text(each),
        }
        for each in ranked["top"]
    ]
    order = f"By the area under {ranked['metric']}, {'least' if ranked['lower_is_better'] else 'most'} first."
    verdict = tables.verdict(ranked["top"]) if rows else []
    return table(ranked["title"], rows, " ".join([order, "Mean ± standard error.", *verdict]))


def _briefly_named(runs: Sequence[Listed]) -> list[Listed]:
    """Take from the names the folders that they share, and their settings' ids unless they are outdated."""
    shared = re.escape(posixpath.commonpath([posixpath.dirname(run.name) for run in runs] or [""]))
    return [
        replace(run, name=re.sub(f"^{shared}/" + ("" if run.is_outdated else f"|{_ID}"), "", run.name))
        for run in runs
    ]


def _table(ranking: Ranking, results: list[Result], top: int) -> dict[str, Any]:
    by_index = {each.index: each for each in results}
    return {
        "title": ranking.title,
        "metric": ranking.metric,
        "lower_is_better": ranking.lower,
        "undecided": ranking.undecided,
        "top": [by_index[each.setting.index] for each in ranking.ordered()[:top]],
    }

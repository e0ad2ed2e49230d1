"""A sweep at a glance, cheap enough to ask for again and again while it runs. It needs no JAX."""

import os
from pathlib import Path
from typing import Any

from sparring.sweeps.catalog import read_entries
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.ranking import Criterion, Ranking, rank
from sparring.sweeps.rows import Result, results_of


def is_sweep_folder(path: str | os.PathLike[str]) -> bool:
    return SweepFolder(Path(path)).exists


def overview(path: str | os.PathLike[str], top: int = 5) -> dict[str, Any]:
    """What the latest launch of each file asked for, how far it has come, and its `top` settings by area.

    `runs`, `finished`, `diverged` and `failed` count the runs that were asked for, and the finished include
    the diverged. `further` counts other finished seeds of those settings, which the figures include.
    `folders` are the current settings' folders. Every run outside them is outdated.
    `outdated` counts the settings that were asked for and are not current, as after an edit of `sources`.
    """
    entries = [entry for entry in read_entries([Path(path)], repeatedly=True) if entry.asked]
    rankings = rank(entries, Criterion())
    results = [results_of(ranking) for ranking in rankings]
    finished = sum(seed in entry.plan.seeds for entry in entries for seed in entry.held.finished)
    return {
        "settings": len(entries),
        "runs": sum(entry.plan.runs for entry in entries),
        "finished": finished,
        "further": sum(len(entry.held.finished) for entry in entries) - finished,
        "diverged": sum(seed in entry.plan.seeds for entry in entries for seed in entry.held.diverged),
        "failed": sum(seed in entry.plan.seeds for entry in entries for seed in entry.held.failed),
        "tables": [_table(ranking, rows, top) for ranking, rows in zip(rankings, results, strict=True)],
        "failures": [each for rows in results for each in rows if each.failed],
        "folders": {place for entry in entries if entry.current for place in entry.places},
        "outdated": sum(entry.fault is not None for entry in entries),
        "sources": {Path(name) for entry in entries for name in entry.point.files or ()},
        "damaged": sorted({file for entry in entries for file in entry.held.damaged}),
    }


def _table(ranking: Ranking, results: list[Result], top: int) -> dict[str, Any]:
    by_index = {each.index: each for each in results}
    return {
        "title": ranking.title,
        "metric": ranking.metric,
        "lower_is_better": ranking.lower,
        "undecided": ranking.undecided,
        "top": [by_index[entry.point.index] for entry in ranking.ordered()[:top]],
    }

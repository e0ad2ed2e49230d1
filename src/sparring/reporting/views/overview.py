"""A sweep at a glance, cheap enough to ask for again and again while it runs. It needs no JAX."""

import os
from pathlib import Path
from typing import Any

from sparring.sweeps.candidates import read_candidates
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.ranking import Criterion, Ranking, rank
from sparring.sweeps.tables import Result, results_of


def is_sweep_folder(path: str | os.PathLike[str]) -> bool:
    return SweepFolder(Path(path)).exists


def overview(path: str | os.PathLike[str], top: int = 5) -> dict[str, Any]:
    """Sum up what the latest launch of each file asked for: its progress, and its `top` settings by area.

    `runs`, `finished`, `diverged` and `failed` count the runs that were asked for, and the finished include
    the diverged. `further` counts other finished seeds of those settings, which the figures include.
    `folders` are the current settings' folders, and every run outside them is outdated. `outdated` counts the
    settings that were asked for and are not current, as after an edit of `sources`.
    """
    candidates = [each for each in read_candidates([Path(path)], repeatedly=True) if each.asked]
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


def _table(ranking: Ranking, results: list[Result], top: int) -> dict[str, Any]:
    by_index = {each.index: each for each in results}
    return {
        "title": ranking.title,
        "metric": ranking.metric,
        "lower_is_better": ranking.lower,
        "undecided": ranking.undecided,
        "top": [by_index[each.setting.index] for each in ranking.ordered()[:top]],
    }

"""A sweep at a glance, cheap enough to ask for again and again while it runs. It needs no JAX."""

import os
from pathlib import Path
from typing import Any

from sparring.experiments.sweeps.catalog import Entry, read_entries
from sparring.experiments.sweeps.folder import SweepFolder
from sparring.experiments.sweeps.ranking import Criterion, Ranking, estimate, rank


def is_sweep_folder(path: str | os.PathLike[str]) -> bool:
    return SweepFolder(Path(path)).exists


def overview(path: str | os.PathLike[str], top: int = 5) -> dict[str, Any]:
    """What the latest launch of each file asked for, how far it has come, and its `top` settings by area.

    `runs`, `finished`, `diverged` and `failed` count runs, and the finished include the diverged. `best` is
    best first within each file and subject. A mean or standard error that is not a number is None.
    """
    entries = [entry for entry in read_entries([Path(path)], verify=False) if entry.current]
    rankings = rank(entries, Criterion())
    return {
        "settings": len(entries),
        "runs": sum(entry.plan.runs for entry in entries),
        "finished": sum(seed in entry.plan.seeds for entry in entries for seed in entry.held.finished),
        "diverged": sum(seed in entry.plan.seeds for entry in entries for seed in entry.held.diverged),
        "failed": sum(seed in entry.plan.seeds for entry in entries for seed in entry.held.failed),
        "metric": ", ".join(dict.fromkeys(ranking.metric for ranking in rankings)) or None,
        "best": [_described(entry, ranking) for ranking in rankings for entry in ranking.ordered()[:top]],
    }


def _described(entry: Entry, ranking: Ranking) -> dict[str, Any]:
    scores = ranking.reported(entry)
    mean, stderr = estimate(scores)
    return {
        "experiment": entry.plan.name,
        "subject": entry.point.subject,
        "parameters": entry.parameters,
        "metric": ranking.metric,
        "lower_is_better": ranking.lower,
        "runs": len(scores),
        "mean": mean,
        "stderr": stderr,
    }

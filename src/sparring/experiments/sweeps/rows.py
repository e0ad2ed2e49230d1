"""The table that `results` gives, and the best settings as experiment files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.experiments.documents import dump_yaml
from sparring.experiments.sweeps.catalog import Entry
from sparring.experiments.sweeps.folder import make_folder
from sparring.experiments.sweeps.identity import path_name
from sparring.experiments.sweeps.ranking import Ranking, estimate
from sparring.storage.atomic import write_atomic

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Result:
    """One setting. A figure is None if it is not a number, as when a run diverged."""

    experiment: str
    subject: str
    index: int
    id: str
    parameters: dict[str, Any]
    runs: int
    """The finished runs that the figures are from, diverged ones included."""
    diverged: int
    failed: int
    error: str | None
    """Why one of them failed."""
    metrics: dict[str, dict[str, float | None]]
    """By name: `auc`, `auc_stderr`, `final` and `final_stderr`."""
    ranked_by: str
    lower_is_better: bool
    best: bool
    """Of its file and subject."""
    current: bool
    """Its file's latest launch asked for it."""
    folder: str


def results_of(ranking: Ranking) -> list[Result]:
    """The settings that have been run, in the file's order."""
    best = ranking.best()
    return [
        _result(each, ranking, each is best)
        for each in ranking.entries
        if each.held.finished or each.held.failed
    ]


def write_best(rankings: Sequence[Ranking], target: Path) -> list[Path]:
    """To one YAML or JSON file, or to a folder with a file for each experiment. Nothing is replaced."""
    winners = [best for ranking in rankings if (best := ranking.best())]
    single = target.suffix.lower() in _SUFFIXES
    if not winners:
        raise InputError("No setting is best, since none has finished without diverging.")
    if single and len(winners) > 1:
        raise InputError(
            f"--write-best {target}: there are {len(winners)} experiments. Name a folder for them."
        )
    files = {
        target if single else target / f"{path_name('-'.join(entry.group))}.yaml": entry.point.setting
        for entry in winners
    }
    texts = {file: _text(setting, file).encode() for file, setting in files.items()}
    for file, text in texts.items():
        if file.exists() and (file.is_dir() or file.read_bytes() != text):
            raise InputError(f"{file} exists. Delete it, or give --write-best another name.")
    for file, text in texts.items():
        make_folder(file.parent)
        write_atomic(file, text)
    return list(texts)


def _text(setting: dict[str, Any], file: Path) -> str:
    return json.dumps(setting, indent=2) + "\n" if file.suffix.lower() == ".json" else dump_yaml(setting)


def _result(entry: Entry, ranking: Ranking, best: bool) -> Result:
    def count(seeds: set[int]) -> int:
        return sum(ranking.reporting is None or seed in ranking.reporting for seed in seeds)

    return Result(
        experiment=entry.plan.name,
        subject=entry.point.subject,
        index=entry.point.index,
        id=entry.point.id,
        parameters=entry.parameters,
        runs=count(entry.held.finished),
        diverged=count(entry.held.diverged),
        failed=len(entry.held.failed),
        error=next(iter(entry.held.failed.values()), None),
        metrics={name: _figures(entry, name, ranking.reporting) for name in entry.metrics()},
        ranked_by=ranking.metric,
        lower_is_better=ranking.lower,
        best=best,
        current=entry.current,
        folder=str(entry.places[0]),
    )


def _figures(entry: Entry, metric: str, seeds: range | None) -> dict[str, float | None]:
    auc, auc_stderr = estimate(entry.scores(metric, "auc", seeds))
    final, final_stderr = estimate(entry.scores(metric, "final", seeds))
    return {"auc": auc, "auc_stderr": auc_stderr, "final": final, "final_stderr": final_stderr}

"""The table that `results` gives, and the best settings as experiment files."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.experiments.documents import dump_yaml
from sparring.storage.atomic import write_atomic
from sparring.sweeps.catalog import Entry
from sparring.sweeps.chunks import SCORES
from sparring.sweeps.folder import make_folder
from sparring.sweeps.identity import path_name
from sparring.sweeps.ranking import Ranking, Selection, estimate

Figures = dict[str, dict[str, float | None]]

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
    missing: int
    """The runs that were asked for, and have neither finished nor failed."""
    metrics: Figures
    """By name: `auc`, `auc_stderr`, `final` and `final_stderr`."""
    ranked_by: str
    lower_is_better: bool
    best: bool
    """Of its file and subject."""
    cross_validated: Figures | None
    """For the best: `metrics` without the luck of having won, if there are seeds enough to remove that."""
    undecided: str | None
    """Why no setting of its file and subject is best."""
    current: bool
    """Its file's latest launch asked for it, and its code and data have not been edited since."""
    folder: str


def results_of(ranking: Ranking) -> list[Result]:
    """The settings that were asked for or have been run, in the file's order."""
    selection = ranking.select()
    shown = (each for each in ranking.entries if each.asked or each.held.finished or each.held.failed)
    return [_result(each, ranking, selection) for each in shown]


def best_of(results: Sequence[Result]) -> list[Result]:
    """Each best setting alone, with the cross-validated figures in place of its own."""
    return [replace(each, metrics=each.cross_validated or each.metrics) for each in results if each.best]


def write_best(rankings: Sequence[Ranking], target: Path) -> list[Path]:
    """To one YAML or JSON file, or to a folder with a file for each experiment. Nothing is replaced."""
    winners = [selection.best for ranking in rankings if (selection := ranking.select())]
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


def _result(entry: Entry, ranking: Ranking, selection: Selection | None) -> Result:
    def count(seeds: set[int]) -> int:
        return sum(ranking.reporting is None or seed in ranking.reporting for seed in seeds)

    won = selection if selection and selection.best is entry else None
    contested = sum(each.current for each in ranking.entries) > 1
    lucky = (
        contested
        and ranking.reporting is None
        and len(() if ranking.choosing is None else ranking.choosing) < 2
    )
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
        missing=entry.missing,
        metrics=_figures(entry, partial(entry.scores, seeds=ranking.reporting)),
        ranked_by=ranking.metric,
        lower_is_better=ranking.lower,
        best=won is not None,
        cross_validated=_figures(entry, won.scores) if won and not lucky else None,
        undecided=ranking.undecided,
        current=entry.current,
        folder=str(entry.places[0]),
    )


def _figures(entry: Entry, scores: Callable[[str, str], np.ndarray]) -> Figures:
    figures: Figures = {name: {} for name in entry.metrics()}
    for name, parts in figures.items():
        for score in SCORES:
            parts[score], parts[f"{score}_stderr"] = estimate(scores(name, score))
    return figures

"""A sweep's results as rows and as a tidy pandas frame, and its best settings as experiment files."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.errors import InputError
from sparring.experiments.documents import dump_yaml
from sparring.storage.atomic import write_atomic
from sparring.sweeps.candidates import Candidate
from sparring.sweeps.curves import SCORES
from sparring.sweeps.folder import make_folder
from sparring.sweeps.ranking import Ranking, Selection, estimate
from sparring.sweeps.setting import path_name, spell

if TYPE_CHECKING:
    import pandas as pd

Figures = dict[str, dict[str, float | None]]
Block = tuple[str | None, dict[str, np.ndarray]]
"""A block has a metric, and the columns of some rows of a frame."""

_SUFFIXES = (".yaml", ".yml", ".json")
_STATUSES = ("finished", "diverged", "failed")
_SETTING_COLUMNS = ("experiment", "subject", "setting", "current")
_OWN_COLUMNS = (*_SETTING_COLUMNS, "seed", "status", "metric", "step", "seconds", "value", *SCORES)


@dataclass(frozen=True)
class Result:
    """A result sums up one setting's runs. A figure is None if it is not a number, as when a run diverged."""

    experiment: str
    subject: str
    index: int
    id: str
    parameters: dict[str, Any]
    runs: int
    """The figures are from this many finished runs, which include those that diverged."""
    diverged: int
    failed: int
    error: str | None
    """This says why one of the failed runs failed."""
    missing: int
    """So many runs were asked for, and have neither finished nor failed."""
    metrics: Figures
    """Each metric has `auc`, `auc_stderr`, `final` and `final_stderr`."""
    ranked_by: str
    lower_is_better: bool
    best: bool
    """It is the best of its file and subject."""
    cross_validated: Figures | None
    """The best has its `metrics` here without the luck of having won, if there are seeds enough."""
    undecided: str | None
    """This says why no setting of its file and subject is best."""
    current: bool
    """Its file's latest launch asked for it, and its code and data have not been edited since."""
    folder: str


def results_of(ranking: Ranking) -> list[Result]:
    """Return a result for each setting that was asked for or has been run, in the file's order."""
    selection = ranking.select()
    shown = (each for each in ranking.candidates if each.asked or each.stored.finished or each.stored.failed)
    return [_result(each, ranking, selection) for each in shown]


def best_of(results: Sequence[Result]) -> list[Result]:
    """Return each best setting alone, with the cross-validated figures in place of its own."""
    return [replace(each, metrics=each.cross_validated or each.metrics) for each in results if each.best]


def write_best(rankings: Sequence[Ranking], target: Path) -> list[Path]:
    """Write the best settings to one YAML or JSON file, or to a file each in a folder. Replace nothing."""
    winners = [selection.best for ranking in rankings if (selection := ranking.select())]
    single = target.suffix.lower() in _SUFFIXES
    if not winners:
        raise InputError("No setting is best, since none has finished without diverging.")
    if single and len(winners) > 1:
        advice = "Name a folder for them."
        raise InputError(f"--write-best {target}: there are {len(winners)} experiments. {advice}")
    texts = {}
    for winner in winners:
        file = target if single else target / f"{path_name('-'.join(winner.group))}.yaml"
        texts[file] = _text(winner.setting.experiment, file).encode()
    for file, text in texts.items():
        if file.exists() and (file.is_dir() or file.read_bytes() != text):
            raise InputError(f"{file} exists. Delete it, or give --write-best another name.")
    for file, text in texts.items():
        make_folder(file.parent)
        write_atomic(file, text)
    return list(texts)


def frame(candidates: Sequence[Candidate], metrics: Sequence[str] | None, *, curves: bool) -> "pd.DataFrame":
    """Return a row for each point of each curve, or for each curve. A failed run has one, with no metric."""
    import pandas as pd

    blocks_of = _curve_blocks if curves else _score_blocks
    blocks = [
        (number, metric, columns)
        for number, each in enumerate(candidates)
        for metric, columns in (*blocks_of(each), *_failure_blocks(each))
        if metric is None or metrics is None or metric in metrics
    ]
    lengths = np.array([len(columns["seed"]) for _, _, columns in blocks], int)

    def joined(name: str, kind: type) -> np.ndarray:
        parts = (each[name] if name in each else np.full(len(each["seed"]), np.nan) for _, _, each in blocks)
        return np.concatenate([np.empty(0, kind), *parts])

    rows = np.repeat([number for number, _, _ in blocks], lengths).astype(int)
    table = _setting_rows(candidates).take(rows)
    return table.reset_index(drop=True).assign(
        seed=joined("seed", int),
        status=pd.Categorical.from_codes(joined("status", np.int8), _STATUSES),
        metric=pd.Categorical([metric for _, metric, _ in blocks]).repeat(lengths),
        **{name: joined(name, float) for name in (("step", "seconds", "value") if curves else SCORES)},
    )


def _text(experiment: dict[str, Any], file: Path) -> str:
    is_json = file.suffix.lower() == ".json"
    return json.dumps(experiment, indent=2) + "\n" if is_json else dump_yaml(experiment)


def _result(candidate: Candidate, ranking: Ranking, selection: Selection | None) -> Result:
    def count(seeds: set[int]) -> int:
        return sum(ranking.reporting is None or seed in ranking.reporting for seed in seeds)

    won = selection if selection and selection.best is candidate else None
    contested = sum(each.current for each in ranking.candidates) > 1
    too_few_seeds = ranking.choosing is None or len(ranking.choosing) < 2
    lucky = contested and ranking.reporting is None and too_few_seeds
    return Result(
        experiment=candidate.plan.name,
        subject=candidate.setting.subject,
        index=candidate.setting.index,
        id=candidate.setting.id,
        parameters=candidate.parameters,
        runs=count(candidate.stored.finished),
        diverged=count(candidate.stored.diverged),
        failed=len(candidate.stored.failed),
        error=next(iter(candidate.stored.failed.values()), None),
        missing=candidate.missing,
        metrics=_figures(candidate, partial(candidate.scores, seeds=ranking.reporting)),
        ranked_by=ranking.metric,
        lower_is_better=ranking.lower,
        best=won is not None,
        cross_validated=_figures(candidate, won.scores) if won and not lucky else None,
        undecided=ranking.undecided,
        current=candidate.current,
        folder=str(candidate.folder.home),
    )


def _figures(candidate: Candidate, scores: Callable[[str, str], np.ndarray]) -> Figures:
    figures: Figures = {name: {} for name in candidate.metrics()}
    for name, parts in figures.items():
        for score in SCORES:
            parts[score], parts[f"{score}_stderr"] = estimate(scores(name, score))
    return figures


def _setting_rows(candidates: Sequence[Candidate]) -> "pd.DataFrame":
    """Return a row for each setting. Text is categorical, since each row is repeated many times."""
    import pandas as pd

    rows = [_setting_row(each) for each in candidates]
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=_SETTING_COLUMNS)
    return table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))


def _setting_row(candidate: Candidate) -> dict[str, Any]:
    own = candidate.plan.name, candidate.setting.subject, candidate.setting.id, candidate.current
    row = dict(zip(_SETTING_COLUMNS, own, strict=True))
    for key, value in candidate.parameters.items():
        column = f"parameters.{key}" if key in _OWN_COLUMNS else key
        row[column] = spell(value) if isinstance(value, list | dict) else value
    return row


def _curve_blocks(candidate: Candidate) -> Iterator[Block]:
    for chunk in candidate.chunks():
        for metric, series in chunk.series.items():
            columns = {
                "seed": chunk.seeds.repeat(len(series.steps)),
                "status": chunk.diverged.astype(np.int8).repeat(len(series.steps)),
                "step": np.tile(series.steps, len(chunk.seeds)),
                "value": series.values.ravel(),
            }
            yield metric, columns | ({} if series.seconds is None else {"seconds": series.seconds.ravel()})
        if not chunk.series:  # It diverged before anything was measured.
            yield None, {"seed": chunk.seeds, "status": chunk.diverged.astype(np.int8)}


def _score_blocks(candidate: Candidate) -> Iterator[Block]:
    for summary in candidate.stored.summaries.values():
        runs = {"seed": summary.seeds, "status": summary.diverged.astype(np.int8)}
        for metric in sorted({name for name, _ in summary.scores}):
            yield metric, runs | {score: summary.scores[metric, score] for score in SCORES}
        if not summary.scores:
            yield None, runs


def _failure_blocks(candidate: Candidate) -> Iterator[Block]:
    if seeds := sorted(candidate.stored.failed):
        status = np.full(len(seeds), _STATUSES.index("failed"), np.int8)
        yield None, {"seed": np.array(seeds), "status": status}

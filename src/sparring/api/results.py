"""`results`, `load_results` and `merge`. None of them needs JAX."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.api.arguments import several, whole_number
from sparring.sweeps import merging, tables
from sparring.sweeps.candidates import filtered, read_candidates
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.ranking import Criterion, Ranking, rank, require_metric

if TYPE_CHECKING:
    import pandas as pd

Folder = str | os.PathLike[str]

logger = logging.getLogger("sparring")


def results(
    *folders: Folder | Sequence[Folder],
    metric: str | None = None,
    by: str = "auc",
    lower: bool | None = None,
    select_runs: int | None = None,
    where: Sequence[str] = (),
    best: bool = False,
    write_best: Folder | None = None,
    as_launched: bool = False,
) -> list[tables.Result]:
    """Return a `Result` for each setting in these sweep folders, which are read as if they were merged.

    The best setting of each file is chosen by the area under its curve of `metric`, or with `by="final"` by
    the curve's end. `lower` says whether lower is better, for a metric of your own. `where` keeps the
    settings that meet conditions such as `"ratio>=1"`. With `select_runs`, the best is chosen on that many
    seeds, and all figures are from the other seeds. With `as_launched`, results count as current although
    their code or data has been edited since.

    `best` returns only the best settings, with figures that are cross-validated over seeds. `write_best`
    writes them as experiments, to a file or a folder. Both are refused while a run is missing or has failed.
    """
    rankings = rankings_of(
        paths_of(folders), criterion_of(metric, by, select_runs, lower), where, as_launched
    )
    for ranking in rankings if best or write_best is not None else ():
        ranking.require_decided()
    for file in [] if write_best is None else tables.write_best(rankings, Path(write_best).expanduser()):
        logger.warning("Wrote %s", file)
    found = [each for ranking in rankings for each in tables.results_of(ranking)]
    return tables.best_of(found) if best else found


def load_results(
    *folders: Folder | Sequence[Folder], metrics: str | Sequence[str] | None = None, curves: bool = True
) -> pd.DataFrame:
    """Return the curves in these sweep folders as a pandas frame, with a column for each parameter.

    There is a row for each setting, seed, metric and step, and `metrics` keeps only some metrics. With
    `curves=False`, each row has a whole curve's `auc` and `final`.
    """
    candidates, names = read_candidates(paths_of(folders)), [metrics] if isinstance(metrics, str) else metrics
    for name in names or ():
        require_metric(candidates, name)
    return tables.frame(candidates, names, curves=curves)


def merge(*folders: Folder | Sequence[Folder], out: Folder) -> dict[str, Any]:
    """Add to the sweep folder `out`, which may be new, whatever these folders have and it lacks.

    They stay as they are. The result has the keys `out` and `added`, which counts the new finished runs.
    """
    sources = [SweepFolder(path).require() for path in paths_of(folders)]
    (target := SweepFolder(Path(out).expanduser())).create()
    return {"out": str(target.path), "added": sum(merging.merge(source, target) for source in sources)}


def paths_of(folders: Sequence[Folder | Sequence[Folder]]) -> list[Path]:
    return list(dict.fromkeys(Path(folder).expanduser() for folder in several(folders, "folder")))


def criterion_of(metric: str | None, by: str, select_runs: int | None, lower: bool | None) -> Criterion:
    runs = None if select_runs is None else whole_number("select-runs", select_runs, 1)
    return Criterion(metric, by, runs, lower)


def rankings_of(
    paths: Sequence[Path], criterion: Criterion, where: Sequence[str], as_launched: bool
) -> list[Ranking]:
    candidates = read_candidates(paths, as_launched=as_launched)
    return rank(filtered(candidates, [where] if isinstance(where, str) else where), criterion)

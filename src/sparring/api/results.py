"""`results`, `load_results`, `plot` and `merge`. None of them needs JAX."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.api.arguments import several, whole_number
from sparring.errors import InputError, suggest
from sparring.runs.folder import RunFolder
from sparring.runs.run import Run
from sparring.sweeps import merging, tables
from sparring.sweeps.candidates import filtered, read_candidates
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.ranking import Criterion, Ranking, rank, require_metric

if TYPE_CHECKING:
    import pandas as pd

Folder = str | os.PathLike[str]

logger = logging.getLogger("sparring")
_KINDS = ("curves", "sensitivity", "waterfall", "episodes")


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
    rankings = _rankings(_paths(folders), _criterion(metric, by, select_runs, lower), where, as_launched)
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
    candidates, names = read_candidates(_paths(folders)), [metrics] if isinstance(metrics, str) else metrics
    for name in names or ():
        require_metric(candidates, name)
    return tables.frame(candidates, names, curves=curves)


def plot(
    *folders: Folder | Sequence[Folder],
    out: Folder | None = None,
    kind: str = "curves",
    metric: str | None = None,
    y: str | None = None,
    x: str = "steps",
    parameter: str | None = None,
    slice: bool = False,
    by: str = "auc",
    lower: bool | None = None,
    select_runs: int | None = None,
    where: Sequence[str] = (),
    as_launched: bool = False,
    force: bool = False,
) -> Path:
    """Draw sweeps or single runs to a PNG, SVG or PDF file, and return its path.

    The file is `out`, or `KIND.png` in the first folder. Without `force`, only an earlier figure is replaced.
    The best setting is chosen as in `results`, from the arguments that have the same names.

    The `kind` `"curves"` draws each file's best curve of `y`, which is by default `metric`, against `x`,
    which is `"steps"` or `"seconds"`. With `parameter`, it draws the best curve at each value of that key.
    `"sensitivity"` draws the score against each swept key, or against `parameter`, and `slice` holds the
    other keys at the best setting's values. `"waterfall"` draws every setting's score. `"episodes"` draws the
    rewards that `comms_evaluate` wrote, from their run or their file.
    """
    from sparring.reporting.plots import curves, figures, sensitivity, waterfall

    paths = _paths(folders)
    kind = "episodes" if kind == "curves" and paths[0].suffix.lower() == ".parquet" else kind
    _require_fitting_flags(kind, x, y, parameter, slice)
    folder = paths[0].parent if paths[0].is_file() else paths[0]
    figures.format_of(file := folder / f"{kind}.png" if out is None else Path(out).expanduser())
    if file.exists() and not (force or figures.is_figure(file)):
        raise InputError(
            f"{file} exists, and is not an earlier figure. Choose another --out, or add --force."
        )
    if kind == "episodes":
        return _plot_episodes(paths, file)
    runs = _runs(path for path in paths if RunFolder(path).exists)
    if runs and kind != "curves":
        name = next(iter(runs))
        raise InputError(f"A {kind} plot compares the settings of a sweep, and {name} is one run.")
    sweeps = [path for path in paths if not RunFolder(path).exists]
    rankings = _rankings(sweeps, _criterion(metric, by, select_runs, lower), where, as_launched)
    if kind == "curves":
        require_metric([each for ranking in rankings for each in ranking.candidates], y)
        panels = curves.panels(rankings, runs, x, y or metric, parameter)
    elif kind == "sensitivity":
        panels = sensitivity.panels(rankings, parameter, sliced=slice)
    else:
        panels = waterfall.panels(rankings)
    if not panels:
        raise InputError("There is nothing to draw: no setting has finished without diverging.")
    figures.save(panels, file)
    return file


def merge(*folders: Folder | Sequence[Folder], out: Folder) -> dict[str, Any]:
    """Add to the sweep folder `out`, which may be new, whatever these folders have and it lacks.

    They stay as they are. The result has the keys `out` and `added`, which counts the new finished runs.
    """
    sources = [SweepFolder(path).require() for path in _paths(folders)]
    (target := SweepFolder(Path(out).expanduser())).create()
    return {"out": str(target.path), "added": sum(merging.merge(source, target) for source in sources)}


def _plot_episodes(paths: list[Path], file: Path) -> Path:
    from sparring.comms import rewards
    from sparring.reporting.plots import figures, messages

    figures.save([panel for path in paths for panel in messages.episode_panels(rewards.read(path))], file)
    return file


def _require_fitting_flags(kind: str, x: str, y: str | None, parameter: str | None, sliced: bool) -> None:
    for flag, value, choices in (("kind", kind, _KINDS), ("x", x, ("steps", "seconds"))):
        if value not in choices:
            raise InputError(f"--{flag} {value}: there is no such choice. {suggest(value, choices)}")
    if kind != "curves" and (y or x != "steps"):
        raise InputError("--x and --y are for --kind curves.")
    if kind != "sensitivity" and sliced:
        raise InputError("--slice is for --kind sensitivity.")
    if kind in ("waterfall", "episodes") and parameter:
        raise InputError("--parameter is for curves and sensitivity.")


def _paths(folders: Sequence[Folder | Sequence[Folder]]) -> list[Path]:
    return list(dict.fromkeys(Path(folder).expanduser() for folder in several(folders, "folder")))


def _criterion(metric: str | None, by: str, select_runs: int | None, lower: bool | None) -> Criterion:
    runs = None if select_runs is None else whole_number("select-runs", select_runs, 1)
    return Criterion(metric, by, runs, lower)


def _rankings(
    paths: Sequence[Path], criterion: Criterion, where: Sequence[str], as_launched: bool
) -> list[Ranking]:
    candidates = read_candidates(paths, as_launched=as_launched)
    return rank(filtered(candidates, [where] if isinstance(where, str) else where), criterion)


def _runs(paths: Iterable[Path]) -> dict[str, Run]:
    """Open the runs, by their folders' names, or by their paths if two names are equal."""
    runs = [Run(path) for path in paths]
    named = {run.path.resolve().name: run for run in runs}
    return named if len(named) == len(runs) else {str(run.path): run for run in runs}

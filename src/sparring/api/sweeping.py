"""`sweep`, `results`, `plot`, `merge` and `load_results`. Only running needs JAX."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeGuard

from sparring.api.arguments import whole_number
from sparring.errors import InputError, SettingError, suggest
from sparring.executors.slurm import require_slurm
from sparring.executors.slurm_cluster import Cluster
from sparring.experiments.documents import Document, read_document
from sparring.experiments.sources import Source, open_source
from sparring.experiments.sweeps import dispatching, merging, rows
from sparring.experiments.sweeps.catalog import read_entries
from sparring.experiments.sweeps.folder import SweepFolder
from sparring.experiments.sweeps.grids import MAX_RUNS, is_about_sweep, require_size
from sparring.experiments.sweeps.kinds import is_cluster_file, is_sweep_file
from sparring.experiments.sweeps.launching import Launch, Outcome
from sparring.experiments.sweeps.planning import open_sweep
from sparring.experiments.sweeps.progress import progress_of
from sparring.experiments.sweeps.ranking import Criterion, Ranking, filtered, rank
from sparring.experiments.sweeps.working import Worker
from sparring.experiments.validation import validate
from sparring.runs.folder import STOP, RunFolder

if TYPE_CHECKING:
    import pandas as pd

    from sparring.runs.run import Run

Folder = str | os.PathLike[str]

logger = logging.getLogger("sparring")
_KINDS = ("curves", "sensitivity", "waterfall")


def sweep(
    *files: Source | Sequence[Source],
    out: Folder,
    runs: int | str = 1,
    seed: int | None = None,
    index: int | None = None,
    game: str | None = None,
    behavior: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    gpus: float = 0,
    ray: str | None = None,
    slurm: Folder | Mapping[str, Any] | None = None,
    wait: bool = False,
    dry_run: bool = False,
    progress: bool = True,
    trust: bool = False,
) -> Outcome:
    """Run what `out` lacks of every setting with `runs` seeds: here, in `workers`, on Ray or on SLURM.

    With a cluster file it returns once the jobs are queued, unless `wait` is given.
    """
    runs, folder = whole_number("runs", runs, 1), SweepFolder(Path(out).expanduser().absolute())
    seed = None if seed is None else whole_number("seed", seed, 0, 2**63 - MAX_RUNS)
    index = None if index is None else whole_number("index", index, 0)
    workers = None if workers is None else whole_number("workers", workers, 1)
    _require_one_launcher(workers, gpus, ray, slurm, wait)
    cluster = None if slurm is None else _cluster(slurm, None if dry_run else folder.path)
    opened = [
        open_sweep(file, overrides or {}, game=game, behavior=behavior, trust=trust)
        for file in _several(files, "experiment file")
    ]
    launch, worker = Launch(opened, folder, runs, seed, index, dry_run=dry_run), Worker(_train_or_resume)
    for file, note in ((file, note) for file in opened for note in file.notes if progress):
        logger.warning("%s: %s", file.origin.document.source, note)
    if cluster is not None:
        return launch.submit(cluster, worker, wait=wait)
    if dry_run:
        return launch.rehearse(workers or 1)
    if missing := launch.missing():
        with progress_of(sum(len(want.seeds) for want in missing), shown=progress) as advance:
            if workers or ray:
                dispatching.launch_in_pool(missing, worker, advance, workers=workers, ray=ray, gpus=gpus)
            else:
                dispatching.launch_here(missing, worker, advance)
    return launch.outcome(missing)


def results(
    *folders: Folder | Sequence[Folder],
    metric: str | None = None,
    by: str = "auc",
    lower: bool | None = None,
    select_runs: int | None = None,
    where: Sequence[str] = (),
    best: bool = False,
    write_best: Folder | None = None,
) -> list[rows.Result]:
    """An entry for each setting that has been run, or with `best` for each file's best one.

    With `select_runs`, the best is chosen on that many seeds, and all figures are from the other seeds.
    """
    rankings = _rankings(_paths(folders), _criterion(metric, by, select_runs, lower), where)
    for file in [] if write_best is None else rows.write_best(rankings, Path(write_best).expanduser()):
        logger.warning("Wrote %s", file)
    return [each for ranking in rankings for each in rows.results_of(ranking) if each.best or not best]


def load_results(
    *folders: Folder | Sequence[Folder], metrics: str | Sequence[str] | None = None, curves: bool = True
) -> pd.DataFrame:
    """A tidy frame with a column for each parameter, and a row for each setting, seed, metric and step.

    Without `curves`, each row is a whole curve's `auc` and `final`.
    """
    from sparring.experiments.sweeps.frames import frame

    entries, names = read_entries(_paths(folders)), [metrics] if isinstance(metrics, str) else metrics
    for name in names or ():
        rank(entries, Criterion(name))  # Says if no run has it.
    return frame(entries, names, curves=curves)


def plot(
    *folders: Folder | Sequence[Folder],
    out: Folder | None = None,
    kind: str = "curves",
    metric: str | None = None,
    x: str = "steps",
    parameter: str | None = None,
    sliced: bool = False,
    by: str = "auc",
    lower: bool | None = None,
    select_runs: int | None = None,
    where: Sequence[str] = (),
) -> Path:
    """Draw sweeps or single runs to a PNG, SVG or PDF file: by default `KIND.png` in the first folder."""
    from sparring.reporting.plots import curves, figures, sensitivity, waterfall

    paths, x = _paths(folders), {"time": "seconds"}.get(x, x)
    for flag, value, choices in (("kind", kind, _KINDS), ("x", x, ("steps", "seconds"))):
        if value not in choices:
            raise InputError(f"--{flag} {value}: there is no such choice. {suggest(value, choices)}")
    figures.format_of(file := paths[0] / f"{kind}.png" if out is None else Path(out).expanduser())
    runs = _runs(path for path in paths if RunFolder(path).exists)
    if runs and kind != "curves":
        raise InputError(
            f"A {kind} plot compares the settings of a sweep, and {next(iter(runs))} is one run."
        )
    sweeps = [path for path in paths if not RunFolder(path).exists]
    rankings = _rankings(sweeps, _criterion(metric, by, select_runs, lower), where)
    if kind == "sensitivity":
        panels = sensitivity.panels(rankings, parameter, sliced=sliced)
    else:
        panels = curves.panels(rankings, runs, metric, x) if kind == "curves" else waterfall.panels(rankings)
    if not panels:
        raise InputError("There is nothing to draw: no setting has finished without diverging.")
    figures.save(panels, file)
    return file


def merge(*folders: Folder | Sequence[Folder], out: Folder) -> dict[str, Any]:
    """Add to `out`, which may be new, whatever these sweeps have and it lacks. They stay as they are."""
    sources = [SweepFolder(path).require() for path in _paths(folders)]
    (target := SweepFolder(Path(out).expanduser())).create()
    return {"out": str(target.path), "added": sum(merging.merge(source, target) for source in sources)}


def is_sweep(target: Any, overrides: Mapping[str, Any] | None) -> TypeGuard[Source]:
    """Whether `check_sweep` is the one to read it: a sweep, a prediction experiment or a cluster file."""
    if not isinstance(target, str | os.PathLike | Mapping):
        return False
    try:
        origin = open_source(target)
    except InputError:
        return False
    swept = any(map(is_about_sweep, overrides or ()))
    return swept or is_sweep_file(origin.document) or is_cluster_file(origin.document)


def check_sweep(
    target: Source, overrides: Mapping[str, Any], game: str | None, behavior: str | None, trust: bool
) -> dict[str, Any]:
    """A sweep's settings by index, and how its file was read; or what a cluster file asks of SLURM."""
    if is_cluster_file(document := open_source(target).document):
        cluster = validate(Cluster, document)
        return {
            "cluster": cluster.model_dump(mode="json", by_alias=True),
            "sbatch": cluster.flags(cluster.nodes),
        }
    file = open_sweep(target, overrides, game=game, behavior=behavior, trust=trust)
    require_size(file.count, 1, document.source)
    points = file.plan(1, None).points
    return {
        "name": file.origin.name,
        "family": file.family,
        "count": file.count,
        "distinct": len({point.id for point in points}),
        "axes": dict(file.axes),
        "notes": list(file.notes),
        "experiment": points[0].setting,
        "settings": [point.model_dump(include={"index", "id", "parameters"}) for point in points],
    }


def _train_or_resume(experiment: dict[str, Any], folder: Path, should_stop: Callable[[], bool]) -> None:
    from sparring.api.training import resume, train
    from sparring.training.settings import Experiment

    callbacks = [
        SimpleNamespace(on_update=lambda progress: (folder / STOP).touch() if should_stop() else None)
    ]
    if not RunFolder(folder).exists:
        train(
            experiment, out=folder, callbacks=callbacks, progress=False, trust=True
        )  # Checked at the launch.
        return
    ours, stored = (
        Experiment.model_validate(each) for each in (experiment, RunFolder(folder).manifest().experiment)
    )
    if foreign := stored.references().keys() - ours.references().keys():
        raise InputError(f"{folder} was begun elsewhere, with {min(foreign)}. Finish it there, or delete it.")
    resume(folder, callbacks=callbacks, progress=False, trust=True)


def _require_one_launcher(
    workers: int | None, gpus: float, ray: str | None, slurm: object, wait: bool
) -> None:
    if not 0 <= gpus < math.inf:
        raise InputError(f"--gpus {gpus}: should be 0 or more")
    if slurm is not None and (workers or ray or gpus):
        raise InputError(
            "With --slurm the cluster file gives the cores and GPUs. Drop --workers, --gpus and --ray."
        )
    if slurm is None and wait:
        raise InputError("--wait is for --slurm. Every other launch waits for its runs.")
    if gpus and not (workers or ray):
        raise InputError("--gpus is each worker's share. Add --workers or --ray.")


def _cluster(source: Folder | Mapping[str, Any], submitting_to: Path | None) -> Cluster:
    document = (
        Document.from_data(source, "The cluster")
        if isinstance(source, Mapping)
        else read_document(Path(source).expanduser())
    )
    cluster = validate(Cluster, document)
    if submitting_to is not None:
        require_slurm(submitting_to)
        try:
            cluster.require_log_folder()
        except SettingError as error:
            raise InputError(f"{document.where([error.key])}: {error}") from error
    return cluster


def _several(given: Sequence[Any], what: str) -> list[Any]:
    """They may come one by one, or as a list."""
    if not (
        items := [item for each in given for item in (each if isinstance(each, list | tuple) else [each])]
    ):
        raise InputError(f"Give at least one {what}.")
    return items


def _paths(folders: Sequence[Folder | Sequence[Folder]]) -> list[Path]:
    return list(dict.fromkeys(Path(folder).expanduser() for folder in _several(folders, "folder")))


def _criterion(metric: str | None, by: str, select_runs: int | None, lower: bool | None) -> Criterion:
    return Criterion(
        metric, by, None if select_runs is None else whole_number("select-runs", select_runs, 1), lower
    )


def _rankings(paths: Sequence[Path], criterion: Criterion, where: Sequence[str]) -> list[Ranking]:
    return rank(filtered(read_entries(paths), [where] if isinstance(where, str) else where), criterion)


def _runs(paths: Iterable[Path]) -> dict[str, Run]:
    """By their folders' names, or by their paths if two names are equal."""
    from sparring.runs.run import Run

    runs = [Run(path) for path in paths]
    named = {run.path.resolve().name: run for run in runs}
    return named if len(named) == len(runs) else {str(run.path): run for run in runs}

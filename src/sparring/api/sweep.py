"""`sweep`, and what `check` says of its files."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeGuard

from sparring import plugins
from sparring.api.arguments import several, whole_number
from sparring.compiling import off_the_gpus
from sparring.errors import ClusterLostError, InputError, SettingError
from sparring.executors.contract import Resources
from sparring.executors.slurm import require_folder, require_slurm
from sparring.executors.slurm_cluster import Cluster
from sparring.experiments.documents import Document, read_document
from sparring.experiments.loading import is_cluster_file, is_sweep_file
from sparring.experiments.sources import Source, open_source
from sparring.experiments.validation import validate
from sparring.reporting.progress import ProgressDisplay
from sparring.runs import user_files
from sparring.runs.folder import STOP, RunFolder
from sparring.runs.policies import imported_trunks
from sparring.runs.run import Run
from sparring.sweeps.folder import SweepFolder
from sparring.sweeps.history import History
from sparring.sweeps.launch import Launch
from sparring.sweeps.launchers import launching
from sparring.sweeps.running import Workers, run_now
from sparring.sweeps.setting import canonical
from sparring.sweeps.status import SweepStatus
from sparring.sweeps.sweep_file import MAX_RUNS, is_about_sweep, open_sweep, require_size
from sparring.sweeps.tasks import ShouldStop, TaskRunner
from sparring.training.config.experiment import Experiment

logger = logging.getLogger("sparring")


def sweep(
    *files: Source | Sequence[Source],
    out: str | os.PathLike[str],
    runs: int | str = 1,
    seed: int | None = None,
    index: int | None = None,
    game: str | object | None = None,
    behavior: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    gpus: float = 0,
    ray: str | None = None,
    slurm: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    wait: bool = False,
    dry_run: bool = False,
    progress: bool = True,
    trust: bool = False,
) -> SweepStatus:
    """Run every setting of these experiment files with `runs` seeds, leaving out what `out` already has.

    The seeds start at `seed`, or at the file's own. `index` runs only that setting. `game`, `behavior`,
    `overrides`, `progress` and `trust` are as for `train`.

    The runs are done in this process, or in `workers` processes, or on the Ray cluster at `ray`, and each
    worker has the share `gpus` of a GPU. With `slurm`, which is a cluster file or its keys, they are
    submitted as job arrays, and the call returns once those are queued, or with `wait` once they have ended.
    `dry_run` lists the jobs and writes nothing. The result counts the runs that are finished, failed and
    queued.
    """
    runs, folder = whole_number("runs", runs, 1), SweepFolder(Path(out).expanduser().absolute())
    seed = None if seed is None else whole_number("seed", seed, 0, 2**63 - MAX_RUNS)
    index = None if index is None else whole_number("index", index, 0)
    workers = None if workers is None else whole_number("workers", workers, 1)
    _require_one_launcher(workers, gpus, ray, slurm, wait)
    cluster = None if slurm is None else _cluster(slurm, folder.path, dry_run)
    given = several(files, "experiment file")
    read = partial(open_sweep, overrides=overrides or {}, game=game, behavior=behavior, trust=trust)
    with off_the_gpus(bool(workers or ray or cluster)):
        opened = list(map(read, given))
        launch = Launch(opened, folder, runs, seed, index, dry_run=dry_run)
    for file in opened if progress else ():
        for note in file.notes:
            logger.warning("%s: %s", file.origin.document.source, note)
    runner = TaskRunner(partial(_train_or_resume, devices=int(gpus) if gpus >= 2 else None, trust=trust))
    if cluster is not None:
        return launch.submit(cluster, runner, wait=wait)
    if dry_run:
        return launch.preview(workers or 1)
    if missing := launch.missing():
        pool = Workers(workers, ray, Resources(gpus=gpus)) if workers or ray else None
        with (
            launching(folder, runner.launch) as should_stop,
            ProgressDisplay(f"Sweeping into {out}") if progress else nullcontext() as display,
        ):
            try:
                run_now(missing, runner, pool, should_stop, display.show_runs if display else lambda *_: None)
            except ClusterLostError as error:
                raise error.after_saving(folder.path, "Launch again, with or without --ray.") from error
    return launch.status(missing)


def is_sweep(target: Any, overrides: Mapping[str, Any] | None) -> TypeGuard[Source]:
    """Tell whether this is for `check_sweep`: a sweep, a prediction experiment or a cluster file."""
    if not isinstance(target, str | os.PathLike | Mapping):
        return False
    try:
        document = open_source(target).document
    except InputError:
        return False
    return any(map(is_about_sweep, overrides or ())) or is_sweep_file(document) or is_cluster_file(document)


def check_sweep(
    target: Source, overrides: Mapping[str, Any], game: object, behavior: str | None, trust: bool
) -> dict[str, Any]:
    """Describe a sweep's settings and how its file was read, or what a cluster file asks of SLURM.

    Without `trust`, code that the file names is listed under `code` and not run, and the settings have no id.
    """
    if is_cluster_file(document := open_source(target).document):
        if overrides or game or behavior:
            raise InputError(f"{document.source} is a cluster file, which takes no --set or --game.")
        cluster = validate(Cluster, document)
        flags = cluster.flags(cluster.nodes)
        return {"cluster": cluster.model_dump(mode="json", by_alias=True), "sbatch": flags}
    file = open_sweep(target, overrides, game=game, behavior=behavior, trust=trust)
    require_size(file.grid.count, 1, document.source)
    previews = [found for index in range(0 if trust else file.grid.count) if (found := file.preview(index))]
    code = list({each["name"]: each for found in previews for each in found.pop("code")}.values())
    if previews:
        ids: list[str | None] = [None] * file.grid.count
        first = file.preview(0) or next(file.resolve([0], History()))[0].experiment
    else:
        settings = file.plan(1, None).settings
        ids, first = [setting.id for setting in settings], settings[0].experiment
    return {
        "name": file.origin.name,
        "family": file.family.name,
        "count": file.grid.count,
        "distinct": None if previews else len(set(ids)),
        "axes": dict(file.grid.axes),
        "notes": list(file.notes),
        "experiment": {key: value for key, value in first.items() if key != "code"},
        "settings": [
            {"index": index, "id": each, "parameters": canonical(file.grid.parameters(index))}
            for index, each in enumerate(ids)
        ],
        "code": code,
    }


def _train_or_resume(
    experiment: dict[str, Any], folder: Path, should_stop: ShouldStop, *, devices: int | None, trust: bool
) -> None:
    """Train one run. The launch has checked its code, but a run that was copied here may name other code."""
    from sparring.api.train import resume, train

    stopper = SimpleNamespace(on_update=lambda _: (folder / STOP).touch() if should_stop() else None)
    if not RunFolder(folder).exists:
        train(experiment, out=folder, devices=devices, callbacks=[stopper], progress=False, trust=trust)
        return
    begun = Run(folder)
    ours, stored = (Experiment.model_validate(each).references() for each in (experiment, begun.experiment))
    copied = {
        name for name, each in stored.items() if each.stored and begun.folder.imported_path(name).exists()
    }
    if foreign := user_files.redirect(begun.folder, stored.keys() - copied, ours):
        raise InputError(f"{folder} was begun elsewhere, with {min(foreign)}. Finish it there, or delete it.")
    plugins.require_trust(imported_trunks(begun) - ours.keys(), folder, trust)
    resume(folder, devices=devices, callbacks=[stopper], progress=False, trust=True)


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


def _cluster(source: str | os.PathLike[str] | Mapping[str, Any], out: Path, dry_run: bool) -> Cluster:
    if isinstance(source, Mapping):
        document = Document.from_data(source, "The cluster")
    else:
        document = read_document(Path(source).expanduser())
    cluster = validate(Cluster, document)
    require_folder(out)
    if not dry_run:
        require_slurm()
        try:
            cluster.require_log_folder()
        except SettingError as error:
            raise InputError(f"{document.where([error.key])}: {error}") from error
    return cluster

"""`sweep`, `results`, `plot` and `merge`."""

from __future__ import annotations

from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import Behavior, Json, OtherGame, Overrides, Ray, Trust, Workers
from sparring.cli.shell import flags, leave_gpus_to_workers, output, print_path
from sparring.errors import InputError, SparringError, suggest
from sparring.reporting.wording import counted, first_few

if TYPE_CHECKING:
    from sparring.sweeps.status import SweepStatus
    from sparring.sweeps.tables import Result

app = typer.Typer()

Folders = Annotated[
    list[Path], Argument(metavar="DIR...", help="Sweep folders, which are read as if merged.")
]
Metric = Annotated[
    str | None, Option(metavar="NAME", help="By default rmspbe; or exploitability, rating or return.")
]
By = Annotated[
    str, Option(metavar="auc|final", help="Choose the best by the area under its curve, or by its end.")
]
Lower = Annotated[bool | None, Option("--lower/--higher", help="Which is better, for a metric of your own.")]
SelectRuns = Annotated[
    int | None, Option(metavar="N", help="Choose the best on the first N seeds, and report on the rest.")
]
Where = Annotated[list[str] | None, Option(metavar="CONDITION", help="Keep some settings, as in 'ratio>=1'.")]
AsLaunched = Annotated[
    bool, Option("--as-launched", help="Count results as current although their code or data has changed.")
]

_FORMATS = ("table", "csv", "latex")
_MOST_ERRORS = 5


@app.command()
def sweep(
    context: Context,
    files: Annotated[list[str], Argument(metavar="FILE...", help="Experiment files, presets or games.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder of results, new or used before.")],
    runs: Annotated[str, Option(metavar="N", help="Seeds for each setting.")] = "1",
    seed: Annotated[
        int | None, Option(metavar="N", help="The first seed; by default the file's, or 0.")
    ] = None,
    index: Annotated[int | None, Option(metavar="I", help="Only this setting. `check` lists them.")] = None,
    overrides: Overrides = None,
    game: OtherGame = None,
    behavior: Behavior = None,
    workers: Workers = None,
    gpus: Annotated[float, Option(metavar="G", help="Each worker's share of a GPU.")] = 0,
    ray: Ray = None,
    slurm: Annotated[Path | None, Option(metavar="CLUSTER.json", help="Submit SLURM job arrays.")] = None,
    wait: Annotated[bool, Option("--wait", help="Return only once the SLURM jobs have ended.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the jobs, and write nothing.")] = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Run every setting with many seeds, leaving out what is done."""
    with output(as_json, _print_launch) as show:
        if workers or ray or slurm:
            leave_gpus_to_workers()
        show(status := sparring.sweep(files, **flags(context)))
        if not dry_run:
            _require_complete(status)


@app.command()
def results(
    context: Context,
    folders: Folders,
    metric: Metric = None,
    by: By = "auc",
    lower: Lower = None,
    select_runs: SelectRuns = None,
    where: Where = None,
    best: Annotated[bool, Option("--best", help="Only the best setting of each file.")] = False,
    write_best: Annotated[
        Path | None, Option(metavar="PATH", help="Write it as an experiment: to a file, or each to a folder.")
    ] = None,
    as_launched: AsLaunched = False,
    style: Annotated[str, Option("--format", metavar="|".join(_FORMATS), help="How to print.")] = "table",
    as_json: Json = False,
) -> None:
    """Print a sweep's table."""
    with output(as_json, partial(_print_results, style=style, by=by, best=best)) as show:
        if style not in _FORMATS:
            raise InputError(f"--format {style}: there is no such format. {suggest(style, _FORMATS)}")
        show(sparring.results(folders, **flags(context)))


@app.command()
def plot(
    context: Context,
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Sweep folders, or runs.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="PNG, SVG or PDF; by default KIND.png in the first DIR.")
    ] = None,
    kind: Annotated[
        str, Option(metavar="KIND", help="curves, sensitivity, waterfall, or the episodes of comms evaluate.")
    ] = "curves",
    metric: Metric = None,
    y: Annotated[
        str | None, Option(metavar="NAME", help="Draw this metric of the setting that is best by --metric.")
    ] = None,
    x: Annotated[str, Option(metavar="steps|seconds", help="The horizontal axis of curves.")] = "steps",
    parameter: Annotated[
        str | None, Option(metavar="KEY", help="A curve for each of its values, or the sensitivity to it.")
    ] = None,
    slice: Annotated[
        bool, Option("--slice", help="Hold the other keys at the best setting's values.")
    ] = False,
    by: By = "auc",
    lower: Lower = None,
    select_runs: SelectRuns = None,
    where: Where = None,
    as_launched: AsLaunched = False,
    title: Annotated[str | None, Option(metavar="TEXT", help="The figure's title.")] = None,
    xlabel: Annotated[str | None, Option(metavar="TEXT", help="The horizontal axis's label.")] = None,
    ylabel: Annotated[str | None, Option(metavar="TEXT", help="The vertical axis's label.")] = None,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="TEXT", help="A name in the legend; one for each line.")
    ] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="The size in inches, as in 6x4.")] = None,
    log: Annotated[str | None, Option(metavar="x|y|xy|none", help="The logarithmic axes.")] = None,
    band: Annotated[
        str | None, Option(metavar="KIND", help="ci, stderr, std, quartiles, range or none.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file, whatever it holds.")] = False,
    as_json: Json = False,
) -> None:
    """Draw learning curves, sensitivity curves, waterfalls, or returns through an episode."""
    with output(as_json, print_path) as show:
        show({"path": str(sparring.plot(folders, **flags(context)))})


@app.command()
def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Sweep folders, which stay as they are.")],
    out: Annotated[Path, Option(metavar="DIR", help="The sweep folder that gets what it lacks.")],
    as_json: Json = False,
) -> None:
    """Merge sweep folders, such as those copied back from a cluster."""
    with output(as_json, lambda merged: print(f"Added {merged['added']:,} runs to {merged['out']}")) as show:
        show(sparring.merge(folders, out=out))


def print_sweep(found: SweepStatus) -> None:
    """Print how a sweep stands, for `status` and `stop`."""
    print(f"{found.out} ({found.state})\n{_counts(found)}.")
    for line in (*_activity(found), *_faults(found)):
        print(line)


def _require_complete(status: SweepStatus) -> None:
    if left := status.runs - status.finished - status.queued:
        if status.failed:
            summary = f"{status.failed:,} of the runs failed. The next launch tries again."
        elif any(job.state == "ended" for job in status.queue):
            summary = f"{left:,} of the runs did not finish, since their jobs ended early."
        else:
            cause = "They were stopped, or another launch has them. The next launch goes on."
            summary = f"{left:,} of the runs did not finish. {cause}"
        raise SparringError("\n  ".join([summary, *_faults(status)]))


def _print_launch(found: SweepStatus) -> None:
    from sparring.sweeps.job_wording import spans

    for (_, sbatch, submitted), jobs in groupby(found.jobs, lambda job: (job.array, job.sbatch, job.id)):
        if sbatch:
            print(f"Submitted {submitted}: {sbatch}" if submitted else sbatch)
        for number, job in enumerate(jobs):
            settings = "; ".join(f"{name} {spans(indices)}" for name, indices in job.settings.items())
            print(f"  job {number}: {counted(job.runs, 'run')} of {settings}")
    print(f"{_counts(found)}. New in this launch: {found.launched:,}.", *_activity(found), sep="\n")


def _counts(found: SweepStatus) -> str:
    others = {"of them diverged": found.diverged, "failed": found.failed, "queued": found.queued}
    states = "".join(f", {count:,} {state}" for state, count in others.items() if count)
    size = f"{counted(found.settings, 'setting')}, {counted(found.runs, 'run')}"
    return f"{size}: {found.finished:,} finished{states}"


def _activity(found: SweepStatus) -> list[str]:
    from sparring.sweeps.job_wording import describe_jobs

    launchers = [f"It is being run by {process}." for process in found.launchers]
    return launchers + describe_jobs(job for job in found.queue if job.state != "ended")


def _faults(found: SweepStatus) -> list[str]:
    from sparring.sweeps.job_wording import describe_jobs

    return [
        *first_few(found.errors, _MOST_ERRORS),
        *describe_jobs(job for job in found.queue if job.state == "ended"),
        *first_few([f"Begun and not ended: {name}" for name in found.interrupted], _MOST_ERRORS),
    ]


def _print_results(found: list[Result], style: str, by: str, best: bool) -> None:
    from sparring.reporting.plots import tables

    if style == "latex":
        print((tables.as_latex_comparison if best else tables.as_latex)(found, by), end="")
    else:
        print(tables.as_csv(found) if style == "csv" else tables.as_text(found), end="")
    if style == "table" and best and any(each.cross_validated for each in found):
        print("These figures are cross-validated over seeds, so they can include other settings' runs.")

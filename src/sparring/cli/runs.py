"""`train`, `resume`, `stop` and `status`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import sparring
from sparring.cli import printing
from sparring.cli.options import (
    Behavior,
    Cpus,
    Evaluators,
    Gpus,
    JobTimeout,
    Json,
    OtherGame,
    Overrides,
    Ray,
    RunFolder,
    Seconds,
    Silence,
    Trust,
    Workers,
)
from sparring.cli.shell import assignments, output

app = typer.Typer()


@app.command()
def train(
    experiment: Annotated[str, Argument(help="A YAML or JSON file, a preset, or just a game.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new or empty folder; by default under runs/.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="In place of the experiment's seed.")] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="The budget, such as 2e6, 2M or 2_000_000.")
    ] = None,
    seconds: Seconds = None,
    overrides: Overrides = None,
    game: OtherGame = None,
    behavior: Behavior = None,
    workers: Workers = None,
    evaluators: Evaluators = None,
    ray: Ray = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
    silence: Silence = None,
    job_timeout: JobTimeout = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Start a run."""
    with output(as_json, printing.finished_run) as show:
        flags: dict[str, Any] = {
            "out": out,
            "seed": seed,
            "steps": steps,
            "seconds": seconds,
            "game": game,
            "trust": trust,
        }
        flags |= {"workers": workers, "evaluators": evaluators, "ray": ray, "cpus": cpus, "gpus": gpus}
        flags |= {"silence": silence, "job_timeout": job_timeout}
        show(
            _status_after(
                sparring.train, experiment, overrides=assignments(overrides), behavior=behavior, **flags
            )
        )


@app.command()
def resume(
    run: RunFolder,
    steps: Annotated[
        str | None, Option(metavar="TOTAL", help="A new budget, counted from the run's start.")
    ] = None,
    seconds: Seconds = None,
    stage: Annotated[
        str | None, Option(metavar="NAME", help="Go on from this stage's end; with --steps, stay in it.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Branch a copy, and leave the run as it is.")
    ] = None,
    workers: Workers = None,
    evaluators: Evaluators = None,
    ray: Ray = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
    silence: Silence = None,
    job_timeout: JobTimeout = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Go on from a run's last checkpoint."""
    with output(as_json, printing.finished_run) as show:
        flags: dict[str, Any] = {
            "steps": steps,
            "seconds": seconds,
            "stage": stage,
            "out": out,
            "trust": trust,
        }
        flags |= {"workers": workers, "evaluators": evaluators, "ray": ray, "cpus": cpus, "gpus": gpus}
        flags |= {"silence": silence, "job_timeout": job_timeout}
        _keep_threads_of(run)
        show(_status_after(sparring.resume, run, **flags))


@app.command()
def stop(
    run: RunFolder,
    timeout: Annotated[float, Option(metavar="S", help="How long to wait for it.")] = 300.0,
    as_json: Json = False,
) -> None:
    """Ask a live run to save and exit."""
    with output(as_json, printing.status) as show:
        show(sparring.stop(run, timeout=timeout))


@app.command()
def status(run: RunFolder, as_json: Json = False) -> None:
    """Show a run at its last checkpoint."""
    with output(as_json, printing.status) as show:
        show(sparring.status(run))


def _keep_threads_of(run: Path) -> None:
    """Compute with the threads that the run started with, since their number decides the order of sums."""
    from sparring.process import THREADS_VARIABLE, thread_count
    from sparring.runs import folder

    threads = folder.RunFolder(run.expanduser()).manifest().threads
    if threads != thread_count() and THREADS_VARIABLE not in os.environ:
        advice = f"Set {THREADS_VARIABLE} for another number."
        print(f"Using {threads} threads, as the run did at its start. {advice}", file=sys.stderr)
        sparring.configure(threads=threads)


def _status_after(verb: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs["workers"] or kwargs["ray"]:
        sparring.configure(platform="cpu")  # JAX would take most of a GPU's memory from the workers.
    try:
        return sparring.status(verb(*args, **kwargs))
    except sparring.Interrupted as interrupted:
        return sparring.status(interrupted.run)

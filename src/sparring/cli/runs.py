"""`train`, `solve`, `resume`, `stop` and `status`, and how they print a run."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import (
    Behavior,
    Budget,
    Game,
    GameArgs,
    Json,
    OtherGame,
    Overrides,
    RunFolder,
    Seconds,
    Trust,
    with_worker_flags,
)
from sparring.cli.shell import flags, leave_gpus_to_workers, output, print_table
from sparring.cli.sweeps import print_sweep
from sparring.reporting import wording

if TYPE_CHECKING:
    from sparring.reporting.diagnoses.checks import DiagnosedStatus
    from sparring.runs.run import Status
    from sparring.sweeps.status import SweepStatus

app = typer.Typer()

RunOrSweep = Annotated[Path, Argument(help="The folder of a run, or of a sweep.")]
NewRun = Annotated[Path | None, Option(metavar="DIR", help="A new or empty folder; by default under runs/.")]

_PENDING_SHOWN = 10
_PROSE_WIDTH = 78


@app.command()
@with_worker_flags
def train(
    context: Context,
    experiment: Annotated[str, Argument(help="A YAML or JSON file, a preset, or just a game.")],
    out: NewRun = None,
    seed: Annotated[int | None, Option(metavar="N", help="In place of the experiment's seed.")] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="The run's length, such as 2e6, 2M or 2_000_000.")
    ] = None,
    budget: Budget = None,
    seconds: Seconds = None,
    overrides: Overrides = None,
    game: OtherGame = None,
    game_args: GameArgs = None,
    behavior: Behavior = None,
    trust: Trust = False,
    as_json: Json = False,
    **worker_flags: Any,
) -> None:
    """Start a run.

    Any setting of the experiment can be given with --set, as in --set algorithm=ppo.
    """
    with output(as_json, print_ending) as show:
        show(status_after(sparring.train, experiment, **flags(context)))


@app.command()
def solve(
    context: Context,
    game: Game,
    target: Annotated[float, Option(metavar="X", help="End at this exploitability.")] = 0.001,
    out: NewRun = None,
    steps: Annotated[str | None, Option(metavar="N", help="End after this many iterations at most.")] = None,
    seconds: Seconds = None,
    tree_limit: Annotated[str | None, Option(metavar="N", help="The most nodes; 4M by default.")] = None,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Find an equilibrium of a game whose tree fits in memory, as a run."""
    with output(as_json, print_ending) as show:
        show(status_after(sparring.solve, game, **flags(context)))


@app.command()
@with_worker_flags
def resume(
    context: Context,
    run: RunFolder,
    steps: Annotated[
        str | None, Option(metavar="TOTAL", help="A new budget, counted from the run's start.")
    ] = None,
    budget: Budget = None,
    seconds: Seconds = None,
    stage: Annotated[
        str | None,
        Option(metavar="NAME", help="Begin the next stage now, or go on from the end of an earlier one."),
    ] = None,
    overrides: Overrides = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Branch a copy, and leave the run as it is.")
    ] = None,
    trust: Trust = False,
    as_json: Json = False,
    **worker_flags: Any,
) -> None:
    """Go on from a run's last checkpoint."""
    with output(as_json, print_ending) as show:
        _keep_threads_of(run)
        _keep_devices_of(run)
        show(status_after(sparring.resume, run, **flags(context)))


@app.command()
def stop(
    run: RunOrSweep,
    timeout: Annotated[float, Option(metavar="S", help="How long to wait for it.")] = 300.0,
    as_json: Json = False,
) -> None:
    """Ask a live run or sweep to save and exit."""
    with output(as_json, _print_run_or_sweep) as show:
        show(sparring.stop(run, timeout=timeout))


@app.command()
def status(run: RunOrSweep, as_json: Json = False) -> None:
    """Show a run at its last checkpoint, or how a sweep stands."""
    with output(as_json, _print_run_or_sweep) as show:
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


def _keep_devices_of(run: Path) -> None:
    """Have JAX start with the CPU devices that the run last used, even where there are fewer cores."""
    from sparring.runs import folder

    checkpoint, _ = folder.RunFolder(run.expanduser()).newest()
    if checkpoint and checkpoint.state.hardware:
        sparring.configure(devices=checkpoint.state.hardware.devices)


def status_after(verb: Any, *args: Any, **kwargs: Any) -> Any:
    from sparring.process import MOST_DEVICES

    if kwargs.get("workers") or kwargs.get("ray"):
        leave_gpus_to_workers()
    elif 1 < kwargs.get("devices", 1) <= MOST_DEVICES:  # The verb refuses any other number.
        sparring.configure(devices=kwargs["devices"])
    try:
        return sparring.status(verb(*args, **kwargs))
    except sparring.Interrupted as interrupted:
        return sparring.status(interrupted.run)


def _print_run_or_sweep(found: DiagnosedStatus | SweepStatus) -> None:
    from sparring.sweeps.status import SweepStatus

    if isinstance(found, SweepStatus):
        print_sweep(found)
    else:
        _print_status(found)


def _print_status(run: DiagnosedStatus) -> None:
    print_table(_status_rows(run))
    for message in run.damage:
        print(f"\nDamage: {message}")
    if run.activity:
        _print_activity(run.activity)
    for found in run.diagnoses:
        print(f"\n{found.summary}")
        for text in (found.evidence, f"What to try: {found.advice}"):
            print(textwrap.indent(textwrap.fill(text, _PROSE_WIDTH, break_on_hyphens=False), "  "))


def print_ending(run: DiagnosedStatus) -> None:
    """Print the status, where the report is, and what to run next."""
    from sparring.reporting.report import REPORT

    print(file=sys.stderr)
    _print_status(run)
    if (report := Path(run.run, REPORT)).is_file():
        print(f"\nReport: {report}")
    print("\nNext:")
    for command in _next_commands(run):
        print(f"  {wording.command_line(command)}")


def _status_rows(run: Status) -> Iterator[tuple[str, str]]:
    yield "run", f"{run.run} ({run.state})"
    yield "game", run.game
    stage = "" if run.stage in (None, "main") else f", stage {run.stage}"
    yield "steps", f"{run.steps:,} of {run.budget:,}{stage}"
    if run.steps_per_second is not None:
        yield "time", f"{wording.duration(run.seconds)}, at {wording.amount(run.steps_per_second)} steps/s"
    if run.hardware is not None:
        yield "device", str(run.hardware)
    for change in run.changes:
        settings = ", ".join(f"{key} from {old} to {new}" for key, (old, new) in change.settings.items())
        yield "changed", f"at step {change.steps:,}: {settings}"
    yield "population", str(run.population_size)
    is_measured = run.exploitability is not None or run.rating is not None
    if is_measured and run.evaluated_at not in (None, run.steps):
        yield "last evaluation", f"at step {run.evaluated_at:,}, which gave these figures"
    if run.exploitability is not None:
        yield "exploitability", wording.exploitability(run.exploitability)
    for name, learner in run.learners.items():
        who = f" of {name}" if sum(each.rating is not None for each in run.learners.values()) > 1 else ""
        if learner.rating is not None and learner.rating_interval is not None:
            verdict = wording.doubt(*learner.rating_interval) or "above random"
            rating = wording.rating(learner.rating, *learner.rating_interval, run.simulations)
            yield f"rating{who}", f"{rating}, {verdict}"
            yield f"scores{who}", wording.scores(learner.scores)
            for bot, short in wording.short_names(learner.places).items():
                yield f"places{who}", f"{wording.places(learner.places[bot])} against {short}"
            yield f"online Elo{who}", f"{learner.elo:.0f}"
        if learner.skill is not None:
            yield f"OpenSkill{who}", wording.skill(*learner.skill)
    if run.added_games:
        yield "added games", f"{run.added_games:,}"
    if run.weights_sha256 is not None:
        yield "weights", run.weights_sha256
    if run.policy_sha256 is not None:
        yield "policy", run.policy_sha256


def _print_activity(activity: dict[str, Any]) -> None:
    age = max(0.0, time.time() - activity["written"])
    rows = [("worker", "where", "last heard", "done", "job")]
    for worker in activity["workers"]:
        where = f"{worker['host']}, pid {worker['pid']}" if worker["pid"] else "not placed yet"
        heard = f"{worker['silent_seconds'] + age:.0f} s ago"
        rows.append((worker["name"], where, heard, f"{worker['jobs_done']:,}", worker["job"] or "idle"))
    print()
    print_table(rows)
    print(f"\n{activity['pending_count']:,} pending", *activity["pending"][:_PENDING_SHOWN], sep="\n  ")


def _next_commands(run: Status) -> Iterator[list[str]]:
    from sparring import plugins
    from sparring.reporting.commands import trust_flags
    from sparring.runs.run import Run
    from sparring.training.config.experiment import Experiment

    stored = Run(run.run)
    experiment = Experiment.model_validate(stored.experiment)
    trust = trust_flags(stored)
    more = ["--steps", str(2 * max(run.steps, run.budget))] if run.state == "finished" else []
    yield ["sparring", "resume", run.run, *more, *trust]
    game = experiment.game
    named = game.name if game == type(game)(name=game.name) and not plugins.names_code(game.name) else run.run
    if run.rating is not None:
        yield ["sparring", "match", named, run.run, list(run.scores)[-1], *trust]
        yield ["sparring", "rate", run.run, *trust]
    if run.rating is not None and len(run.learners) == 1:
        yield ["sparring", "tournament", named, f"{run.run}@all", *trust]
    if run.exploitability is not None:
        yield ["sparring", "exploitability", named, run.run, *trust]
    if experiment.network.messages:
        yield ["sparring", "comms", "evaluate", run.run, *trust]
    yield ["sparring", "dashboard", run.run]
    if shutil.which("tensorboard"):
        yield ["tensorboard", "--logdir", run.run]

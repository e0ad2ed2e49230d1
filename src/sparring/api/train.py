"""`train` and `resume`."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, nullcontext
from itertools import count
from pathlib import Path
from typing import Any

from sparring import durations
from sparring.api import budgets, run_files
from sparring.api.arguments import time_limit, whole_number
from sparring.api.budgets import Budget
from sparring.api.resumption import Resumption
from sparring.api.running import Limit, finished, run_loop
from sparring.api.workers import WorkerOptions
from sparring.compiling import limit_compiled_code, off_the_gpus
from sparring.errors import InputError
from sparring.experiments.loading import load_experiment, located, with_game_args
from sparring.experiments.sources import Origin, Source, presets
from sparring.games.engines.game import closing_engines
from sparring.games.settings import GameSettings
from sparring.objects.registry import Objects
from sparring.reporting.loggers.sending import require_installed, sending
from sparring.runs import branching, writer
from sparring.runs import folder as layout
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.policies import read_policy
from sparring.runs.records import Hardware
from sparring.runs.run import Run
from sparring.storage.lock import Lock
from sparring.training import continuation
from sparring.training.callbacks import Callbacks
from sparring.training.config.checks import mention_unreached_stages
from sparring.training.config.setup import Setup, prepare_watched, with_steps
from sparring.training.interrupts import Interrupts


@closing_engines()
def train(
    experiment: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    steps: int | str | None = None,
    budget: Budget | None = None,
    seconds: float | None = None,
    game: str | object | None = None,
    game_args: Mapping[str, Any] | None = None,
    behavior: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    devices: int | None = None,
    workers: int | None = None,
    evaluators: int | None = None,
    ray: str | None = None,
    cpus: float | None = None,
    gpus: float | None = None,
    silence: float | None = None,
    job_timeout: float | None = None,
    callbacks: Iterable[Any] = (),
    progress: bool = True,
    trust: bool = False,
) -> Run:
    """Train an experiment, which is a file, a preset, a game's name or a dict, and return its `Run`.

    The run goes into `out`, which must be new or empty, or else into a new folder under `runs`. `seed`,
    `steps`, `game` and each of `game_args` replace the experiment's own, and `overrides` maps any dotted keys
    to values. Wherever `python:FILE:NAME` goes, a class, a function or an instance may be given directly.
    `behavior` chooses one behaviour of an ML-Agents file. `seconds` saves and stops the run early, and
    changes no schedule. `callbacks` are told what happens, as `Callback` describes, and `progress` shows it
    on standard error. `trust` lets the file import any code that it names.

    `budget` is a time such as `"10min"`, or a number of seconds, in place of `steps`. A short trial finds the
    steps with which this call ends on time, and the run then has those steps as if they had been given.

    `devices` cores or GPUs share each update. By default they are the cores that help, among the CPU devices
    that `configure` has given JAX, or one GPU.

    With `workers` processes, or on the Ray cluster at `ray`, learners and `evaluators` run at once. Each
    worker that trains has `cpus` and `gpus`, which are its devices. A worker is replaced after `silence`
    seconds without a sign of life, or after `job_timeout` seconds on one job.

    After Ctrl-C or SIGTERM the run is saved, and `Interrupted` is raised.
    """
    where = WorkerOptions(workers, evaluators, ray, cpus, gpus, silence, job_timeout, devices)
    began, limit = durations.began(), Limit(time_limit("seconds", seconds))
    flags = {"game": game, "behavior": behavior, "seed": seed, "steps": steps}
    flags["budget"], timed_on = budgets.spelled(budget, steps), None
    overrides = with_game_args(overrides, game_args)
    if out is not None:
        writer.require_unused(Path(out).expanduser())
    with off_the_gpus(not where.inline):
        setup, origin = set_up(experiment, overrides, trust=trust, on_gpu=where.on_gpu, **flags)
        callbacks = [*setup.callbacks, *callbacks]
        Callbacks(callbacks)  # A misnamed method is refused before there is a folder.
        require_installed(setup.experiment.loggers)
        if progress and origin.is_preset:
            print(f"The preset {origin.name}: {presets()[origin.name]}", file=sys.stderr, flush=True)
        if progress and (choice := setup.choice):
            print(choice, file=sys.stderr, flush=True)
        if time_allowed := setup.experiment.budget:
            with located(origin):
                allowed = budgets.measured(setup, where, None, time_allowed, began, progress)
            setup, timed_on = with_steps(setup, allowed.steps), allowed.hardware
            limit = limit._replace(deadline=allowed.deadline)
            mention_unreached_stages(setup.experiment)
    with ExitStack() as loggers, off_the_gpus(not where.inline), ExitStack() as stack:
        dispatcher = stack.enter_context(where.dispatcher(setup, timed_on))  # If it fails, no folder is left.
        interrupts = stack.enter_context(Interrupts())
        path = new_folder(origin.name) if out is None else Path(out).expanduser()
        run_files.establish(folder := stack.enter_context(writer.claim(path)), setup)
        loggers.enter_context(sending(folder, setup.experiment.loggers))
        run_loop(setup, dispatcher, folder, None, limit, callbacks, progress, interrupts)
        return finished(folder, stack, callbacks, interrupts)


@closing_engines()
def resume(
    run: str | os.PathLike[str],
    *,
    steps: int | str | None = None,
    budget: Budget | None = None,
    seconds: float | None = None,
    stage: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    devices: int | None = None,
    workers: int | None = None,
    evaluators: int | None = None,
    ray: str | None = None,
    cpus: float | None = None,
    gpus: float | None = None,
    silence: float | None = None,
    job_timeout: float | None = None,
    callbacks: Iterable[Any] = (),
    progress: bool = True,
    trust: bool = False,
    objects: Objects = (),
    engine: GameSettings | None = None,
) -> Run:
    """Go on training from a run's last checkpoint, and return the `Run`.

    `steps` is a new budget, counted from the run's start, and a larger one stretches the schedules. `budget`
    sets that total so that this call takes the given time. `stage` names a stage to go on from the end of, or
    else the next stage, which then begins at once. With `steps` too, that stage lasts until the new total.

    With `out`, a copy goes on and the run itself stays as it is. Only a copy can go on with `overrides`,
    which map dotted keys to new values, or once the user's code or data has changed. `objects` gives again
    the classes, functions and instances that `train` was given directly, which a new process does not have.
    The other arguments are as for `train`, and the devices and workers need not be those that the run had
    before. By default it keeps its number of devices. A Unity or Godot game may be run in another way too:
    `engine` is a game section, whose `name`, `engine` and `timeout` replace the run's for this call.
    """
    where = WorkerOptions(workers, evaluators, ray, cpus, gpus, silence, job_timeout, devices)
    began, limit = durations.began(), Limit(time_limit("seconds", seconds))
    total, time_allowed = (
        None if steps is None else whole_number("steps", steps, 1),
        budgets.spelled(budget, steps),
    )
    if time_allowed and stage is not None:
        raise InputError("--budget goes on from the run's last checkpoint. With --stage, give --steps.")
    Callbacks(callbacks := list(callbacks))  # A misnamed method is refused before anything is written.
    copy = None if out is None else Path(out).expanduser()
    if overrides and not copy:
        raise InputError("--set needs --out DIR, so that the run stays as it was under its own settings.")
    resumption = Resumption.of(folder := RunFolder(Path(run).expanduser()), overrides, engine)
    experiment = resumption.experiment

    def open_again(checkpoint: Checkpoint | None) -> tuple[Setup, list[str]]:
        setup = resumption.set_up(checkpoint, trust, objects)
        resumption.mention_inexactness()
        return setup, resumption.changed_rules(checkpoint, setup, into_copy=bool(copy))

    with ExitStack() as loggers, off_the_gpus(not where.inline), ExitStack() as stack:
        if copy:
            branching.require_room(folder, copy)
        else:
            stack.enter_context(Lock(folder.path / layout.LOCK))
        setup, changes, timed_on = None, list[str](), None
        if time_allowed:
            resumption.require_whole(latest := folder.checkpoint())
            setup, changes = open_again(latest)
            allowed = budgets.measured(setup, where, _hardware(latest), time_allowed, began, progress)
            total, timed_on = allowed.steps + (latest.state.position.steps if latest else 0), allowed.hardware
            limit = limit._replace(deadline=allowed.deadline)
        checkpoint, has_work = continuation.starting_point(
            folder, experiment, stage, total, branching=bool(copy)
        )
        if overrides and not has_work:
            raise InputError("--set would change nothing, since no steps are left to train.")
        if setup is None:
            resumption.require_whole(checkpoint)
        if has_work:
            with writer.reopening(folder, checkpoint) if checkpoint and total and not copy else nullcontext():
                setup, changes = (setup, changes) if setup else open_again(checkpoint)
                dispatcher = stack.enter_context(where.dispatcher(setup, timed_on or _hardware(checkpoint)))
        interrupts = stack.enter_context(Interrupts())
        if copy and checkpoint:
            folder = stack.enter_context(writer.claim(copy))
            checkpoint = resumption.branch(checkpoint, folder, setup, new_rules=bool(changes))
        loggers.enter_context(sending(folder, experiment.loggers))
        callbacks = [*setup.callbacks, *callbacks] if setup else []
        if setup:
            run_loop(setup, dispatcher, folder, checkpoint, limit, callbacks, progress, interrupts, total)
        elif checkpoint and stage is None:
            writer.write_answer(folder, checkpoint)  # A kill may have come between the two.
        if not (folder.path / layout.EXPERIMENT).exists():
            run_files.write_experiment(folder, run_files.with_tables_inline(experiment))
        return finished(folder, stack, callbacks, interrupts)


def set_up(
    source: Source, overrides: Mapping[str, Any] | None, *, trust: bool, on_gpu: bool = False, **flags: Any
) -> tuple[Setup, Origin]:
    """Read and check an experiment. Nothing is written."""
    limit_compiled_code()
    experiment, origin = load_experiment(source, overrides, trust=trust, **flags)
    with located(origin):
        setup = prepare_watched(experiment, read_policy, trust=trust, on_gpu=on_gpu)
    mention_unreached_stages(setup.experiment)
    return setup, origin


def _hardware(checkpoint: Checkpoint | None) -> Hardware | None:
    return (checkpoint.state.hardware or Hardware()) if checkpoint else None


def new_folder(name: str) -> Path:
    """Give an unused path under `runs`."""
    name = re.sub(r"[^\w-]+", "_", name.removesuffix("()"))[:80] or "run"
    candidates = (Path("runs") / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in candidates if not path.exists())

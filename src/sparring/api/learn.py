"""`learn`, which takes the place of `mlagents-learn`."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparring.api import train as training
from sparring.api.arguments import time_limit
from sparring.api.inputs import load_policy
from sparring.api.results_folder import require_run, room_for_run, run_path, write_models
from sparring.errors import InputError
from sparring.experiments.documents import dotted
from sparring.experiments.loading import experiment_of, read_experiment
from sparring.experiments.ml_agents.command import Command, read_command
from sparring.games.engines.game import Engine, closing_engines
from sparring.playing.engines.inference import play_on
from sparring.policies.export.files import import_onnx
from sparring.policies.files import require_playable
from sparring.runs.run import Run
from sparring.training.config.experiment import Experiment
from sparring.training.interrupts import Interrupts

_MAY_CHANGE = ("steps", "game.name", "game.engine", "game.timeout", "checkpoint", "imitation.weight")


@closing_engines()
def learn(
    config: str | os.PathLike[str] | None = None,
    *,
    env: str | os.PathLike[str] | None = None,
    run_id: str | None = None,
    resume: bool = False,
    force: bool = False,
    initialize_from: str | None = None,
    inference: bool = False,
    deterministic: bool = False,
    results_dir: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    num_envs: int | None = None,
    num_areas: int | None = None,
    base_port: int | None = None,
    env_args: Sequence[str] | None = None,
    timeout_wait: float | None = None,
    max_lifetime_restarts: int | None = None,
    no_graphics: bool = False,
    time_scale: float | None = None,
    width: int | None = None,
    height: int | None = None,
    quality_level: int | None = None,
    target_frame_rate: int | None = None,
    capture_frame_rate: int | None = None,
    behavior: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    seconds: float | None = None,
    progress: bool = True,
    trust: bool = False,
) -> Run:
    """Train a Unity game from an ML-Agents file, as `mlagents-learn` would, and return the `Run`.

    `env` is a build, and without one the editor is waited for. The run is in `results_dir/run_id`, beside an
    ONNX file for each behaviour, which is written however the training ends. `resume` goes on with that run,
    `force` moves it aside, and `initialize_from` takes the first weights from the run with another id.
    `inference` only plays a run's policy until it is interrupted, and with `deterministic` never samples.

    The arguments from `run_id` to `capture_frame_rate` have ML-Agents' meanings, and replace the file's keys
    of the same names. `behavior`, `overrides`, `seconds`, `progress` and `trust` are as for `train`.
    """
    flags = {
        "env": env, "run_id": run_id, "resume": resume, "force": force, "initialize_from": initialize_from,
        "inference": inference, "results_dir": results_dir, "seed": seed, "num_envs": num_envs,
        "num_areas": num_areas, "base_port": base_port, "env_args": env_args, "timeout_wait": timeout_wait,
        "max_lifetime_restarts": max_lifetime_restarts, "no_graphics": no_graphics, "time_scale": time_scale,
        "width": width, "height": height, "quality_level": quality_level,
        "target_frame_rate": target_frame_rate, "capture_frame_rate": capture_frame_rate,
    }  # fmt: skip
    command, limit = read_command(config, flags, trust), time_limit("seconds", seconds)
    settings, path = command.run, run_path(command.run)
    first = settings.initialize_from and require_run(
        path.parent / settings.initialize_from, "--initialize-from"
    )
    options: dict[str, Any] = {"seconds": seconds, "progress": progress, "trust": trust}
    if settings.inference:
        source = first or require_run(path, "--inference")
        _infer(
            source, _experiment(command, overrides, behavior, trust), deterministic, limit, progress, trust
        )
        return Run(source)
    if deterministic:
        raise InputError("--deterministic is for --inference, since a learner must sample its actions.")
    import_onnx()  # Its absence must not come to light only when the training is over.
    if settings.resume:
        run = Run(require_run(path, "--resume"))
        experiment = _experiment(command, overrides, behavior, trust)
        _require_same_settings(run, experiment)
        steps = None if experiment.steps == run.status().budget else experiment.steps
        try:
            return training.resume(path, steps=steps, engine=experiment.game, **options)
        finally:
            write_models(path, trust)
    if first and first.resolve() == path.resolve():
        raise InputError(f"--initialize-from names the run {path} itself. Give the new run another --run-id.")
    overrides = {**({"start_from": str(first.absolute())} if first else {}), **(overrides or {})}
    with room_for_run(path, settings.force):
        try:
            return training.train(
                command.origin, out=path, game=command.game, behavior=behavior, overrides=overrides, **options
            )
        finally:
            write_models(path, trust)


def _experiment(
    command: Command, overrides: Mapping[str, Any] | None, behavior: str | None, trust: bool
) -> Experiment:
    return experiment_of(
        read_experiment(command.origin, overrides, game=command.game, behavior=behavior), trust
    )


def _require_same_settings(run: Run, experiment: Experiment) -> None:
    """A run keeps its settings, so one that the file now gives otherwise would be dropped in silence."""
    given = experiment.model_dump(mode="json", exclude_unset=True)
    given["game"]["args"] = experiment.game.model_dump(mode="json")["args"]
    before = dotted(run.experiment, in_lists=True)
    changed = [
        key
        for key, value in dotted(given, in_lists=True).items()
        if value not in ("auto", before.get(key, "absent")) and not key.startswith(_MAY_CHANGE)
    ]
    if changed:
        raise InputError(
            f"{run.path} was trained with other settings: {', '.join(changed)}. A resume can change "
            "max_steps, and how the game is run. To change others, start a new run with "
            f"--initialize-from={run.path.name}."
        )


def _infer(
    path: Path, experiment: Experiment, greedy: bool, limit: float, progress: bool, trust: bool
) -> None:
    policy, game = load_policy(path, trust=trust), Engine(experiment.game.seeded(experiment.seed))
    require_playable(path, policy.header, game.spec)
    if progress:
        print(f"Playing {path}, which learns nothing. Ctrl-C stops it.", file=sys.stderr, flush=True)
    deadline, random = time.monotonic() + limit, np.random.default_rng(experiment.seed)
    with Interrupts() as interrupts:
        games = play_on(
            game, policy, greedy, random, lambda: interrupts.received or time.monotonic() > deadline
        )
    if progress:
        print(f"Played {games:,} games.", file=sys.stderr)

"""`check`."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sparring.api import run_files
from sparring.api.arguments import whole_number
from sparring.api.inputs import GameLike, open_contest
from sparring.api.sweep import check_sweep, is_sweep
from sparring.compiling import limit_compiled_code
from sparring.demonstrations.sources import holds_decisions, summary
from sparring.demonstrations.store import read_demonstrations
from sparring.errors import InputError
from sparring.experiments.loading import experiment_of, located, read_experiment, with_game_args
from sparring.experiments.preview import without_code
from sparring.experiments.sources import Origin, game_section, presets
from sparring.games.checker import GameReport, check_game
from sparring.games.engines.game import closing_engines
from sparring.policies.export.files import OnnxFile
from sparring.policies.export.playing import Session
from sparring.runs.checkpoints import policy_sha256
from sparring.runs.folder import RunFolder
from sparring.runs.policies import SavedPolicy, imported_trunks, read_policy
from sparring.runs.run import Run
from sparring.runs.verification import damage_error
from sparring.settings import fold
from sparring.training.budget.allowance import require_timeable
from sparring.training.config.checks import mention_unreached_stages
from sparring.training.config.defaults import as_known_untimed
from sparring.training.config.setup import prepare_watched


@closing_engines()
def check(
    target: GameLike | Mapping[str, Any],
    *,
    game: GameLike | None = None,
    behavior: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    games: int | str = 1000,
    seed: int = 0,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> GameReport | dict[str, Any]:
    """Look for faults in a game, a run or a policy, or show how a file is read. Nothing is trained.

    A game is opened with `game_args` and played at random, at most `games` times from `seed`, and the result
    is a report of its faults. A name that is both a game and a preset means the game, unless `game` or
    `overrides` is given.

    An experiment is returned with every default decided, after `game`, `game_args`, `behavior` and
    `overrides` have been applied as by `train`. Code that a file names is imported only with `trust`, and is
    otherwise listed under the further key `code`. An ML-Agents file has the further key `notes`. For a sweep
    the result lists the settings by index, and for a cluster file it has the flags of `sbatch`.

    A run or a policy is described if it is whole. Otherwise the error names every damaged file.

    A log's games and decisions are counted. With `game`, each decision is also checked against that game.
    """
    if isinstance(target, str | os.PathLike) and holds_decisions(path := Path(target).expanduser()):
        if game is not None:
            read_demonstrations([str(path)], open_contest(game, [], game_args, trust).game.spec)
        return summary(path)
    if isinstance(target, str | os.PathLike) and _is_stored(name := os.fspath(target)):
        if game or behavior or overrides or game_args:
            raise InputError(f"{name} is a run or a policy, which takes no --set, --arg or --game.")
        folder = RunFolder(Path(name).expanduser())
        return _check_run(folder) if folder.exists else _check_policy(name)
    if is_sweep(target, overrides):
        return check_sweep(target, with_game_args(overrides, game_args), game, behavior, trust)
    is_file = isinstance(target, str | os.PathLike) and game_section(os.fspath(target)) is None
    if is_file or isinstance(target, Mapping) or game or behavior or overrides:
        limit_compiled_code()
        overrides = with_game_args(overrides, game_args)
        return _check_experiment(read_experiment(target, overrides, game=game, behavior=behavior), trust)
    games, seed = whole_number("games", games, 1), whole_number("seed", seed, 0)
    return check_game(open_contest(target, [], game_args, trust, seed).game, games, seed)


def _check_experiment(origin: Origin, trust: bool) -> dict[str, Any]:
    if trust or (found := without_code(origin)) is None:
        experiment = experiment_of(origin, trust)
        with located(origin):
            setup = prepare_watched(experiment, read_policy, trust=trust)
            if experiment.budget:
                require_timeable(setup)
        mention_unreached_stages(setup.experiment)
        found = as_known_untimed(setup.experiment, experiment).model_dump(mode="json")
    return found | ({} if origin.notes is None else {"notes": [asdict(note) for note in origin.notes]})


def _is_stored(name: str) -> bool:
    if game_section(name) is not None or fold(name) in presets():
        return False
    try:
        path = SavedPolicy.parse(name).path
        return path.suffix.lower() in (".safetensors", ".onnx") or RunFolder(path).exists
    except OSError:  # The reader of files says what is wrong with the name.
        return False


def _check_run(folder: RunFolder) -> dict[str, Any]:
    manifest = folder.manifest()
    experiment = run_files.stored_experiment(folder, manifest)
    checkpoint, found = folder.newest()
    found += folder.edited_manifest(manifest, checkpoint) + run_files.damage_to(folder, manifest, checkpoint)
    if found:
        raise damage_error(folder, found)
    if changes := " ".join(run_files.changed_sources(folder, manifest, experiment)):
        raise InputError(f"The files of {folder.path} are whole, but its code or data is not. {changes}")
    run = Run(folder.path)
    status = run.status()
    return {
        "run": str(run.path),
        "state": status.state,
        "steps": status.steps,
        "population_size": status.population_size,
        "policy_sha256": status.policy_sha256,
        "imported": len(imported_trunks(run)),
        "experiment": run.experiment,
    }


def _check_export(file: OnnxFile) -> dict[str, Any]:
    inputs = {name: f"{dtype}{shape}" for name, (shape, dtype) in Session(file).ports.items()}
    described = file.header.model_dump(mode="json", include={"layout", "roles", "memory"})
    return {"policy": file.name, "plays": file.caption, **described, "inputs": inputs}


def _check_policy(name: str) -> dict[str, Any]:
    if isinstance(policy := read_policy(name), OnnxFile):
        return _check_export(policy)
    return {
        "policy": name,
        "game": str(policy.header.game),
        "roles": list(policy.header.roles),
        "policy_sha256": policy_sha256(policy),
        "members": len(policy.header.mixture) or 1,
        "weights": sum(array.size for array in policy.weights.values()),
        **policy.header.model_dump(mode="json", include={"network", "info"}),
    }

"""`comms_evaluate` and `comms_interpret`."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sparring import plugins
from sparring.api.arguments import whole_number
from sparring.api.inputs import load_policy
from sparring.api.train import resume, train
from sparring.comms import conditions, episodes, rewards
from sparring.comms.controls import Control, fresh_attack, silent_controls
from sparring.comms.interpretation import Reading, interpret
from sparring.compiling import limit_compiled_code
from sparring.errors import InputError, suggest
from sparring.games.catalog import make_game
from sparring.policies.neural import Policy, restore_policy
from sparring.runs import user_files
from sparring.runs.folder import RunFolder
from sparring.runs.policies import stored_policy
from sparring.runs.run import Run
from sparring.storage.tensors import digest
from sparring.training.config.experiment import Experiment, StageSettings

logger = logging.getLogger("sparring")
_MOST_TRIALS = 100_000
_BASELINE = "baseline"


@dataclass(frozen=True)
class Interpretation:
    """An interpretation says how well each group's messages could be read at the end of a stage."""

    stage: str
    groups: dict[str, Reading]
    path: str
    """The picture is at this path."""


def comms_evaluate(
    run: str | os.PathLike[str],
    *,
    trials: int | str = 100,
    seed: int = 0,
    until: int | str | None = None,
    controls: bool = False,
    attack: bool = False,
    attacker: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    trust: bool = False,
) -> rewards.Scores:
    """Score each stage of a run with its messages on, off and muted, on the same `trials` episodes.

    The result has the returns up to step `until` of an episode, by stage, condition and group. `controls`
    also trains a team and a rival without messages, and `attack` trains a fresh attacker on the latest team.
    `attacker` names the self-interested role, or is `"none"`, where neither the game nor the stages show it.
    Every reward goes to the Parquet file `out`. That file and those runs are under `RUN/comms` by default.
    `trust` lets the run import the code that it names.
    """
    trials, seed = whole_number("trials", trials, 1, _MOST_TRIALS), whole_number("seed", seed, 0)
    until = None if until is None else whole_number("until", until, 1)
    opened, experiment = _open(run, trust)
    file = opened.path / rewards.FOLDER / rewards.FILE if out is None else Path(out).expanduser()
    if file.suffix.lower() != ".parquet":
        raise InputError(f"--out {file}: should end in .parquet")
    game = make_game(experiment.game)
    ends, spec, rivals = opened.stages, game.spec, conditions.attackers(experiment, game, attacker)
    extra = silent_controls(experiment, spec, ends, rivals) if controls else {}
    extra |= fresh_attack(experiment, ends, rivals) if attack else {}
    if taken := ends.keys() & {_BASELINE, *extra}:
        name = taken.pop()
        raise InputError(f"{opened.path} has a stage named '{name}', which the table needs for itself.")

    def rows(name: str, stage: StageSettings, policy: Policy, only: str | None) -> list[pd.DataFrame]:
        player, tables = conditions.BASELINE if name == _BASELINE else conditions.POLICY, []
        for label, condition in conditions.conditions(experiment, stage, rivals).items():
            if only in (None, label):
                played = episodes.play(condition.game, condition.players(policy), player, trials, (seed, 0))
                tables.append(rewards.tabulate(spec, name, label, played))
        return tables

    policies = {name: _policy(opened, name) for name in ends}
    lines: list[tuple[str, StageSettings, Policy, str | None]] = [
        (stage.name, stage, policies[stage.name], None) for stage in experiment.stages[: len(ends)]
    ]
    for name, control in extra.items():
        trained = _trained(name, control, opened, experiment, file.parent, progress)
        lines.append((name, control.stage, load_policy(trained, trust=True), control.condition))
    lines.append((_BASELINE, *lines[0][1:3], "off"))
    table = rewards.joined(each for line in lines for each in rows(*line))
    about = {"game": experiment.game.model_dump(mode="json"), "seed": seed, "stages": ends}
    rewards.write(table, file, about)
    if progress:
        logger.warning("Wrote %s", file)
    return rewards.scores(table, until)


def comms_interpret(
    run: str | os.PathLike[str],
    *,
    stage: str | None = None,
    attacker: str | None = None,
    trials: int | str = 500,
    epochs: int | str = 20,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    trust: bool = False,
) -> Interpretation:
    """Train a decoder on the cooperators' messages, and use it to read everyone's in other episodes.

    The decoder makes `epochs` passes over `trials` episodes of `stage`, which is by default the latest that
    trained the self-interested role. A picture of what each agent sees, beside what it claims, goes to `out`,
    or to `RUN/comms/STAGE.png`. `attacker` and `trust` are as for `comms_evaluate`.
    """
    from sparring.reporting.plots import figures, messages

    trials, seed = whole_number("trials", trials, 1, _MOST_TRIALS), whole_number("seed", seed, 0)
    epochs = whole_number("epochs", epochs, 1)
    opened, experiment = _open(run, trust)
    trained = {each.name: each for each in experiment.stages if each.name in opened.stages}
    rivals = conditions.attackers(experiment, make_game(experiment.game), attacker)
    attacks = [name for name, each in trained.items() if conditions.attacks(each, rivals)]
    stage = stage or [*trained, *attacks][-1]
    if stage not in trained:
        raise InputError(f"{opened.path} has trained no stage '{stage}'. {suggest(stage, trained)}")
    file = opened.path / rewards.FOLDER / f"{stage}.png" if out is None else Path(out).expanduser()
    figures.format_of(file)
    on = conditions.conditions(experiment, trained[stage], rivals)["on"]
    readings, claims = interpret(on.game, on.players(_policy(opened, stage)), rivals, trials, epochs, seed)
    messages.save_claims(claims, file)
    return Interpretation(stage, readings, str(file))


def _open(run: str | os.PathLike[str], trust: bool) -> tuple[Run, Experiment]:
    opened = Run(run)
    experiment = Experiment.model_validate(opened.experiment)
    if not experiment.network.messages:
        raise InputError(
            f"The seats of {opened.path} send no messages. Train with --set network.messages=32."
        )
    if not opened.stages:
        raise InputError(f"{opened.path} has not trained yet.")
    if stored_policy(opened).header.mixture:
        raise InputError(f"{opened.path} delivers a mixture. This needs one learner for all the teams.")
    plugins.require_trust(experiment.references(), opened.path, trust)
    if trust:
        user_files.restore(opened.path)
    limit_compiled_code()
    return opened, experiment


def _policy(run: Run, stage: str) -> Policy:
    return restore_policy(stored_policy(run, stage), f"{run.path}@{stage}")


def _trained(
    name: str, control: Control, run: Run, original: Experiment, parent: Path, progress: bool
) -> Run:
    """Train a control once. Its folder is named after all that decides it, so it is never out of date."""
    start = digest(stored_policy(run, control.source).weights) if control.source else ""
    recipe = original.model_dump_json() + control.stage.model_dump_json() + start
    folder = parent / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    if not RunFolder(folder).exists:
        experiment = control.experiment(original, run).model_dump(mode="json")
        return train(experiment, out=folder, progress=progress, trust=True)
    found = Run(folder)
    return found if found.status().state == "finished" else resume(folder, progress=progress, trust=True)

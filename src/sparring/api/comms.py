"""`comms_evaluate` and `comms_interpret`."""

import hashlib
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sparring.api.arguments import whole_number
from sparring.api.train import resume, train
from sparring.comms import conditions, episodes, rewards
from sparring.comms.controls import Control, fresh_attack, silent_controls
from sparring.comms.interpretation import Reading, interpret
from sparring.compiling import limit_compiled_code
from sparring.errors import InputError, suggest
from sparring.games.catalog import Game, make_game
from sparring.policies.neural import Policy
from sparring.runs import user_files
from sparring.runs.folder import RunFolder
from sparring.runs.policies import SavedPolicy
from sparring.runs.run import Run
from sparring.runs.selection import stored_policy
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
    game_args: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    trust: bool = False,
) -> rewards.Scores:
    """Score each stage of a run with its messages on, off and muted, on the same `trials` episodes.

    `RUN@STAGE` scores only that stage. `game_args` score the policies on another variant of their game.
    The result has the returns up to step `until` of an episode, by stage, condition and group. `controls`
    also trains a team and a rival without messages, and `attack` trains a fresh attacker on the latest team.
    `attacker` names the self-interested role, or is `"none"`, where neither the game nor the stages show it.
    Every reward goes to the Parquet file `out`. That file and those runs are under `RUN/comms` by default.
    `trust` lets the run import the code that it names.
    """
    trials, seed = whole_number("trials", trials, 1, _MOST_TRIALS), whole_number("seed", seed, 0)
    until = None if until is None else whole_number("until", until, 1)
    opened, experiment, chosen = _open(run, trust)
    usual = rewards.usual_file(opened.path, chosen, game_args or {})
    file = usual if out is None else Path(out).expanduser()
    if file.suffix.lower() != ".parquet":
        raise InputError(f"--out {file}: should end in .parquet")
    scored = experiment.replace(game=experiment.game.with_args(game_args or {}))
    game, ends = make_game(scored.game), _ends_up_to(opened, chosen)
    spec, rivals = game.spec, conditions.attackers(experiment, game, attacker)
    policies = {name: _policy(f"{opened.path}@{name}", game) for name in ([chosen] if chosen else ends)}
    extra = silent_controls(experiment, spec, ends, rivals) if controls else {}
    extra |= fresh_attack(experiment, ends, rivals) if attack else {}
    if taken := ends.keys() & {_BASELINE, *extra}:
        name = taken.pop()
        raise InputError(f"{opened.path} has a stage named '{name}', which the table needs for itself.")

    def rows(name: str, stage: StageSettings, policy: Policy, only: str | None) -> list[pd.DataFrame]:
        player, tables = conditions.BASELINE if name == _BASELINE else conditions.POLICY, []
        for label, condition in conditions.conditions(scored, stage, rivals).items():
            if only in (None, label):
                played = episodes.play(condition.game, condition.players(policy), player, trials, (seed, 0))
                tables.append(rewards.tabulate(spec, name, label, played))
        return tables

    lines: list[tuple[str, StageSettings, Policy, str | None]] = [
        (stage.name, stage, policies[stage.name], None)
        for stage in experiment.stages
        if stage.name in policies
    ]
    for name, control in extra.items():
        trained = _trained(name, control, opened, experiment, file.parent, progress)
        lines.append((name, control.stage, _policy(str(trained.path), game), control.condition))
    lines.append((_BASELINE, *lines[0][1:3], "off"))
    table = rewards.joined(each for line in lines for each in rows(*line))
    about = {"game": scored.game.model_dump(mode="json"), "seed": seed, "stages": ends}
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
    opened, experiment, chosen = _open(run, trust)
    trained = {each.name: each for each in experiment.stages if each.name in opened.stages}
    rivals = conditions.attackers(experiment, make_game(experiment.game), attacker)
    attacks = [name for name, each in trained.items() if conditions.attacks(each, rivals)]
    stage = stage or chosen or [*trained, *attacks][-1]
    if stage not in trained:
        raise InputError(f"{opened.path} has trained no stage '{stage}'. {suggest(stage, trained)}")
    file = opened.path / rewards.FOLDER / f"{stage}.png" if out is None else Path(out).expanduser()
    figures.format_of(file)
    on = conditions.conditions(experiment, trained[stage], rivals)["on"]
    readings, claims = interpret(
        on.game, on.players(_policy(f"{opened.path}@{stage}", on.game)), rivals, trials, epochs, seed
    )
    messages.save_claims(claims, file)
    return Interpretation(stage, readings, str(file))


def _open(run: str | os.PathLike[str], trust: bool) -> tuple[Run, Experiment, str | None]:
    """Open `RUN` or `RUN@STAGE`, and give the stage too."""
    named = SavedPolicy.parse(os.fspath(run))
    opened, stage = Run(named.path), named.selector
    experiment = Experiment.model_validate(opened.experiment)
    if not experiment.network.messages:
        raise InputError(
            f"The seats of {opened.path} send no messages. Train with --set network.messages=32."
        )
    if not opened.stages:
        raise InputError(f"{opened.path} has not trained yet.")
    if stage is not None and stage not in opened.stages:
        raise InputError(f"{opened.path} has trained no stage '{stage}'. {suggest(stage, opened.stages)}")
    if stored_policy(opened).header.mixture:
        raise InputError(f"{opened.path} delivers a mixture. This needs one learner for all the teams.")
    user_files.allow(opened.path, experiment.references(), opened.path, trust)
    limit_compiled_code()
    return opened, experiment, stage


def _ends_up_to(run: Run, stage: str | None) -> dict[str, int]:
    ends = run.stages
    return {name: steps for name, steps in ends.items() if stage is None or steps <= ends[stage]}


def _policy(name: str, game: Game) -> Policy:
    """Load a policy of a run that is trusted, for its own game or a variant that it fits."""
    reference = SavedPolicy.parse(name)
    return reference.player(game, reference.load(trust=True), transfer=True)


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

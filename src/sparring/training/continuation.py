"""Where a resume starts from, how far it is to go, and what it keeps when the rules have changed."""

import logging

import numpy as np

from sparring.errors import InputError, suggest
from sparring.runs.checkpoints import SHARED, Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import LearnerRecord, Member, Position, RunState
from sparring.training.config.experiment import Experiment

logger = logging.getLogger("sparring")

_RUN_OUT = 1e-5
"""A learning rate has run out at this share of its first value."""
_RESULTS = ("matchmaking/points", "matchmaking/games", "matchmaking/quality")


def starting_point(
    folder: RunFolder, experiment: Experiment, stage: str | None, total: int | None, *, branching: bool
) -> tuple[Checkpoint | None, bool]:
    """Give the checkpoint, aimed at its new total, and whether there is anything left to train."""
    latest = folder.checkpoint()
    if latest is None and (branching or stage):
        raise InputError(f"{folder.path} has no checkpoint yet. Resume it without --out and --stage.")
    if latest is None:
        return None, True
    ahead = 0 if stage is None else _stages_ahead(folder, experiment, latest.state.position, stage)
    checkpoint = latest if stage is None or ahead > 0 else folder.stage(stage, latest)
    position = checkpoint.state.position
    if position.finished if total is None else total <= position.steps:
        what = f"Stage {stage} of {folder.path}" if stage and ahead <= 0 else folder.path
        logger.warning(
            "%s has already reached %s steps. For more, give a larger total with --steps.",
            what,
            f"{position.steps:,}",
        )
        return checkpoint, False
    if position.steps < latest.state.position.steps and not branching:
        raise InputError(
            f"{folder.path} has gone on past stage {stage}. Add --out DIR to branch a copy from there."
        )
    if total is not None:
        _stretch_schedules(position, experiment, total)
        position.budget, position.finished = total, False
        in_last_stage = position.stage == len(experiment.stages) - 1
        if stage is not None or (in_last_stage and (position.stage_over or position.stage_end)):
            position.stage_over, position.stage_end = False, total
    if ahead > 0:
        position.stage_over = True
        position.stage_end = None if stage == experiment.stages[-1].name else total
    return checkpoint, True


def unmeasured(checkpoint: Checkpoint, experiment: Experiment) -> Checkpoint:
    """Drop the ratings, payoffs, results and games in progress, which were of the old rules."""
    old, initial_elo = checkpoint.state, experiment.evaluation.initial_elo
    state = RunState(
        position=old.position,
        learners={
            name: LearnerRecord(
                header=each.header, teams=each.teams, steps=each.steps, games=each.games, elo=initial_elo
            )
            for name, each in old.learners.items()
        },
        members=[
            Member(
                **each.model_dump(include={"number", "learner", "side", "steps", "sha256"}), elo=initial_elo
            )
            for each in old.members
        ],
        guest_elo=dict.fromkeys(old.guest_elo, initial_elo),
        mixture=old.mixture,
        lessons=old.lessons,
        hardware=old.hardware,
    )
    tensors = {}  # PSRO's state comes from the payoffs, and goes with them. A user's scheme keeps its own.
    for name, array in checkpoint.tensors.items():
        owner, _, part = name.partition("/")
        is_measured = part.startswith("payoffs/") or experiment.scheme.responds
        if not (is_measured if owner == SHARED else part.startswith("learner/games.")):
            tensors[name] = np.zeros_like(array) if part in _RESULTS else array
    return Checkpoint(state, tensors)


def _stretch_schedules(position: Position, experiment: Experiment, total: int) -> None:
    """The schedules go on as if the run had had the larger total from its start."""
    if total <= (position.horizon or int(experiment.steps)):
        return
    position.horizon = total
    rate = getattr(experiment.training, "learning_rate", None)
    if rate is None or rate.over == 1 or experiment.scheme.responds:
        return
    if rate.at(position.steps / total) < _RUN_OUT * rate.start:
        raise InputError(
            f"The learning rate runs out after {rate.over:.0%} of the total, so with --steps {total} the run "
            f"would learn nothing more. Give a total well above {position.steps / rate.over:,.0f}."
        )


def _stages_ahead(folder: RunFolder, experiment: Experiment, position: Position, stage: str) -> int:
    """Give 1 for the run's next stage, 0 for its present one, and less for an earlier one."""
    names = [each.name for each in experiment.stages]
    if stage not in names:
        raise InputError(f"{folder.path} has no stage '{stage}'. {suggest(stage, names)}")
    if (ahead := names.index(stage) - position.stage) > 1:
        following = names[position.stage + 1]
        raise InputError(f"{folder.path} has not reached stage {following}, which comes before {stage}.")
    return ahead

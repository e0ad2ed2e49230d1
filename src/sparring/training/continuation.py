"""Where a resume starts from, and how far it is to go."""

import logging

from sparring.errors import InputError, suggest
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import ANSWER, RunFolder
from sparring.runs.records import Position
from sparring.training.settings import Experiment

logger = logging.getLogger("sparring")


def starting_point(
    folder: RunFolder, experiment: Experiment, stage: str | None, total: int | None, *, branching: bool
) -> tuple[Checkpoint | None, bool]:
    """The checkpoint, aimed at its new total, and whether there is anything left to train."""
    latest = folder.checkpoint()
    if latest is None and (folder.path / ANSWER).exists():
        raise InputError(
            f"The checkpoints of {folder.path} are gone. "
            f"A new run can start from its policy, with --set start_from={folder.path / ANSWER}"
        )
    if latest is None and (branching or stage):
        raise InputError(f"{folder.path} has no checkpoint yet. Resume it without --out and --stage.")
    if latest is None:
        return None, True
    checkpoint = latest if stage is None else _end_of_stage(folder, experiment, latest, stage)
    position = checkpoint.state.position
    if position.finished if total is None else total <= position.steps:
        what = f"Stage {stage} of {folder.path}" if stage else folder.path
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
        _mention_standstill(experiment, total)
        _extend(
            position,
            total,
            within_stage=stage is not None,
            in_last_stage=position.stage == len(experiment.stages) - 1,
        )
    return checkpoint, True


def _mention_standstill(experiment: Experiment, total: int) -> None:
    rate = getattr(experiment.training, "learning_rate", None)
    if rate is not None and rate.end == 0 < rate.start and total > int(experiment.steps):
        logger.warning(
            "The learning rate is 0 from step %s on. To learn more, train anew with start_from.",
            f"{experiment.steps:,}",
        )


def _extend(position: Position, total: int, *, within_stage: bool, in_last_stage: bool) -> None:
    position.budget, position.finished = total, False
    if within_stage or (in_last_stage and (position.stage_over or position.stage_end)):
        position.stage_over, position.stage_end = False, total


def _end_of_stage(folder: RunFolder, experiment: Experiment, latest: Checkpoint, stage: str) -> Checkpoint:
    """The checkpoint at the stage's end, or the latest if the run is still in it."""
    names = [each.name for each in experiment.stages]
    if stage not in names:
        raise InputError(f"{folder.path} has no stage '{stage}'. {suggest(stage, names)}")
    if names.index(stage) > latest.state.position.stage:
        raise InputError(f"{folder.path} has not reached stage {stage}. Resume it without --stage.")
    return latest if stage == latest.state.position.stage_name else Checkpoint.read(folder.stage_path(stage))

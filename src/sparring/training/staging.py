"""When a stage ends, and the next begins."""

from collections.abc import Mapping, Sequence

from sparring.runs.records import Position
from sparring.training.config.stages import Stage


def ends(position: Position, stages: Sequence[Stage], evaluation: Mapping[str, Mapping[str, float]]) -> bool:
    """`evaluation` holds each learner's metrics, if they have just been measured."""
    settings = stages[position.stage].settings
    if position.stage_end is not None:
        return position.steps >= position.stage_end
    ratings = [row["rating"] for row in evaluation.values() if "rating" in row]
    if settings.rating is not None and ratings and min(ratings) >= settings.rating:
        return True
    if position.stage == len(stages) - 1:
        return position.steps >= position.budget
    return settings.steps is not None and position.steps - position.stage_start >= settings.steps


def advance(position: Position, stages: Sequence[Stage]) -> bool:
    """Enter the next stage if this one is over. It waits until now, so that a checkpoint can mark the end."""
    if not position.stage_over:
        return False
    position.stage, position.stage_start = position.stage + 1, position.steps
    position.stage_over, position.stage_end = False, None
    position.stage_name = stages[position.stage].settings.name
    return True

"""A control makes a comparison fair. It is one stage of a run, trained again with one change.

Cutting the links of a team that has learned to rely on them overstates what messages are worth, and beating
the liar that a team has met says little about the next one.
"""

from typing import NamedTuple

from sparring.comms.conditions import Roles, attacks, defends
from sparring.errors import InputError
from sparring.games.spec import SELF_INTERESTED, GameSpec
from sparring.runs.run import Run
from sparring.training.config.experiment import Experiment, StageSettings


class Control(NamedTuple):
    stage: StageSettings
    source: str | None
    """The stage whose last policy it starts from."""
    condition: str | None = None
    """The condition that it is trained and evaluated in. None stands for all of them."""

    def experiment(self, original: Experiment, run: Run) -> Experiment:
        learners, start = original.learners, original.start_from
        if self.source is not None:
            start = f"{run.path.resolve()}@{self.source}"
            learners = {name: each.replace(start_from=start) for name, each in learners.items()}
        return original.replace(
            stages=(self.stage,), steps=self.stage.steps, start_from=start, learners=learners
        ).replace(callbacks=(), loggers=())


def silent_controls(
    experiment: Experiment, spec: GameSpec, ends: dict[str, int], rivals: Roles
) -> dict[str, Control]:
    """Repeat the first stage with nobody heard, and the first attack, if any, with the attacker mute."""
    stages = _as_trained(experiment, ends)
    everyone = tuple(role.name for role in spec.roles)
    found = {"control": Control(stages[0].replace(silent=everyone), None, "off")}
    if first := next((index for index, stage in enumerate(stages) if attacks(stage, rivals)), None):
        mute = stages[first].replace(silent=rivals)
        found["mute_rival"] = Control(mute, stages[first - 1].name, "muted")
    return found


def fresh_attack(experiment: Experiment, ends: dict[str, int], rivals: Roles) -> dict[str, Control]:
    """Train a new attacker on the latest cooperators, for as long as any attack was meant to last."""
    stages = _as_trained(experiment, ends)
    planned = [stage for stage in (*experiment.stages, *stages) if attacks(stage, rivals)]
    defended = [stage.name for stage in stages if defends(stage, rivals)]
    if not (planned and defended):
        raise InputError(
            f"--attack needs a run that has trained its cooperators, and has a stage with "
            f"`train: [{', '.join(rivals) or SELF_INTERESTED}]` to copy."
        )
    steps = max(stage.steps or 0 for stage in planned) or int(experiment.steps)
    attack = planned[0].replace(steps=steps, rating=None, fresh=rivals, silent=())
    return {"attack": Control(attack, defended[-1])}


def _as_trained(experiment: Experiment, ends: dict[str, int]) -> list[StageSettings]:
    """List the stages so far, each with the steps that it really took."""
    reached = zip(experiment.stages[: len(ends)], [0, *ends.values()], strict=False)
    return [stage.replace(steps=ends[stage.name] - start, rating=None) for stage, start in reached]

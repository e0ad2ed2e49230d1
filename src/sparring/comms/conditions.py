"""Who can hear whom in an evaluation, and what each stage of a run is about."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from sparring.games.catalog import Game, make_game
from sparring.games.spec import COOPERATIVE, SELF_INTERESTED
from sparring.playing.players import Players
from sparring.playing.roster import gather
from sparring.policies.bots import RandomBot, ScriptedBot
from sparring.policies.neural import Policy
from sparring.training.settings import Experiment, StageSettings
from sparring.training.stages import wiring

POLICY, BASELINE = 1, 2
"""Their numbers among a condition's players."""
_ABSENT: dict[str, Any] = {"presence": 0}


class Condition(NamedTuple):
    game: Game
    wiring: np.ndarray

    def players(self, policy: Policy) -> Players:
        """The policy and the baseline together, so that every condition runs one compiled program."""
        baseline = ScriptedBot() if hasattr(self.game, "scripted") else RandomBot()
        players = gather([policy, baseline], self.game.spec.num_teams).players
        return dataclasses.replace(players, wiring=self.wiring)


def attacks(stage: StageSettings) -> bool:
    return stage.train == (SELF_INTERESTED,)


def defends(stage: StageSettings) -> bool:
    return stage.train is None or COOPERATIVE in stage.train


def conditions(experiment: Experiment, stage: StageSettings) -> dict[str, Condition]:
    """Those that a stage is scored in, on the experiment's own game: a stage's `args` are aids to training.

    `off` cuts the self-interested both ways or, where there are none, everybody.
    """
    game = make_game(experiment.game, **(_ABSENT if _is_alone(stage) else {}))
    spec, on = game.spec, wiring(game.spec, ())
    if _is_alone(stage) or not spec.seats_of(SELF_INTERESTED):
        everybody = [role.name for role in spec.roles]
        return {"on": Condition(game, on), "off": Condition(game, wiring(spec, everybody))}
    rival = [SELF_INTERESTED]
    wirings = {"on": on, "off": wiring(spec, rival, deaf=rival), "muted": wiring(spec, rival)}
    found = {name: Condition(game, wired) for name, wired in wirings.items()}
    if defends(stage) and any(map(_is_alone, experiment.stages)):
        found["alone"] = Condition(make_game(experiment.game, **_ABSENT), on)
    return found


def _is_alone(stage: StageSettings) -> bool:
    return stage.args.get("presence") == 0

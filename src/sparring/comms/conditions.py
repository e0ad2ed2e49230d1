"""Who can hear whom in an evaluation, and what each stage of a run is about."""

import dataclasses
from typing import Any

import numpy as np

from sparring.games.catalog import Game, make_game
from sparring.games.spec import COOPERATIVE, SELF_INTERESTED, GameSpec
from sparring.playing.players import Players
from sparring.playing.roster import gather
from sparring.policies.bots import RandomBot, ScriptedBot
from sparring.policies.neural import Policy
from sparring.training.settings import Experiment, StageSettings
from sparring.training.stages import wiring

POLICY, BASELINE = 1, 2
"""Their numbers in `players`."""


def is_contested(spec: GameSpec, stage: StageSettings) -> bool:
    """Whether any self-interested agent takes part."""
    return bool(spec.seats_of(SELF_INTERESTED)) and stage.args.get("presence") != 0


def attacks(stage: StageSettings) -> bool:
    return stage.train == (SELF_INTERESTED,)


def defends(stage: StageSettings) -> bool:
    return stage.train is None or COOPERATIVE in stage.train


def conditions(spec: GameSpec, contested: bool) -> dict[str, np.ndarray]:
    """Their wirings. `off` cuts the self-interested both ways or, where there are none, everybody."""
    cut = [SELF_INTERESTED] if contested else [role.name for role in spec.roles]
    found = {"on": wiring(spec, ()), "off": wiring(spec, cut, deaf=cut)}
    return found | {"muted": wiring(spec, cut)} if contested else found


def game_for(experiment: Experiment, stage: StageSettings) -> Game:
    """The experiment's own game, since a stage's `args` are aids to training. Only absence carries over."""
    args: dict[str, Any] = {"presence": 0} if stage.args.get("presence") == 0 else {}
    return make_game(experiment.game, **args)


def players(game: Game, policy: Policy, wired: np.ndarray) -> Players:
    """The policy and the baseline together, so that every condition runs one compiled program."""
    baseline = ScriptedBot() if hasattr(game, "scripted") else RandomBot()
    return dataclasses.replace(gather([policy, baseline], game.spec.num_teams).players, wiring=wired)

"""A condition says who can hear whom in an evaluation. Each stage of a run is scored in several."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from sparring.errors import InputError, suggest
from sparring.games.abilities import abilities
from sparring.games.catalog import Game, make_game
from sparring.games.spec import SELF_INTERESTED
from sparring.playing.players import Players, Slot
from sparring.playing.seating import gather
from sparring.policies.bots import RandomBot, ScriptedBot
from sparring.policies.neural import Policy
from sparring.training.config.experiment import Experiment, StageSettings
from sparring.training.config.stages import wiring

POLICY, BASELINE = Slot(1), Slot(2)
"""The slots that they have among a condition's players."""
_ABSENT: dict[str, Any] = {"presence": 0}
_NOBODY = "none"

Roles = tuple[str, ...]


class Condition(NamedTuple):
    game: Game
    wiring: np.ndarray

    def players(self, policy: Policy) -> Players:
        """Load the policy and the baseline together, so that every condition runs one compiled program."""
        baseline = ScriptedBot() if abilities(self.game).scripted else RandomBot()
        players = gather([policy, baseline], self.game.spec.num_teams).players
        return Players(dataclasses.replace(players.networks, wiring=self.wiring), players.bots)


def attackers(experiment: Experiment, game: Game, named: str | None = None) -> Roles:
    """Find the self-interested roles: the one named, or else those that the game or the stages show."""
    spec, roles = game.spec, [role.name for role in game.spec.roles]
    if named is not None:
        if named not in (*roles, _NOBODY):
            raise InputError(f"--attacker: there is no role '{named}'. {suggest(named, [*roles, _NOBODY])}")
        return (named,) if named in roles else ()
    if SELF_INTERESTED in roles:
        return (SELF_INTERESTED,)
    messages = experiment.network.messages
    crosses = abilities(game).graph or (messages is not None and messages.links == "everyone")
    if spec.num_teams == 1 or len(roles) == 1 or not crosses:
        return ()
    # A study first trains one team alone, and later the rest of the roles against it.
    first, *later = (set(stage.train or roles) for stage in experiment.stages)
    others = set(roles) - first
    if others in later and any(first == spec.roles_of([team]) for team in range(spec.num_teams)):
        return tuple(role for role in roles if role in others)
    raise InputError(
        f"In {spec.name}, messages cross between teams, and no role is called {SELF_INTERESTED}. Say whose "
        f"messages `off` cuts with --attacker ROLE, one of {', '.join(roles)}, or with --attacker {_NOBODY}."
    )


def attacks(stage: StageSettings, rivals: Roles) -> bool:
    return bool(rivals) and set(stage.train or ()) == set(rivals)


def defends(stage: StageSettings, rivals: Roles) -> bool:
    return stage.train is None or not set(stage.train) <= set(rivals)


def conditions(experiment: Experiment, stage: StageSettings, rivals: Roles) -> dict[str, Condition]:
    """List a stage's conditions, on the experiment's own game: a stage's `args` are aids to training.

    `off` cuts the `rivals` both ways or, where there are none, everybody.
    """
    game = make_game(experiment.game, **(_ABSENT if _is_alone(stage) else {}))
    spec, on = game.spec, wiring(game.spec, ())
    if _is_alone(stage) or not rivals:
        everybody = [role.name for role in spec.roles]
        return {"on": Condition(game, on), "off": Condition(game, wiring(spec, everybody))}
    wirings = {"on": on, "off": wiring(spec, rivals, deaf=rivals), "muted": wiring(spec, rivals)}
    found = {name: Condition(game, wired) for name, wired in wirings.items()}
    if defends(stage, rivals) and any(map(_is_alone, experiment.stages)):
        found["alone"] = Condition(make_game(experiment.game, **_ABSENT), on)
    return found


def _is_alone(stage: StageSettings) -> bool:
    return stage.args.get("presence") == 0

"""What GAME and POLICY can be."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring import plugins
from sparring.errors import InputError
from sparring.experiments.loading import load_experiment
from sparring.experiments.sources import game_section
from sparring.games.catalog import Game, make_game
from sparring.games.settings import GameSettings
from sparring.playing.roster import Entrant
from sparring.policies.bots import make_bot
from sparring.policies.files import require_playable
from sparring.policies.names import is_bot_name
from sparring.policies.neural import Policy, restore_policy
from sparring.runs.run import Run, read_policy
from sparring.training.runtime import prepare_process

GameLike = str | os.PathLike[str] | Game
PolicyLike = str | os.PathLike[str] | Policy


def load_policy(policy: str | os.PathLike[str], *, trust: bool = False) -> Policy:
    """Open a policy file, a run's answer, `RUN@N`, `RUN@best` or `RUN@LEARNER`.

    `trust` allows a policy whose network is the user's own to import that code.
    """
    reference = os.fspath(policy)
    if is_bot_name(reference) and not Path(reference).exists():
        raise InputError(f"{reference} is a bot, which has no weights. Pass its name to match or tournament.")
    return restore_policy(read_policy(reference), reference, trust=trust)


def open_game(game: GameLike, args: Mapping[str, Any] | None, trust: bool) -> Game:
    prepare_process()
    return (
        game
        if not (args or isinstance(game, str | os.PathLike))
        else make_game(game_settings(game, args, trust))
    )


def game_settings(game: GameLike, args: Mapping[str, Any] | None, trust: bool) -> GameSettings:
    """Of a game by name, or of the one that a payoff table, an experiment file or a run describes."""
    if not isinstance(game, str | os.PathLike):
        raise InputError("This needs the game's name, and not a game that is already made.")
    text = os.fspath(game)
    if (section := game_section(text)) is not None:
        settings = GameSettings(**section)
    elif Path(text).is_dir():
        settings = GameSettings(**Run(text).experiment["game"])
        plugins.require_trust([settings.name], text, trust)
    else:
        settings = (
            load_experiment(text, trust=trust)[0].game if Path(text).is_file() else GameSettings(name=text)
        )
    return settings.replace(args=settings.args | dict(args or {}))


def open_entrant(policy: PolicyLike, game: Game, trust: bool) -> Entrant:
    """A bot's name means the bot. A folder of that name can be given as `./random`."""
    if isinstance(policy, str) and is_bot_name(policy):
        return make_bot(policy, game)
    opened = policy if isinstance(policy, Policy) else load_policy(policy, trust=trust)
    require_playable(opened.name, opened.header, game.spec)
    return opened

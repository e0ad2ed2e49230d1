"""This module opens whatever a verb is given as its GAME and its POLICY arguments."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from sparring import plugins
from sparring.compiling import limit_compiled_code
from sparring.errors import InputError
from sparring.experiments.loading import load_experiment
from sparring.experiments.sources import game_section
from sparring.games.catalog import Game, anchored, is_compiled, is_game_name, is_open, make_game, settings_of
from sparring.games.settings import GameSettings
from sparring.games.variant import as_trained, require_same_factory
from sparring.objects.registry import Objects, drop_stale_programs
from sparring.playing.seating import Player
from sparring.policies.names import is_bot_name, is_search_name, is_transfer_name
from sparring.policies.neural import Policy
from sparring.runs import user_files
from sparring.runs.policies import PolicyReference, SavedPolicy, fitted, parse_policy
from sparring.runs.run import Run

GameLike = str | os.PathLike[str] | Game | object
"""A name, a file or a run, or else a game's class, its factory or an instance."""
PolicyLike = str | os.PathLike[str] | Policy | object
"""A name, a file, a run or an open policy, or else a bot's class, function or instance."""


def load_policy(policy: str | os.PathLike[str], *, trust: bool = False, objects: Objects = ()) -> Policy:
    """Open a policy file, a run's answer, `RUN@N`, `RUN@best` or `RUN@LEARNER`.

    `trust` allows a policy whose network is the user's own to import that code. If that trunk was given
    directly, as a Python object, a new process must give it again in `objects`.
    """
    reference = os.fspath(policy)
    if (is_search_name(reference) or is_transfer_name(reference)) and not Path(reference).exists():
        raise InputError(
            f"{reference} needs a game, as in match. Only the policy alone can be loaded or exported."
        )
    if is_bot_name(reference) and not Path(reference).exists():
        raise InputError(f"{reference} is a bot, which has no weights. Pass its name to match or tournament.")
    return SavedPolicy.parse(reference).load(trust, objects)


class Contest(NamedTuple):
    """A game, and the policies and bots that are to play it."""

    game: Game
    players: list[Player]
    settings: GameSettings | None
    """The game's settings, or None if it was already open."""


def open_contest(
    game: GameLike, policies: Sequence[PolicyLike], args: Mapping[str, Any] | None, trust: bool, seed: int = 0
) -> Contest:
    """A game's bare name stands for the game as the policies were trained on it. `seed` is for an engine."""
    limit_compiled_code()
    named = [each if isinstance(each, Policy | PolicyReference) else parse_policy(each) for each in policies]
    loaded: list[Any] = [each if isinstance(each, Policy) else each.load(trust) for each in named]
    trained = [each for each in loaded if each is not None]
    # A policy that is transferred has a say in the game only if no other has.
    at_home = [
        each for each, name in zip(loaded, named, strict=True) if each and not is_transfer_name(name.name)
    ]
    variants = {each.name: each.header.variant for each in at_home or trained if each.header.variant}
    settings = None
    if args or not is_open(game):
        settings = game_settings(game, args, trust)
        if not isinstance(game, str | os.PathLike) or (isinstance(game, str) and is_game_name(game)):
            settings = as_trained(anchored(settings, Path()), variants)
    elif is_compiled(game):
        drop_stale_programs(game)
    opened = cast(Game, game) if settings is None else make_game(settings.seeded(seed))
    players = [
        fitted(each, opened) if isinstance(each, Policy) else each.player(opened, policy)
        for each, policy in zip(named, loaded, strict=True)
    ]
    if settings is not None:
        for policy in trained:
            require_same_factory(policy.name, policy.header.variant, settings)
    return Contest(opened, players, settings)


def game_settings(game: GameLike, args: Mapping[str, Any] | None, trust: bool) -> GameSettings:
    """Give the settings of a game, or of the one that a payoff table, an experiment file or a run describes.

    Of an experiment's stages the last one counts, and of a run's the last that it has reached.
    """
    if not isinstance(game, str | os.PathLike):
        return settings_of(game).with_args(args or {})
    text = os.fspath(game)
    if (section := game_section(text)) is not None:
        settings = GameSettings(**section)
        plugins.seek(settings.name, Path())
    elif Path(text).is_dir():
        settings = Run(text).game()
        user_files.allow(Path(text), [settings.name], text, trust)
    elif Path(text).is_file():
        experiment = load_experiment(text, trust=trust)[0]
        settings = experiment.game.with_args(experiment.stages[-1].args if experiment.stages else {})
    else:
        settings = GameSettings(name=text)
    return settings.with_args(args or {})

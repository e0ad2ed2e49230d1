"""`check`."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from sparring.api.arguments import whole_number
from sparring.api.opening import GameLike, open_game
from sparring.api.sweeping import check_sweep, is_sweep
from sparring.api.training import set_up
from sparring.errors import InputError
from sparring.experiments.sources import game_section
from sparring.games.checker import GameReport, check_game


def check(
    target: GameLike | Mapping[str, Any],
    *,
    game: str | None = None,
    behavior: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    games: int | str = 1000,
    seed: int = 0,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> GameReport | dict[str, Any]:
    """Play a game at random and report its faults, or resolve an experiment without training it.

    A name that is both a game and a preset means the game, unless `game` or `overrides` is given.
    For an ML-Agents file, the experiment has the further key `notes`.
    For a sweep it gives the settings by index, and for a cluster file the flags of `sbatch`.
    """
    if not game_args and is_sweep(target, overrides):
        return check_sweep(target, overrides or {}, game, behavior, trust)
    named = isinstance(target, str | os.PathLike)
    is_experiment = game_section(os.fspath(target)) is None if named else isinstance(target, Mapping)  # type: ignore[arg-type]
    if is_experiment or game or behavior or overrides:
        if game_args or not (named or is_experiment):
            raise InputError("Give an experiment's game its arguments with --set game.args.KEY=VALUE.")
        setup, origin = set_up(target, overrides, game=game, behavior=behavior, trust=trust, warn=False)  # type: ignore[arg-type]
        notes = {} if origin.notes is None else {"notes": [asdict(note) for note in origin.notes]}
        return setup.experiment.model_dump(mode="json") | notes
    games, seed = whole_number("games", games, 1), whole_number("seed", seed, 0)
    return check_game(open_game(target, game_args, trust), games, seed)  # type: ignore[arg-type]

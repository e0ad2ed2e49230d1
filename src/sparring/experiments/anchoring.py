"""Anchoring makes an experiment mean the same from any folder, and however its names were spelt."""

import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from sparring import plugins
from sparring.demonstrations.sources import files_in
from sparring.errors import SettingError, blaming
from sparring.experiments.parsing import unquoted
from sparring.experiments.sources import Origin, game_section
from sparring.games import catalog
from sparring.games.settings import GameSettings
from sparring.settings import fold
from sparring.training.config.experiment import Experiment, Reference


def anchored(experiment: Experiment, origin: Origin, settled: Container[str] = ()) -> Experiment:
    """Make the paths of code and policies absolute, so that the run resumes from any folder.

    The `settled` references are a stored run's. They stay as they are, though their files may have moved.
    """
    game = experiment.game
    if game.name in catalog.BUILT_IN or game.name not in settled:
        with blaming("game"):
            game = anchored_game(game, origin)
    stages = list(experiment.stages)
    for index, stage in enumerate(stages if game.name in catalog.BUILT_IN else ()):
        with blaming(key := f"stages.{index}.args"):
            stages[index] = stage.replace(args=_built_in_args(game.name, stage.args, key, origin))
    found = experiment.with_references(
        lambda each: each.name if each.name in settled else _anchor(each, origin)
    )
    if len(found.opponents.fixed) < len(experiment.opponents.fixed):
        raise SettingError("opponents.fixed", "two of these name the same opponent. Keep one.")
    if found.imitation:
        with blaming("imitation.files"):
            found = found.replace(
                imitation=found.imitation.replace(files=_files(found.imitation.files, origin))
            )
    return found.amended(game=game, stages=tuple(stages))


def anchored_game(game: GameSettings, origin: Origin) -> GameSettings:
    if not catalog.is_game_name(game.name) and game_section(game.name):
        game = game.replace(name="matrix", args={"payoffs": game.name} | game.args)
    if (name := fold(game.name)) in catalog.BUILT_IN:
        return game.replace(name=name, args=_built_in_args(name, game.args, "game.args", origin))
    seek_code(game.name, origin)
    return catalog.anchored(game, *_folders(game.name, origin))


def seek_code(reference: str, origin: Origin) -> None:
    """Let a reference's modules be found beside the experiment. A run's folder holds none of the user's."""
    if origin.run is None:
        plugins.seek(reference, *_folders(reference, origin))
    elif reference in origin.typed:
        plugins.seek(reference, Path())


def anchored_code(reference: str, origin: Origin) -> str:
    """Spell a reference to code as `anchored` does."""
    return catalog.anchored(GameSettings(name=reference), *_folders(reference, origin)).name


def _built_in_args(game: str, args: Mapping[str, Any], key: str, origin: Origin) -> dict[str, Any]:
    """Give a built-in game's arguments one spelling, so that a sweep knows the setting again."""
    if len(set(map(fold, args))) < len(args):
        return dict(args)  # The game names the two that clash.
    spelt = {}
    for name, value in args.items():
        from_flag = origin.document.where([*key.split("."), name]).startswith("--")
        folder = Path() if from_flag or not isinstance(value, str) else _folder_of(value, origin)
        with_table_read = catalog.anchored(GameSettings(name=game, args={name: value}), folder)
        spelt[fold(name)] = _word_or_number(with_table_read.args[name])
    return spelt


def _word_or_number(value: Any) -> Any:
    if isinstance(value, str) and value.strip():
        value = unquoted(value.strip())
    return fold(value) if isinstance(value, str) else value


def _anchor(reference: Reference, origin: Origin) -> str:
    folders = _folders(reference.name, origin)
    with blaming(reference.key):
        seek_code(reference.name, origin)
        policy = reference.policy
        return plugins.anchor(reference.name, *folders) if policy is None else policy.anchored(folders)


def _files(names: tuple[str, ...], origin: Origin) -> tuple[str, ...]:
    """List each file of decisions once, or its games could be both fitted and held out."""
    files = []
    for name in names:
        places = [folder / Path(name).expanduser() for folder in _folders(name, origin)]
        files += files_in(next(filter(os.path.exists, places), places[0]).resolve())
    return tuple(dict.fromkeys(map(str, files)))


def _folders(reference: str, origin: Origin) -> tuple[Path, Path]:
    """Return where to seek a name: first the current folder if the user typed it, or else the file's."""
    return (Path(), origin.folder) if reference in origin.typed else (origin.folder, Path())


def _folder_of(file: str, origin: Origin) -> Path:
    """Choose the experiment's folder, unless only the current one has the file."""
    return Path() if os.path.exists(file) and not os.path.exists(origin.folder / file) else origin.folder  # noqa: PTH110

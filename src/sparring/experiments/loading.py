"""From a source and its overrides to a validated experiment."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring import plugins
from sparring.errors import InputError, SettingError, blaming
from sparring.experiments.sources import Origin, Source, game_section, open_source
from sparring.experiments.validation import validate
from sparring.games import catalog
from sparring.runs.folder import RunFolder
from sparring.runs.run import split_reference
from sparring.training.settings import Experiment, Reference


def load_experiment(
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    game: str | None = None,
    behavior: str | None = None,
    seed: Any = None,
    steps: Any = None,
    trust: bool = False,
) -> tuple[Experiment, Origin]:
    """`game` replaces the whole section; then the dotted `overrides` apply; then `seed` and `steps`."""
    origin = open_source(source)
    if behavior is not None:
        raise InputError(f"--behavior is for ML-Agents files, and {origin.document.source} is not one.")
    document = origin.document
    if game is not None:
        if origin.is_preset:  # Its bots may be its own game's.
            document = document.with_override("evaluation.bots", "auto", f"--game {game}")
        document = document.with_override("game", game_section(game) or {"name": game}, f"--game {game}")
    for key, value in (overrides or {}).items():
        document = document.with_override(key, value, f"--set {key}={value}")
    for key, value in (("seed", seed), ("steps", steps)):
        if value is not None:
            document = document.with_override(key, value, f"--{key} {value}")
    origin = replace(origin, document=document)
    experiment = validate(Experiment, document)
    with located(origin):
        experiment = _anchored(experiment, origin)
    if origin.document.source == str(origin.folder / "experiment.yaml") and RunFolder(origin.folder).exists:
        plugins.require_trust(experiment.references(), origin.document.source, trust)  # It is part of a run.
    return experiment, origin


@contextmanager
def located(origin: Origin) -> Iterator[None]:
    """Add the file and the line to an error about a setting."""
    try:
        yield
    except SettingError as error:
        where = origin.document.where(error.key.split("."))
        named_alone = (
            error.key == "game" and list(origin.document.data) == ["game"] and ", line " not in where
        )
        raise InputError(error.problem if named_alone else f"{where}: {error}") from error


def _anchored(experiment: Experiment, origin: Origin) -> Experiment:
    """Make the paths of code and policies absolute, so that the run resumes from any folder."""

    def folder_of(reference: str) -> Path:
        file = reference.removeprefix(plugins.PREFIX).rpartition(":")[0]
        return origin.folder if (origin.folder / file).exists() or not Path(file).exists() else Path()

    def anchor(reference: Reference) -> str:
        if reference.stored:
            places = [folder / Path(reference.name).expanduser() for folder in (origin.folder, Path())]
            found = [place for place in places if split_reference(str(place))[0].exists()]
            return str(found[0].absolute()) if found else reference.name
        with blaming(reference.key):
            return plugins.anchor(reference.name, folder_of(reference.name))

    game = experiment.game
    from_flag = origin.document.where(["game", "args", "payoffs"]).startswith("--")
    with blaming("game"):
        game = catalog.anchored(
            game,
            folder_of(game.name)
            if game.name.startswith(plugins.PREFIX)
            else Path()
            if from_flag
            else origin.folder,
        )
    return experiment.with_references(anchor).replace(game=game)

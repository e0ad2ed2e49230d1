"""The flags of `mlagents-learn` are keys of its file, and a flag that is given replaces the file's value."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.experiments.documents import Document, read_document
from sparring.experiments.ml_agents.behaviors import is_ml_agents, read_file
from sparring.experiments.ml_agents.settings import EnvSettings, FileSettings, PlayerSettings, RunSettings
from sparring.experiments.sources import Origin
from sparring.experiments.trust import require_allowed
from sparring.settings import Settings, fold

_SECTIONS: dict[str, type[Settings]] = {
    "env_settings": EnvSettings,
    "engine_settings": PlayerSettings,
    "checkpoint_settings": RunSettings,
}
_KEYS = {key: f"{section}.{key}" for section, model in _SECTIONS.items() for key in model.model_fields}
_KEYS["env"] = _KEYS.pop("env_path")


@dataclass(frozen=True)
class Command:
    """A command is a file with its flags, split into what to train, on which game, and where."""

    origin: Origin
    """This is the file, without the keys that the other fields hold."""
    game: str
    run: RunSettings


def read_command(config: str | os.PathLike[str] | None, flags: Mapping[str, Any], trust: bool) -> Command:
    """Read a file, or ML-Agents' defaults if there is none. A flag that is None or false was not given."""
    origin = _opened(config)
    document = origin.document
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    for name, value in given.items():
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        document = document.with_override(_KEYS[name], value, f"--{name.replace('_', '-')}")
    file, _ = read_file(document)
    # A flag's word counts for more than the file's, and otherwise to resume comes first.
    run = file.checkpoint_settings
    resume = "resume" in given or ((run.resume or run.load_model) and "initialize_from" not in given)
    run = run.replace(resume=resume, initialize_from=None if resume else run.initialize_from)
    game = _game(file, origin, "env" in given or trust)
    return Command(replace(origin, document=_without_own_keys(document)), game, run)


def _opened(config: str | os.PathLike[str] | None) -> Origin:
    if config is None:
        return Origin(Document({"behaviors": {}}, "ML-Agents' defaults"), "learn", Path())
    path = Path(config).expanduser()
    document = read_document(path)
    if document.data and set(map(fold, document.data)) <= FileSettings.model_fields.keys() - {"behaviors"}:
        document = replace(document, data=document.data | {"behaviors": {}})
    if not is_ml_agents(document):
        raise InputError(
            f"{path} is no ML-Agents file. Train an experiment of Sparring's with `sparring train`."
        )
    return Origin(document, path.stem, path.parent, file=path)


def _game(file: FileSettings, origin: Origin, is_chosen: bool) -> str:
    """Name the build. As in ML-Agents, its path begins at the current folder."""
    if not (path := file.env_settings.env_path):
        return "unity:editor"
    name = f"unity:{Path(path).expanduser().absolute()}"
    require_allowed([name], origin, is_chosen)
    return name


def _without_own_keys(document: Document) -> Document:
    data = {key: value for key, value in document.data.items() if fold(key) != "checkpoint_settings"}
    for key in [key for key in data if fold(key) == "env_settings" and data[key]]:
        data[key] = {name: value for name, value in data[key].items() if fold(name) != "env_path"}
    return replace(
        document, data={key: value for key, value in data.items() if value or fold(key) not in _SECTIONS}
    )

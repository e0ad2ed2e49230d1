"""This module opens an EXPERIMENT, which may be a file, a preset, a dict or just a game."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from sparring import plugins
from sparring.errors import InputError, suggest
from sparring.experiments.documents import Document, read_document
from sparring.experiments.ml_agents.notes import Note
from sparring.games.catalog import BUILT_IN, is_compiled, is_game_name
from sparring.objects import registry
from sparring.runs.folder import EXPERIMENT, RunFolder
from sparring.settings import fold

Source = str | os.PathLike[str] | Mapping[str, Any] | object
"""A file, a preset, a dict, or a game by its name or as an object."""

_PRESETS = Path(__file__).parent / "presets"
_TABLES = (".csv", ".tsv")


@dataclass(frozen=True)
class Origin:
    document: Document
    name: str
    """The name for the run's folder."""
    folder: Path
    """Relative paths are looked for here first, and then in the current folder."""
    is_preset: bool = False
    notes: tuple[Note, ...] | None = None
    """A translation's notes on the keys that it could not keep as they are."""
    file: Path | None = None
    """The file that was read. None for a preset, a game's name or a dict, which are the user's own choice."""
    typed: frozenset[str] = frozenset()
    """Every text that the user gave beside the file, in a flag or an argument."""

    @property
    def run(self) -> RunFolder | None:
        """The run whose copy of its experiment this is, by whatever link it was reached."""
        places = (self.file, self.file.resolve()) if self.file else ()
        folders = (RunFolder(file.parent) for file in places if file.name.lower() == EXPERIMENT)
        return next((folder for folder in folders if folder.exists), None)

    def with_typed(self, *given: Any) -> "Origin":
        """Make a copy that takes the texts in these overrides, lists and names as the user's own choice."""
        return replace(self, typed=self.typed | frozenset(_texts(given)))


def presets() -> dict[str, str]:
    """Give each preset's name and the first line of its file."""
    texts = {file.stem: file.read_text(encoding="utf-8") for file in sorted(_PRESETS.glob("*.yaml"))}
    return {name: text.partition("\n")[0].removeprefix("# ") for name, text in texts.items()}


def game_section(game: str) -> dict[str, Any] | None:
    """Give the settings of a game's name or a payoff table, or None if the text is neither."""
    if is_game_name(game):
        return {"name": game}
    plugins.require_prefix(game)
    if Path(game).suffix.lower() in _TABLES:
        return {"name": "matrix", "args": {"payoffs": str(Path(game).expanduser().absolute())}}
    return None


def open_source(source: Source) -> Origin:
    """A preset's name wins over the game's, and a file with exactly that name wins over both."""
    if isinstance(source, Origin):
        return source
    if not isinstance(source, str | os.PathLike):
        data = with_references(source if isinstance(source, Mapping) else {"game": source})
        return Origin(Document.from_data(data, "The experiment"), "experiment", Path())
    text = os.fspath(source)
    path, game = Path(text).expanduser(), game_section(text)
    if _is_file(path) and path.suffix.lower() not in _TABLES:
        return Origin(read_document(path), path.stem, path.parent, file=path)
    if fold(text) in presets():
        preset = read_document(_PRESETS / f"{fold(text)}.yaml")
        document = Document.from_data(preset.data, f"The preset {fold(text)}")
        return Origin(document, fold(text), Path(), is_preset=True)
    if game is not None:
        name = path.stem if "args" in game else _short_name(text)
        return Origin(Document.from_data({"game": game}, text), name, Path())
    if (path / "manifest.json").is_file():
        raise InputError(
            f"{path} is a run. Continue it with `sparring resume`, or repeat it from its experiment.yaml."
        )
    if path.suffix or len(path.parts) > 1 or path.is_dir():
        read_document(path)  # Says what is wrong with the path.
    advice = suggest(text, {*presets(), *BUILT_IN})
    raise InputError(f"'{text}' is no file, preset or game. {advice} See `sparring list`.")


def with_references(value: Any, key: str = "") -> Any:
    """Put a reference in place of each object in an experiment or its overrides. `key` is where it stands."""
    if isinstance(value, Mapping):
        return {with_references(name): with_references(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list) or type(value) is tuple:
        return [with_references(item, key) for item in value]
    if not registry.is_object(value):
        return value
    if any(fold(part).endswith("args") for part in key.split(".")):
        return _as_argument(value, key[1:])
    return registry.refer(value) if is_compiled(value) else value.settings.model_dump(exclude_defaults=True)


def _as_argument(value: Any, key: str) -> Any:
    try:
        to_jsonable_python(value)
    except PydanticSerializationError:
        raise InputError(
            f"{key}: a run stores its arguments as JSON, which cannot hold {value!r}. "
            "Bind it to the factory with functools.partial."
        ) from None
    return value


def _short_name(game: str) -> str:
    """Name a game by its file, or else by the last part of its name."""
    if program := plugins.program_of(game):
        return program.stem
    parts = game.split(":")
    is_file = fold(parts[0]) == "python" and len(parts) > 2
    return (Path(parts[-2]).stem if is_file else parts[-1].partition("(")[0]).split(".")[-1]


def _texts(value: Any) -> Iterator[str]:
    """Yield every text, with keys and their dotted parts, since `opponents.fixed` has names for keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts([key, *str(key).split("."), item])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A long game string is no possible file name.
        return False

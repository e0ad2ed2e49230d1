"""This module imports the user's code by name, and says which names need the user's trust."""

import hashlib
import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from sparring import factory_arguments, import_paths, user_code
from sparring.errors import InputError, suggest
from sparring.objects import registry
from sparring.user_code import importing, reported_as

PREFIX = "python:"
_RACE = "race:"
ENGINES = ("unity", "godot")
_PETTINGZOO_PACKAGES = ("pettingzoo", "mpe2", "magent2")


class Move(NamedTuple):
    """A folder that a stored run names may now be at another path."""

    old: Path
    new: Path


@dataclass(frozen=True)
class Sources:
    """Sources are the user's code as a worker gets it. As a finder, they import modules from these texts."""

    texts: dict[Path, bytes] = field(default_factory=dict)  # By their paths on the user's machine.
    modules: dict[str, Path] = field(default_factory=dict)
    objects: dict[str, bytes] = field(default_factory=dict)  # Pickles, by their references.
    moves: list[Move] = field(default_factory=list)

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        path = self.modules.get(name)
        return None if path is None else _spec(name, path, self.texts[path])


class _TextLoader(SourceFileLoader):
    """This loader runs a text in place of the file, which need not exist but is still its `__file__`."""

    def __init__(self, name: str, path: Path, text: bytes) -> None:
        super().__init__(name, str(path))
        self._text = text

    def get_data(self, path: str) -> bytes:
        return self._text if path == self.path else super().get_data(path)

    def path_stats(self, path: str) -> dict[str, Any]:
        raise OSError("Cached bytecode may be of another text.")


shipped = Sources()


def use_sources(sources: Sources) -> None:
    """From now on, import these in place of whatever this machine has at their paths."""
    registry.receive(sources.objects)
    shipped.texts.update(sources.texts)
    shipped.modules.update(sources.modules)
    shipped.moves[:] = sources.moves
    # A pickle names the user's classes by the module that `import_file` made on the other side.
    shipped.modules.update({_private_name(path, text): path for path, text in sources.texts.items()})
    if shipped not in sys.meta_path:
        sys.meta_path.insert(0, shipped)


def exists(file: Path) -> bool:
    return file in shipped.texts or file.is_file()


def present(file: Path, moves: Iterable[Move] = shipped.moves) -> Path:
    """Give the path of a file that may have moved. One that is in its place is not sought elsewhere."""
    places = (new / file.relative_to(old) for old, new in moves if file.is_relative_to(old))
    return file if exists(file) else next(filter(exists, places), file)


def content(file: Path) -> bytes:
    """Read the bytes that this process would import, which on a worker are those shipped to it."""
    return shipped.texts[file] if file in shipped.texts else file.read_bytes()


def import_extra(module: str, requirement: str) -> ModuleType:
    """Import an optional library, or say in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"{error}. Install it with: pip install '{requirement}'") from error


def require_prefix(text: str) -> None:
    """Refuse a Python file where a game, an experiment or a policy is wanted, and say how code is named."""
    if (code := re.fullmatch(r"(.+\.py)(?::(\w+))?", text)) and not Path(text).is_dir():
        named = f"{PREFIX}{code[1]}:{code[2] or 'NAME'}"
        raise InputError(f"{text} is Python code. Name the class or the function in it, as in {named}")


def load_factory(reference: str) -> Callable[..., Any]:
    """Give the callable that a reference names, with any arguments. Any other instance comes as a factory."""
    if registry.names_object(reference):
        given = registry.copy_of(reference)
        return given if callable(given) else lambda: registry.copy_of(reference)
    (source, name), arguments = _split(reference), factory_arguments.parse(reference)
    with importing(source):
        module = import_file(Path(source)) if _is_file(source) else import_module(source)
    factory = getattr(module, name, None)
    if not callable(factory):
        offered = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise InputError(f"{source} has no function or class named '{name}'. {suggest(name, offered)}")
    return partial(factory, **arguments) if arguments else factory


def call_factory(reference: str, *args: Any, **kwargs: Any) -> Any:
    """Make what a reference stands for, by calling its class or factory.

    An object that was given directly may be the thing itself. That is so of an instance, and of a function
    that a factory's arguments do not fit, such as `act(observation, legal)`.
    """
    if registry.names_object(reference):
        kind = registry.kind_of(given := registry.copy_of(reference))
        if kind == "instance" and kwargs:
            raise InputError(f"{reference} is an instance, so it takes no args. Give its class instead.")
        if kind == "instance" or (kind == "function" and not kwargs and not _accepts(given, args)):
            return given
    factory = load_factory(reference)
    with reported_as(reference):
        return factory(*args, **kwargs)


def factory_in(reference: str) -> str:
    """Give the `python:` reference in `race:python:FILE:CLASS`, and any other reference as it is."""
    library, _, task = (part.strip() for part in reference.partition(":"))
    return task if f"{library.lower()}:" == _RACE and task.startswith(PREFIX) else reference


def anchor(reference: str, *folders: Path) -> str:
    """Make the path in a reference to code or a program absolute, by the first folder that has it."""
    if (task := factory_in(reference)) != reference:
        return _RACE + anchor(task, *folders)
    if program := program_of(reference):
        places = [folder / program for folder in folders]
        return f"{reference.partition(':')[0]}:{next(filter(os.path.exists, places), places[0]).resolve()}"
    if not reference.startswith(PREFIX):
        return reference
    (source, name), arguments = _split(reference), factory_arguments.split(reference)[1]
    if not _is_file(source):
        return reference
    places = [folder / Path(source).expanduser() for folder in folders]
    return f"{PREFIX}{next(filter(os.path.exists, places), places[0]).resolve()}:{name}{arguments}"


def seek(reference: str, *folders: Path) -> None:
    """Let what a reference imports be found in these folders, if it is not installed. Import nothing."""
    if not names_code(reference) or registry.names_object(reference) or program_of(reference):
        return
    if not _is_file(source := source_of(reference)):
        import_paths.seek_named(source, folders)
    for file in filter(exists, files([anchor(reference, *folders)])):
        import_paths.seek_imports(file, content(file), folders)


def source_of(reference: str) -> str:
    """Give the file or the module in a `python:`, `pettingzoo:` or `race:` reference."""
    library, _, rest = factory_arguments.split(factory_in(reference))[0].partition(":")
    return (
        rest.rpartition(":")[0] if library.strip().lower() == "python" else rest.partition(":")[0]
    ).strip()


def portable_name(reference: str) -> str:
    """Leave out the folders of a reference's file, which differ between machines."""
    if (task := factory_in(reference)) != reference:
        return _RACE + portable_name(task)
    for file in files([reference]):
        return f"{PREFIX}{file.name}:{_split(reference)[1]}{factory_arguments.split(reference)[1]}"
    return reference


def files(references: Iterable[str]) -> list[Path]:
    """List the Python files that these references name."""
    sources = (source_of(each) for each in map(factory_in, references) if each.startswith(PREFIX))
    return sorted({present(Path(source)) for source in sources if _is_file(source)})


def program_of(reference: str) -> Path | None:
    """Give the path in a `unity:` or `godot:` reference, unless it names the editor."""
    engine, _, path = (part.strip() for part in reference.partition(":"))
    return Path(path).expanduser() if engine.lower() in ENGINES and path not in ("", "editor") else None


def names_code(reference: str) -> bool:
    """Say whether opening this game, bot or component runs code that the reference chooses."""
    prefix, _, module = reference.partition(":")
    library = prefix.strip().lower()  # As the catalog of games reads it.
    if library == "pettingzoo":
        return source_of(reference).split(".")[0] not in _PETTINGZOO_PACKAGES
    if library == "race":
        return ":" in module  # Gymnasium imports the module in `module:Task-v0`.
    return library == "python" or program_of(reference) is not None


def require_trust(references: Iterable[str], holder: object, trust: bool) -> None:
    """Refuse to go on if a stored run or policy names code and the user has not agreed to run it.

    An object needs no trust, since only the user can have given it to this process.
    """
    named = set(filter(names_code, references))
    registry.require(sorted(named), holder)
    code = sorted(reference for reference in named if not registry.names_object(reference))
    if code and not trust:
        verb = "start" if all(map(program_of, code)) else "import and run"
        raise InputError(
            f"{holder} would {verb} {', '.join(code)}. "
            "If you trust that code, pass --trust (in Python, trust=True)."
        )


def _accepts(function: Callable[..., Any], args: tuple[Any, ...]) -> bool:
    try:
        inspect.signature(function).bind(*args)
    except TypeError:
        return False
    return True


def _split(reference: str) -> tuple[str, str]:
    source, _, name = factory_arguments.split(reference)[0].removeprefix(PREFIX).rpartition(":")
    if not (reference.startswith(PREFIX) and source and name.isidentifier()):
        raise InputError(
            f"'{reference}' should read python:FILE_OR_MODULE:FACTORY, as in python:mine.py:make"
        )
    return source, name


def _is_file(source: str) -> bool:
    return source.endswith(".py")


def import_module(name: str) -> ModuleType:
    """Import a module that the user has named, which may lie in the current folder."""
    if (package := name.partition(".")[0]) not in (*_PETTINGZOO_PACKAGES, "sparring"):
        user_code.named_packages.add(package)
        import_paths.seek_missing([name], Path())
    return importlib.import_module(name)


def import_file(path: Path) -> ModuleType:
    """Import a file, with its neighbours and the package that holds it within its reach."""
    path = present(path if path in shipped.texts else path.expanduser().resolve())
    if not exists(path):
        raise InputError(f"There is no file {path}")
    text = content(path)
    name, private = module_name(path, text), _private_name(path, text)
    if private not in sys.modules:
        import_paths.seek_imports(path, text)
        import_paths.seek_missing(import_paths.imported_names(text), Path())
    if name != private:
        import_paths.use_package(name, path)
        return importlib.import_module(name)
    if name not in sys.modules:
        import_paths.add_neighbours(path, text)
        import_paths.execute(_spec(name, path, text))
    return sys.modules[name]


def module_name(path: Path, text: bytes) -> str:
    """Give the key in `sys.modules` of a file that was named by its path."""
    return import_paths.name_in_package(path, text, exists) or _private_name(path, text)


def _private_name(path: Path, text: bytes) -> str:
    """Name a module by its content too, so that a notebook sees edits and equal file names do not collide."""
    return f"sparring_user_{hashlib.sha256(bytes(path) + text).hexdigest()[:12]}"


def _spec(name: str, path: Path, text: bytes) -> ModuleSpec:
    spec = importlib.util.spec_from_file_location(name, path, loader=_TextLoader(name, path, text))
    assert spec is not None
    return spec

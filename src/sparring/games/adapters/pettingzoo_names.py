"""This module finds the factories that a `pettingzoo:` name stands for, in a module or in the registry."""

import importlib.util
import inspect
import pkgutil
import re
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from sparring import plugins
from sparring.errors import InputError, nearest, suggest
from sparring.user_code import importing

_PACKAGES = {
    **{family: f"pettingzoo.{family}" for family in ("classic", "butterfly", "sisl", "atari")},
    "mpe": "mpe2",
    "magent": "magent2.environments",
}
"""The package of each of the registry's namespaces that is a library's own."""
_KINDS = {"env": "aec", "parallel_env": "parallel"}
_VERSION = re.compile(r"[_-]v(\d+)$")
_FOR_A_FILE = "For a file, write python:FILE.py:FACTORY"


class Factories(NamedTuple):
    """A game's factories, under the names `env`, `raw_env` and `parallel_env`, and what they take."""

    by_name: dict[str, Callable[..., Any]]
    parameters: dict[str, inspect.Parameter]


def full_name(name: str) -> str:
    """Spell a library's game as its module, so that it is one game under all of its names.

    `classic.X` always means PettingZoo's. A bare name means the library's game if there is one, and
    otherwise the user's module. None of the user's code is imported.
    """
    namespace, slash, game = name.partition("/")
    if slash and namespace in _PACKAGES:
        versioned = game if _VERSION.search(game) else (_registered(name) or name).rpartition("/")[2]
        return f"{_PACKAGES[namespace]}.{_as_module(versioned)}"
    if _PACKAGES.get(name.split(".")[0], "").startswith("pettingzoo"):
        return f"pettingzoo.{name}"
    return _library_games().get(_as_module(name), name)


def factories_of(name: str) -> Factories:
    """Find the factories of a module, of a registered id, or of the id in `MODULE:ID`."""
    plugins.import_extra("pettingzoo", "pettingzoo[classic]")
    module, colon, game = name.partition(":")
    if module.endswith(".py"):
        raise InputError(f"'{module}' is not the name of a module. {_FOR_A_FILE}")
    if colon:
        _import(module)
        return _from_registry(game, f"{module} registers no game '{game}'.")
    if not all(part.isidentifier() for part in name.split(".")):
        return _from_registry(name, f"PettingZoo has no game '{name}'. {_advice(name)}")
    package, _, game = name.rpartition(".")
    for namespace in (each for each, own in _PACKAGES.items() if own == package):
        if not _has_module(name) and (registered := _registered(f"{namespace}/{game}")):
            return _from_registry(registered, "")  # PettingZoo has said that it will drop its modules.
    return _from_module(_import(name))


def _as_module(game: str) -> str:
    return _VERSION.sub(r"_v\1", game)


@cache
def _library_games() -> dict[str, str]:
    """Give the modules of the installed libraries' games, by their bare names."""
    games: dict[str, str] = {}
    for package in _PACKAGES.values():
        top, *below = package.split(".")
        found = importlib.util.find_spec(top)
        roots = (found and found.submodule_search_locations) or ()
        for module in pkgutil.iter_modules([str(Path(root, *below)) for root in roots]):
            if _VERSION.search(module.name):
                games.setdefault(module.name, f"{package}.{module.name}")
    return games


def _has_module(name: str) -> bool:
    return name in _library_games().values()


def _registries(game: str) -> dict[str, dict[str, Any]]:
    """Give the registry for each kind of factory. Older releases of PettingZoo have none."""
    library = plugins.import_extra("pettingzoo", "pettingzoo[classic]")
    if package := _PACKAGES.get(game.partition("/")[0]):
        top = package.partition(".")[0]
        plugins.import_extra(top, top)  # A library registers its games as it is imported.
    return {factory: getattr(library, f"{kind}_registry", {}) for factory, kind in _KINDS.items()}


def _registered(game: str) -> str | None:
    """Give the id under which a game is registered. One without a version stands for the newest."""
    wanted = _VERSION.sub(r"-v\1", game)
    specs = [spec for registry in _registries(game).values() for spec in registry.values()]
    matches = [spec for spec in specs if wanted in (spec.id, _VERSION.sub("", spec.id))]
    return max(matches, key=lambda spec: spec.version or 0).id if matches else None


def _from_registry(game: str, if_absent: str) -> Factories:
    if (known := _registered(game)) is None:
        raise InputError(if_absent)
    specs = {factory: registry[known] for factory, registry in _registries(game).items() if known in registry}
    entries = [_entry_point(spec.entry_point) for spec in specs.values()]
    return Factories({factory: spec.make for factory, spec in specs.items()}, _parameters(entries))


def _entry_point(entry: Any) -> Callable[..., Any]:
    if callable(entry):
        return entry
    module, _, name = str(entry).partition(":")
    with importing(entry):
        return getattr(_import(module), name)


def _from_module(module: ModuleType) -> Factories:
    names = ("parallel_env", "env", "raw_env")
    if offered := {name: getattr(module, name) for name in names if callable(getattr(module, name, None))}:
        return Factories(offered, _parameters(list(offered.values())))
    raise InputError(
        f"{module.__name__} has no `env` or `parallel_env`, so it is not a PettingZoo game's module. "
        f"For a class or another function in it, write python:{module.__name__}:NAME"
    )


def _parameters(factories: list[Callable[..., Any]]) -> dict[str, inspect.Parameter]:
    """A factory that only passes its keywords on says nothing of their types, but another may."""
    return {key: each for make in factories for key, each in inspect.signature(make).parameters.items()}


def _import(name: str) -> ModuleType:
    with importing(name), warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Of modules, in favour of the registry.
        try:
            return plugins.import_module(name)
        except ModuleNotFoundError as error:
            if not (fix := _missing_fix(name, error.name or "")):
                raise
            raise InputError(f"pettingzoo:{name}: {error}. {fix}") from error


def _missing_fix(name: str, missing: str) -> str | None:
    """Say what to do about a missing module, unless it is the user's own code that imports it."""
    top, *below = name.split(".")
    if missing == top and top in ("mpe2", "magent2"):
        return f"Install it with: pip install '{top}'"
    if f"{name}.".startswith(f"{missing}."):
        return _advice(name)
    if plugins.names_code(f"pettingzoo:{name}"):
        return None
    requirement = f"pettingzoo[{below[0]}]" if top == "pettingzoo" and below else missing
    return f"Install it with: pip install '{requirement}'"


def _advice(name: str) -> str:
    package, _, game = name.rpartition(".")
    if siblings := [each for each, module in _library_games().items() if module == f"{package}.{each}"]:
        return suggest(game, siblings)
    if near := nearest(_as_module(re.split(r"[./]", name)[-1]), _library_games(), cutoff=0.7):
        return f"Did you mean '{near}'?"
    return (
        "A module of your own must be installed, or lie in the current folder or beside the experiment. "
        f"For a game that a module registers, write pettingzoo:MODULE:ID. {_FOR_A_FILE}"
    )

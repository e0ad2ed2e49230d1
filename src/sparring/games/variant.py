"""A variant says which game a policy was trained on, beyond its spaces: the factory and its arguments."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel, Field

from sparring import plugins
from sparring.errors import InputError
from sparring.games.settings import TABLES, GameSettings
from sparring.objects import registry
from sparring.settings import fold

_NOT_THE_GAMES = {"name", "same_as", "tabulate", "tree_limit", "workers", "timeout", "engine"}
_PETTINGZOO_FACTORIES = ("env", "raw_env", "parallel_env")


class Variant(BaseModel, frozen=True, defer_build=True):
    """A game's factory and arguments. It names no folder, so it holds when a project moves."""

    factory: str
    args: dict[str, Any] = Field(default_factory=dict)
    stated: dict[str, Any] = Field(default_factory=dict)
    """What the experiment stated about how to read the game, such as its teams."""

    @classmethod
    def of(cls, settings: GameSettings) -> "Variant":
        """Describe a game. Tables are left out: they may be huge, and a matrix's name holds its hash."""
        is_table = settings.name == "matrix" and "payoffs" in settings.args
        left_out = _NOT_THE_GAMES | ({"args"} if is_table else set())
        stated = settings.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
        tables = TABLES.get(settings.name, ())
        args = {key: value for key, value in stated.pop("args", {}).items() if key not in tables}
        return cls(factory=_factory(settings.name), args=args, stated=stated)


def as_trained(settings: GameSettings, variants: Mapping[str, Variant]) -> GameSettings:
    """Give the game that these policies were trained on, but for the arguments in the settings."""
    own = {name: each for name, each in variants.items() if each.factory == _factory(settings.name)}
    asked = set(map(fold, settings.args))
    args = {key: value for each in own.values() for key, value in each.args.items() if fold(key) not in asked}
    for key, value in args.items():
        if any(key not in each.args or each.args[key] != value for each in own.values()):
            seen = (f"{name} with {each.args.get(key, 'the default')}" for name, each in own.items())
            raise InputError(
                f"The policies were trained with different values of {key}: {', '.join(seen)}. "
                f"Say which game to play, with --arg {key}=VALUE or with a run as the game."
            )
    args |= settings.args
    # Other arguments may bring other agents, of which the stated teams would say nothing.
    stated = {key: value for each in own.values() if each.args == args for key, value in each.stated.items()}
    return GameSettings(**stated, name=settings.name, args=args)


def require_same_factory(policy: object, trained_on: Variant | None, settings: GameSettings) -> None:
    """Refuse a policy from another game of the user's, although that may share its name and spaces."""
    accepted = [_factory(name) for name in (settings.name, *settings.same_as)]
    if trained_on is None or trained_on.factory in accepted:
        return
    # A class, its instances and its file are one game under several names, so only files are compared.
    if all(_is_from_file(factory) for factory in (trained_on.factory, accepted[0])):
        raise InputError(
            f"{policy} was trained on {trained_on.factory}, and this game is {accepted[0]}. If they are one "
            f"game, give an experiment file as the game, with `same_as: [{trained_on.factory}]` under `game`."
        )


def _is_from_file(factory: str) -> bool:
    return factory.startswith(plugins.PREFIX) and factory.split(":")[1] not in registry.KINDS


def _factory(name: str) -> str:
    """Spell the user's code as `python:MODULE:FACTORY`, however it was reached. Leave other names."""
    library, _, rest = (name := plugins.factory_in(name)).partition(":")
    if library in plugins.ENGINES:
        return library  # The editor and its builds are one game.
    if registry.names_object(name):
        return re.sub(r"-\w+", "", name)  # Without its fingerprint, since an edited file is one game too.
    if library == "pettingzoo" and plugins.names_code(name):
        rest = f"{rest}:env"
    elif library != "python":
        return name
    source, _, factory = rest.rpartition(":")
    module = PurePath(source).stem if source.endswith(".py") else source.rpartition(".")[2]
    return f"{plugins.PREFIX}{module}:{'env' if factory in _PETTINGZOO_FACTORIES else factory}"

"""The catalog opens a game by name. Hosted workers import it, so JAX and adapters load only on demand."""

import functools
import importlib
from pathlib import Path
from typing import Any, TypeAlias

from sparring import factory_arguments, plugins
from sparring.errors import InputError, suggest
from sparring.games.adapters.inference import open_inferring
from sparring.games.arguments import check_arguments
from sparring.games.builtin.payoffs import read_payoffs
from sparring.games.builtin.stratego.setup_files import read_setups
from sparring.games.contract import CompiledGame, HostedGame
from sparring.games.engines.game import Engine
from sparring.games.hosted.game import Hosted
from sparring.games.settings import TABLES, GameSettings
from sparring.objects import registry
from sparring.settings import fold

Game: TypeAlias = CompiledGame | Hosted | Engine

BUILT_IN = {
    "connect_four": "Four in a row on a board of 6 rows and 7 columns.",
    "tic_tac_toe": "Three in a row on a board of 3 by 3.",
    "kuhn_poker": "Poker with three cards and one round of betting.",
    "leduc_poker": "Poker with six cards, one of them public, and two rounds of betting.",
    "rock_paper_scissors": "One simultaneous throw.",
    "matrix": "Any payoff matrix (args: payoffs, column_payoffs), or a random one (args: size, seed).",
    "tennis": "Two rackets, a net and gravity, with continuous actions.",
    "soccer": "Two against two (args: team_size), with three action branches.",
    "strikers_vs_goalie": "Two strikers against one goalkeeper.",
    "stratego": "Barrage Stratego, or a small one (args: variant micro, tiny, fives or medium).",
    "coverage": "Agents who talk share out the cells of a random map, and one is out for itself.",
    "coverage_split": "The same in two rooms, of which only the far one pays (args: door).",
    "path_planning": "Agents who talk make for their goals along narrow aisles, and block each other.",
}
LIBRARIES = {
    "openspiel": "openspiel:liars_dice",
    "pettingzoo": "pettingzoo:pettingzoo.classic.connect_four_v3",
    "pgx": "pgx:othello",
    "jaxmarl": "jaxmarl:MPE_simple_tag_v3",
    "race": "race:CartPole-v1",
    "python": "python:my_game.py:make",
    "unity": "unity:Builds/MyGame.x86_64",
    "godot": "godot:editor",
}
"""Each prefix of a game's name, with an example."""

_CONSTRUCTORS = {
    "connect_four": ("connect_four", "ConnectFour"),
    "tic_tac_toe": ("tic_tac_toe", "TicTacToe"),
    "kuhn_poker": ("kuhn_poker", "KuhnPoker"),
    "leduc_poker": ("leduc_poker", "LeducPoker"),
    "rock_paper_scissors": ("matrix", "rock_paper_scissors"),
    "matrix": ("matrix", "matrix"),
    "tennis": ("physics.tennis", "Tennis"),
    "soccer": ("physics.soccer", "Soccer"),
    "strikers_vs_goalie": ("physics.strikers", "StrikersVsGoalie"),
    "stratego": ("stratego.game", "Stratego"),
    "coverage": ("grids.coverage", "coverage"),
    "coverage_split": ("grids.coverage", "coverage_split"),
    "path_planning": ("grids.path_planning", "path_planning"),
}
_COMPILED_LIBRARIES = ("pgx", "jaxmarl")


def make_game(game: str | GameSettings | object, /, **args: Any) -> Game:
    """Open a game from its name, class, factory or an instance. `args` go to its constructor."""
    settings = settings_of(game)
    settings = settings.model_copy(update={"name": _canonical(settings.name), "args": settings.args | args})
    library, _, rest = settings.name.partition(":")
    if library in plugins.ENGINES:
        return Engine(anchored(settings, Path()))
    if settings.engine is not None:
        raise InputError(f"{settings.name} does not run in Unity or Godot. Remove game.engine.")
    if library in BUILT_IN:
        return _built_in(settings)
    if library in _COMPILED_LIBRARIES:
        return _prepare(_adapter(library).open_game(rest, settings), settings)
    if library == "python":
        return _users_game(anchored(settings, Path()))
    return _host(settings)


def settings_of(game: str | GameSettings | object) -> GameSettings:
    """Give the settings that open a game again, however it was given."""
    if isinstance(game, GameSettings | Hosted | Engine):
        return game if isinstance(game, GameSettings) else game.settings
    if not (isinstance(game, str) or registry.is_object(game)):
        raise InputError(f"{game!r} is no game. Give a game's name, its class, its factory or an instance.")
    return GameSettings(name=game if isinstance(game, str) else registry.refer(game))


def is_open(game: object) -> bool:
    """Say whether this can be played as it is, like a game that `make_game` has returned."""
    return not is_compiled(game) or (not isinstance(game, type) and _offers(game, "status", "observe"))


def is_compiled(game: object) -> bool:
    """Say whether an open game is made of arrays, and so is not stepped from the host."""
    return not isinstance(game, Hosted | Engine)


def is_game_name(text: str) -> bool:
    """Whether the text is a built-in name or starts with a known prefix, which ends with its colon."""
    head, colon, _ = text.partition(":")
    return fold(head) in (LIBRARIES if colon else BUILT_IN)


def anchored(settings: GameSettings, *folders: Path) -> GameSettings:
    """Settings that mean the same from any folder: code by its absolute path, and tables inline."""
    name, args = plugins.anchor(_canonical(settings.name), *folders), dict(settings.args)
    for key in args:
        if fold(key) in TABLES.get(name, ()) and args[key] is not None:
            read = read_payoffs if name == "matrix" else read_setups
            args[key] = read(args[key], key, folders[0]).tolist()
    return settings.model_copy(update={"name": name, "args": args})


def _canonical(name: str) -> str:
    head, colon, rest = name.partition(":")
    if not is_game_name(name):
        plugins.require_prefix(name)
    if not colon:
        if fold(name) not in BUILT_IN:
            raise InputError(
                f"There is no built-in game '{name}'. {suggest(name, BUILT_IN)} "
                f"Other games have a prefix: {', '.join(LIBRARIES.values())}."
            )
        return fold(name)
    library = fold(head)
    if library not in LIBRARIES:
        raise InputError(f"'{name}' starts with the unknown prefix '{head}'. {suggest(head, LIBRARIES)}")
    if not rest.strip():
        raise InputError(f"'{name}' needs a game after the colon, as in {LIBRARIES[library]}")
    if factory_arguments.split(f"{library}:{rest.strip()}")[1]:
        raise InputError(f"'{name}': a game takes its arguments from --arg KEY=VALUE, or from game.args.")
    # In full, so that `plugins.names_code` can tell PettingZoo's own games from other modules.
    name = _adapter("pettingzoo_names").full_name(rest.strip()) if library == "pettingzoo" else rest.strip()
    return f"{library}:{name}"


def _adapter(library: str) -> Any:
    return importlib.import_module(f"sparring.games.adapters.{library}")


def _built_in(settings: GameSettings) -> CompiledGame:
    _refuse_seating(settings)
    module, name = _CONSTRUCTORS[settings.name]
    constructor = getattr(importlib.import_module(f"sparring.games.builtin.{module}"), name)
    # The tests hold these games to the contract, so start-up need not trace them.
    return constructor(**check_arguments(settings.name, constructor, settings.args))


def _users_game(settings: GameSettings) -> Game:
    made = _call_factory(settings)
    if _offers(made, "spec", "reset", "step", "status", "observe"):
        _refuse_seating(settings)
        return _prepare(made, settings)
    if hasattr(made, "close"):
        made.close()
    return _host(settings)


def _call_factory(settings: GameSettings) -> Any:
    args = check_arguments(
        settings.name, plugins.load_factory(settings.name), settings.args, settings.text_args
    )
    return plugins.call_factory(settings.name, **args)


def _offers(made: Any, *names: str) -> bool:
    """Like `hasattr`, but a property that raises is left for the contract's check to report."""
    return set(names) <= set(dir(made))


def _as_hosted(made: Any, settings: GameSettings) -> HostedGame:
    if _adapter("pettingzoo").is_environment(made):
        return _adapter("pettingzoo").adapt(made, settings)
    if _offers(made, "observation_space", "action_space", "np_random"):
        raise InputError(
            f"{settings.name} is a Gymnasium task, which has one agent. Race copies of it as "
            f"race:{settings.name}, or train on it alone by adding the argument players=1."
        )
    compiled = _offers(made, "status") or _offers(made, "observe", "legal_actions")
    wanted = ("spec", "reset", "step", *(("status", "observe") if compiled else ()))
    if missing := [name for name in wanted if not _offers(made, name)]:
        raise InputError(
            f"{settings.name} returned a {type(made).__name__}, which lacks {', '.join(missing)}. "
            "It should return a compiled game, a hosted game or a PettingZoo environment."
        )
    _refuse_seating(settings)
    return made


def _refuse_seating(settings: GameSettings) -> None:
    if settings.teams is not None or settings.roles is not None:
        raise InputError(
            f"{settings.name} declares its own teams and roles. Remove game.teams and game.roles."
        )


def _prepare(game: CompiledGame, settings: GameSettings) -> CompiledGame:
    from sparring.games import conformance

    return conformance.prepare(game, settings.name)


def _host(settings: GameSettings) -> Hosted:
    shipment = registry.Shipment(settings.name)  # It takes a game that was given directly to the workers.
    return open_inferring(
        lambda each: Hosted(functools.partial(_open_hosted, each, shipment), each), settings
    )


def _open_hosted(settings: GameSettings, shipment: object) -> HostedGame:
    library, _, rest = settings.name.partition(":")
    if library == "python":
        return _as_hosted(_call_factory(settings), settings)
    if library == "pettingzoo":
        return _adapter(library).open_module(rest, settings)
    return _adapter(library).open_game(rest, settings)

"""Opening PettingZoo environments, by module or as objects, and describing them."""

import dataclasses
import importlib
import importlib.util
import pkgutil
import re
import sys
import warnings
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sparring.errors import InputError, suggest
from sparring.games import spaces
from sparring.games.adapters import gym_spaces
from sparring.games.adapters.pettingzoo_games import MASK_KEY, NATURE, AECGame, ParallelGame
from sparring.games.adapters.seating import infer_seats
from sparring.games.contract import HostedGame
from sparring.games.settings import GameSettings
from sparring.games.spaces import Space
from sparring.games.spec import GameSpec
from sparring.plugins import import_extra

_FAMILIES = ("classic", "butterfly", "sisl", "atari")
_PACKAGES = (*(f"pettingzoo.{family}" for family in _FAMILIES), "mpe2", "magent2.environments")
_VERSION = re.compile(r"_v\d+$")

_FACTS = ("zero_sum", "perfect_information", "truncates", "append_seat")
_BOARD = {"zero_sum": True, "perfect_information": True, "truncates": False, "append_seat": False}
_POKER = {"zero_sum": True, "truncates": False}
_CLASSIC_FACTS = {
    **dict.fromkeys(("chess", "connect_four", "go", "tictactoe"), _BOARD),
    **dict.fromkeys(("leduc_holdem", "texas_holdem", "texas_holdem_no_limit"), _POKER),
    "hanabi": {"truncates": False},
    "rps": {"zero_sum": True},
}


def is_environment(candidate: object) -> bool:
    """Whether this is a PettingZoo environment. If the library has not been imported, nothing is."""
    library = sys.modules.get("pettingzoo")
    return library is not None and isinstance(candidate, library.AECEnv | library.ParallelEnv)


def full_name(module: str) -> str:
    """The module that a short name stands for, found without importing anything.

    `classic.X` always means PettingZoo's. A bare name means the library's game if there is one, and
    otherwise the user's module.
    """
    if module.split(".")[0] in _FAMILIES:
        return f"pettingzoo.{module}"
    return _library_games().get(module, module)


def open_module(module: str, settings: GameSettings) -> HostedGame:
    """The game that a module's `parallel_env` or else `env` makes from `settings.args`."""
    import_extra("pettingzoo", "pettingzoo[classic]")
    source = _import(full_name(module))
    try:
        env = _construct(source, settings.args)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Making pettingzoo:{module} with the game.args {settings.args} raised "
            f"{type(error).__name__}: {error}"
        ) from error
    return adapt(env, settings)


def adapt(env: Any, settings: GameSettings) -> HostedGame:
    """An AEC or parallel environment as a hosted game.

    Its `metadata` may state the spec's `zero_sum`, `perfect_information`, `truncates` and `append_seat`.
    """
    if not is_environment(env):
        raise InputError(f"{settings.name} gave a {type(env).__name__}, not an AECEnv or a ParallelEnv")
    env = _peel(env)
    if not getattr(env, "possible_agents", None):
        raise InputError(f"{settings.name} must list every agent that can appear in `possible_agents`")
    agents = [agent for agent in env.possible_agents if agent != NATURE]
    try:
        spec = _describe(env, agents, settings)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Asking {settings.name} for its spaces and state raised {type(error).__name__}: {error}"
        ) from error
    return AECGame(env, spec, agents) if spec.turn_based else ParallelGame(env, spec, agents)


@cache
def _library_games() -> dict[str, str]:
    """The installed libraries' game modules, by their bare names."""
    games: dict[str, str] = {}
    for package in _PACKAGES:
        top, *below = package.split(".")
        found = importlib.util.find_spec(top)
        folders = (
            [str(Path(root, *below)) for root in found.submodule_search_locations or ()] if found else []
        )
        for module in pkgutil.iter_modules(folders):
            if _VERSION.search(module.name):
                games.setdefault(module.name, f"{package}.{module.name}")
    return games


def _import(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")) or name.endswith(".py"):
        raise InputError(f"'{name}' is not the name of a module. For a file, write python:FILE.py:FACTORY")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Of modules, in favour of a registry.
            return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"pettingzoo:{name}: {error}. {_missing_fix(name, error.name or '')}") from error
    except Exception as error:
        raise InputError(f"Importing {name} raised {type(error).__name__}: {error}") from error


def _missing_fix(name: str, missing: str) -> str:
    top, *below = name.split(".")
    if missing == top and top in ("mpe2", "magent2"):
        return f"Install it with: pip install '{top}'"
    if f"{name}.".startswith(f"{missing}."):
        nearest = suggest(name.rpartition(".")[2], _library_games())
        return f"{nearest} For a file of your own, write python:FILE.py:FACTORY"
    requirement = f"pettingzoo[{below[0]}]" if top == "pettingzoo" and below else missing
    return f"Install it with: pip install '{requirement}'"


def _construct(source: ModuleType, args: dict[str, Any]) -> Any:
    factories = [getattr(source, name, None) for name in ("parallel_env", "env", "raw_env")]
    if not (offered := [factory for factory in factories if callable(factory)]):
        raise InputError(f"{source.__name__} has no `env` or `parallel_env`, so it is not a PettingZoo game")
    try:
        return offered[0](**args)
    except AssertionError:  # This is how PettingZoo's converter says that a game is played in turns.
        if len(offered) == 1:
            raise
        return offered[1](**args)


def _peel(env: Any) -> Any:
    """Remove outer wrappers that only disguise how the game is played, or repeat Sparring's own checks."""
    from pettingzoo import ParallelEnv
    from pettingzoo.utils import conversions, wrappers

    needless = (
        wrappers.OrderEnforcingWrapper,
        wrappers.AssertOutOfBoundsWrapper,
        wrappers.TerminateIllegalWrapper,
        conversions.parallel_to_aec_wrapper,
    )
    if type(env) in needless:  # A subclass may do more than check.
        return _peel(env.env)
    if type(env) is conversions.turn_based_aec_to_parallel_wrapper:
        return _peel(env.aec_env)
    if type(env) is conversions.aec_to_parallel_wrapper:
        if isinstance(inner := _peel(env.aec_env), ParallelEnv):
            return inner
        env.aec_env = inner
    return env


def _describe(env: Any, agents: Sequence[Hashable], settings: GameSettings) -> GameSpec:
    from pettingzoo import AECEnv

    names = [str(agent) for agent in agents]
    natives = [env.observation_space(agent) for agent in agents]
    masked = {name for name, native in zip(names, natives, strict=True) if _holds_mask(native)}
    observations = [gym_spaces.observation_space(_without_mask(native)) for native in natives]
    actions = [gym_spaces.action_space(env.action_space(agent)) for agent in agents]
    seats, roles = infer_seats(names, observations, actions, settings)
    masked_roles = {seat.role for seat in seats if seat.name in masked}
    roles = tuple(dataclasses.replace(r, mask_key=MASK_KEY) if r.name in masked_roles else r for r in roles)

    metadata = getattr(env, "metadata", {})
    turn_based = isinstance(env, AECEnv)
    if not turn_based and isinstance(env.unwrapped, AECEnv) and not metadata.get("is_parallelizable"):
        raise InputError(f"{settings.name} is played in turns. Wrap its AEC environment, not a parallel form")
    name = Path(str(metadata.get("name") or type(env.unwrapped).__name__)).name
    # Nothing says whether an unknown game shows a seat who it is, and telling it twice does no harm.
    facts: dict[str, Any] = {"truncates": True, "append_seat": len(roles) < len(seats)}
    facts |= _classic_facts(env, name) | {key: bool(metadata[key]) for key in _FACTS if key in metadata}
    return GameSpec(f"pettingzoo:{name}", seats, roles, turn_based, global_state=_state_space(env), **facts)


def _classic_facts(env: Any, name: str) -> dict[str, bool]:
    """What we know of PettingZoo's own games, unless a wrapper or subclass may have changed them."""
    core = env.aec_env if type(env).__name__ == "aec_to_parallel_wrapper" else env
    unchanged = type(core).__module__.startswith("pettingzoo.classic.")
    return _CLASSIC_FACTS.get(_VERSION.sub("", name), {}) if unchanged else {}


def _holds_mask(space: Any) -> bool:
    parts = getattr(space, "spaces", None)
    return isinstance(parts, dict) and MASK_KEY in parts


def _without_mask(space: Any) -> Any:
    from gymnasium.spaces import Dict

    return Dict([item for item in space.items() if item[0] != MASK_KEY]) if _holds_mask(space) else space


def _state_space(env: Any) -> Space | None:
    """The space of `state()`. Games declare it without having one and the reverse, so this tries it."""
    from pettingzoo import AECEnv, ParallelEnv

    method = getattr(type(env.unwrapped), "state", None)
    if method in (AECEnv.state, ParallelEnv.state) and not hasattr(env, "state_space"):
        return None
    env.reset(seed=0)
    try:
        state = env.state() if callable(env.unwrapped.state) else None
    except NotImplementedError:
        return None
    if state is not None and getattr(env, "state_space", None) is not None:
        return gym_spaces.observation_space(env.state_space)
    return spaces.Box(state.shape, dtype=state.dtype.name) if isinstance(state, np.ndarray) else None

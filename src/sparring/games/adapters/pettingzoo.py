"""This adapter opens PettingZoo environments, by module or as objects, and works out their specs."""

import inspect
import sys
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.adapters import gym_spaces
from sparring.games.adapters.facts import NAMED, Facts, known_facts, with_known_teams
from sparring.games.adapters.inference import is_simultaneous
from sparring.games.adapters.masks import MASK_KEY, holds_mask, with_mask_key
from sparring.games.adapters.pettingzoo_games import (
    COPY_THE_AGENTS,
    NATURE,
    AECGame,
    CopyableAECGame,
    ParallelGame,
)
from sparring.games.adapters.pettingzoo_names import factories_of, full_name
from sparring.games.adapters.seating import infer_seats
from sparring.games.arguments import with_truth_values
from sparring.games.contract import HostedGame
from sparring.games.hosted.game import Hosted
from sparring.games.settings import Channels, GameSettings
from sparring.games.spaces import Space
from sparring.games.spec import GameSpec
from sparring.user_code import describe_methods, reported_as, with_place

_STATED = {
    "stake": float,
    **dict.fromkeys(("zero_sum", "perfect_information", "deterministic", "truncates", "append_seat"), bool),
}


def is_environment(candidate: object) -> bool:
    """Whether this is a PettingZoo environment. If the library has not been imported, nothing is."""
    library = sys.modules.get("pettingzoo")
    return library is not None and isinstance(candidate, library.AECEnv | library.ParallelEnv)


def open_module(name: str, settings: GameSettings) -> HostedGame:
    """The game that the `parallel_env` or `env` of a module or a registered id makes from `settings.args`."""
    env = _simplified(_construct(full_name(name), settings))
    if settings.factory != "auto" or not _is_converted(env) or _known(env):
        return adapt(env, settings)
    # Many board games offer PettingZoo's conversion, which cannot play them.
    in_turns = adapt(env.aec_env, settings)
    game = adapt(env, settings) if is_simultaneous(Hosted(lambda: in_turns, settings)) else in_turns
    game.undecided += ("factory",)
    return game


def adapt(env: Any, settings: GameSettings) -> AECGame | ParallelGame:
    """An AEC or parallel environment as a hosted game.

    Its `metadata` may state `teams`, `channels_first`, and the spec's `zero_sum`, `stake`,
    `perfect_information`, `deterministic`, `truncates` and `append_seat`.
    """
    if not is_environment(env):
        raise InputError(f"{settings.name} gave a {type(env).__name__}, not an AECEnv or a ParallelEnv")
    env = _simplified(env)
    try:
        if not getattr(env, "possible_agents", None):
            raise InputError(
                f"{settings.name} must list every agent that can appear in `possible_agents`. If it does, a "
                f"game has emptied them: {COPY_THE_AGENTS}"
            )
        agents = [agent for agent in env.possible_agents if agent != NATURE]
        with reported_as(f"Asking {settings.name} for its spaces and state"):
            settings = _with_stated(env, [str(agent) for agent in agents], settings)
            spec = _describe(env, agents, settings)
    except InputError as error:
        where = describe_methods(env.unwrapped, "__init__", "observation_space", "action_space")
        raise InputError(with_place(str(error), where)) from error
    in_turns = CopyableAECGame if _can_be_copied(env) else AECGame
    return (in_turns if spec.turn_based else ParallelGame)(env, spec, agents, settings)


def _can_be_copied(env: Any) -> bool:
    """A wrapper passes the call on, and its copy would lack the wrapper. So only the class itself counts."""
    method = getattr(type(env), "copy", None)
    return callable(method) and "seed" in inspect.signature(method).parameters


def _construct(name: str, settings: GameSettings) -> Any:
    offered, parameters = factories_of(name)
    in_turns = ("env", "raw_env")
    order = (*in_turns, "parallel_env") if settings.factory == "env" else ("parallel_env", *in_turns)
    args = with_truth_values(settings.name, settings.args, settings.text_args, parameters)
    with reported_as(f"Making pettingzoo:{name} with the game.args {args}"):
        return _first_that_works([offered[each] for each in order if each in offered], args)


def _first_that_works(factories: Sequence[Callable[..., Any]], args: dict[str, Any]) -> Any:
    try:
        return factories[0](**args)
    except AssertionError:  # This is how PettingZoo's converter says that a game is played in turns.
        if len(factories) == 1:
            raise
        return factories[1](**args)


def _simplified(env: Any) -> Any:
    """Remove outer wrappers that only convert between AEC and parallel play, or repeat our own checks."""
    from pettingzoo import ParallelEnv
    from pettingzoo.utils import conversions, wrappers

    needless = (
        wrappers.OrderEnforcingWrapper,
        wrappers.AssertOutOfBoundsWrapper,
        wrappers.TerminateIllegalWrapper,
        conversions.parallel_to_aec_wrapper,
    )
    if type(env) in needless:  # A subclass may do more than check.
        return _simplified(env.env)
    if type(env) is conversions.turn_based_aec_to_parallel_wrapper:
        return _simplified(env.aec_env)
    if type(env) is conversions.aec_to_parallel_wrapper:
        if isinstance(inner := _simplified(env.aec_env), ParallelEnv):
            return inner
        env.aec_env = inner
    return env


def _is_converted(env: Any) -> bool:
    """Whether this is the parallel form that PettingZoo makes of an AEC environment."""
    return type(env).__name__ == "aec_to_parallel_wrapper"


def _name(env: Any) -> str:
    return Path(str(getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__)).name


def _known(env: Any) -> Facts | None:
    """The facts about one of the libraries' own games. A subclass is another game."""
    return known_facts(type(env.unwrapped).__module__, _name(env))


def _is_unwrapped(env: Any) -> bool:
    """Whether no wrapper can have changed the game's rewards or observations."""
    core = env.aec_env if _is_converted(env) else env
    return (core.env if type(core).__name__ == "ClipOutOfBoundsWrapper" else core) is env.unwrapped


def _with_stated(env: Any, names: Sequence[str], settings: GameSettings) -> GameSettings:
    """The settings, with their gaps filled from the metadata and then from the table of facts."""
    metadata, known = getattr(env, "metadata", {}), _known(env)
    listed = metadata.get("teams") if isinstance(metadata.get("teams"), list | tuple) else ()
    if settings.teams is None and listed and all(isinstance(team, list | tuple) for team in listed):
        settings = settings.replace(teams=tuple(tuple(map(str, team)) for team in listed))
    plain = len(names) == 1 or (len(names) == 2 and metadata.get("zero_sum"))
    settings = with_known_teams(settings, names, NAMED if plain and not known else known)
    channels = settings.channels or gym_spaces.stated_channels(metadata)
    if known is None or not _is_unwrapped(env):
        return settings.replace(channels=channels)
    results = "rewards" if settings.results == "auto" else settings.results
    return settings.replace(channels=channels or "last", results=results)


def _describe(env: Any, agents: Sequence[Hashable], settings: GameSettings) -> GameSpec:
    from pettingzoo import AECEnv

    names = [str(agent) for agent in agents]
    natives = [env.observation_space(agent) for agent in agents]
    masked = {name for name, native in zip(names, natives, strict=True) if holds_mask(native)}
    observations = [gym_spaces.observation_space(_without_mask(each), settings.channels) for each in natives]
    actions = [gym_spaces.action_space(env.action_space(agent)) for agent in agents]
    seats, roles = infer_seats(names, observations, actions, settings)
    masked_roles = {seat.role for seat in seats if seat.name in masked}
    roles = tuple(with_mask_key(role) if role.name in masked_roles else role for role in roles)

    metadata, known = getattr(env, "metadata", {}), _known(env)
    turn_based = isinstance(env, AECEnv)
    if not turn_based and isinstance(env.unwrapped, AECEnv) and not metadata.get("is_parallelizable"):
        raise InputError(f"{settings.name} is played in turns. Wrap its AEC environment, not a parallel form")
    # Nothing says whether an unknown game shows a seat who it is, and telling it twice does no harm.
    facts: dict[str, Any] = {"truncates": True, "append_seat": len(roles) < len(seats)}
    facts |= known.spec if known and _is_unwrapped(env) else {}
    facts |= {key: kind(metadata[key]) for key, kind in _STATED.items() if key in metadata}
    state = _state_space(env, settings.channels)
    return GameSpec(f"pettingzoo:{_name(env)}", seats, roles, turn_based, global_state=state, **facts)


def _without_mask(space: Any) -> Any:
    if not holds_mask(space):
        return space
    return gym_spaces.library_of(space).Dict([item for item in space.spaces.items() if item[0] != MASK_KEY])


def _state_space(env: Any, channels: Channels) -> Space | None:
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
        return gym_spaces.observation_space(env.state_space, channels)
    if not isinstance(state, np.ndarray):
        return None
    order = gym_spaces.channels_first(state.shape, channels)
    return spaces.Box(state.shape, dtype=state.dtype.name, channels_first=order)

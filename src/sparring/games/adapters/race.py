"""A single-agent Gymnasium task as a contest between copies of it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationError

from sparring import plugins
from sparring.errors import InputError
from sparring.games.adapters import gym_spaces
from sparring.games.adapters.masks import find_mask, holds_mask, with_mask_key
from sparring.games.adapters.seating import infer_seats
from sparring.games.arguments import check_arguments, with_truth_values
from sparring.games.contract import Frame, HostedGame
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec, ranks_from_utilities
from sparring.settings import Count, NonNegative, Settings
from sparring.user_code import importing, reported_as


class RaceSettings(Settings):
    """The `game.args` of a race. Any others go to the task."""

    players: Count = 2
    """This many copies of the task compete. One alone trains on the task as it is."""
    bonus: NonNegative = 1.0
    """The winner gets this with its last reward. Joint winners share it, unless all tie."""
    penalty: NonNegative = 0.0
    """Each of the others loses this much from its last reward."""
    ties: Literal["broken", "drawn"] = "broken"
    """Of equal returns, the one that was earned sooner wins, and then a lot decides. Or they are `drawn`."""
    seeds: Literal["same", "separate"] = "same"
    """The copies start from the `same` seed, so that luck favours none, or from `separate` ones."""
    task: dict[str, Any] = Field(default_factory=dict)
    """These arguments go to the task, even if the race has some of the same names."""


def open_game(task_id: str, settings: GameSettings) -> HostedGame:
    """A race on the task that Gymnasium knows by this id, or that `python:FILE:CLASS` makes."""
    rules = _rules(settings.args)
    args = {key: value for key, value in settings.args.items() if key not in RaceSettings.model_fields}
    make = _users_task if task_id.startswith(plugins.PREFIX) else _registered_task
    tasks = [make(task_id, args | rules.task, settings) for _ in range(rules.players)]
    channels = settings.channels or gym_spaces.stated_channels(tasks[0].metadata)
    seats, roles = infer_seats(
        [f"player_{index}" for index in range(rules.players)],
        [gym_spaces.observation_space(task.observation_space, channels) for task in tasks],
        [gym_spaces.action_space(task.action_space) for task in tasks],
        settings,
    )
    if holds_mask(tasks[0].observation_space):
        roles = tuple(map(with_mask_key, roles))
    name = tasks[0].spec.id if tasks[0].spec else type(tasks[0].unwrapped).__name__
    return Race(tasks, GameSpec(f"race:{name}", seats, roles, turn_based=False, truncates=True), rules)


class Race:
    """Each seat plays its own copy, until all have finished. Utility is the return."""

    def __init__(self, tasks: Sequence[Any], spec: GameSpec, rules: RaceSettings) -> None:
        self.spec, self._tasks, self._rules = spec, tasks, rules
        self.env = tasks[0]
        """The first copy's metadata says how they can all be drawn."""

    def reset(self, seed: int) -> Frame:
        self._returns, self._areas = np.zeros((2, len(self._tasks)))
        """An area sums the return so far over the steps, so it is larger where rewards came sooner."""
        self._cut_off: dict[int, Any] = {}
        self._infos: dict[int, Any] = {}
        self._random = np.random.default_rng(seed)
        separate = self._random.integers(2**31, size=len(self._tasks)).tolist()
        seeds = separate if self._rules.seeds == "separate" else [seed] * len(self._tasks)
        starts = {seat: task.reset(seed=seeds[seat]) for seat, task in enumerate(self._tasks)}
        return self._decision(starts, np.zeros_like(self._returns))

    def step(self, actions: Mapping[int, Any]) -> Frame:
        reward, running, cut_off = np.zeros_like(self._returns), {}, {}
        for seat in self._running:
            observation, reward[seat], terminated, truncated, info = self._tasks[seat].step(actions[seat])
            self._infos[seat] = info
            if not (terminated or truncated):
                running[seat] = observation, info
            elif not terminated:
                cut_off[seat] = observation
        self._returns += reward
        self._areas += self._returns
        self._cut_off |= deepcopy(cut_off)
        return self._decision(running, reward) if running else self._ending(cut_off, reward)

    def render(self) -> Any:
        """The copies side by side, or as text one below the other."""
        drawn = [task.render() for task in self._tasks]
        return "\n".join(drawn) if isinstance(drawn[0], str) else np.hstack(drawn)

    def close(self) -> None:
        for task in self._tasks:
            task.close()

    def _decision(self, running: dict[int, tuple[Any, Any]], reward: np.ndarray) -> Frame:
        self._running = tuple(running)
        observations = {seat: observation for seat, (observation, _) in running.items()}
        masks = {seat: find_mask(self.spec.roles[0], *seen) for seat, seen in running.items()}
        legal = {seat: mask for seat, mask in masks.items() if mask is not None}
        return Frame(observations, legal, reward.tolist(), [seat in running for seat in range(len(reward))])

    def _ending(self, cut_off: dict[int, Any], reward: np.ndarray) -> Frame:
        if (rank := self._ranks()).any():
            share = self._rules.bonus / np.sum(rank == 0)
            reward = reward + np.where(rank[self.spec.teams] == 0, share, -self._rules.penalty)
        alive = [seat in cut_off for seat in range(len(reward))]
        result = self._returns.tolist(), rank.tolist()
        frame = Frame(cut_off, {}, reward.tolist(), alive, not cut_off, bool(cut_off), *result)
        return frame._replace(cut_off=self._cut_off, infos=self._infos)

    def _ranks(self) -> np.ndarray:
        by_return = ranks_from_utilities(self.spec, self._returns)
        if self._rules.ties == "drawn":
            return by_return
        by_speed, by_lot = (
            ranks_from_utilities(self.spec, self._areas),
            self._random.permutation(len(by_return)),
        )
        return np.lexsort((by_lot, by_speed, by_return)).argsort()


def _registered_task(task_id: str, args: dict[str, Any], settings: GameSettings) -> Any:
    gymnasium = plugins.import_extra("gymnasium", "gymnasium")
    args = with_truth_values(settings.name, args, settings.text_args)
    if ":" in task_id:
        with importing(module := task_id.partition(":")[0]):
            plugins.import_module(module)
    with reported_as(f"Gymnasium cannot make '{task_id}': it"):
        return gymnasium.make(task_id, **args)


def _users_task(factory: str, args: dict[str, Any], settings: GameSettings) -> Any:
    gymnasium = plugins.import_extra("gymnasium", "gymnasium")
    args = check_arguments(settings.name, plugins.load_factory(factory), args, settings.text_args)
    if not isinstance(task := plugins.call_factory(factory, **args), gymnasium.Env):
        raise InputError(f"{factory} returned a {type(task).__name__}, and a race needs a gymnasium.Env.")
    return task


def _rules(args: Mapping[str, Any]) -> RaceSettings:
    try:
        return RaceSettings(**{key: args[key] for key in RaceSettings.model_fields if key in args})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"game.args.{problem['loc'][0]} of a race: {problem['msg']}") from error

"""A single-agent Gymnasium task as a contest between copies of it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError

from sparring.errors import InputError
from sparring.games.adapters import gym_spaces
from sparring.games.adapters.masks import find_mask, holds_mask, with_mask_key
from sparring.games.adapters.seating import infer_seats
from sparring.games.arguments import with_truth_values
from sparring.games.contract import Frame, HostedGame
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec, ranks_from_utilities
from sparring.plugins import import_extra, import_module
from sparring.settings import Count, NonNegative, Settings
from sparring.user_code import importing, reported_as


class RaceSettings(Settings):
    """The `game.args` of a race. Any others go to `gymnasium.make`."""

    players: Annotated[Count, Field(ge=2)] = 2
    """This many copies of the task compete."""
    bonus: NonNegative = 1.0
    """The highest return gets this with its last reward. Joint leaders share it, unless all tie."""


def open_game(task_id: str, settings: GameSettings) -> HostedGame:
    """A race on the task that Gymnasium knows by this id."""
    gymnasium = import_extra("gymnasium", "gymnasium")
    rules = _rules(settings.args)
    args = {key: value for key, value in settings.args.items() if key not in RaceSettings.model_fields}
    args = with_truth_values(settings.name, args, settings.text_args)
    if ":" in task_id:
        with importing(module := task_id.partition(":")[0]):
            import_module(module)
    with reported_as(f"Gymnasium cannot make '{task_id}': it"):
        tasks = [gymnasium.make(task_id, **args) for _ in range(rules.players)]
    channels = settings.channels or gym_spaces.stated_channels(tasks[0].metadata)
    seats, roles = infer_seats(
        [f"player_{index}" for index in range(rules.players)],
        [gym_spaces.observation_space(task.observation_space, channels) for task in tasks],
        [gym_spaces.action_space(task.action_space) for task in tasks],
        settings,
    )
    if holds_mask(tasks[0].observation_space):
        roles = tuple(map(with_mask_key, roles))
    spec = GameSpec(f"race:{tasks[0].spec.id}", seats, roles, turn_based=False, truncates=True)
    return Race(tasks, spec, rules.bonus)


class Race:
    """Each seat plays its own copy from the same seed, until all have finished. Utility is the return."""

    def __init__(self, tasks: Sequence[Any], spec: GameSpec, bonus: float) -> None:
        self.spec, self._tasks, self._bonus = spec, tasks, bonus
        self.env = tasks[0]
        """The first copy's metadata says how they can all be drawn."""

    def reset(self, seed: int) -> Frame:
        self._returns = np.zeros(len(self._tasks))
        self._cut_off: dict[int, Any] = {}
        starts = {seat: task.reset(seed=seed) for seat, task in enumerate(self._tasks)}
        return self._decision(starts, np.zeros_like(self._returns))

    def step(self, actions: Mapping[int, Any]) -> Frame:
        reward, running, cut_off = np.zeros_like(self._returns), {}, {}
        for seat in self._running:
            observation, reward[seat], terminated, truncated, info = self._tasks[seat].step(actions[seat])
            if not (terminated or truncated):
                running[seat] = observation, info
            elif not terminated:
                cut_off[seat] = observation
        self._returns += reward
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
        rank = ranks_from_utilities(self.spec, self._returns)
        if rank.any():
            reward = reward + (rank[self.spec.teams] == 0) * self._bonus / np.sum(rank == 0)
        alive = [seat in cut_off for seat in range(len(reward))]
        result = self._returns.tolist(), rank.tolist()
        return Frame(
            cut_off, {}, reward.tolist(), alive, not cut_off, bool(cut_off), *result, cut_off=self._cut_off
        )


def _rules(args: Mapping[str, Any]) -> RaceSettings:
    try:
        return RaceSettings(**{key: args[key] for key in RaceSettings.model_fields if key in args})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"game.args.{problem['loc'][0]} of a race: {problem['msg']}") from error

"""Godot reports every agent at every step, and its games restart by themselves. This finds their episodes.

The optional keys of an agent's `info` say what the protocol cannot.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.games.engines.godot.behaviours import Codec, Json
from sparring.games.engines.link import LinkError, Records

_OUTCOMES: dict[Any, float] = {"win": 1, "draw": 0, "loss": -1, 1: 1, 0: 0, -1: -1, None: np.nan}


class Agents:
    """These are the agents of one behaviour, by their places in the game's lists."""

    def __init__(self, codec: Codec, places: Sequence[int], groups: Sequence[int]) -> None:
        self.codec, self.places = codec, list(places)
        self._groups = np.array(groups, np.int32)
        self._observation = self._episode = np.zeros(0)

    def begin(self, message: Json) -> Records:
        """Give the first decisions after a reset."""
        seen, infos = self._own(message, "obs"), self._infos(message)
        observation = self.codec.observations(seen)
        self._observation, self._episode = observation, _numbers([info.get("episode") for info in infos])
        none, never = np.zeros(len(infos), np.float32), np.zeros(len(infos), bool)
        agent, legal = np.array(self.places, np.int32), self.codec.legal(seen, infos)
        return Records(
            self.codec.behaviour, agent, observation, legal, none, self._groups, none, never, never
        )

    def step(self, message: Json) -> Records:
        """Give a record for each episode that has ended, and then a decision for every agent."""
        previous, episode = self._observation, self._episode
        decisions = self.begin(message)
        reward = _numbers(self._own(message, "reward")).astype(np.float32)
        done, passed = np.array(self._own(message, "done"), bool), self._episode - episode
        ended = done | (passed > 0)
        decisions = decisions._replace(reward=np.where(ended, np.float32(0), reward))
        if not ended.any():
            return decisions
        places, infos = np.flatnonzero(ended), self._infos(message)
        infos = [infos[place] for place in places]
        # A restart without `done` has no result, and two games that end within one step have none to trust.
        unsure = ~done[places] | (passed[places] > 1)
        cut_short = unsure | np.array([bool(info.get("TimeLimit.truncated")) for info in infos])
        rows = np.concatenate([places, np.arange(len(ended))])
        records = Records(self.codec.behaviour, *(column[rows] for column in decisions[1:-1]))
        ends, outcome = slice(len(places)), np.full(len(rows), np.nan, np.float32)
        records.observation[ends] = list(map(self._last_observation, infos, previous[places]))
        records.legal[ends], records.done[ends] = True, True
        records.reward[ends], records.cut_short[ends] = reward[places], cut_short
        outcome[ends] = np.where(cut_short, np.nan, [_outcome(info) for info in infos])
        return records._replace(outcome=outcome)

    def _last_observation(self, info: Json, previous: np.ndarray) -> np.ndarray:
        """What comes with `done` is of the next episode, so the step before is the nearest to the end."""
        stated = info.get("terminal_observation")
        return previous if stated is None else self.codec.observations([stated])[0]

    def _infos(self, message: Json) -> list[Json]:
        return self._own(message, "info") if "info" in message else [{}] * len(self.places)

    def _own(self, message: Json, key: str) -> list[Any]:
        everyone = message[key]
        return [everyone[place] for place in self.places]


def _numbers(values: list[Any]) -> np.ndarray:
    """Give NaN for None, which is how a missing key and Godot's own NaN both arrive."""
    return np.array(values, float)


def _outcome(info: Json) -> float:
    if (stated := info.get("outcome")) not in _OUTCOMES:
        raise LinkError(f"an agent's outcome is {stated!r}, and not 'win', 'draw' or 'loss'")
    return _OUTCOMES[stated]

"""PettingZoo's two ways of stepping, as hosted games."""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from sparring.errors import GameError
from sparring.games import spaces
from sparring.games.adapters.results import declared_result
from sparring.games.contract import Frame
from sparring.games.spec import GameSpec

MASK_KEY = "action_mask"
NATURE = "env"
"""PettingZoo's name for an agent that stands for the environment itself, and is stepped with None."""

_MOST_IDLE_STEPS = 10_000


class AECGame:
    """An agent-environment cycle: one agent moves at a time.

    Rewards come only from `last()`, which holds all that an agent got since it last moved. So a
    seat's reward is in the frame before its next decision, or in the one in which it leaves.
    """

    def __init__(self, env: Any, spec: GameSpec, agents: Sequence[Hashable]) -> None:
        self.env, self.spec = env, spec
        self._table = _Table(env, spec, agents)

    def reset(self, seed: int) -> Frame:
        self._table.last_infos.clear()
        self.env.reset(seed=seed)
        return self._next_decision()

    def step(self, actions: Mapping[int, Any]) -> Frame:
        self.env.step(actions[self._mover])
        return self._next_decision()

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _next_decision(self) -> Frame:
        """Step past finished agents, each of which is selected once more, until one has to choose."""
        env, table = self.env, self._table
        reward, state = [0.0] * len(table.agents), None
        cut_off: dict[int, Any] = {}
        for _ in range(_MOST_IDLE_STEPS):
            if not env.agents:
                return table.ending(reward, cut_off, state)
            if (agent := env.agent_selection) != NATURE:
                seat = table.seat(agent)
                _, gained, terminated, truncated, info = env.last(observe=False)
                reward[seat] += float(gained)
                if not (terminated or truncated):
                    return self._decision(seat, info, reward)
                table.last_infos[seat] = dict(info)
                if not terminated:
                    state = state if cut_off else table.state()  # Taken while the agents are still there.
                    cut_off[seat] = deepcopy(env.observe(agent))  # The game may reuse its buffer.
            env.step(None)
        raise GameError(
            f"{env.agent_selection} is selected for ever without a move. "
            "For a finished agent, `step` must call `self._was_dead_step(action)` and return."
        )

    def _decision(self, seat: int, info: Mapping[str, Any], reward: list[float]) -> Frame:
        env, table = self.env, self._table
        self._mover = seat
        table.last_infos.pop(seat, None)
        observation = env.observe(table.agents[seat])
        present, terminations, truncations = env.agents, env.terminations, env.truncations
        alive = [a in present and not (terminations[a] or truncations[a]) for a in table.agents]
        mask = table.mask(seat, observation, info)
        legal = {} if mask is None else {seat: mask}
        return Frame({seat: observation}, legal, reward, alive, global_state=table.state())


class ParallelGame:
    """A parallel environment: every living agent moves at each step."""

    def __init__(self, env: Any, spec: GameSpec, agents: Sequence[Hashable]) -> None:
        self.env, self.spec = env, spec
        self._table = _Table(env, spec, agents)

    def reset(self, seed: int) -> Frame:
        self._table.last_infos.clear()
        observations, infos = self.env.reset(seed=seed)
        return self._frame(observations, {}, {}, {}, infos or {})

    def step(self, actions: Mapping[int, Any]) -> Frame:
        return self._frame(*self.env.step({self._table.agents[seat]: actions[seat] for seat in self._acting}))

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _frame(
        self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any
    ) -> Frame:
        """The dicts still hold the agents that have just finished; `env.agents` may or may not."""
        table = self._table
        reward = [float(rewards.get(agent, 0.0)) for agent in table.agents]
        finished = {agent for agent in table.agents if terminations.get(agent) or truncations.get(agent)}
        self._acting = [table.seat(a) for a in self.env.agents if a not in finished and a != NATURE]
        for seat, agent in enumerate(table.agents):
            if agent in finished or (not self._acting and infos.get(agent)):
                table.last_infos[seat] = {**table.last_infos.get(seat, {}), **infos.get(agent, {})}
        if self._acting:
            return self._decision(observations, infos, reward)
        survivors = [agent for agent in table.agents if agent in finished and not terminations.get(agent)]
        cut_off = {table.seat(agent): observations[agent] for agent in survivors if agent in observations}
        return table.ending(reward, cut_off, table.state() if cut_off else None)

    def _decision(self, observations: Any, infos: Any, reward: list[float]) -> Frame:
        table = self._table
        seen, legal = {}, {}
        for seat in self._acting:
            agent = table.agents[seat]
            table.last_infos.pop(seat, None)
            seen[seat] = observations[agent]
            if (mask := table.mask(seat, seen[seat], infos.get(agent, {}))) is not None:
                legal[seat] = mask
        alive = [seat in seen for seat in range(len(reward))]
        return Frame(seen, legal, reward, alive, global_state=table.state())


class _Table:
    """What both kinds of environment share: seats by agent id, masks, the state and the result."""

    def __init__(self, env: Any, spec: GameSpec, agents: Sequence[Hashable]) -> None:
        self.agents = tuple(agents)
        self.last_infos: dict[int, Mapping[str, Any]] = {}
        """By seat, of those who have left. A seat that comes back is struck out."""
        self._env, self._spec = env, spec
        self._seats = {agent: seat for seat, agent in enumerate(agents)}
        self._actions = [spec.role(seat.role).action for seat in spec.seats]

    def seat(self, agent: Hashable) -> int:
        if agent not in self._seats:
            raise GameError(f"the agent {agent!r} is not among its `possible_agents`.")
        return self._seats[agent]

    def mask(self, seat: int, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
        """A flat mask from the observation or else the info, where it may come as one array a branch."""
        mask = observation.get(MASK_KEY) if isinstance(observation, dict) else None
        mask = info.get(MASK_KEY) if mask is None else mask
        space = self._actions[seat]
        if mask is None or isinstance(space, spaces.Box):
            return None
        if isinstance(space, spaces.MultiDiscrete) and np.ndim(mask[0]):
            mask = np.concatenate(list(mask))
        return np.asarray(mask, bool).ravel()

    def state(self) -> Any:
        return None if self._spec.global_state is None else self._env.state()

    def ending(self, reward: list[float], cut_off: dict[int, Any], state: Any) -> Frame:
        """The last frame. The game was truncated if that, and not termination, stopped any seat."""
        alive = [seat in cut_off for seat in range(len(reward))]
        utility, rank = declared_result(self._spec, self.last_infos)
        return Frame(cut_off, {}, reward, alive, not cut_off, bool(cut_off), utility, rank, state)

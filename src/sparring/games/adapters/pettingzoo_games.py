"""PettingZoo's two ways of stepping, as hosted games."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np

from sparring.errors import GameError
from sparring.games.adapters import results
from sparring.games.adapters.copying import shallow_copy
from sparring.games.adapters.masks import find_mask
from sparring.games.contract import Frame
from sparring.games.settings import GameSettings, Results
from sparring.games.spec import GameSpec
from sparring.user_code import describe_error

NATURE = "env"
"""PettingZoo's name for an agent that stands for the environment itself, and is stepped with None."""

_MOST_IDLE_STEPS = 10_000
_PASSED_ON = ("graph", "private_map", "describe", "action_name")
_ROUNDING = 1e-9
COPY_THE_AGENTS = "`reset` must copy that list, as in `self.agents = list(self.possible_agents)`."
_DEAD_STEP = "For a finished agent, `step` must call `self._was_dead_step(action)` and return."


class _Adapter:
    """Both kinds of game share these methods, and have those of `_PASSED_ON` that the environment has."""

    def __init__(self, env: Any, spec: GameSpec, agents: Sequence[Hashable], settings: GameSettings) -> None:
        self.env, self.spec = env, spec
        unknown = {"teams": settings.teams is None, "results": settings.results == "auto"}
        self.undecided = tuple(key for key in unknown if unknown[key])
        """The settings that `inference` has to decide."""
        self._episode = _Episode(env, spec, agents, settings.results)

    def __getattr__(self, name: str) -> Any:
        if name not in _PASSED_ON:
            raise AttributeError(name)
        return getattr(self.env if hasattr(self.env, name) else self.env.unwrapped, name)

    def last_infos(self) -> results.Infos:
        """What the seats declared in the game that ended last."""
        return self._episode.declared

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _restart(self, seed: int) -> Any:
        self._episode.reset()
        returned = self.env.reset(seed=seed)
        if not self.env.possible_agents:
            raise GameError(f"an earlier game has emptied `possible_agents`. {COPY_THE_AGENTS}")
        return returned


class AECGame(_Adapter):
    """An agent-environment cycle: one agent moves at a time.

    Rewards come only from `last()`, which holds all that an agent got since it last moved. So a
    seat's reward is in the frame before its next decision, or in the one in which it leaves.
    """

    def reset(self, seed: int) -> Frame:
        self._restart(seed)
        self._playing: set[Hashable] = set()
        opening = getattr(self.env, "_cumulative_rewards", {})
        self._owed = defaultdict(float, {agent: float(reward) for agent, reward in opening.items()})
        """What `env.rewards` has promised each agent since `last()` was read for it."""
        return self._next_decision()

    def step(self, actions: Mapping[int, Any]) -> Frame:
        self._play(actions[self._mover])
        return self._next_decision()

    def observe(self, seat: int) -> tuple[Any, np.ndarray | None]:
        """A seat's observation and mask, whether or not it is to move."""
        agent = self._episode.agents[seat]
        observation = self.env.observe(agent)
        return observation, self._episode.mask(seat, observation, self.env.infos[agent])

    def _play(self, action: Any) -> None:
        self.env.step(action)
        for agent, reward in getattr(self.env, "rewards", {}).items():
            self._owed[agent] += float(reward)

    def _next_decision(self) -> Frame:
        """Step past finished agents, each of which is selected once more, until one has to choose."""
        env, episode = self.env, self._episode
        reward = [0.0] * len(episode.agents)
        episode.begin_step()
        for _ in range(_MOST_IDLE_STEPS):
            for agent in self._playing.difference(env.agents):
                reward[episode.seat(agent)] += self._last_reward_of_removed(agent)
            self._playing = set(env.agents) - {NATURE}
            if not env.agents:
                return episode.ending(reward)
            if (agent := env.agent_selection) == NATURE:
                self._play(None)
                continue
            seat = episode.seat(agent)
            _, gained, terminated, truncated, info = env.last(observe=False)
            reward[seat] += self._collect(agent, gained)
            if not (terminated or truncated):
                return self._decision(seat, info, reward)
            self._playing.discard(agent)
            episode.leave(seat, info, None if terminated else env.observe(agent))
            try:
                env.step(None)
            except Exception as error:
                raise GameError(
                    f"as {agent} left, `step(None)` {describe_error(error)}. {_DEAD_STEP}"
                ) from error
        raise GameError(f"{env.agent_selection} is selected for ever without a move. {_DEAD_STEP}")

    def _last_reward_of_removed(self, agent: Hashable) -> float:
        """The last reward of an agent that was taken out of `agents` without being selected once more."""
        env = self.env
        cut_off = env.truncations.get(agent) and not env.terminations.get(agent)
        last = env.observe(agent) if cut_off else None
        self._episode.leave(self._episode.seat(agent), env.infos.get(agent, {}), last)
        return self._collect(agent, env._cumulative_rewards.get(agent, 0.0))

    def _collect(self, agent: Hashable, gained: Any) -> float:
        owed, self._owed[agent] = self._owed[agent], 0.0
        if abs(owed) > _ROUNDING and not gained:
            raise GameError(
                f"`rewards` paid {agent} {owed:g}, but `last()` gives it 0. In `step`, call "
                "`self._accumulate_rewards()` after the rewards are set, on the last move too. If earlier "
                "moves pay as well, call `self._clear_rewards()` before."
            )
        return float(gained)

    def _decision(self, seat: int, info: Mapping[str, Any], reward: list[float]) -> Frame:
        env, episode = self.env, self._episode
        self._mover = seat
        if (observation := env.observe(episode.agents[seat])) is None:
            raise GameError(f"{episode.agents[seat]} is to move, but observes None.")
        present, terminations, truncations = env.agents, env.terminations, env.truncations
        alive = [a in present and not (terminations[a] or truncations[a]) for a in episode.agents]
        return episode.decision({seat: (observation, info)}, reward, alive)


class CopyableAECGame(AECGame):
    """Its environment has a method `copy(seed)`, so this game can be searched."""

    def copy(self, seed: int) -> Self:
        env = self.env.copy(seed)
        own = {"_owed": self._owed.copy(), "_playing": set(self._playing)}
        return shallow_copy(self, env=env, _episode=self._episode.copy(env), **own)


class ParallelGame(_Adapter):
    """A parallel environment: at each step, every living agent moves, unless it observes None.

    The environment may expect an action even from such an agent, so it gets an arbitrary one.
    """

    def reset(self, seed: int) -> Frame:
        self._idle_actions: dict[Hashable, Any] = {}
        observations, infos = _unpacked("reset", self._restart(seed), "observations", "infos")
        return self._frame(observations, {}, {}, {}, infos or {})

    def step(self, actions: Mapping[int, Any]) -> Frame:
        by_agent = {
            agent: self._idle_action(agent) if seat in self._waiting else actions[seat]
            for seat, agent in self._living.items()
        }
        names = "observations", "rewards", "terminations", "truncations", "infos"
        return self._frame(*_unpacked("step", self.env.step(by_agent), *names))

    def _idle_action(self, agent: Hashable) -> Any:
        if agent not in self._idle_actions:
            space = deepcopy(self.env.action_space(agent))
            space.seed(0)
            self._idle_actions[agent] = space.sample()
        return deepcopy(self._idle_actions[agent])

    def _frame(
        self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any
    ) -> Frame:
        """The dicts still hold the agents that have just finished; `env.agents` may or may not."""
        episode = self._episode
        episode.begin_step()
        reward = [float(rewards.get(agent, 0.0)) for agent in episode.agents]
        finished = {agent for agent in episode.agents if terminations.get(agent) or truncations.get(agent)}
        self._living = {episode.seat(a): a for a in self.env.agents if a not in finished and a != NATURE}
        for seat, agent in enumerate(episode.agents):
            if agent in finished or (not self._living and infos.get(agent)):
                cut_off = agent in finished and not terminations.get(agent)
                episode.leave(seat, infos.get(agent, {}), observations.get(agent) if cut_off else None)
        if not self._living:
            return episode.ending(reward)
        self._waiting = {seat for seat, agent in self._living.items() if observations[agent] is None}
        acting = {seat: agent for seat, agent in self._living.items() if seat not in self._waiting}
        if not acting:
            raise GameError("every agent observes None, so none is to move.")
        seen = {seat: (observations[agent], infos.get(agent, {})) for seat, agent in acting.items()}
        return episode.decision(seen, reward, [seat in self._living for seat in range(len(reward))])


def _unpacked(method: str, returned: Any, *names: str) -> Sequence[Any]:
    """Older versions of PettingZoo asked a parallel environment for fewer values."""
    is_several = isinstance(returned, tuple | list)
    if not is_several or len(returned) != len(names):
        found = f"{len(returned)} values" if is_several else f"a {type(returned).__name__}"
        raise GameError(f"`{method}` should return ({', '.join(names)}), but returned {found}.")
    return returned


class _Episode:
    """An episode records one game: the agents' seats, the returns, and how each seat left."""

    def __init__(self, env: Any, spec: GameSpec, agents: Sequence[Hashable], reading: Results) -> None:
        self.agents = tuple(agents)
        self.declared: results.Infos = {}
        self._env, self._spec, self._reading = env, spec, reading
        self._seats = {agent: seat for seat, agent in enumerate(agents)}
        self._roles = [spec.role(seat.role) for seat in spec.seats]

    def reset(self) -> None:
        self._returns = np.zeros(len(self.agents))
        self._infos: dict[int, Mapping[str, Any]] = {}
        self._last_infos: dict[int, Mapping[str, Any]] = {}
        self._cut_off: dict[int, Any] = {}
        self._state_at_cut = None

    def copy(self, env: Any) -> Self:
        """Give the record of the same game so far, for a copy of its environment."""
        changing = "_returns", "_infos", "_last_infos", "_cut_off"
        return shallow_copy(self, _env=env, **{name: getattr(self, name).copy() for name in changing})

    def begin_step(self) -> None:
        self._just_cut_off: list[int] = []

    def seat(self, agent: Hashable) -> int:
        if agent not in self._seats:
            raise GameError(f"the agent {agent!r} is not among its `possible_agents`.")
        return self._seats[agent]

    def mask(self, seat: int, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
        return find_mask(self._roles[seat], observation, info)

    def leave(self, seat: int, info: Mapping[str, Any], cut_off_at: Any) -> None:
        """Note a seat's last info and, if a truncation stopped it, its last observation."""
        self._infos[seat] = {**self._infos.get(seat, {}), **results.declarations(info)}
        self._last_infos[seat] = {**self._last_infos.get(seat, {}), **info}
        if cut_off_at is None or seat in self._cut_off:
            return
        if not self._just_cut_off:  # The state is taken while the agents are still there.
            self._state_at_cut = deepcopy(self._state())
        self._just_cut_off.append(seat)
        self._cut_off[seat] = deepcopy(cut_off_at)  # The game may reuse its buffer.

    def decision(self, seen: Mapping[int, tuple[Any, Any]], reward: list[float], alive: list[bool]) -> Frame:
        """The frame in which these seats act, given their observations and infos. Any may have come back."""
        observations, legal = {}, {}
        self._returns += reward
        for seat, (observation, info) in seen.items():
            self._infos.pop(seat, None)
            self._cut_off.pop(seat, None)
            observations[seat] = observation
            if (mask := self.mask(seat, observation, info)) is not None:
                legal[seat] = mask
        return Frame(observations, legal, reward, alive, global_state=self._state())

    def ending(self, reward: list[float]) -> Frame:
        """The last frame. A game that declares its result has ended, even by a truncation."""
        self.declared = self._infos
        utility, rank = self._result(self._returns + reward)
        cut_off = self._cut_off if utility is None and rank is None else {}
        last = {seat: cut_off[seat] for seat in self._just_cut_off if seat in cut_off}
        earlier = {seat: seen for seat, seen in cut_off.items() if seat not in last and self._spec.truncates}
        alive = [seat in last for seat in range(len(reward))]
        state = self._state_at_cut if cut_off else None
        return Frame(
            last, {}, reward, alive, not last, bool(last), utility, rank, state, earlier, self._last_infos
        )

    def _result(self, returns: np.ndarray) -> tuple[list[float] | None, list[int] | None]:
        if self._reading == "rewards":
            return None, None
        utility, rank = results.declared_result(self._spec, self._infos)
        if rank is not None and self._reading != "declared":
            results.require_consistent(self._spec, self._infos, rank, returns)
        return utility, rank

    def _state(self) -> Any:
        return None if self._spec.global_state is None else self._env.state()

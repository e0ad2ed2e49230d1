"""PettingZoo and Gymnasium games that say something about themselves, each in its own way."""

import ctypes
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_wrapper_fn

PAYMENTS = {
    "duel": lambda a, luck: [a[0] - a[1], a[1] - a[0]],
    "chips": lambda a, luck: np.array([1, -1]) * (a[0] - a[1]) * luck.choice([2, 7]),
    "crashes": lambda a, luck: [-0.1 * all(a)] * 2,
    "one_point": lambda a, luck: np.arange(2) == luck.integers(2),
    "apart": lambda a, luck: a,
    "shared": lambda a, luck: [sum(a)] * len(a),
    "mostly_shared": lambda a, luck: [sum(a) + 0.3 * own for own in a],
    "crossed": lambda a, luck: [sign * (a[0] + a[2] - a[1] - a[3]) for sign in (1, -1, 1, -1)],
    "nothing": lambda a, luck: [0] * len(a),
    "one_winner": lambda a, luck: np.where(np.arange(len(a)) == luck.integers(len(a)), len(a) - 1, -1),
}
DECLARATIONS = {
    "nothing": lambda lead, luck: ({}, {}),
    "cards": lambda lead, luck: tuple({"rank": int(card)} for card in luck.integers(2, 15, 2)),
    "score_line": lambda lead, luck: ({"result": {1: "1-0", 0: "1/2", -1: "0-1"}[lead]},) * 2,
    "places": lambda lead, luck: ({"rank": int(lead < 0)}, {"rank": int(lead > 0)}),
    "reversed_places": lambda lead, luck: ({"rank": int(lead > 0)}, {"rank": int(lead < 0)}),
    "reversed_words": lambda lead, luck: tuple({"result": ("draw", "loss", "win")[k]} for k in (lead, -lead)),
}


class Rounds(ParallelEnv):
    """Everyone picks 0 or 1 in each round, and is paid by a rule. A `wage` makes the length vary."""

    resets = 0

    def __init__(self, pays="duel", declares="nothing", names="p_0 p_1", rounds=1, wage=0.0, shape=(1,)):
        self.metadata, self.possible_agents = {"name": "rounds"}, names.split()
        self.pays, self.declares, self.rounds, self.wage = pays, declares, rounds, wage
        self.shape = tuple(shape)

    def observation_space(self, agent):
        return spaces.Box(0, 1, self.shape)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        Rounds.resets += 1
        self.agents, self.luck = list(self.possible_agents), np.random.default_rng(seed)
        self.left, self.lead = self.luck.integers(1, 12) if self.wage else self.rounds, 0
        return self.each(np.zeros(self.shape, np.float32)), self.each({})

    def step(self, actions):
        picks = [actions[agent] for agent in self.agents]
        self.left, self.lead = self.left - 1, self.lead + picks[0] - picks[1]
        over = self.left == 0
        paid = PAYMENTS[self.pays if over or not self.wage else "nothing"](picks, self.luck)
        rewards = dict(zip(self.agents, np.add(paid, self.wage), strict=True))
        infos = dict(
            zip(self.agents, DECLARATIONS[self.declares](int(np.sign(self.lead)), self.luck), strict=False)
        )
        self.agents = [] if over else self.agents
        return self.each(np.zeros(self.shape, np.float32)), rewards, self.each(over), self.each(False), infos


class Relay(Rounds):
    """Each seat hears only the next, until the first round is over."""

    def graph(self):
        return np.eye(len(self.possible_agents), k=1, dtype=bool) & (self.left == self.rounds)


class Charted(Rounds):
    """Its `graph` has nothing to do with messages."""

    def graph(self):
        return {"harbour": ["market"]}


class Hinted(Rounds):
    """The second seat's mask comes in its info, and only after the first round."""

    def step(self, actions):
        *rest, infos = super().step(actions)
        return *rest, infos | {"p_1": {"action_mask": np.int8([1, 0])}}


class Strict(Rounds):
    """It takes no action from outside its space."""

    SPACES: ClassVar = {
        "narrow": spaces.Box(np.array([-0.3, -0.1]), np.array([0.1, 0.3]), dtype=np.float64),
        "bytes": spaces.MultiDiscrete([2, 4], dtype=np.uint8),
    }

    def __init__(self, space):
        super().__init__()
        self.space, self.metadata["zero_sum"] = self.SPACES[space], True

    def action_space(self, agent):
        return self.space

    def step(self, actions):
        assert all(map(self.space.contains, actions.values()))
        return super().step(dict.fromkeys(actions, 0))


class Chatty(Rounds):
    def step(self, actions):
        ctypes.CDLL(None).printf(b"a move\n")
        return super().step(actions)


class Countdown(AECEnv):
    """Players count down from 7 by one or two, and the one who reaches zero wins, unless it has a habit."""

    metadata: ClassVar = {"name": "countdown", "is_parallelizable": True}
    possible_agents = ("north", "south")
    render_mode = None

    def __init__(self, habit="none"):
        self.habit = habit

    def observation_space(self, agent):
        return spaces.Box(-1, 7, ())

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return np.float32(self.shown)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.count, self.shown = list(self.possible_agents), "north", 7, 7
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            self._was_dead_step(action)
            return
        self.count -= action + 1
        self.agent_selection = "south" if mover == "north" else "north"
        if self.habit == "in_secret" and mover == "north":
            return
        self.shown = max(self.count, -1)
        if self.count <= 0:
            winner = self.possible_agents[self.count % 2] if self.habit == "in_secret" else mover
            self.rewards = {agent: 1 if agent == winner else -1 for agent in self.agents}
            self.terminations = dict.fromkeys(self.agents, True)
            if self.habit != "never_accumulates":
                self._accumulate_rewards()
            self.agents = [] if self.habit == "leaves_at_once" else self.agents


env, parallel_env = Countdown, parallel_wrapper_fn(Countdown)


class Ladder(gymnasium.Env):
    """A task with a mask for each branch in its observation. It is truncated at the third rung."""

    observation_space = spaces.Dict(rung=spaces.Discrete(9), action_mask=spaces.MultiBinary(4))
    action_space = spaces.MultiDiscrete([2, 2])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 0
        return self.look(), {}

    def look(self):
        return {"rung": self.rung, "action_mask": np.int8([1, 1, 0, 1])}

    def step(self, action):
        self.rung += 1 + int(action[0])
        return self.look(), 1.0, self.rung == 3, self.rung == 2, {}


gymnasium.register("Ladder-v0", entry_point=Ladder)


def switches(fog=None, mode="on", **others):
    """A game that keeps its arguments, of which only `mode` has a known type."""
    game = Rounds()
    game.given = {"fog": fog, "mode": mode, **others}
    return game

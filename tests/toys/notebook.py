"""Objects as a notebook defines them. The tests run this text as a script, and as cells in IPython."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from sparring.games.contract import Frame, Status
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec

# %%
SPEC = GameSpec.symmetric(
    "nim", Discrete(22), Discrete(3), turn_based=True, perfect_information=True, zero_sum=True
)
WIDTH = 16
PRIZE = 1.0


class State(NamedTuple):
    stones: jax.Array
    mover: jax.Array


class Nim(eqx.Module):
    """Take one to three stones in turn, and win by taking the last."""

    stones: float = 9.0
    spec = SPEC

    def reset(self, key):
        return State(jnp.int32(self.stones), jnp.int32(0))

    def step(self, state, actions, key):
        state = State(state.stones - actions[state.mover] - 1, 1 - state.mover)
        return state, self.status(state).utility

    def status(self, state):
        to_move, over = jnp.arange(2) == state.mover, state.stones == 0
        return Status(acting=to_move, terminated=over, utility=over * jnp.where(to_move, -PRIZE, PRIZE))

    def observe(self, state, seat):
        return state.stones

    def legal_actions(self, state, seat):
        return jnp.arange(3) < state.stones

    def scripted(self, state, seat, key):
        return jnp.maximum(state.stones % 4, 1) - 1


class HostedNim:
    spec = SPEC

    def __init__(self, stones=9):
        self.first = stones

    def reset(self, seed):
        self.stones, self.mover = self.first, 0
        return self._frame()

    def step(self, actions):
        self.stones, self.mover = self.stones - int(actions[self.mover]) - 1, 1 - self.mover
        return self._frame()

    def _frame(self):
        if self.stones == 0:
            return Frame({}, {}, [-1.0 if seat == self.mover else 1.0 for seat in (0, 1)], [True] * 2, True)
        legal = np.arange(3) < self.stones
        return Frame({self.mover: self.stones}, {self.mover: legal}, [0.0] * 2, [True] * 2)


# %%
class Layer(eqx.Module):
    linear: eqx.nn.Linear
    activation: str = eqx.field(static=True)

    def __init__(self, space, key):
        self.linear, self.activation = eqx.nn.Linear(space.size, WIDTH, key=key), "tanh"


class Trunk(Layer):
    @eqx.filter_jit
    def __call__(self, observation):
        return getattr(jnp, self.activation)(self.linear(observation))


# %%
def perfect(observation, legal):
    return max(int(observation) % 4, 1) - 1


def take(observation, legal, most):
    return min(most, int(observation)) - 1


take_one = functools.partial(take, most=1)


def oldest(history):
    return np.arange(len(history) + 1) == 0


@dataclass
class EveryOther:
    """A gate with state."""

    asked: int = 0

    def opens(self, spell):
        self.asked += 1
        return self.asked % 2 == 0


# %%
def experiment(**changes):
    return {
        "game": Nim,
        "steps": 4 * 512,
        "network": {"trunk": Trunk},
        "ppo": {"games": 64, "length": 8, "epochs": 2, "minibatch": 128},
        "matchmaker": oldest,
        "gate": EveryOther(),
        "opponents": {"fixed": {perfect: 0.25}},
        "evaluation": {"games": 16, "every": "1M"},
    } | changes


OBJECTS = [Nim, Trunk, oldest, EveryOther(), perfect]

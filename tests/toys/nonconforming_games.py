"""A sound little game in both forms, and a switch for each way of breaking it."""

import dataclasses
import random
import time

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from sparring.games.contract import Frame, Status
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec

SPEC = GameSpec.symmetric("guess", Box((2,), 0, 1), Discrete(2), turn_based=True, zero_sum=True)


class HostedGuess:
    """Each seat names a bit in turn. Seat 0 wins if their sum with a coin is even."""

    def __init__(self, fault=None, **facts):
        self.fault, self.spec = fault, dataclasses.replace(SPEC, **facts)

    def reset(self, seed):
        source = {"unseeded": random.Random(), "deterministic": random.Random(0)}
        self.coin = source.get(self.fault, random.Random(seed)).random()
        self.bits = []
        return self._end() if self.fault == "instant" else self._turn()

    def step(self, actions):
        if self.fault == "raises":
            raise KeyError("lost")
        if self.fault == "slow":
            time.sleep(0.02)
        self.bits.append(actions[len(self.bits) % 2])
        return self._end() if len(self.bits) == 2 and self.fault not in ("endless", "slow") else self._turn()

    def _turn(self):
        seat, sight = len(self.bits) % 2, np.array([self.coin, 0])
        changes = {
            "nan": {"observations": {seat: np.array([0, np.nan])}},
            "too_large": {"observations": {seat: np.array([0, 3])}},
            "wrong_shape": {"observations": {seat: np.zeros(3)}},
            "stuck": {"legal": {seat: np.zeros(2, bool)}},
            "short_mask": {"legal": {seat: np.ones(1, bool)}},
            "nobody": {"observations": {}},
            "both": {"observations": {0: sight, 1: sight}},
            "ghost": {"alive": [False, False]},
            "one_reward": {"reward": [0]},
        }
        return Frame({seat: sight}, {}, [0, 0], [True, True])._replace(**changes.get(self.fault, {}))

    def _end(self):
        first_wins = (sum(self.bits) + (self.coin > 0.5)) % 2 == 0
        result = np.array([1.0, -1.0]) * (1 if first_wins else -1)
        changes = {
            "infinite": {"reward": [np.inf, 0]},
            "cut_off": {"terminated": False, "truncated": True},
            "shaped": {"reward": result + 0.5, "utility": result},
            "generous": {"reward": result + 0.5},
            "both_win": {"reward": [1, 1] if self.bits == [1, 1] else result},
            "rank_as_score": {"rank": (result > 0).astype(int)},
            "flipped": {"reward": -result, "utility": result},
            "rigged": {"reward": [1, -1] if self.bits[:1] == [1] else result},
            "dull": {"reward": [0, 0]},
        }
        return Frame({}, {}, result, [True, True], True)._replace(**changes.get(self.fault, {}))


class CompiledGuess(eqx.Module):
    """The same game, for `stake`."""

    stake: float = 1.0
    fault: str = eqx.field(static=True, default="")

    @property
    def spec(self):
        return "guess" if self.fault == "no_spec" else SPEC

    def reset(self, key):
        coin = jax.random.bernoulli(key, 0.8 if self.fault == "bent_coin" else 0.5).astype(jnp.int32)
        luck = random.random() if self.fault == "unseeded" else 0.0
        return {"sum": coin, "moves": 0, "luck": jnp.float32(luck)}

    def deals(self):
        coins = jnp.array([0, 0 if self.fault == "missing_deal" else 1])
        chances = jnp.full(2, 1.0 if self.fault == "weights" else 0.5)
        return {"sum": coins, "moves": jnp.zeros(2, jnp.int32), "luck": jnp.zeros(2)}, chances

    def step(self, state, actions, key):
        if self.fault == "branches" and actions[0] == 1:
            return state, jnp.zeros(2)
        if self.fault == "branches_on_stake" and self.stake < 0:
            return state, jnp.zeros(2)
        slip = jax.random.bernoulli(key) if self.fault == "late_chance" else 0
        moves = state["moves"] + (0.5 if self.fault == "drifting_type" else 1)
        state = state | {"sum": state["sum"] + actions[state["moves"] % 2] + slip, "moves": moves}
        reward = self.status(state).utility
        changes = {
            "growing_state": (state | {"extra": 0}, reward),
            "one_reward": (state, reward[0]),
            "no_reward": state,
        }
        return changes.get(self.fault, (state, reward))

    def status(self, state):
        over = jnp.asarray(state["moves"] == 2)
        utility = jnp.array([1, -1]) * jnp.where(state["sum"] % 2, -self.stake, self.stake) * over
        status = Status(jnp.arange(2) == state["moves"], over, utility)
        changes = {
            "seat_number": status._replace(acting=state["moves"]),
            "plain_status": tuple(status),
            "cut_off": status._replace(terminated=jnp.bool_(False), truncated=over),
        }
        return changes.get(self.fault, status)

    def observe(self, state, seat):
        if self.fault == "typo":
            return state["mvoes"]
        return jnp.full(
            3 if self.fault == "wrong_shape" else 2, state["luck"] + (self.fault == "too_large") * 3
        )

    def legal_actions(self, state, seat):
        return jnp.ones(3 if self.fault == "long_mask" else 2, bool)


def parallel_rps(max_cycles=3):
    from pettingzoo.classic import rps_v2

    return rps_v2.parallel_env(max_cycles=max_cycles)


def nothing():
    return None

"""Toy games for SAC's kinds of action, for POCA's baseline, and for sets of rows."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from sparring.games.contract import Frame, Status
from sparring.games.spaces import Box, Dict, Discrete, MultiDiscrete
from sparring.games.spec import GameSpec, Role, Seat

WORKERS, STAKE = 3, 30.0
POCA = {"network.attention": 16, "ppo.entropy": 0.1}
SAC = {"algorithm": "sac", "sac": {"games": 64, "length": 8, "capacity": 4096, "minibatch": 128}}
SAC["sac.learning_rate"] = {"start": 1e-2, "end": 1e-3}


def named(game):
    return f"python:{__file__}:{game}"


def workers_accuracy(policy):
    return np.mean([policy.probabilities([coin, sign], seat=1)[sign] for coin in (0, 1) for sign in (0, 1)])


class Casino(eqx.Module):
    """Each worker who turns up earns the team 1 by naming its sign, while a gambler wins or loses far more.

    The gambler's two bets are equally good, since only the workers see the coin. So nothing but the gambler's
    action explains the team's reward.
    """

    spec = GameSpec(
        "casino",
        (Seat("gambler", 0, "gambler"), *(Seat(f"worker_{n}", 0, "worker") for n in range(WORKERS))),
        (
            Role("gambler", MultiDiscrete((2, 2)), Discrete(2)),
            Role("worker", MultiDiscrete((2, 2)), Discrete(2)),
        ),
        turn_based=False,
    )

    def reset(self, key):
        coin, *signs, first, second = jax.random.randint(key, (WORKERS + 3,), 0, 2)
        present = jnp.array([1, 1, first, second], bool)
        return coin, jnp.array([0, *signs]), present, jnp.bool(False), jnp.zeros(1 + WORKERS)

    def step(self, state, actions, key):
        coin, signs, present, *_ = state
        actions = jnp.stack(list(actions))
        earned = (present & (actions == signs))[1:].sum() + STAKE * jnp.where(actions[0] == coin, 1, -1)
        reward = jnp.full(1 + WORKERS, earned)
        return (coin, signs, present, jnp.bool(True), reward), reward

    def status(self, state):
        return Status(state[2], state[3], state[4])

    def observe(self, state, seat):
        return jnp.stack([state[0] * (seat > 0), state[1][seat]])

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class HostedCasino:
    """The same game on the host."""

    spec = Casino.spec

    def reset(self, seed):
        self.coin, *self.signs, first, second = np.random.default_rng(seed).integers(2, size=WORKERS + 3)
        present = np.flatnonzero([1, first, second]).tolist()
        seen = {0: np.zeros(2, int)} | {1 + n: np.array([self.coin, self.signs[n]]) for n in present}
        return Frame(seen, {}, [0.0] * 4, [True] * 4)

    def step(self, actions):
        earned = sum(action == self.signs[seat - 1] for seat, action in actions.items() if seat)
        earned += STAKE if actions[0] == self.coin else -STAKE
        return Frame({}, {}, [float(earned)] * 4, [False] * 4, terminated=True)


class Putt(eqx.Module):
    """A ball rolls by the first action, unpaid, and the second step pays exp(−its distance² from the hole).

    The action is `continuous`, or `branched` with a branch for each of two axes, or `mixed` with one of each.
    The first action counts only through the value of what is seen next.
    """

    kind: str = eqx.field(static=True, default="mixed")

    @property
    def spec(self):
        push = {
            "continuous": Box((2,), -2, 2),
            "branched": MultiDiscrete((3, 3)),
            "mixed": Dict({"across": Discrete(3), "along": Box((1,), -2, 2)}),
        }
        return GameSpec.symmetric("putt", Box((3,)), push[self.kind], players=1, turn_based=False)

    def reset(self, key):
        return jnp.int32(0), jax.random.randint(key, (2,), -1, 2).astype(jnp.float32), jnp.zeros(1)

    def step(self, state, actions, key):
        time, ball, _ = state
        push = actions[0]
        if self.kind == "mixed":
            push = jnp.stack([push["across"] - 1, push["along"][0]])
        push = push - 1 if self.kind == "branched" else push
        reward = jnp.where(time == 1, jnp.exp(-(ball**2).sum()), 0.0)[None]
        return (time + 1, ball + push, reward), reward

    def status(self, state):
        return Status(jnp.ones(1, bool), state[0] == 2, state[2])

    def observe(self, state, seat):
        return jnp.append(state[1], state[0])

    def legal_actions(self, state, seat):
        return jnp.ones(self.spec.roles[0].layout.mask_size, bool)


class Nearest(eqx.Module):
    """Name the colour of the row that lies nearest to oneself, among two to eight in any places."""

    variable_length: bool = eqx.field(static=True, default=True)

    @property
    def spec(self):
        seen = Dict({"me": Box((1,)), "rows": Box((16, 2), variable_length=self.variable_length)})
        return GameSpec.symmetric("nearest", seen, Discrete(2), players=1, turn_based=False)

    def reset(self, key):
        keys = jax.random.split(key, 4)
        me, *places = jax.random.uniform(keys[0], (17,), minval=-1)
        present = jax.random.permutation(keys[1], 16) < jax.random.randint(keys[2], (), 2, 9)
        rows = jnp.stack([jnp.array(places), jax.random.rademacher(keys[3], (16,))], axis=1)
        return me[None], rows * present[:, None], jnp.bool(False), jnp.zeros(1)

    def step(self, state, actions, key):
        me, rows, *_ = state
        nearest = jnp.where(rows[:, 1] != 0, jnp.abs(rows[:, 0] - me), jnp.inf).argmin()
        reward = (actions == (rows[nearest, 1] > 0)).astype(jnp.float32)
        return (me, rows, jnp.bool(True), reward), reward

    def status(self, state):
        return Status(jnp.ones(1, bool), state[2], state[3])

    def observe(self, state, seat):
        return {"me": state[0], "rows": state[1]}

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)

"""Small games whose best first move is known, and which a careless search gets wrong."""

import copy
import random

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from sparring.games.contract import Frame, Status
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec, Role, Seat

DRAW, WIN, LOSS = [0, 0], [1, -1], [-1, 1]


class Fork(eqx.Module):
    """Seat 0 chooses a, then `second[a]` chooses b, and `payoffs[a][b]` ends the game."""

    second: jax.Array = eqx.field(converter=jnp.array)
    payoffs: jax.Array = eqx.field(converter=lambda payoffs: jnp.array(payoffs, jnp.float32))
    chance: jax.Array = eqx.field(converter=jnp.array, default=(1.0, 1.0))
    """After the first move a, the probability that the payoffs are not negated. All see whether they are."""
    teams: tuple[int, ...] = (0, 1)
    start: int = 0
    deterministic: bool | None = True
    truncates: bool = False
    """The game is cut off after its first move."""
    early: jax.Array = eqx.field(converter=jnp.array, default=(0.0, 0.0))
    """The first move a pays so much of seat 0's payoff in advance, and as much of seat 1's loss."""

    @property
    def spec(self):
        seats = tuple(Seat(f"player_{seat}", team) for seat, team in enumerate(self.teams))
        facts = {"deterministic": self.deterministic, "truncates": self.truncates}
        return GameSpec(
            "fork", seats, (Role("player", Box((3,)), Discrete(2, self.start)),), True, True, **facts
        )

    def reset(self, key):
        return jnp.int32(0), jnp.zeros(2, jnp.int32), jnp.float32(1)

    def step(self, state, actions, key):
        depth, moves, sign = state
        action = actions[jnp.argmax(self.status(state).acting)] - self.start
        unlucky = (depth == 0) & ~jax.random.bernoulli(key, self.chance[action])
        state = depth + 1, moves.at[depth].set(action), jnp.where(unlucky, -sign, sign)
        advance = self.early[state[1][0]] * jnp.zeros(len(self.teams)).at[:2].set(jnp.array([1, -1]))
        return state, jnp.where(depth == 0, advance, self.status(state).utility - advance)

    def status(self, state):
        depth, moves, sign = state
        mover, cut = jnp.where(depth == 0, 0, self.second[moves[0]]), self.truncates & (depth == 1)
        acting = (jnp.arange(len(self.teams)) == mover) & (depth < 2) & ~cut
        return Status(acting, depth == 2, self.payoffs[moves[0], moves[1]] * sign * (depth == 2), cut)

    def observe(self, state, seat):
        depth, moves, sign = state
        return jnp.array([depth, moves[0], sign], jnp.float32)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class HostedFork:
    """This is a `Fork` in plain Python. It gives its result as rewards alone."""

    def __init__(self, fork):
        self.spec, self.start = fork.spec, fork.start
        self.second, self.payoffs, self.chance = map(np.asarray, (fork.second, fork.payoffs, fork.chance))
        self.advances = np.outer(fork.early, np.pad([1, -1], (0, len(fork.teams) - 2)))

    def reset(self, seed):
        self.first, self.sign, self.dice = None, 1, random.Random(seed)
        return self.frame([0], [0, 0, 1])

    def step(self, actions):
        ((mover, action),) = actions.items()
        assert mover == (0 if self.first is None else self.second[self.first])
        if self.first is not None:
            reward = self.sign * self.payoffs[self.first, action - self.start] - self.advances[self.first]
            return Frame({}, {}, reward.tolist(), [False] * len(reward), terminated=True)
        self.first = action - self.start
        self.sign = 1 if self.dice.random() < self.chance[self.first] else -1
        seats = range(self.spec.num_seats) if self.spec.truncates else [int(self.second[self.first])]
        frame = self.frame(seats, [1, self.first, self.sign])
        return frame._replace(reward=self.advances[self.first].tolist(), truncated=self.spec.truncates)

    def frame(self, seats, seen):
        count = self.spec.num_seats
        return Frame(dict.fromkeys(seats, np.array(seen, np.float32)), {}, [0.0] * count, [True] * count)

    def copy(self, seed):
        other = copy.copy(self)
        other.dice = random.Random(seed)
        return other


def hosted(fork):
    return Hosted(lambda: HostedFork(fork), GameSettings(name="fork", workers=0))


_HELPED = [[[0, 0, 0]] * 2, [[1, -2, 1], [-1, 2, -1]]]
_SPITED = [[[0, 0, 0]] * 2, [[1, -1, 0], [-1, 0, 1]]]
_PAIRS = [[[0, 0, 0, 0]] * 2, [[1, 1, -1, -1], [-1, -1, 1, 1]]]
_BET, _THREE, _DICE = [[DRAW, DRAW], [WIN, WIN]], {"teams": (0, 1, 2)}, {"deterministic": False}

KNOWN = {
    "moves twice": (Fork([1, 0], [[DRAW, DRAW], [WIN, LOSS]]), 1, 1.0),
    "is answered": (Fork([1, 1], [[DRAW, DRAW], [WIN, LOSS]]), 0, 0.0),
    "a third seat helps": (Fork([2, 2], _HELPED, start=5, **_THREE), 1, 1.0),
    "a third seat does not": (Fork([2, 2], _SPITED, start=5, **_THREE), 0, 0.0),
    "a team-mate follows": (Fork([1, 1], _PAIRS, teams=(0, 0, 1, 1)), 1, 1.0),
    "an opponent follows": (Fork([2, 2], _PAIRS, teams=(0, 0, 1, 1)), 0, 0.0),
    "a bad gamble": (Fork([1, 1], _BET, (1.0, 0.3), **_DICE), 0, 0.0),
    "a good gamble": (Fork([1, 1], _BET, (1.0, 0.7), **_DICE), 1, 0.4),
    "a choice after the dice": (Fork([0, 0], [[[0.3, -0.3]] * 2, [WIN, LOSS]], (1.0, 0.5), **_DICE), 1, 1.0),
}
"""Each game has its best first move, and seat 0's value."""

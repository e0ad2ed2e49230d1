"""Compiled toy games, each with a known answer that only one feature of the learner can find."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp

from sparring.games.contract import Status
from sparring.games.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from sparring.games.spec import GameSpec, Role, Seat


class Round(NamedTuple):
    time: jax.Array
    secret: jax.Array
    points: jax.Array


def opening(secret, seats):
    return Round(jnp.int32(0), secret, jnp.zeros(seats))


def everyone(state, steps):
    return Status(jnp.ones(len(state.points), bool), state.time >= steps, state.points)


def paid(state, reward):
    reward = jnp.asarray(reward, jnp.float32)
    return state._replace(time=state.time + 1, points=state.points + reward), reward


class Hunt(eqx.Module):
    """Two hunters against one prey, with different spaces. A side scores by naming its secret."""

    spec = GameSpec(
        "hunt",
        (Seat("left", 0, "hunter"), Seat("prey", 1, "prey"), Seat("right", 0, "hunter")),
        (Role("hunter", Discrete(3), Discrete(3)), Role("prey", MultiBinary(2), MultiDiscrete((2, 2)))),
        turn_based=False,
    )

    def reset(self, key):
        return opening(jax.random.randint(key, (4,), 0, jnp.array([3, 2, 2, 3])), 3)

    def step(self, state, actions, key):
        hunters = (actions[0] == state.secret[0]) & (actions[2] == state.secret[3])
        lead = hunters.astype(int) - (actions[1] == state.secret[1:3]).all()
        return paid(state, lead * jnp.array([1, -1, 1]))

    def status(self, state):
        return everyone(state, 1)

    def observe(self, state, seat):
        return (state.secret[0], state.secret[1:3], state.secret[3])[seat]

    def legal_actions(self, state, seat):
        return jnp.ones(4 if seat == 1 else 3, bool)


class Twice(eqx.Module):
    """The turns go 0, 0, 1, 1. Each seat is paid at the very end if both its moves named their secrets."""

    spec = GameSpec.symmetric("twice", Discrete(2), Discrete(2), turn_based=True, zero_sum=True)

    def reset(self, key):
        return opening(jax.random.randint(key, (4,), 0, 2), 2)

    def step(self, state, actions, key):
        mover = state.time // 2
        points = state.points.at[mover].add(actions[mover] == state.secret[state.time])
        state = state._replace(time=state.time + 1, points=points)
        return state, self.status(state).utility * (state.time == 4)

    def status(self, state):
        perfect = (state.points == 2).astype(jnp.float32)
        return Status(jnp.arange(2) == state.time // 2, state.time == 4, perfect - perfect[::-1])

    def observe(self, state, seat):
        return state.secret[state.time % 4]

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class Signal(eqx.Module):
    """Only the sender sees the secret, and only the receiver's guess counts. With deceit, they are foes."""

    deceit: float = 0.0
    spec = GameSpec(
        "signal",
        (Seat("sender", 0, "sender"), Seat("receiver", 1, "receiver")),
        (Role("sender", Discrete(2), Discrete(1)), Role("receiver", Discrete(1), Discrete(2))),
        turn_based=False,
    )

    def reset(self, key):
        return opening(jax.random.randint(key, (), 0, 2), 2)

    def step(self, state, actions, key):
        right = (actions[1] == state.secret).astype(jnp.float32)
        return paid(state, jnp.stack([jnp.abs(self.deceit - right), right]))

    def status(self, state):
        return everyone(state, 1)

    def observe(self, state, seat):
        return state.secret if seat == 0 else jnp.int32(0)

    def legal_actions(self, state, seat):
        return jnp.ones(seat + 1, bool)

    def graph(self, state):
        return jnp.ones((2, 2), bool)


class Recall(eqx.Module):
    """Each seat is shown a pair of actions, waits a turn, and must then take that pair's legal one.

    Only the mask says which of a pair is legal, and only memory says which pair.
    """

    spec = GameSpec.symmetric("recall", Discrete(3), Discrete(4), turn_based=True)

    def reset(self, key):
        return opening(jax.random.randint(key, (2, 2), 0, 2), 2)

    def step(self, state, actions, key):
        mover = state.time % 2
        pair, legal_one = state.secret[mover]
        right = (state.time >= 4) & (actions[mover] == 2 * pair + legal_one)
        return paid(state, right * (jnp.arange(2) == mover))

    def status(self, state):
        return Status(jnp.arange(2) == state.time % 2, state.time == 6, state.points)

    def observe(self, state, seat):
        return jnp.where(state.time < 2, state.secret[seat, 0], 2)

    def legal_actions(self, state, seat):
        return (state.time < 4) | (jnp.arange(4) % 2 == state.secret[seat, 1])


class Annuity(eqx.Module):
    """Cash out for 1, or take 0.2 and go on. The game is stopped after two steps, out of sight.

    If that is a truncation, going on is worth 0.2 / (1 - discount). If it is the end, cashing out wins.
    """

    truncates: bool = eqx.field(static=True, default=True)

    @property
    def spec(self):
        facts = {"players": 1, "turn_based": True, "truncates": self.truncates}
        return GameSpec.symmetric("annuity", Discrete(1), Discrete(2), **facts)

    def reset(self, key):
        return opening(jnp.bool(False), 1)

    def step(self, state, actions, key):
        return paid(state._replace(secret=actions[0] == 0), jnp.where(actions == 0, 1.0, 0.2))

    def status(self, state):
        late = state.time >= 2
        return Status(
            jnp.ones(1, bool),
            state.secret | (late & (not self.truncates)),
            state.points,
            late & self.truncates,
        )

    def observe(self, state, seat):
        return jnp.int32(0)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class Aim(eqx.Module):
    """Name a point between 2 and 6, which is shown in huge units. Luck, seen only globally, is added."""

    luck: float = 0.0
    spec = GameSpec.symmetric(
        "aim",
        Dict({"target": Box((1,)), "extras": Tuple((Discrete(2, start=5), MultiDiscrete((2, 3))))}),
        Box((1,), 2.0, 6.0),
        turn_based=False,
        global_state=Box((2,)),
    )

    def reset(self, key):
        return opening(jax.random.uniform(key, (2, 2), minval=-1.0), 2)

    def step(self, state, actions, key):
        miss = jnp.abs(actions[:, 0] - (4 + 1.5 * state.secret[0]))
        return paid(state, self.luck * state.secret[1].sum() - miss)

    def status(self, state):
        return everyone(state, 1)

    def observe(self, state, seat):
        return {
            "target": 1e5 + 1e3 * state.secret[0, seat][None],
            "extras": (jnp.int32(6), jnp.array([1, 2])),
        }

    def global_state(self, state):
        return state.secret[1]


class Spot(eqx.Module):
    """Say whether a bar, anywhere in an image of bytes, lies or stands."""

    spec = GameSpec.symmetric("spot", Box((8, 8, 1), 0, 255, "uint8"), Discrete(2), turn_based=False)

    def reset(self, key):
        return opening(jax.random.randint(key, (2, 3), 0, jnp.array([[2, 7, 7]])), 2)

    def step(self, state, actions, key):
        return paid(state, actions == state.secret[:, 0])

    def status(self, state):
        return everyone(state, 1)

    def observe(self, state, seat):
        stands, row, column = state.secret[seat]
        image = jnp.zeros((8, 8, 1), jnp.uint8).at[row, column].set(255)
        return image.at[row + stands, column + 1 - stands].set(255)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class Stall(eqx.Module):
    """Goes on until a seat takes action 1, and so loses. A game's length depends on who plays it."""

    shaping: float = 0.0
    spec = GameSpec.symmetric("stall", Discrete(1), Discrete(2), turn_based=True, zero_sum=True)

    def reset(self, key):
        return opening(jnp.bool(False), 2)

    def step(self, state, actions, key):
        mover = state.time % 2
        quits = actions[mover] == 1
        state, reward = paid(state._replace(secret=quits), quits * jnp.where(jnp.arange(2) == mover, -1, 1))
        return state, reward + self.shaping * jnp.array([1.0, 0.0])

    def status(self, state):
        return Status(jnp.arange(2) == state.time % 2, state.secret | (state.time >= 40), state.points)

    def observe(self, state, seat):
        return jnp.int32(0)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class Irregular(eqx.Module):
    """Three seats, random turns and random rewards for everyone, also before they move and after they leave.

    A seat sees the serial number of its game, by which a test can follow the game through a learner.
    """

    turn_based: bool = eqx.field(static=True, default=True)

    @property
    def spec(self):
        return GameSpec.symmetric("irregular", Box((1,)), Discrete(2), players=3, turn_based=self.turn_based)

    def _turn(self, key):
        mover = jnp.arange(3) == jax.random.randint(key, (), 0, 3)
        return mover if self.turn_based else mover | jax.random.bernoulli(key, 0.4, (3,))

    def reset(self, key):
        serial = jax.random.randint(key, (), 0, 2**24).astype(jnp.float32)
        return opening((serial, self._turn(jax.random.fold_in(key, 1)), jnp.bool(False)), 3)

    def step(self, state, actions, key):
        turn_key, end_key, pay_key = jax.random.split(key, 3)
        secret = (state.secret[0], self._turn(turn_key), jax.random.bernoulli(end_key, 0.1))
        return paid(state._replace(secret=secret), jax.random.randint(pay_key, (3,), -5, 6))

    def status(self, state):
        return Status(state.secret[1], state.secret[2], state.points)

    def observe(self, state, seat):
        return state.secret[0][None]

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class Poisoned(Stall):
    """Pays NaN once a game has lasted `after` steps."""

    after: float = 0.0

    def step(self, state, actions, key):
        state, reward = super().step(state, actions, key)
        return state, jnp.where(state.time > self.after, jnp.nan, reward)


class Trunk(eqx.Module):
    """A user's own trunk for `Aim`, made of Equinox's layers."""

    mlp: eqx.nn.MLP

    def __init__(self, space, key):
        self.mlp = eqx.nn.MLP(space.parts["target"].size, 16, 16, 1, key=key)

    def __call__(self, observation):
        return jax.nn.tanh(self.mlp(observation["target"]))


class Lock(eqx.Module):
    """A race to dial ten digits. A wrong one starts the seat again, and only the last one pays."""

    spec = GameSpec.symmetric("lock", Discrete(11), Discrete(4), turn_based=False)

    def reset(self, key):
        return opening(jnp.zeros(2, jnp.int32), 2)

    def step(self, state, actions, key):
        dialled = jnp.where(actions == state.secret * 7 // 3 % 4, state.secret + 1, 0)
        return paid(state._replace(secret=dialled), dialled == 10)

    def status(self, state):
        return everyone(state, 24)._replace(terminated=(state.time >= 24) | (state.points > 0).any())

    def observe(self, state, seat):
        return state.secret[seat]

    def legal_actions(self, state, seat):
        return jnp.ones(4, bool)


class Sacrifice(eqx.Module):
    """A scout leaves after one move. It takes 0.3 for itself, or gives its mate 2 three steps later."""

    spec = GameSpec(
        "sacrifice",
        (Seat("scout", 0), Seat("mate", 0)),
        (Role("player", Discrete(2), Discrete(2)),),
        turn_based=False,
        global_state=Discrete(5),
    )

    def reset(self, key):
        return opening(jnp.int32(0), 2)

    def step(self, state, actions, key):
        gave = jnp.where(state.time == 0, actions[0], state.secret)
        reward = jnp.stack([0.3 * (state.time == 0) * (1 - gave), 2.0 * (state.time == 3) * gave])
        return paid(state._replace(secret=gave), reward)

    def status(self, state):
        alive = jnp.stack([state.time == 0, jnp.bool(True)])
        return Status(alive, state.time >= 4, state.points, alive=alive)

    def observe(self, state, seat):
        return jnp.int32(seat)

    def global_state(self, state):
        return state.time

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class Tug(eqx.Module):
    """Teams of two pull with 0 to 2 each, and the hardest pull wins. Pulling costs `effort`, as shaping."""

    teams: int = eqx.field(static=True, default=2)
    effort: float = 0.0

    @property
    def spec(self):
        seats = tuple(Seat(f"puller_{index}", index % self.teams) for index in range(2 * self.teams))
        return GameSpec("tug", seats, (Role("player", Discrete(1), Discrete(3)),), turn_based=False)

    def reset(self, key):
        return opening(jnp.int32(0), 2 * self.teams)

    def step(self, state, actions, key):
        pull = jnp.tile(actions.reshape(2, self.teams).sum(axis=0), 2)
        state, reward = paid(state, pull - pull.mean())
        return state, reward - self.effort * actions

    def status(self, state):
        return everyone(state, 1)

    def observe(self, state, seat):
        return jnp.int32(0)

    def legal_actions(self, state, seat):
        return jnp.ones(3, bool)

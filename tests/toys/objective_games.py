"""Games in which what is paid, or when, could lead a learner away from what is rated."""

import equinox as eqx
import jax.numpy as jnp

from sparring.games.contract import Status
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec

from toys.learning_games import Round, opening


class Bribe(eqx.Module):
    """One move. Taking the bribe (0) pays `bribe`, and loses to refusing it (1).

    The winner is declared by rank, and has a utility of `stake`. With `paid`, that is a reward too.
    """

    bribe: float = 0.0
    stake: float = 1.0
    paid: float = 0.0
    spec = GameSpec.symmetric("bribe", Discrete(1), Discrete(2), turn_based=False)

    def reset(self, key):
        return opening(jnp.int32(0), 2)

    def step(self, state, actions, key):
        lead = (actions - actions[::-1]).astype(jnp.float32)
        return Round(state.time + 1, state.secret, lead), self.bribe * (
            1 - actions
        ) + self.paid * self.stake * lead

    def status(self, state):
        return Status(
            jnp.ones(2, bool), state.time > 0, self.stake * state.points, rank=1 * (state.points < 0)
        )

    def observe(self, state, seat):
        return jnp.int32(0)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


class Detour(eqx.Module):
    """Take 0.99 at once (0), or 1 after four more moves (1). Its time limit is never reached."""

    spec = GameSpec.symmetric("detour", Discrete(5), Discrete(2), players=1, turn_based=True, truncates=True)

    def reset(self, key):
        return opening(jnp.bool(False), 1)

    def step(self, state, actions, key):
        early, late = (state.time == 0) & (actions[0] == 0), state.time == 4
        reward = jnp.full(1, 0.99 * early + 1.0 * late)
        return Round(state.time + 1, early | late, state.points + reward), reward

    def status(self, state):
        return Status(jnp.ones(1, bool), state.secret, state.points, state.time > 50)

    def observe(self, state, seat):
        return jnp.minimum(state.time, 4)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)

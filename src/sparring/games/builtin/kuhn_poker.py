"""Kuhn poker, with OpenSpiel's actions (0 pass, 1 bet) and information-state tensor.

The tensor is the seat (2), its card (3), and three betting slots of two: 10 a pass, 01 a bet.
"""

import itertools
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Int8, PRNGKeyArray

from sparring.games.builtin import poker
from sparring.games.contract import Status
from sparring.games.spec import GameSpec

PASS, BET = 0, 1
_UNPLAYED = -1
_DEALS = np.array(list(itertools.permutations(range(3), 2)), np.int32)


class Hand(NamedTuple):
    cards: Int[Array, "2"]
    betting: Int[Array, "3"]
    moves: Int[Array, ""]


class KuhnPoker(eqx.Module):
    spec: ClassVar[GameSpec] = poker.spec("kuhn_poker", size=11, actions=2, stake=2)

    def reset(self, key: PRNGKeyArray) -> Hand:
        return _deal(jax.random.choice(key, _DEALS))

    def deals(self) -> tuple[Hand, Float[Array, "6"]]:
        return jax.vmap(_deal)(jnp.asarray(_DEALS)), jnp.full(len(_DEALS), 1 / len(_DEALS))

    def step(
        self, state: Hand, actions: Int[Array, "2"], key: PRNGKeyArray
    ) -> tuple[Hand, Float[Array, "2"]]:
        betting = jnp.where(state.moves == np.arange(3), actions[state.moves % 2], state.betting)
        state = Hand(state.cards, betting, state.moves + 1)
        return state, self.status(state).utility

    def status(self, state: Hand) -> Status:
        first, second, third = state.betting
        over = (state.moves == 3) | (state.moves == 2) & ~((first == PASS) & (second == BET))
        stakes = 1 + jnp.stack([(first == BET) | (third == BET), second == BET])
        # Stakes differ only after a fold, which the seat that put in more wins.
        first_wins = jnp.where(stakes[0] == stakes[1], state.cards[0] > state.cards[1], stakes[0] > stakes[1])
        chips = jnp.where(first_wins, 1, -1) * stakes.min() * over
        acting = (state.moves % 2 == np.arange(2)) & ~over
        return Status(acting, over, jnp.stack([chips, -chips]).astype(jnp.float32))

    def observe(self, state: Hand, seat: Any) -> Int8[Array, "11"]:
        pieces = ((seat, 2), (state.cards[seat], 3), (state.betting, 2))
        return jnp.concatenate([jax.nn.one_hot(value, n, dtype=jnp.int8).ravel() for value, n in pieces])

    def legal_actions(self, state: Hand, seat: Any) -> Bool[Array, "2"]:
        return jnp.ones(2, bool)

    def render(self, state: Hand) -> np.ndarray:
        return poker.render(_scene(state))

    def describe(self, state: Hand, seat: int) -> str:
        return poker.describe(_scene(state), seat)

    def action_name(self, state: Hand, seat: int, action: int) -> str:
        return _name(state.betting.tolist(), action)


def _name(earlier: list[int], action: int) -> str:
    return (("fold", "call") if BET in earlier else ("check", "bet"))[action]


def _scene(state: Hand) -> poker.Scene:
    actions = state.betting.tolist()[: int(state.moves)]
    moves = [_name(actions[:turn], action) for turn, action in enumerate(actions)]
    stakes = [1 + (BET in actions[seat::2]) for seat in range(2)]
    return poker.Scene(state.cards.tolist(), stakes, [moves], len(moves) > 1 and moves[-1] != "bet")


def _deal(cards: Int[Array, "2"]) -> Hand:
    return Hand(cards, jnp.full(3, _UNPLAYED, jnp.int32), jnp.int32(0))

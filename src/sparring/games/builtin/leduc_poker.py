"""Leduc poker, with OpenSpiel's actions (0 fold, 1 check or call, 2 raise) and information-state tensor.

There are six cards, and a card's rank is card // 2. Each seat antes 1. A raise is 2 chips in the first
round and 4 in the second, and a round allows two. The tensor is the seat (2), its card (6), the public
card once it is turned (6), and four betting slots of two for each round: 10 a call, 01 a raise.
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

FOLD, CALL, RAISE = 0, 1, 2
_SLOTS = 4
_DEALS = np.array(list(itertools.permutations(range(6), 3)), np.int32)


class Hand(NamedTuple):
    cards: Int[Array, "3"]
    """The seats' cards come first, and then the public one."""
    betting: Int[Array, "8"]
    """The action in each slot. A fold leaves no trace in the tensor, so it stands for an empty slot too."""
    stakes: Int[Array, "2"]
    round: Int[Array, ""]
    turn: Int[Array, ""]
    """The moves made in this round. Seat 0 opens both rounds."""
    raises: Int[Array, ""]
    over: Bool[Array, ""]


class LeducPoker(eqx.Module):
    spec: ClassVar[GameSpec] = poker.spec("leduc_poker", size=30, actions=3, stake=13)

    def reset(self, key: PRNGKeyArray) -> Hand:
        return _deal(jax.random.choice(key, _DEALS))

    def deals(self) -> tuple[Hand, Float[Array, "120"]]:
        return jax.vmap(_deal)(jnp.asarray(_DEALS)), jnp.full(len(_DEALS), 1 / len(_DEALS))

    def step(
        self, state: Hand, actions: Int[Array, "2"], key: PRNGKeyArray
    ) -> tuple[Hand, Float[Array, "2"]]:
        action = actions[state.turn % 2]
        stake = state.stakes.max() + (action == RAISE) * 2 * (state.round + 1)
        settled = (action == CALL) & (state.turn > 0)
        next_round = settled & (state.round == 0)
        state = Hand(
            cards=state.cards,
            betting=jnp.where(_SLOTS * state.round + state.turn == np.arange(8), action, state.betting),
            stakes=jnp.where(_to_move(state) & (action != FOLD), stake, state.stakes),
            round=state.round + next_round,
            turn=jnp.where(next_round, 0, state.turn + 1),
            raises=jnp.where(next_round, 0, state.raises + (action == RAISE)),
            over=(action == FOLD) | settled & ~next_round,
        )
        return state, _utility(state)

    def status(self, state: Hand) -> Status:
        return Status(_to_move(state) & ~state.over, state.over, _utility(state))

    def observe(self, state: Hand, seat: Any) -> Int8[Array, "30"]:
        public = jnp.where(state.round == 1, state.cards[2], -1)
        pieces = ((seat, 2), (state.cards[seat], 6), (public, 6), (state.betting - CALL, 2))
        return jnp.concatenate([jax.nn.one_hot(value, n, dtype=jnp.int8).ravel() for value, n in pieces])

    def legal_actions(self, state: Hand, seat: Any) -> Bool[Array, "3"]:
        return jnp.stack([state.stakes[0] != state.stakes[1], jnp.bool_(True), state.raises < 2])

    def render(self, state: Hand) -> np.ndarray:
        return poker.render(_scene(state))

    def describe(self, state: Hand, seat: int) -> str:
        return poker.describe(_scene(state), seat)

    def action_name(self, state: Hand, seat: int, action: int) -> str:
        return _name(bool(state.raises), action)


def _name(raised: bool, action: int) -> str:
    return ("fold", "call" if raised else "check", "raise")[action]


def _scene(state: Hand) -> poker.Scene:
    *past, last = state.betting.reshape(2, _SLOTS).tolist()[: int(state.round) + 1]
    rounds = [*([action for action in each if action != FOLD] for each in past), last[: int(state.turn)]]
    moves = [[_name(RAISE in each[:turn], action) for turn, action in enumerate(each)] for each in rounds]
    return poker.Scene((state.cards // 2).tolist(), state.stakes.tolist(), moves, bool(state.over))


def _deal(cards: Int[Array, "3"]) -> Hand:
    zero = jnp.int32(0)
    return Hand(
        cards, jnp.full(8, FOLD, jnp.int32), jnp.ones(2, jnp.int32), zero, zero, zero, jnp.bool_(False)
    )


def _to_move(state: Hand) -> Bool[Array, "2"]:
    return state.turn % 2 == np.arange(2)


def _utility(state: Hand) -> Float[Array, "2"]:
    ranks = state.cards // 2
    strength = ranks[:2] + 3 * (ranks[:2] == ranks[2])
    # Stakes differ only after a fold, which the seat that put in more wins.
    lead = jnp.where(state.stakes[0] == state.stakes[1], strength, state.stakes)
    chips = jnp.sign(lead[0] - lead[1]) * state.stakes.min() * state.over
    return jnp.stack([chips, -chips]).astype(jnp.float32)

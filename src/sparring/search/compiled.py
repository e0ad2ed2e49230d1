"""A compiled game is simulated by its own `step`, on states that the tree stores."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from sparring.games import compiled
from sparring.games.abilities import abilities
from sparring.games.contract import CompiledGame, State, Status
from sparring.games.hosted.copies import LONGEST_ROLLOUT
from sparring.games.spec import GameSpec
from sparring.search.simulator import Position, team_means

_MOST_MOVES_TRIED = 9
"""Trying every move of each new node pays on a board as narrow as Connect Four's or tic-tac-toe's."""


@dataclass(frozen=True)
class CompiledSimulator:
    """This simulator steps every row, moving or not, since that is cheaper than choosing."""

    game: CompiledGame

    @property
    def spec(self) -> GameSpec:
        return self.game.spec

    @property
    def deterministic(self) -> bool:
        return bool(abilities(self.game).deterministic)

    def step(
        self, states: State, action: Int[Array, "G"], moving: Bool[Array, "G"], key: PRNGKeyArray
    ) -> tuple[State, Position]:
        spec, (role,) = self.spec, self.spec.roles
        stepped, reward = self._played(states, action, key)
        status = self._status(stepped)
        mover = status.acting.argmax(axis=1)
        if spec.truncates:
            following = (self._status(states).acting.argmax(axis=1) + 1) % spec.num_seats
            mover = jnp.where(status.acting.any(axis=1), mover, following)
        observation = jax.vmap(lambda *each: compiled.encode(self.game, role, *each))(stepped, mover)
        paid = team_means(spec, reward), team_means(spec, status.utility)
        ending = status.terminated, status.truncated & ~status.terminated
        return stepped, Position(mover, observation, self._legal(stepped, mover), *paid, *ending)

    def roll_out(self, states: State, moving: Bool[Array, "G"], key: PRNGKeyArray) -> Float[Array, "G P"]:
        # Drawing from a key is the dearest part of a move, so one draw is scrambled for all the moves.
        seed = jax.random.bits(key, (), jnp.uint32)
        lots = seed + np.arange(len(moving) * self.spec.roles[0].layout.size, dtype=np.uint32)

        def running(states: State) -> Bool[Array, "G"]:
            status = self._status(states)
            return moving & ~status.terminated & ~status.truncated

        def move(carry: Any) -> Any:
            count, states, going = carry
            legal = self._legal(states, self._status(states).acting.argmax(axis=1))
            luck = scrambled(lots + count * np.uint32(len(lots))).reshape(legal.shape)
            action = jnp.where(legal, luck | 1, 0).argmax(axis=1)
            stepped, _ = self._played(states, action, jax.random.fold_in(key, count + 1))
            states = compiled.select(going, stepped, states)
            return count + 1, states, running(states)

        start = jnp.uint32(0), states, running(states)
        _, states, going = jax.lax.while_loop(lambda c: (c[0] < LONGEST_ROLLOUT) & c[2].any(), move, start)
        return jnp.where(going[:, None], 0.0, team_means(self.spec, self._status(states).utility))

    def endings(self, states: State, legal: Bool[Array, "G A"]) -> Float[Array, "A G P"] | None:
        if not self.deterministic or legal.shape[1] > _MOST_MOVES_TRIED:
            return None

        def ending(action: Int[Array, ""], allowed: Bool[Array, "G"]) -> Float[Array, "G P"]:
            played = jnp.where(allowed, action, legal.argmax(axis=1))  # A game is given only legal actions.
            status = self._status(self._played(states, played, np.zeros(2, np.uint32))[0])
            ends = allowed & status.terminated
            return jnp.where(ends[:, None], team_means(self.spec, status.utility), -jnp.inf)

        return jax.vmap(ending, (0, 1))(jnp.arange(legal.shape[1]), legal)

    def _played(self, states: State, action: Int[Array, "G"], key: Any) -> tuple[State, Float[Array, "G S"]]:
        def one(state: State, action: Array, key: PRNGKeyArray) -> tuple[State, Array]:
            actions = compiled.seat_actions(self.spec, {self.spec.roles[0].name: action[None]})
            return self.game.step(state, actions, key)

        return jax.vmap(one)(states, action, jax.random.split(key, len(action)))

    def _status(self, states: State) -> Status:
        return jax.vmap(self.game.status)(states)

    def _legal(self, states: State, mover: Int[Array, "G"]) -> Bool[Array, "G A"]:
        role = self.spec.roles[0]
        return jax.vmap(lambda *each: compiled.legal_actions(self.game, role, *each))(states, mover)


def scrambled(bits: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    """Mix 32 bits so that neighbouring numbers give unrelated ones, as the last step of MurmurHash3 does."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16

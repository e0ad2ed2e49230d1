"""Stratego as a compiled game. A seat sees the board, and numbers its actions, from its own side."""

from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Int8, PRNGKeyArray

from sparring.errors import InputError, suggest
from sparring.games.builtin.stratego import bot, display, observations, rules
from sparring.games.builtin.stratego.rules import Army, StrategoState
from sparring.games.builtin.stratego.setup_files import read_setups, squares_of
from sparring.games.builtin.stratego.setups import like_peoples, with_flag_behind
from sparring.games.builtin.stratego.variants import VARIANTS, Variant
from sparring.games.builtin.stratego.views import VIEWS, BoardView, PieceView
from sparring.games.contract import Status
from sparring.games.spaces import Dict, Discrete
from sparring.games.spec import GameSpec

_MOST_MOVES = 1_000_000
_GENERATORS = ("people", "back_row")


class Stratego(eqx.Module):
    """Take the flag, or leave no legal move. After `max_moves`, counting both sides', it is a draw."""

    spec: GameSpec = eqx.field(static=True)
    variant: Variant = eqx.field(static=True)
    view: BoardView | PieceView = eqx.field(static=True)
    max_moves: int = eqx.field(static=True)
    setups: Int8[np.ndarray, "N M"] | None
    """Each side draws its pieces' squares from these rows, or without any from `with_flag_behind`."""
    tree_size: ClassVar[int] = 10**8

    def __init__(
        self,
        variant: str = "barrage",
        max_moves: int | None = None,
        setups: Any = None,
        generator: str = "people",
        view: str = "board",
    ) -> None:
        name = variant.lower()
        if name not in VARIANTS:
            raise InputError(f"stratego has no variant '{variant}'. {suggest(name, VARIANTS)}")
        self.variant = VARIANTS[name]
        cap = self.variant.max_moves if max_moves is None else max_moves
        if type(cap) not in (int, float) or not 1 <= cap <= _MOST_MOVES or cap % 1:
            raise InputError(
                f"stratego: 'max_moves' should be a whole number from 1 to {_MOST_MOVES:,}, but is {cap!r}."
            )
        self.max_moves = int(cap)
        if generator not in _GENERATORS:
            raise InputError(f"stratego has no generator '{generator}'. {suggest(generator, _GENERATORS)}")
        if setups is not None:
            self.setups = squares_of(self.variant, read_setups(setups, "setups"))
        else:
            self.setups = like_peoples(self.variant) if (name, generator) == ("barrage", "people") else None
        if view not in VIEWS:
            raise InputError(f"stratego has no view '{view}'. {suggest(view, VIEWS)}")
        self.view = VIEWS[view](self.variant)
        observation = Dict({**self.view.spaces, "tally": observations.tally_space(self.variant)})
        action = Discrete(self.view.actions)
        facts: dict[str, Any] = {"turn_based": True, "perfect_information": False, "zero_sum": True}
        self.spec = GameSpec.symmetric(f"stratego_{name}", observation, action, stake=1, **facts)

    def reset(self, key: PRNGKeyArray) -> StrategoState:
        if self.setups is None:
            first, second = with_flag_behind(self.variant, key)
        else:
            rows = jax.random.randint(key, (2,), 0, len(self.setups))
            first, second = jnp.asarray(self.setups)[rows].astype(jnp.int32)
        return StrategoState(Army.deployed(first), Army.deployed(second), jnp.int32(0), jnp.bool_(False))

    def step(
        self, state: StrategoState, actions: Int[Array, "2"], key: PRNGKeyArray
    ) -> tuple[StrategoState, Float[Array, "2"]]:
        move = self.view.to_move(state.mover, jnp.where(state.moves & 1, actions[1], actions[0]))
        state = rules.advance(self.variant, state, move)
        return state, self.status(state).utility

    def status(self, state: StrategoState) -> Status:
        over, to_move = state.won | (state.moves >= self.max_moves), (state.moves & 1) == np.arange(2)
        utility = jnp.where(state.won, jnp.where(to_move, -1, 1), 0).astype(jnp.float32)
        return Status(to_move & ~over, over, utility)

    def observe(self, state: StrategoState, seat: Any) -> dict[str, Int8[Array, "..."]]:
        own, enemy = rules.sides(state, seat)
        tally = observations.tally(self.variant, own, enemy, state.moves, self.max_moves)
        return self.view.observe(own, enemy) | {"tally": tally}

    def legal_actions(self, state: StrategoState, seat: Any) -> Bool[Array, "A"]:
        return self.view.legal_actions(*rules.sides(state, seat))

    def scripted(self, state: StrategoState, seat: Any, key: PRNGKeyArray) -> Int[Array, ""]:
        """Take known wins, avoid known losses, and otherwise advance."""
        own, enemy = rules.sides(state, seat)
        return self.view.to_action(own, bot.choose(self.variant, own, enemy, key))

    def render(self, state: StrategoState) -> np.ndarray:
        return display.render(self.variant, state)

    def describe(self, state: StrategoState, seat: int) -> str:
        return display.describe(self.variant, state, int(seat), self.max_moves)

    def action_name(self, state: StrategoState, seat: int, action: int) -> str:
        move = self.view.to_move(rules.sides(state, seat)[0], action)
        return display.action_name(self.variant, int(seat), int(move))

"""A view says how a seat observes the game, and how it numbers its actions."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, Int8

from sparring.games.builtin.stratego import observations, piece_lists, rules
from sparring.games.builtin.stratego.rules import Army
from sparring.games.builtin.stratego.variants import Variant
from sparring.games.spaces import Box


@dataclass(frozen=True)
class BoardView:
    """The seat sees planes over the board, and numbers its actions by square, as the rules do."""

    variant: Variant

    @property
    def spaces(self) -> dict[str, Box]:
        return {"board": observations.board_space(self.variant)}

    @property
    def actions(self) -> int:
        return self.variant.actions

    def observe(self, own: Army, enemy: Army) -> dict[str, Int8[Array, "..."]]:
        return {"board": observations.board(self.variant, own, enemy)}

    def legal_actions(self, own: Army, enemy: Army) -> Bool[Array, "A"]:
        return rules.legal_actions(self.variant, own, enemy)

    def to_move(self, own: Army, action: Any) -> Int[Array, ""]:
        """Give the rules' number for one of the view's actions."""
        return action

    def to_action(self, own: Army, move: Any) -> Int[Array, ""]:
        return move


@dataclass(frozen=True)
class PieceView:
    """The seat sees a list of each side's pieces, and numbers its actions by piece."""

    variant: Variant

    @property
    def spaces(self) -> dict[str, Box]:
        return piece_lists.spaces(self.variant)

    @property
    def actions(self) -> int:
        return len(self.variant.pieces) * self.variant.moves

    def observe(self, own: Army, enemy: Army) -> dict[str, Int8[Array, "..."]]:
        return {
            "own": piece_lists.own_pieces(self.variant, own, enemy),
            "enemy": piece_lists.enemy_pieces(self.variant, enemy),
        }

    def legal_actions(self, own: Army, enemy: Army) -> Bool[Array, "A"]:
        return rules.legal_by_piece(self.variant, own, enemy).ravel()

    def to_move(self, own: Army, action: Any) -> Int[Array, ""]:
        piece, move = divmod(action, self.variant.moves)
        return jnp.asarray(own.square)[piece] * self.variant.moves + move

    def to_action(self, own: Army, move: Any) -> Int[Array, ""]:
        square, rest = divmod(move, self.variant.moves)
        return (own.square == square).argmax() * self.variant.moves + rest


VIEWS: dict[str, type[BoardView | PieceView]] = {"board": BoardView, "pieces": PieceView}

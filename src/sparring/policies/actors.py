"""Whoever acts in a batch of games meets one protocol: networks, bots, search and people."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
from jaxtyping import Array, Bool, Float, Int, Shaped, UInt32

from sparring.games.contract import State
from sparring.games.spec import Role


class Inputs(NamedTuple):
    """Inputs are the decisions that one role has to make at one step, with a row for each."""

    slot: Int[Array, "N"]
    """The player that is to decide."""
    game: Int[Array, "N"]
    seat: Int[Array, "N"]
    observation: Shaped[Array, "N D"]
    legal: Bool[Array, "N A"]
    memory: Float[Array, "N M"]
    """A seat's memory starts each game as zeros. It begins with what the seat's actor last left there."""
    message: Float[Array, "N _"]
    inbox: Float[Array, "N _"]
    states: State = None
    """The true states are indexed by `game`. Only compiled code in a compiled game has them."""
    global_state: Shaped[Array, "G _"] | None = None
    keys: Any = None
    """Where deals are replayed, each game has a key for each seat, which is the same throughout a deal."""

    def rows(self, index: Any) -> "Inputs":
        *by_row, states, global_state, keys = self
        return Inputs._make((*(column[index] for column in by_row), states, global_state, keys))

    def drawn(self, draw: Callable[..., Array], random: Any, *columns: Any) -> Array:
        """Give `draw(*columns, random)`, but with the seats' own keys if there are any.

        Whoever takes a seat in a deal then draws the same numbers, so players differ only where odds do.
        """
        if self.keys is None:
            return draw(*columns, random)

        def one(key: Any, *row: Any) -> Array:
            return draw(*jax.tree.map(lambda each: each[None], row), key)[0]

        return jax.vmap(one)(self.keys[self.game, self.seat], *columns)

    def state(self) -> State:
        """Give the true state of each row's game."""
        return jax.tree.map(lambda column: column[self.game], self.states)


class Decisions(NamedTuple):
    """Decisions are what a learner saw and did, for training. Other players' rows mean nothing."""

    observation: Shaped[Array, "... D"]
    legal: Bool[Array, "... A"]
    memory: Float[Array, "... M"]
    """The memory before the decision."""
    action: Shaped[Array, "..."]
    logits: Float[Array, "... _"]
    log_probability: Float[Array, "..."]
    value: Float[Array, "..."]
    search: Any = None
    """A learner that searches keeps here what else it found."""


class Choice(NamedTuple):
    """A choice is an actor's answer to its inputs. An actor leaves out the parts that it does not have."""

    action: Shaped[Any, "N *action"]
    memory: Float[Any, "N _"] | None = None
    decisions: Decisions | None = None


class Scene(NamedTuple):
    """A scene is what a bot on the host can know of a step, beyond the rows of one role."""

    inputs: dict[str, Inputs]
    """These are its own rows of every role."""
    seeds: UInt32[Any, "_"]
    """Each of those rows has a seed."""
    memory: Float[Any, "G S M"]
    """The memory is that before the step, and is zero in the seats of other players."""
    consulted: Any
    """This is what the bot's method `consult` gave."""


class UnusableBotError(Exception):
    """The user's bot cannot be used as it is. The message follows the bot's name."""


class Actor(Protocol):
    """An actor turns inputs into actions. It keeps `memory_size` numbers for each seat of each game."""

    @property
    def memory_size(self) -> int: ...

    def act(self, game: Any, role: Role, inputs: Inputs, random: Any) -> Choice:
        """Choose for every row. `game` is the batch's `rules`, and `random` is a JAX key."""


class Bot(Actor, Protocol):
    """A bot is a named actor. It is a pytree or is hashable, since compiled code is specialised to it.

    A bot that has `roles` plays only those, and one that has `greedy` can be told to take its best move.
    """

    @property
    def name(self) -> str: ...

    @property
    def on_host(self) -> bool:
        """A bot on the host is plain Python, which is called once for each decision and may raise.

        It gets NumPy rows, a seed for each as `random`, and a `Scene` as `game`. It may also have:
        - `consult(batch, states)`, which gives what else it needs to know of the games. If those are
          compiled, the method is traced, and gives arrays;
        - `apart()`, if it keeps Python objects for the games of one batch. That gives it for another batch.
        """

"""The game contract: what a game offers, compiled or hosted, and what a batch of games hands on.

Axis letters, here and everywhere: T time, G games, S seats, P teams, L lanes (`GameSpec.lanes`),
D an encoded observation, A a legal-action mask, C an action's continuous values, N rows of any kind.

Three quantities stay apart. `reward` is per seat and step, may be shaped, and is for learners.
`utility` is per seat at the end and is never shaped. `rank` is per team at the end: 0 is best, and
equal ranks are a draw. Ratings and gates read the rank or the utility (`metagame.scoring`), never a reward.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from sparring.games.spec import GameSpec

if TYPE_CHECKING:
    from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

State = Any
"""Any pytree of arrays whose shapes and types never change."""


class Status(NamedTuple):
    """A status says who is to move in a compiled game, or how it has ended."""

    acting: Bool[Array, "S"]
    """These seats move next. In a turn-based game that is not over, exactly one does."""
    terminated: Bool[Array, ""]
    """The game has ended by its rules."""
    utility: Float[Array, "S"]
    """The utilities are read only when the game is over."""
    truncated: Bool[Array, ""] | bool = False
    """Only a game with `GameSpec.truncates` may set this. If it has terminated as well, that counts."""
    alive: Bool[Array, "S"] | None = None
    """These seats are still in the game. By default, all are."""
    rank: Int[Array, "P"] | None = None
    """By default, the teams are ranked by their mean utilities."""


@runtime_checkable
class CompiledGame(Protocol):
    """One game as pure JAX functions; Sparring adds the batch.

    `seat` may be traced, unless the roles differ in their spaces: then it is a Python integer. With one
    role, `actions` is an array with a row per seat, and with several a tuple. Either way `actions[seat]` is
    that seat's action, and means nothing if the seat is not acting. Actions are always legal members of
    the role's space. Where that is a Dict or a Tuple, `actions[:]` has a row per seat in each part.

    Make the game an `equinox.Module`, and its array and float fields can change without recompiling.

    A game may also have:
    - `global_state(state)`, a value of `spec.global_state`;
    - `graph(state)`, Bool[S, S], true where the row's seat hears the column's (by default team-mates do);
    - `private_map(observations)`, for reading messages: from rows of encoded observations, a Bool[N, H, W]
      map that only the seat knows, and which of its cells count;
    - `scripted(state, seat, key)`, the action of the game's own bot;
    - `render(state)`, a picture as uint8 [height, width, 3] or as text, drawn on the host from NumPy arrays;
    - `describe(state, seat)` and `action_name(state, seat, action)`, text for a person in that seat,
      also on the host. They must show nothing that is hidden from the seat;
    - `deals()`, every state that `reset` can give, stacked, and their probabilities. This promises
      that `step` ignores its key, as `GameSpec.deterministic` does, and lets a small game be solved exactly;
    - `tree_size`, a lower bound on its histories, which spares a large game the attempt;
    - `symmetries`, a tuple of `Symmetry`. Their combinations count too, so two give all eight of a square.
    """

    @property
    def spec(self) -> GameSpec: ...

    def reset(self, key: PRNGKeyArray) -> State: ...

    def step(self, state: State, actions: Any, key: PRNGKeyArray) -> tuple[State, Float[Array, "S"]]:
        """The next state, past any chance events, and every seat's reward."""

    def status(self, state: State) -> Status: ...

    def observe(self, state: State, seat: Any) -> Any:
        """A value of the role's observation space. It must show nothing that is hidden from the seat."""

    def legal_actions(self, state: State, seat: Any) -> Bool[Array, "A"]:
        """Return the branches' masks end to end, true where legal. Wholly continuous actions need none."""


class Frame(NamedTuple):
    """A hosted game after a reset or a step, in native values."""

    observations: Mapping[int, Any]
    """Each seat that acts next has an observation. After a truncation, each that is still alive has one."""
    legal: Mapping[int, Any]
    """The masks are keyed by seat. A seat without one may do anything."""
    reward: Sequence[float]
    alive: Sequence[bool]
    terminated: bool = False
    truncated: bool = False
    utility: Sequence[float] | None = None
    """By default, a seat's utility is the sum of its rewards."""
    rank: Sequence[int] | None = None
    global_state: Any = None
    cut_off: Mapping[int, Any] | None = None
    """The last frame gives here the last observation of each seat that was truncated before the end."""
    infos: Mapping[int, Mapping[str, Any]] | None = None
    """The last frame may give statistics here, by seat, for `metrics`, matches and callbacks."""


@runtime_checkable
class HostedGame(Protocol):
    """One game as a Python object, stepped on the host.

    A game may also have `copy(seed)`, for search: an independent game in the same state, whose chance from
    then on comes from the seed alone. With it, `rollout(seed)` may give the utilities after uniformly random
    moves on such a copy, if the game has a faster way to them than `step`.

    It may also have `close()`; and a compiled game's `graph`, `private_map`, `render`, `describe` and
    `action_name`, without the state, and its `symmetries`.
    """

    @property
    def spec(self) -> GameSpec: ...

    def reset(self, seed: int) -> Frame: ...

    def step(self, actions: Mapping[int, Any]) -> Frame:
        """Apply the acting seats' actions, which are keyed by seat."""


class View(NamedTuple):
    """What the players of a batch of games see before a step. Dicts are keyed by role.

    In a turn-based game a role's one lane holds the seat to move, and is meaningless if that seat has
    another role. Otherwise its lanes are `GameSpec.seats_of(role)`.
    """

    acting: Bool[Array, "G S"]
    observation: dict[str, Shaped[Array, "G L D"]]
    legal: dict[str, Bool[Array, "G L A"]]
    global_state: Shaped[Array, "G _"] | None = None
    graph: Bool[Array, "G S S"] | None = None


class Cutoff(NamedTuple):
    """A cutoff holds truncated seats' last observations, for bootstrapping. Every seat has its own lane."""

    alive: Bool[Array, "G S"]
    """These are the seats that a truncation stopped, in the games that have just ended."""
    observation: dict[str, Shaped[Array, "G _ D"]]
    global_state: Shaped[Array, "G _"] | None = None


class Outcome(NamedTuple):
    """What a step of a batch brought. A game that is done has already been replaced by a new one."""

    reward: Float[Array, "G S"]
    done: Bool[Array, "G"]
    truncated: Bool[Array, "G"]
    """The game is done, but has not terminated."""
    utility: Float[Array, "G S"]
    rank: Int[Array, "G P"]
    cutoff: Cutoff | None
    """Only a game with `GameSpec.truncates` has a cutoff."""

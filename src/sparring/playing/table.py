"""What is kept about each game of a batch while it runs, and what is reported when it ends."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from sparring.errors import DivergenceError, GameError
from sparring.games.compiled import select
from sparring.games.contract import Outcome
from sparring.games.spec import GameSpec
from sparring.metagame.scoring import Scores, Scoring
from sparring.playing.lanes import seated
from sparring.playing.players import NOBODY, Moves, Players
from sparring.policies.bots import PythonBot, SearchBot


class Table(NamedTuple):
    """The games in progress. A game keeps its players until it ends."""

    seating: Int[Array, "G P"]
    """The number, in `Players`, of each team's player."""
    home: Int[Array, "G"]
    """The team from whose side the game is reported."""
    memory: Float[Array, "G S M"]
    returns: Float[Array, "G S"]
    length: Int[Array, "G"]

    @classmethod
    def new(cls, spec: GameSpec, players: Players, seating: Array, home: Array) -> "Table":
        seats = (len(seating), spec.num_seats)
        memory = jnp.zeros((*seats, players.memory_size))
        return cls(seating, home, memory, jnp.zeros(seats), jnp.zeros(len(seating), jnp.int32))


class Results(NamedTuple):
    """Games, along any leading axes."""

    seating: Int[Any, "... P"]
    home: Int[Any, "..."]
    rank: Int[Any, "... P"]
    utility: Float[Any, "... S"]
    returns: Float[Any, "... S"]
    """Summed rewards, shaping included."""
    length: Int[Any, "..."]
    truncated: Bool[Any, "..."]

    @classmethod
    def none(cls, spec: GameSpec) -> "Results":
        teams, seats, games = (
            np.zeros((0, spec.num_teams), int),
            np.zeros((0, spec.num_seats)),
            np.zeros(0, int),
        )
        return cls(teams, games, teams, seats, seats, games, games > 0)

    def reversed(self) -> "Results":
        """The same games of two teams, from the other one's side."""
        return self._replace(home=1 - self.home)

    def where(self, chosen: Any) -> "Results":
        return Results(*(np.asarray(column)[chosen] for column in self))

    def scored(self, spec: GameSpec, scoring: Scoring) -> Scores:
        return scoring.scores(spec, self.home, self.utility, self.rank)

    def home_mean(self, spec: GameSpec, by_seat: np.ndarray) -> np.ndarray:
        """The mean of a quantity over the home team's seats."""
        members = spec.teams[None] == self.home[:, None]
        return (by_seat * members).sum(axis=1, dtype=float) / members.sum(axis=1)


class Faults(NamedTuple):
    """Broken rules. Compiled code cannot raise, so it reports them and the host does."""

    culprit: Int[Array, "..."]
    """The number of a player who made an impossible move."""
    stuck: Bool[Array, "..."]

    @classmethod
    def of(cls, spec: GameSpec, table: Table, moves: Moves) -> "Faults":
        return cls(jnp.where(moves.illegal, seated(spec, table.seating), NOBODY).max(), moves.stuck.any())

    def check(self, spec: GameSpec, players: Players) -> None:
        if np.any(self.stuck):
            raise GameError(
                f"{spec.name} asked a seat to act that had no legal action. Run: sparring check GAME"
            )
        culprit = int(np.asarray(self.culprit).max())
        if culprit >= players.first_bot:
            bot = players.bots[culprit - players.first_bot]
            cause = (
                f"raised {bot.failures[0]}"
                if isinstance(bot, PythonBot) and bot.failures
                else "chose an illegal action"
            )
            raise GameError(f"In {spec.name}, the bot {bot.name} {cause}")
        if culprit != NOBODY:
            raise DivergenceError(
                f"A network's action was not finite. Are the observations of {spec.name} finite?"
            )


def advance(table: Table, moves: Moves, outcome: Outcome) -> tuple[Table, Results]:
    """The table after a step, and results that hold where the step ended a game."""
    returns, length = table.returns + outcome.reward, table.length + 1
    results = Results(
        table.seating, table.home, outcome.rank, outcome.utility, returns, length, outcome.truncated
    )
    running = (moves.memory, returns, length)
    return Table(
        table.seating, table.home, *select(outcome.done, jax.tree.map(jnp.zeros_like, running), running)
    ), results


def simulations(spec: GameSpec, players: Players, seating: Any, acting: Any) -> np.ndarray | None:
    """For a hosted batch: with how many simulations each game is to search for its mover, or 0."""
    wanted = [bot.simulations if isinstance(bot, SearchBot) else 0 for bot in players.bots]
    if not any(wanted):
        return None
    by_player = np.array([0] * players.first_bot + wanted + [0])  # The last is NOBODY's.
    return (by_player[seated(spec, np.asarray(seating))] * acting).max(axis=1)

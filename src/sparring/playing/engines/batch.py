"""An engine's batch has the usual players decide, for the agents of all its processes in one call.

Nothing says which agents face each other. So a process holds one pairing at a time, in which each team has
one player in every arena, and the pairing changes only with a reset.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from sparring.compiling import new_key
from sparring.games.engines.episodes import Episode
from sparring.games.engines.game import Engine
from sparring.games.engines.outcomes import Unrated
from sparring.games.engines.rows import Events, padded
from sparring.games.spec import GameSpec, rank_margins, ranks_of
from sparring.playing.decisions import Moves, decider
from sparring.playing.players import NOBODY, Players
from sparring.playing.results import UNRATED, Results
from sparring.playing.stopping import give_up_if_due


class Pairing(NamedTuple):
    seating: Int[np.ndarray, "_"]
    """The slot of each team's player or, in a mixed line-up, of each seat's."""
    home: int


class Ended(NamedTuple):
    """A game has ended in this process, and this was its home team's episode."""

    process: int
    episode: Episode
    results: Results
    unrated: Unrated | None


class EngineBatch:
    """All the batches of an engine share its processes, so each must `claim` them before it plays."""

    rules = None

    def __init__(self, game: Engine) -> None:
        self.game, self._lockstep, self.rows = game, game.lockstep, game.lockstep.rows
        self.processes = range(game.launch.settings.processes)
        self.pairings: dict[int, Pairing] = {}
        """The processes that are playing have these."""
        self._memory = np.zeros((0, game.spec.num_seats, 0), np.float32)

    def claim(self, players: Players, release: Callable[[], None] | None = None) -> None:
        """Take the processes for these players. `release` is called when another batch wants them."""
        self._decide = decider(self, players)
        if self._lockstep.claim(release):
            self._lockstep.drop(self.processes)
            self._memory = np.zeros((0, self.game.spec.num_seats, players.memory_size), np.float32)
            self.pairings = {}

    @property
    def seating(self) -> Int[np.ndarray, "G _"]:
        """Each row's seating. Nobody sits in a process that is not playing."""
        width = len(next(iter(self.pairings.values())).seating) if self.pairings else self.game.spec.num_teams
        by_process = np.full((len(self.processes), width), NOBODY, np.int32)
        for process, pairing in self.pairings.items():
            by_process[process] = pairing.seating
        return by_process[self.rows.process]

    def seat(self, pairings: dict[int, Pairing]) -> Events:
        """Reset these idle processes, and start games between these players."""
        self.pairings |= pairings
        return self._admitted(self._lockstep.reset(list(pairings), give_up_if_due))

    def unseat(self, process: int) -> Events:
        """Drop a process's games in progress."""
        del self.pairings[process]
        return self._lockstep.drop([process])

    def decide(self, random: np.random.Generator) -> Moves:
        moves = self._decide(self.seating, self._memory, self.rows.view, None, new_key(random))
        return jax.tree.map(np.asarray, moves)

    def step(self, moves: Moves) -> Events:
        self._memory = np.array(moves.memory)
        return self._admitted(self._lockstep.step(moves.actions, list(self.pairings), give_up_if_due))

    def ended(self, events: Events) -> Iterator[Ended]:
        """Give each game that has ended, once. One of a single team is worth its returns."""
        game, spec = self.game, self.game.spec
        for process, episodes in events.ended:
            seating, home = self.pairings[process]
            for episode, signs, unrated in game.referee.judge(episodes, game.survey.teams, home):
                _, _, returns, length = events.finished[episode]
                rank, utility = _result(spec, None if unrated else tuple(signs))
                utility = utility if spec.num_teams > 1 else returns
                results = Results(seating, home, rank, utility, returns, length, episode.cut_short)
                if unrated:
                    game.referee.explain(game.settings.name, unrated)
                yield Ended(process, episode, results, unrated)

    def raise_deferred(self) -> None:
        """An engine's games are never simulated."""

    def close(self) -> None:
        """The processes belong to the game."""

    def _admitted(self, events: Events) -> Events:
        self._memory = padded(self._memory, len(self.rows.process))
        for row, seat in events.joined:
            self._memory[row, seat] = 0
        return events


@lru_cache(64)
def _result(spec: GameSpec, signs: tuple[int, ...] | None) -> tuple[np.ndarray, np.ndarray]:
    """Give the teams' ranks and the seats' utilities. A game without signs is unrated."""
    rank = np.full(spec.num_teams, UNRATED) if signs is None else ranks_of(np.array(signs))
    return rank, rank_margins(rank)[spec.teams].astype(np.float32)


def stacked(games: list[Results], like: Results) -> Results:
    """Join single games into columns with the types of `like`, which holds none."""
    columns = zip(*games, strict=True) if games else like
    return Results(*(np.array(column, each.dtype) for column, each in zip(columns, like, strict=True)))

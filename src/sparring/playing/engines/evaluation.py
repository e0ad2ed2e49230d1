"""Outside training, the games are grouped by pairing, and each process takes one pairing after another.

A game is chosen to count when it begins, and is then played to its end. Counting the first games to end
would favour short ones.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Int, UInt32

from sparring.errors import InputError
from sparring.games.engines.episodes import Episode
from sparring.games.engines.game import Engine
from sparring.games.engines.rows import Events, padded
from sparring.grouping import group_by_key
from sparring.playing.decisions import Moves
from sparring.playing.engines.batch import EngineBatch, Pairing, stacked
from sparring.playing.players import Players
from sparring.playing.playout import Played, evaluate
from sparring.playing.results import Results
from sparring.playing.stopping import give_up_if_due


@dataclass(eq=False)
class _Order:
    """An order asks for one pairing's games."""

    pairing: Pairing
    unfilled: deque[int]
    """The places of the games that have no result yet, among all that were asked for."""
    counted: dict[Episode, int] = field(default_factory=dict)
    """These episodes in progress count, and are in these processes."""


def open_engine(game: Engine, stepwise: bool) -> Any:
    """Open a batch for `evaluate`, which is all that an engine's can do outside training."""
    if stepwise:
        raise InputError(
            f"{game.settings.name} restarts its own games, so they cannot be followed one by one. "
            "It can be checked and trained, and can play matches and tournaments."
        )
    return EngineBatch(game)


@evaluate.register(EngineBatch)
def _evaluate(  # type: ignore[misc]
    batch: EngineBatch,
    players: Players,
    seating: Int[np.ndarray, "N _"],
    home: Int[np.ndarray, "N"],
    random: np.random.Generator,
    deals: np.ndarray | None = None,
) -> Played:
    """An engine cannot be given a game's seed, so no deal is played twice."""
    batch.claim(players)
    places = group_by_key((tuple(row), n) for n, row in enumerate(np.column_stack([seating, home]).tolist()))
    orders = [_Order(Pairing(np.array(key[:-1]), key[-1]), deque(own)) for key, own in places.items()]
    games, fingerprints = _Evaluation(batch, orders, random).play()
    results = stacked([games[place] for place in range(len(home))], Results.none(batch.game.spec))
    fingerprint = np.array([fingerprints[place] for place in range(len(home))], np.uint32)
    numbers = np.arange(len(home))
    return Played(results, fingerprint, np.zeros_like(fingerprint), numbers if deals is None else deals)


class _Evaluation:
    def __init__(self, batch: EngineBatch, orders: list[_Order], random: np.random.Generator) -> None:
        self._batch, self._rows, self._game, self._random = batch, batch.rows, batch.game, random
        self._orders = orders
        self._serving: dict[int, _Order] = {}
        self._hashes: UInt32[np.ndarray, "G S"] = np.zeros((0, batch.game.spec.num_seats), np.uint32)
        self._games: dict[int, Results] = {}
        self._fingerprints: dict[int, int] = {}

    def play(self) -> tuple[dict[int, Results], dict[int, int]]:
        steps = waited = 0
        while self._orders:
            give_up_if_due(steps)
            if waited > self._game.max_steps:
                raise self._game.endless()
            known = len(self._games)
            self._share_out()
            moves = self._batch.decide(self._random)
            self._hash(moves)
            self._game.steps["evaluation"] += len(self._serving)
            self._note(self._batch.step(moves))
            steps, waited = steps + 1, (waited + 1) * (len(self._games) == known)
        return self._games, self._fingerprints

    def _share_out(self) -> None:
        """Give each process that has nothing left to do the order with the most games still to begin."""
        for process in self._batch.processes:
            if (order := self._serving.get(process)) is not None:
                if order.unfilled and (process in order.counted.values() or self._to_begin(order) > 0):
                    continue
                del self._serving[process]
                self._batch.unseat(process)
            if self._to_begin(order := max(self._orders, key=self._to_begin)) > 0:
                self._serving[process] = order
                self._note(self._batch.seat({process: order.pairing}))

    def _to_begin(self, order: _Order) -> float:
        size = self._game.referee.episodes_in_a_game(self._game.survey.teams[order.pairing.home])
        return len(order.unfilled) - len(order.counted) / size

    def _note(self, events: Events) -> None:
        for process, episode, results, _ in self._batch.ended(events):
            if episode in (order := self._serving[process]).counted and order.unfilled:
                place, (row, team, *_) = order.unfilled.popleft(), events.finished[episode]
                self._games[place] = results
                self._fingerprints[place] = int(
                    self._hashes[row, self._rows.members[team]].sum(dtype=np.uint32)
                )
        for episode, (row, team, *_) in events.finished.items():
            self._hashes[row, self._rows.members[team]] = 0
            for order in self._serving.values():
                order.counted.pop(episode, None)
        self._hashes = padded(self._hashes, len(self._rows.process))
        for process, episode in events.begun:
            order, team = self._serving[process], self._rows.team_of(episode)
            self._hashes[self._rows.row_of(episode), self._rows.members[team]] = 0
            if team == order.pairing.home and not episode.spare and self._to_begin(order) > 0:
                order.counted[episode] = process
        self._orders = [order for order in self._orders if order.unfilled]

    def _hash(self, moves: Moves) -> None:
        """Add what each acting seat sees and does to its hash."""
        spec, view = self._game.spec, self._rows.view
        for role, actions in moves.actions.items():
            seats, seen = list(spec.seats_of(role)), view.observation[role]
            numbers = np.concatenate([seen, actions.reshape(*seen.shape[:2], -1)], axis=2, dtype=np.float32)
            bits, odd = numbers.view(np.uint32), 2 * np.arange(numbers.shape[2], dtype=np.uint32) + 1
            now = ((bits ^ (bits >> 15)) * odd).sum(axis=2, dtype=np.uint32) + np.uint32(1)
            before = self._hashes[:, seats]
            self._hashes[:, seats] = np.where(
                view.acting[:, seats], before * np.uint32(0x01000193) + now, before
            )

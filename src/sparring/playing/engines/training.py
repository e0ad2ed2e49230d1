"""In training, each process draws a pairing and holds it for `swap_steps`, and the learner's steps are kept.

A reset drops the games in progress, which are the longer ones. So when a pairing's time is up, it plays on
until every game that had begun has ended. Games that begin meanwhile are learned from, and are not rated.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sparring.compiling import bound, new_key
from sparring.games.engines.episodes import Episode
from sparring.games.engines.game import Engine
from sparring.games.engines.link import Statistic
from sparring.games.engines.rows import Events, padded
from sparring.grouping import group_by_key
from sparring.playing.decisions import Moves
from sparring.playing.engines.batch import EngineBatch, Pairing, stacked
from sparring.playing.engines.columns import Columns
from sparring.playing.players import LEARNER, Players
from sparring.playing.results import UNRATED, Results
from sparring.playing.rollout import Draw, Rollout, Running, first_seating, last_values
from sparring.playing.stopping import give_up_if_due


class Rolled(NamedTuple):
    rollout: Rollout
    results: Results
    """These games have ended since the last rollout."""
    metrics: dict[str, float]


@dataclass
class _Term:
    """A term is how far a process has come with its pairing."""

    steps: int = 0
    overdue: int | None = None
    """So many decisions have passed since its time was up."""
    counted: set[Episode] = field(default_factory=set)


class EngineRollouts:
    """One learner's play in an engine. `homes` holds, for each process, the home team before its first."""

    def __init__(self, game: Engine, homes: np.ndarray) -> None:
        self._game, self._batch, self._rows, self._homes = (
            game,
            EngineBatch(game),
            game.lockstep.rows,
            homes.copy(),
        )
        self._columns, self._lessons = Columns(game.spec), game.lessons
        self._terms: dict[int, _Term] = {}
        self._first = np.zeros((0, game.spec.num_seats), bool)
        self._ended: list[Results] = []
        self._unrated: Counter[str] = Counter()
        self._statistics: list[Statistic] = []

    def running(self) -> Running:
        """Give the games in progress, and one more for each pairing, which keeps its players in memory."""
        counts = [1 + len(term.counted) for term in self._terms.values()]
        pairings = [self._batch.pairings[process] for process in self._terms]
        if not pairings:
            return None
        seating, home = (np.repeat(column, counts, axis=0) for column in zip(*pairings, strict=True))
        return seating, home

    def roll(self, players: Players, draw: Draw, length: int, random: np.random.Generator) -> Rolled:
        """Play until the learner's team has made `length` steps for each arena, or any one column has."""
        self._random, self._length, batch = random, length, self._batch
        if self._columns.longest < length:
            batch.claim(players, self._release)
            self._last_values = bound(last_values, self._game.spec, players.networks.learner)
        if self._lessons != self._game.lessons:
            self._lessons = self._game.lessons
            for process in list(self._terms):
                self._end_term(process)
        idle = steps = 0
        while (longest := self._columns.longest) < length and steps < length * self._game.arenas:
            give_up_if_due()
            if free := [process for process in batch.processes if process not in self._terms]:
                self._begin_terms(free, draw)
            steps += self._step()
            if (idle := (idle + 1) * (self._columns.longest == longest)) > self._game.max_steps:
                raise self._game.endless()
        ended, self._ended = stacked(self._ended, Results.none(self._game.spec)), []
        return Rolled(self._columns.take(length), ended, self._take_metrics())

    def close(self) -> None:
        self._terms = {}

    def _release(self) -> None:
        """Finish the games that count, since another batch wants the processes."""
        for term in self._terms.values():
            term.overdue = term.overdue or 0
        while self._terms:
            give_up_if_due()
            self._step()

    def _begin_terms(self, processes: list[int], draw: Draw) -> None:
        seating, homes = map(np.asarray, first_seating(draw, self._homes, new_key(self._random)))
        self._homes[processes] = homes[processes]
        self._terms |= {process: _Term() for process in processes}
        self._admit(self._batch.seat({each: Pairing(seating[each], int(homes[each])) for each in processes}))

    def _end_term(self, process: int) -> None:
        own = self._batch.seating == LEARNER
        self._close(own, self._batch.unseat(process))
        del self._terms[process]

    def _step(self) -> int:
        """Play one step of every process, and say how many of the home teams' groups decided in it."""
        batch, rows = self._batch, self._rows
        self._moves: Moves = batch.decide(self._random)
        own, deciding = batch.seating == LEARNER, rows.deciding()
        self._columns.add(own & deciding, rows.view.acting, self._first, self._moves, self._length)
        self._first &= ~rows.view.acting
        steps = 0
        for process, term in self._terms.items():
            made = int(deciding[rows.process == process, batch.pairings[process].home].sum())
            term.steps, steps = term.steps + made, steps + made
        self._game.steps["training"] += len(self._terms)
        events = batch.step(self._moves)
        self._columns.pay(own, events.reward[: len(own)])
        for process, episode, results, unrated in batch.ended(events):
            counts = episode in self._terms[process].counted
            self._ended.append(results if counts else results._replace(rank=results.rank * 0 + UNRATED))
            self._unrated.update([unrated] if unrated else [])
        self._close(own, events)
        self._admit(events)
        self._end_terms_if_due()
        return steps

    def _end_terms_if_due(self) -> None:
        for process, term in list(self._terms.items()):
            if term.overdue is not None:
                term.overdue += 1
                if not term.counted or term.overdue > self._game.max_steps:
                    self._end_term(process)
            elif term.steps >= self._game.launch.settings.swap_steps and self._game.spec.num_teams > 1:
                term.overdue = 0

    def _close(self, own: np.ndarray, events: Events) -> None:
        """End the learner's episodes. A dead member of a group that was cut off has the value of the rest."""
        spec, members = self._game.spec, self._rows.members
        for term in self._terms.values():
            term.counted.difference_update(events.finished)
        finished = {key: end for key, end in events.finished.items() if end.length and own[end.row, end.team]}
        if finished and events.cut_off:
            cutoff = self._rows.cutoff(events)
            carried = (
                padded(each, len(cutoff.alive)) for each in (self._moves.memory, self._moves.talk.inbox)
            )
            stopped, values = cutoff.alive, np.asarray(self._last_values(cutoff, *carried))
        for episode, (row, team, returns, _) in finished.items():
            bootstrap = np.zeros(spec.num_seats)
            if events.cut_off and (alive := stopped[row] & members[team]).any():
                bootstrap = np.where(alive, values[row], values[row, alive].mean())
            utility = episode.sign * members[team] if spec.num_teams > 1 else returns
            self._columns.end(row, team, bootstrap, utility)

    def _admit(self, events: Events) -> None:
        self._statistics += events.statistics
        self._first = padded(self._first, len(self._rows.process))
        for row, seat in events.joined:
            self._first[row, seat] = True
        for process, episode in events.begun:
            at_home = self._rows.team_of(episode) == self._batch.pairings[process].home
            if at_home and not episode.spare and self._terms[process].overdue is None:
                self._terms[process].counted.add(episode)

    def _take_metrics(self) -> dict[str, float]:
        metrics = summarised(self._statistics) | {f"unrated/{why}": n for why, n in self._unrated.items()}
        self._statistics, self._unrated = [], Counter()
        return metrics


def summarised(statistics: list[Statistic]) -> dict[str, float]:
    ways: dict[str, Callable[[list[float]], Any]] = {
        "mean": np.mean,
        "sum": np.sum,
        "latest": lambda values: values[-1],
    }
    by_name = group_by_key((each.name, each) for each in statistics if np.isfinite(each.value))
    return {
        f"game/{name}": float(ways[own[0].summary]([each.value for each in own]))
        for name, own in by_name.items()
    }

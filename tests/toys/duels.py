"""Links with a game behind them in this process, for what lies between a link and the learner."""

import numpy as np

from sparring.games.catalog import make_game
from sparring.games.engines.launching import Launch
from sparring.games.engines.link import Behaviour, Records, Report, Statistic
from sparring.games.settings import GameSettings
from sparring.games.spaces import Box, Discrete

TEAMS = [Behaviour("Duel", team, Box((3,)), Discrete(2)) for team in (3, 7)]
SHORT, LONG = 2, 10


def record(agent, reward=0.0, *, group=0, shared=0.0, done=False, cut=False, team=0, seen=(0, 0, 0)):
    return team, (agent, seen, (True, True), reward, group, shared, done or cut, cut)


def report(*records, statistics=()):
    types = (np.int32, np.float32, bool, np.float32, np.int32, np.float32, bool, bool)
    by_team = {team: [row for its, row in records if its == team] for team in (0, 1)}
    columns = {team: map(np.array, zip(*rows, strict=True), types) for team, rows in by_team.items() if rows}
    return Report([Records(TEAMS[team], *each) for team, each in columns.items()], statistics)


class Duels:
    """A coin decides each game. The first team's wins take `SHORT` decisions, and the second's take `LONG`.

    An agent sees its arena, its game's age and the game's winner. Each decision costs 0.01. If `staggered`,
    only one arena decides in a call. `ending` may have both teams win, or every game be cut short. A fifth of
    the arenas may open only after `more_after` calls.
    """

    port = 0

    def __init__(self, arenas=4, size=1, groups=False, staggered=False, ending="won", more_after=None):
        self._size, self._groups, self._staggered, self._ending = size, groups, staggered, ending
        self._random, self._more_after = np.random.default_rng(0), more_after
        self._games = [None] * arenas
        self.calls, self.resets, self.winners = 0, [], []

    def greet(self, options, waiting):
        pass

    def reset(self, parameters):
        self._games = [None] * len(self._games)
        self.resets.append(dict(parameters))

    def act(self, actions):
        pass

    def close(self):
        pass

    def receive(self, waiting):
        self.calls += 1
        if self.calls == self._more_after:
            self._games += [None] * 2
        arenas, before = range(len(self._games)), len(self.winners)
        records = [
            each
            for arena in ([self.calls % len(arenas)] if self._staggered else arenas)
            for each in self._step(arena)
        ]
        return report(*records, statistics=[Statistic("ended", len(self.winners) - before, "sum")])

    def _step(self, arena):
        if game := self._games[arena]:
            game[0] += 1
            if game[0] < (LONG if game[1] else SHORT):
                yield from self._records(arena, -0.01, [0, 0])
                return
            self.winners.append(game[1])
            results = {"won": [1 - 2 * game[1], 2 * game[1] - 1], "both": [1, 1], "cut": [0, 0]}[self._ending]
            yield from self._records(arena, -0.01, results, done=True, cut=self._ending == "cut")
        self._games[arena] = [0, int(self._random.integers(2))]
        yield from self._records(arena, 5.0, [0, 0])  # No action has earned this.

    def _records(self, arena, reward, results, **ending):
        for team, result in enumerate(results):
            for member in range(self._size):
                agent, seen = (2 * arena + team) * self._size + member, (arena, *self._games[arena])
                own, shared = (0, result) if self._groups else (result, 0)
                group = (1 + 2 * arena + team) * self._groups
                yield record(agent, reward + own, group=group, shared=shared, team=team, seen=seen, **ending)


def listen(monkeypatch, **rules):
    """Let `unity:editor` be such a game, and return a list that gets each link."""
    links = []
    monkeypatch.setattr(Launch, "listen", lambda *_: links.append(Duels(**rules)) or links[-1])
    return links


def open_duels(monkeypatch, engine=None, **rules):
    links = listen(monkeypatch, **rules)
    return make_game(GameSettings(name="unity:editor", engine=engine)), links[0]

"""One learner's opponents: from its matchmaker's shares to a draw, and from results back to its record."""

import numpy as np

from sparring.metagame.scoring import Scores
from sparring.playing.players import LEARNER, NOBODY
from sparring.playing.rollout import Draw, Running
from sparring.playing.table import Results
from sparring.policies.weights import Tensors
from sparring.training import ledger
from sparring.training.config.setup import Setup
from sparring.training.desk import Desk
from sparring.training.population import Population
from sparring.training.schemes.contract import Scheme
from sparring.training.schemes.matchmakers import History, Vector

_DECAY = 0.99
_SKILL_GAMES = (
    16  # Of each update. OpenSkill takes a tenth of a millisecond a game, as long as learning from one.
)
_BY_CONTESTANT = ("points", "games", "quality", "drawn_at", "owed")


class Matchmaking:
    """Translates between contestants, which are many, and the fixed numbers of `Players`.

    After the learner come slots for the current weights of other learners, then slots for members, and
    then the fixed opponents.
    """

    def __init__(self, setup: Setup, desk: Desk, population: Population, scheme: Scheme) -> None:
        self._setup, self._name, self._population, self._scheme = setup, desk.name, population, scheme
        self._part = part = setup.cast.parts[desk.name]
        self._bench, self._roster = desk.bench, desk.roster
        self._responses = desk.responses
        self._live = [population.current(each) for each in (*desk.responses, *desk.live)]
        self._loaded = np.full(setup.experiment.opponents.in_memory, ledger.EMPTY)
        self.shares: list[Vector] = []
        self.saved: Tensors = {key: np.zeros(0) for key in _BY_CONTESTANT} | {
            "owed": np.zeros((len(part.opponents), 0)),
            "slots": self._loaded.copy(),
            "starts": np.asarray(float(setup.games)),
        }

    def draw(self, running: Running) -> Draw:
        """Fill the bench for the next rollout, and say how its games are seated."""
        saved, population, history = self.saved, self._population, self.history()
        self.shares = [self._side_shares(side, history) for side in self._part.opponents]
        odds: list[Vector] = []
        if self.shares:
            seated = running[0].ravel() if running else [LEARNER]
            games = np.bincount(seated, minlength=self._roster.players.count)[1 + len(self._live) :][
                : len(self._loaded)
            ]
            owed, starts = list(saved["owed"]), float(saved["starts"])
            saved["slots"], odds = ledger.offer(
                self.shares, owed, starts, population.first_member, saved["slots"], games
            )
        for slot, contestant in enumerate(self._live):
            weights = population.playing if slot < len(self._responses) else population.live
            self._bench.put(slot, weights[population.owner(contestant)]())
        for slot in np.flatnonzero(saved["slots"] != self._loaded).tolist():
            self._bench.put(len(self._live) + slot, population.weights(saved["slots"][slot]))
        self._loaded = saved["slots"].copy()
        return self._draw(odds)

    def history(self) -> History:
        """The learner's record against every contestant."""
        self._grow()
        points, games = self.saved["points"], self.saved["games"]
        score = np.divide(points, games, out=np.full(len(games), 0.5), where=games > 0)
        return History(score.clip(0, 1), self.saved["quality"])

    def forget(self) -> None:
        """The learner has restarted, so its results are another's."""
        for key in ("points", "games", "owed"):
            self.saved[key] = np.zeros_like(self.saved[key])

    def contestants(self) -> np.ndarray:
        """The contestant behind each player's number."""
        guests = self._roster.entrant[self._roster.entrant != NOBODY]
        return np.array(
            [self._population.current(self._name), *self._live, *self.saved["slots"], *guests], int
        )

    def note(self, results: Results, scores: Scores, before: Running, after: Running) -> None:
        """Take note of the games that a rollout started and finished."""
        self._grow()  # On a worker, others may have been frozen meanwhile.
        self.shares = [np.pad(each, (0, len(self._population) - len(each))) for each in self.shares]
        starts = []
        for index, side in enumerate(self._part.opponents):
            ended = self._seated(side, (results.seating, results.home))
            started = ended + self._seated(side, after) - self._seated(side, before)
            self.saved["owed"][index] = ledger.settle(self.saved["owed"][index], self.shares[index], started)
            starts.append(started.sum())
        self.saved["starts"] = np.asarray(max([1.0, *starts]))
        opponents, points = (
            self.contestants()[scores.of_others(results.seating)].ravel(),
            scores.points.ravel(),
        )
        for opponent in np.unique(opponents[opponents != self._population.current(self._name)]).tolist():
            self._learn_of(opponent, points[opponents == opponent])
        if self._setup.spec.has_teams:
            latest = slice(-_SKILL_GAMES, None)
            self._population.move_skills(
                self._setup.spec, self.contestants()[results.seating[latest]], scores.rank[latest]
            )
        self._requalify(np.bincount(opponents, scores.margins.ravel().clip(0), len(self._population)))

    def _side_shares(self, side: int, history: History) -> Vector:
        fixed = list(self._setup.experiment.opponents.fixed.values())
        shares = np.pad(np.array(fixed, float), (0, len(history) - len(fixed)))
        if (rest := 1 - sum(fixed)) > 1e-9:
            shares += rest * self._scheme.shares(self._name, side, history)
        return shares / shares.sum()

    def _draw(self, odds: list[Vector]) -> Draw:
        cast, contestants = self._setup.cast, self.contestants()
        teams = self._setup.stages[self._population.state.position.stage].homes(self._name, self._part.teams)
        by_team = np.zeros((len(cast.sides), len(contestants)), np.float32)
        for (side, learners), side_odds, shares in zip(
            self._part.opponents.items(), odds, self.shares, strict=True
        ):
            if not side_odds.any():  # Every slot is held by games against members that have lost their share.
                side_odds[self._population.current(learners[0])] = 1
            by_team[list(cast.teams_on(side))] = np.where(
                contestants == ledger.EMPTY, 0, side_odds[contestants]
            )
            first = self._population.first_member
            offered = first + np.flatnonzero(side_odds[first:])
            self.saved["drawn_at"][offered] = shares[offered] / shares[first:].sum()
        following = dict(zip(teams, (*teams[1:], teams[0]), strict=True))
        next_home = np.array([following.get(team, teams[0]) for team in range(len(cast.sides))], np.int32)
        return Draw(
            next_home, (by_team * self._roster.odds).astype(np.float32), np.array(cast.sides, np.int32)
        )

    def _seated(self, side: int, games: Running) -> Vector:
        """How many of this side's away teams each contestant fills."""
        if games is None:
            return np.zeros(len(self._population))
        seating, home = games
        players = np.concatenate([seating[home != team, team] for team in self._setup.cast.teams_on(side)])
        return np.bincount(self.contestants()[players], minlength=len(self._population)).astype(float)

    def _learn_of(self, opponent: int, scores: Vector) -> None:
        """`scores` has an entry for each team that the opponent filled. A game's teams share Elo's K."""
        k = self._setup.experiment.evaluation.elo_k / (self._setup.spec.num_teams - 1)
        self._population.move_elo(self._name, opponent, scores.tolist(), k)
        weights = _DECAY ** np.arange(len(scores))[::-1]
        for key, gained in (("points", (weights * scores).sum()), ("games", weights.sum())):
            self.saved[key][opponent] = self.saved[key][opponent] * _DECAY ** len(scores) + gained

    def _requalify(self, wins: np.ndarray) -> None:
        matchmaker = self._setup.matchmakers[self._population.state.position.stage][self._name]
        requalify = getattr(matchmaker, "requalify", None)
        for learners in dict.fromkeys(self._part.opponents.values()):
            if requalify and learners:
                past = self._population.snapshots(learners)
                self.saved["quality"][past] = requalify(
                    self.history().of(past), wins[past], self.saved["drawn_at"][past]
                )

    def _grow(self) -> None:
        """Make room for members that have joined."""
        known = len(self.saved["quality"])
        if joined := len(self._population) - known:
            met = self._population.snapshots(
                [name for names in self._part.opponents.values() for name in names]
            )
            best = self.saved["quality"][met[met < known]].max() if (met < known).any() else 0.0
            for key in _BY_CONTESTANT:
                old = self.saved[key]
                new = np.full((*old.shape[:-1], joined), best if key == "quality" else 0.0)
                self.saved[key] = np.concatenate([old, new], axis=-1)

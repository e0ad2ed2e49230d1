"""One learner's opponents: from its matchmaker's shares to a draw, and from results back to its record."""

from collections.abc import Callable

import numpy as np

from sparring.errors import InputError
from sparring.learners.learner import Opposition
from sparring.playing.contests import gather
from sparring.playing.players import LEARNER
from sparring.playing.rollout import Draw
from sparring.playing.table import Results
from sparring.policies.weights import Tensors
from sparring.training import ledger
from sparring.training.bench import Bench
from sparring.training.matchmakers import History, Vector
from sparring.training.population import Population
from sparring.training.setup import Setup

Running = tuple[np.ndarray, np.ndarray] | None
_DECAY = 0.99
_BY_CONTESTANT = ("points", "games", "quality", "drawn_at", "owed")


class Matchmaking:
    """Translates between contestants, which are many, and the fixed numbers of `Players`."""

    def __init__(self, setup: Setup, name: str, population: Population) -> None:
        experiment, cast, part = setup.experiment, setup.cast, setup.cast.parts[name]
        self._setup, self._name, self._part, self._population = setup, name, part, population
        self._others = sorted({other for names in part.opponents.values() for other in names} - {name})
        away = [team for side, names in part.opponents.items() if names for team in cast.teams_on(side)]
        slots = len(self._others) + experiment.opponents.in_memory
        self._bench = Bench(setup.spec, tuple(sorted(setup.spec.roles_of(away))), experiment.network, slots)
        self._players, numbers = gather(
            [setup.guests[guest] for guest in population.guests], [self._bench.stack]
        )
        self._guests = np.argsort(numbers)
        self._loaded = np.full(experiment.opponents.in_memory, ledger.EMPTY)
        self.shares: list[Vector] = []
        self.saved: Tensors = {key: np.zeros(0) for key in _BY_CONTESTANT} | {
            "owed": np.zeros((len(part.opponents), 0)),
            "slots": self._loaded.copy(),
            "starts": np.asarray(float(experiment.ppo.games)),
        }

    def opposition(self, running: Running, weights_of: Callable[[str], Tensors]) -> Opposition:
        """Fill the bench for the next rollout. `weights_of` gives another learner's current weights."""
        self._grow()
        saved, population = self.saved, self._population
        self.shares = [self._side_shares(learners) for learners in self._part.opponents.values()]
        odds: list[Vector] = []
        if self.shares:
            in_use = np.bincount(
                running[0].ravel() if running else [LEARNER], minlength=len(self.contestants())
            )
            busy = in_use[1 + len(self._others) :][: len(self._loaded)]
            saved["slots"], odds = ledger.offer(
                self.shares,
                list(saved["owed"]),
                float(saved["starts"]),
                population.first_member,
                saved["slots"],
                busy,
            )
        for slot, other in enumerate(self._others):
            self._bench.put(slot, weights_of(other))
        for slot in np.flatnonzero(saved["slots"] != self._loaded).tolist():
            self._bench.put(len(self._others) + slot, population.weights(saved["slots"][slot]))
        self._loaded = saved["slots"].copy()
        return Opposition(self._players.stacks, self._players.bots, self._draw(odds))

    def contestants(self) -> np.ndarray:
        """The contestant behind each player's number."""
        current = [self._population.current(name) for name in (self._name, *self._others)]
        return np.array([*current, *self.saved["slots"], *self._guests], int)

    def record(self, results: Results, before: Running, after: Running) -> None:
        """Take note of the games that a rollout started and finished."""
        starts = []
        for index, side in enumerate(self._part.opponents):
            ended = self._seated(side, (results.seating, results.home))
            started = ended + self._seated(side, after) - self._seated(side, before)
            self.saved["owed"][index] = ledger.settle(self.saved["owed"][index], self.shares[index], started)
            starts.append(started.sum())
        self.saved["starts"] = np.asarray(max([1.0, *starts]))
        opponents, scores = self.contestants()[results.opponent], results.score
        for opponent in np.unique(opponents[results.opponent != LEARNER]).tolist():
            self._learn_of(opponent, scores[opponents == opponent])
        self._requalify(np.bincount(opponents[scores == 1], minlength=len(self._population)))

    def _side_shares(self, learners: tuple[str, ...]) -> Vector:
        population, fixed = self._population, list(self._setup.experiment.opponents.fixed.values())
        shares = np.zeros(len(population))
        shares[: len(fixed)] = fixed
        if learners and (rest := 1 - sum(fixed)) > 1e-9:
            past, matchmaker = population.snapshots(learners), self._setup.matchmakers[self._name]
            asked = np.asarray(matchmaker.shares(self._history(past)), float)
            if asked.shape != (len(past) + 1,) or not (asked >= 0).all() or not 0 < asked.sum() < np.inf:
                raise InputError(
                    f"{type(matchmaker).__name__}.shares should give {len(past) + 1} weights, none negative "
                    f"and not all zero: one for each snapshot, then the current self's. It gave {asked}."
                )
            shares[past] = rest * asked[:-1] / asked.sum()
            shares[[population.current(name) for name in learners]] = (
                rest * asked[-1] / asked.sum() / len(learners)
            )
        return shares / shares.sum()

    def _draw(self, odds: list[Vector]) -> Draw:
        cast, teams, contestants = self._setup.cast, self._part.teams, self.contestants()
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
        return Draw(next_home, by_team, np.array(cast.sides, np.int32))

    def _seated(self, side: int, games: Running) -> Vector:
        """How many of this side's away teams each contestant fills."""
        if games is None:
            return np.zeros(len(self._population))
        seating, home = games
        players = np.concatenate([seating[home != team, team] for team in self._setup.cast.teams_on(side)])
        return np.bincount(self.contestants()[players], minlength=len(self._population)).astype(float)

    def _learn_of(self, opponent: int, scores: Vector) -> None:
        self._population.move_elo(
            self._name, opponent, scores.tolist(), self._setup.experiment.evaluation.elo_k
        )
        weights = _DECAY ** np.arange(len(scores))[::-1]
        for key, gained in (("points", (weights * scores).sum()), ("games", weights.sum())):
            self.saved[key][opponent] = self.saved[key][opponent] * _DECAY ** len(scores) + gained

    def _requalify(self, wins: np.ndarray) -> None:
        requalify = getattr(self._setup.matchmakers[self._name], "requalify", None)
        for learners in dict.fromkeys(self._part.opponents.values()):
            if requalify and learners:
                past = self._population.snapshots(learners)
                self.saved["quality"][past] = requalify(
                    self._history(past), wins[past], self.saved["drawn_at"][past]
                )

    def _history(self, past: np.ndarray) -> History:
        points, games = self.saved["points"][past], self.saved["games"][past]
        score = np.divide(points, games, out=np.full(len(past), 0.5), where=games > 0)
        return History(score.clip(0, 1), self.saved["quality"][past])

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

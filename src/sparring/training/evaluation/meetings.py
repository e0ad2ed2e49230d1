"""One player meets some opponents in one job, and its games are summed up for the run's ratings."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from sparring.metagame import intervals
from sparring.metagame.bradley_terry import Pairing
from sparring.metagame.scoring import Scores, mean_score
from sparring.playing.rotation import Rotation, Schedule
from sparring.policies.searching import SearchBot
from sparring.policies.weights import Tensors
from sparring.runs.ratings import ANCHOR, rating_name, without_side
from sparring.runs.records import RunState
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.evaluation.scoring import scored
from sparring.training.jobs.evaluation_games import EvaluationGames, Shape
from sparring.training.jobs.tasks import Request, Task

Name = str | int
"""A name is a baseline's, a member's number, or `@` and a learner's name."""


class Meeting(NamedTuple):
    """A meeting is what one player's games showed."""

    pairings: list[Pairing]
    scores: dict[Name, tuple[float, float]]
    """For each opponent, this holds the player's score and the number of games."""
    places: dict[str, list[float]]
    """With more than two teams, this holds its share of each place among copies of each baseline."""


class Meetings:
    """Meetings are played in a run's game, and scored on the scale that its `records` hold."""

    def __init__(self, setup: Setup, records: RunState, weights: Callable[[Name], Tensors]) -> None:
        self._setup, self._records, self._weights = setup, records, weights
        slots, batch_size = 1 + max(1, setup.experiment.evaluation.rivals), 32 if setup.hosted else 256
        self._shape = Shape(slots, tuple(setup.baselines), min(setup.games, batch_size))

    def play(
        self, stage: Stage, player: Name, side: int, games: Mapping[Name, int], random: np.random.Generator
    ) -> Task[Meeting]:
        """Let the player take each team of its side in turn, for so many games against each opponent."""
        setup = self._setup
        networks = [name for name in (player, *games) if name not in setup.baselines]
        numbers: dict[Name, int] = {name: index for index, name in enumerate(setup.baselines)}
        numbers |= {name: -1 - slot for slot, name in enumerate(networks)}  # As `EvaluationGames` has them.
        homes, teams = setup.teams_on(side), setup.spec.num_teams
        rotations = {
            name: Rotation.among_copies(numbers[player], numbers[name], homes, teams) for name in games
        }
        lineups, home, deals = Schedule.joined([rotations[name].schedule(games[name]) for name in games])
        loaded = list(map(self._weights, networks))
        job = EvaluationGames(self._shape, stage.index, loaded, lineups, home, random, deals)
        (results,) = yield [Request(job, f"rate {without_side(rating_name(player, side))}")]
        scores, meeting = scored(self._records, stage, results), Meeting([], {}, {})
        for opponent, places in zip(
            games, np.split(np.arange(len(home)), np.cumsum([*games.values()])), strict=False
        ):
            if not len(rows := places[results.rated[places]]):
                continue
            met = Scores(*(column[rows] for column in scores))
            self._records.dispersion = self._records.dispersion.including(met.score, met.home)
            meeting.pairings.extend(self._pairings(rating_name(player, side), opponent, met, deals[rows]))
            meeting.scores[opponent] = mean_score(met.score), len(rows)
            if teams > 2 and isinstance(opponent, str):
                meeting.places[opponent] = met.places.mean(axis=0).tolist()
        return meeting

    def anchor_baselines(self, stage: Stage, games: int, random: np.random.Generator) -> Task[list[Pairing]]:
        """The random bot plays every baseline, once in a run. That also ties unequal sides together."""
        setup, pairings = self._setup, list[Pairing]()
        opponents = [name for name in setup.baselines if name != ANCHOR or len(set(setup.sides)) > 1]
        for side in sorted({each.side for each in setup.placements.values()}) if opponents else ():
            own = random.spawn(1)[0] if pairings else random  # A job on a worker draws from a copy.
            meeting = yield from self.play(stage, ANCHOR, side, self.shared_out(games, *opponents), own)
            pairings += meeting.pairings
        return pairings

    def shared_out(self, games: int, *opponents: Name) -> dict[Name, int]:
        """Give each opponent about so many games, in whole deals. A search is slow, so it gets fewer."""
        setup, teams = self._setup, self._setup.spec.num_teams

        def share(opponent: Name) -> int:
            is_slow = isinstance(setup.baselines.get(str(opponent)), SearchBot)
            return max(1, games // 4) if is_slow and setup.experiment.evaluation.games == "auto" else games

        return {opponent: -(-share(opponent) // teams) * teams for opponent in opponents}

    def away_sides(self, side: int) -> set[int]:
        """Return the sides that the opponents of a player on this side fill."""
        sides = self._setup.sides
        return {each for each in sides if each != side or sides.count(side) > 1}

    def rivals_of(self, learner: str) -> set[str]:
        """Name the learners whose members can fill all the other teams, against this one or its members."""
        setup, own = self._setup, self._setup.placements[learner]
        return {
            name
            for name, placement in setup.placements.items()
            if all(
                set(setup.teams_on(each)) <= set(placement.teams) or name in own.opponents[each]
                for each in self.away_sides(own.side)
            )
        }

    def _pairings(self, player: str, opponent: Name, met: Scores, deals: np.ndarray) -> list[Pairing]:
        """There is one for each side that the opponent filled. A game counts once, whatever its teams."""
        sides, pairings = np.array(self._setup.sides)[met.others], []
        for side in np.unique(sides).tolist():
            points, games = (
                (met.points * (sides == side)).mean(axis=1),
                float((sides == side).mean(axis=1).sum()),
            )
            variance = intervals.variance_of_total(intervals.deviations(points, met.home, deals))
            total = float(np.clip(points.sum(), 0, games))
            pairings.append(Pairing(player, rating_name(opponent, side), total, games, variance))
        return pairings

"""Rating games: each snapshot plays a bounded number once, and each learner plays them at intervals."""

import numpy as np

from sparring.metagame.scoring import mean_score
from sparring.playing.seating import against
from sparring.policies.searching import SearchBot
from sparring.policies.weights import Tensors
from sparring.runs.ratings import ANCHOR, Ratings, rating_name
from sparring.runs.records import Member, Pairing, Standing
from sparring.training.config.setup import Purpose, Setup
from sparring.training.config.stages import Stage
from sparring.training.evaluation.scoring import scored
from sparring.training.jobs.evaluation_games import EvaluationGames, Shape
from sparring.training.jobs.tasks import Request, Task, until
from sparring.training.learner import Learner
from sparring.training.population import Population

_CANDIDATE = -1  # As `EvaluationGames.players` names the first of a job's weights.
_BUDGET = 0.05
_MOST_GAMES = 256

Scores = dict[str | int, tuple[float, float]]
"""By baseline or member: the score against it, and the number of games."""


class RatingGames:
    def __init__(self, setup: Setup, population: Population) -> None:
        self._setup, self._population, self._records = setup, population, population.state
        self._settings, self._dispatcher = setup.experiment.evaluation, population.dispatcher
        self._baselines: dict[str | int, int] = {name: number for number, name in enumerate(setup.baselines)}
        batch_size = min(setup.games, 32 if setup.hosted else 256)
        self._shape = Shape(1 + self._settings.rivals, tuple(setup.baselines), batch_size)
        self._latest: dict[str, tuple[Member, Scores]] = {}

    def rate_new_members(self, stage: Stage) -> None:
        for member in self._records.members:
            if not (member.rated or self._dispatcher.running(("rate", member.number))):
                self._dispatcher.start(("rate", member.number), self._rate(stage, member))

    def evaluate(self, stage: Stage, learner: Learner) -> Task[Standing]:
        """Rate a learner's current weights. Its games join the fit for this once, and are not kept."""
        steps, name, side = self._records.position.steps, learner.name, learner.side
        member, scores = self._latest.pop(name, (None, {}))
        player: str | int
        pairings: list[Pairing]
        if member is not None and member.steps == steps:  # Its snapshot has only just played.
            player, pairings = member.number, []
        else:
            random = self._setup.random(Purpose.EVALUATION, steps, *name.encode())
            player = f"@{name}"
            pairings, scores = yield from self._play_all(stage, name, player, learner.weights(), random)
        yield from until(lambda: self._records.members[0].rated)  # With it come the anchor's games.
        fit = Ratings([*self._records.pairings, *pairings], self._records.dispersion.ratio)
        rating = fit.of(player, side)
        assert rating is not None
        return Standing(
            steps=steps,
            rating=rating,
            scores={name: scores[name][0] for name in self._setup.baselines},
            rivals={number: found for number, found in scores.items() if isinstance(number, int)},
            pairings=pairings,
        )

    def _rate(self, stage: Stage, member: Member) -> Task[None]:
        """Its games and the mark that it has played them join the run together, so neither can repeat."""
        random = self._setup.random(Purpose.RATING, member.number)
        weights = self._weights(member)
        anchors = (yield from self._anchor_baselines(stage)) if member.number == 0 else []
        pairings, scores = yield from self._play_all(stage, member.learner, member.number, weights, random)
        self._records.pairings += anchors + pairings
        member.rated = True
        self._latest[member.learner] = member, scores

    def _play_all(
        self, stage: Stage, learner: str, player: str | int, weights: Tensors, random: np.random.Generator
    ) -> Task[tuple[list[Pairing], Scores]]:
        rivals = self._rivals(learner, random)
        opponents = self._baselines | {each.number: _CANDIDATE - slot for slot, each in enumerate(rivals, 1)}
        loaded, side = [weights, *map(self._weights, rivals)], self._setup.placements[learner].side
        return self._play(stage, (player, _CANDIDATE, side), opponents, loaded, self._games(), random)

    def _weights(self, member: Member) -> Tensors:
        return self._population.weights(self._population.id_of(member.number))

    def _rivals(self, learner: str, random: np.random.Generator) -> list[Member]:
        """Choose rated members that can fill all the other teams: the newest, and others at random."""
        setup, side = self._setup, self._setup.placements[learner].side
        away = {each for each in setup.sides if each != side or setup.sides.count(side) > 1}
        able = {
            name
            for name, placement in setup.placements.items()
            if all(
                set(setup.teams_on(each)) <= set(placement.teams)
                or name in setup.placements[learner].opponents[each]
                for each in away
            )
        }
        members = [member for member in self._records.members if member.rated and member.learner in able]
        if not (members and self._settings.rivals):
            return []
        others = random.choice(len(members) - 1, min(self._settings.rivals, len(members)) - 1, replace=False)
        return [members[-1], *(members[index] for index in others)]

    def _anchor_baselines(self, stage: Stage) -> Task[list[Pairing]]:
        """The random bot plays every baseline, once in a run. That also ties unequal sides together."""
        random, setup = self._setup.random(Purpose.ANCHORS), self._setup
        baselines, games = dict(self._baselines), 4 * self._games()
        pairings: list[Pairing] = []
        anchor = baselines[ANCHOR] if len(set(setup.sides)) > 1 else baselines.pop(ANCHOR)
        for side in sorted({each.side for each in setup.placements.values()}) if baselines else ():
            own = random.spawn(1)[0] if pairings else random  # A job on a worker draws from a copy.
            new, _ = yield from self._play(stage, (ANCHOR, anchor, side), baselines, [], games, own)
            pairings += new
        return pairings

    def _play(
        self,
        stage: Stage,
        candidate: tuple[str | int, int, int],
        opponents: dict[str | int, int],
        loaded: list[Tensors],
        games: int,
        random: np.random.Generator,
    ) -> Task[tuple[list[Pairing], Scores]]:
        """`candidate` is its name, its number among the job's players and its side."""
        player, number, side = candidate
        setup, counts = self._setup, [self._games_against(opponent, games) for opponent in opponents]
        home = np.concatenate([np.resize(setup.teams_on(side), count) for count in counts])
        away = np.repeat(list(opponents.values()), counts)
        players = against(home, number, away, len(setup.sides))
        job = EvaluationGames(self._shape, stage.index, loaded, players, home, random)
        (results,) = yield [Request(job, f"rate {rating_name(player, side).rpartition('/')[0]}")]
        scores = scored(self._records, stage, results)
        sides = np.array(setup.sides)[scores.others]
        pairings: list[Pairing] = []
        for opponent, seated in opponents.items():
            met = away == seated
            self._records.dispersion = self._records.dispersion.including(scores.score[met], home[met])
            for each in np.unique(sides[met]).tolist():
                # A game counts once, however many teams the opponent filled.
                points = scores.points[met[:, None] & (sides == each)]
                count = len(points) / sides.shape[1]
                total = float(np.clip(points.sum() / sides.shape[1], 0, count))
                pairings.append((rating_name(player, side), rating_name(opponent, each), total, count))
        played = {opponent: scores.score[away == seated] for opponent, seated in opponents.items()}
        return pairings, {opponent: (mean_score(each), len(each)) for opponent, each in played.items()}

    def _games(self) -> int:
        """Give the number of games against each opponent."""
        if self._settings.games != "auto":
            return self._settings.games
        finished = sum(record.games for record in self._records.learners.values())
        per_interval = int(self._settings.every) * finished / max(1, self._records.position.steps)
        opponents = len(self._records.learners) * (len(self._baselines) + self._settings.rivals)
        return min(_MOST_GAMES, max(4 if self._setup.hosted else 64, int(_BUDGET * per_interval / opponents)))

    def _games_against(self, opponent: str | int, games: int) -> int:
        """A search is slow, so it gets fewer. A multiple of the teams lets the seats rotate evenly."""
        bot, teams = self._setup.baselines.get(str(opponent)), self._setup.spec.num_teams
        if isinstance(bot, SearchBot) and self._settings.games == "auto":
            games = max(1, games // 4)
        return -(-games // teams) * teams

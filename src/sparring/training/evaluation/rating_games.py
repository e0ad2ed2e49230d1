"""Rating games: each snapshot plays a bounded number once, and each learner plays them at intervals."""

import numpy as np

from sparring.metagame.scoring import mean_score
from sparring.playing.roster import against
from sparring.policies.bots import SearchBot
from sparring.policies.weights import Tensors
from sparring.runs.ratings import ANCHOR, Ratings, rating_name
from sparring.runs.records import Member, Pairing, Standing
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.jobs.tasks import Dispatcher, Request, Task, until
from sparring.training.jobs.worker_state import Games
from sparring.training.population import Population
from sparring.training.scorekeeping import scored
from sparring.training.seeds import Purpose, generator

_CANDIDATE = -1  # As `Games.entrants` names the bench's slots.
_BUDGET = 0.05
_MOST_GAMES = 256

Scores = dict[str | int, tuple[float, float]]
"""By guest or member: the score against it, and the number of games."""


class RatingGames:
    def __init__(self, setup: Setup, population: Population, dispatcher: Dispatcher) -> None:
        self._setup, self._population, self._state = setup, population, population.state
        self._settings, self._dispatcher = setup.experiment.evaluation, dispatcher
        self._guests: dict[str | int, int] = {name: number for number, name in enumerate(setup.guests)}
        self._latest: dict[str, tuple[Member, Scores]] = {}

    def rate_new_members(self, stage: Stage) -> None:
        for member in self._state.members:
            if not (member.rated or self._dispatcher.running(("rate", member.number))):
                self._dispatcher.start(("rate", member.number), self._rate(stage, member))

    def evaluate(self, stage: Stage, learner: str, weights: Tensors) -> Task[Standing]:
        """Rate a learner's current weights. Its games join the fit for this once, and are not kept."""
        steps, side = self._state.position.steps, self._setup.cast.side_of(learner)
        member, scores = self._latest.pop(learner, (None, {}))
        player: str | int
        pairings: list[Pairing]
        if member is not None and member.steps == steps:  # Its snapshot has only just played.
            player, pairings = member.number, []
        else:
            random = generator(self._setup.experiment.seed, Purpose.EVALUATION, steps, *learner.encode())
            player = f"@{learner}"
            pairings, scores = yield from self._examine(stage, learner, player, weights, random)
        yield from until(lambda: self._state.members[0].rated)  # With it come the anchor's games.
        rating = Ratings([*self._state.pairings, *pairings], self._state.dispersion.ratio).of(player, side)
        assert rating is not None
        return Standing(
            steps=steps,
            rating=rating,
            scores={name: scores[name][0] for name in self._setup.guests},
            rivals={number: found for number, found in scores.items() if isinstance(number, int)},
            pairings=pairings,
        )

    def _rate(self, stage: Stage, member: Member) -> Task[None]:
        """Its games and the mark that it has played them join the run together, so neither can repeat."""
        random = generator(self._setup.experiment.seed, Purpose.RATING, member.number)
        weights = self._population.weights(self._population.first_member + member.number)
        anchors = (yield from self._anchor_guests(stage)) if member.number == 0 else []
        pairings, scores = yield from self._examine(stage, member.learner, member.number, weights, random)
        self._state.pairings += anchors + pairings
        member.rated = True
        self._latest[member.learner] = member, scores

    def _examine(
        self, stage: Stage, learner: str, player: str | int, weights: Tensors, random: np.random.Generator
    ) -> Task[tuple[list[Pairing], Scores]]:
        rivals, first = self._rivals(learner, random), self._population.first_member
        opponents = self._guests | {member.number: _CANDIDATE - slot for slot, member in enumerate(rivals, 1)}
        bench = [weights, *(self._population.weights(first + member.number) for member in rivals)]
        side = self._setup.cast.side_of(learner)
        return self._play(stage, (player, _CANDIDATE, side), opponents, bench, self._games(), random)

    def _rivals(self, learner: str, random: np.random.Generator) -> list[Member]:
        """Rated members that can fill all the other teams: the newest, and others at random."""
        cast, side = self._setup.cast, self._setup.cast.side_of(learner)
        away = {each for each in cast.sides if each != side or cast.sides.count(side) > 1}
        able = {
            name
            for name, part in cast.parts.items()
            if all(
                set(cast.teams_on(each)) <= set(part.teams) or name in cast.parts[learner].opponents[each]
                for each in away
            )
        }
        members = [member for member in self._state.members if member.rated and member.learner in able]
        if not (members and self._settings.rivals):
            return []
        others = random.choice(len(members) - 1, min(self._settings.rivals, len(members)) - 1, replace=False)
        return [members[-1], *(members[index] for index in others)]

    def _anchor_guests(self, stage: Stage) -> Task[list[Pairing]]:
        """The random bot plays every guest, once in a run. That also ties unequal sides together."""
        random, cast = generator(self._setup.experiment.seed, Purpose.ANCHORS), self._setup.cast
        guests = dict(self._guests)
        pairings: list[Pairing] = []
        anchor = guests[ANCHOR] if len(set(cast.sides)) > 1 else guests.pop(ANCHOR)
        for side in sorted({cast.side_of(learner) for learner in cast.parts}) if guests else ():
            own = random.spawn(1)[0] if pairings else random  # A job on a worker draws from a copy.
            pairings += (
                yield from self._play(stage, (ANCHOR, anchor, side), guests, [], 4 * self._games(), own)
            )[0]
        return pairings

    def _play(
        self,
        stage: Stage,
        candidate: tuple[str | int, int, int],
        opponents: dict[str | int, int],
        bench: list[Tensors],
        games: int,
        random: np.random.Generator,
    ) -> Task[tuple[list[Pairing], Scores]]:
        """`candidate` is its name, its entrant's number and its side."""
        player, number, side = candidate
        cast, counts = self._setup.cast, [self._games_against(opponent, games) for opponent in opponents]
        home = np.concatenate([np.resize(cast.teams_on(side), count) for count in counts])
        away = np.repeat(list(opponents.values()), counts)
        job = Games("ratings", stage.index, bench, against(home, number, away, len(cast.sides)), home, random)
        (results,) = yield [Request(job, f"rate {rating_name(player, side).rpartition('/')[0]}")]
        scores = scored(self._state, stage, results)
        sides = np.array(cast.sides)[scores.others]
        pairings: list[Pairing] = []
        for opponent, seated in opponents.items():
            met = away == seated
            self._state.dispersion = self._state.dispersion.including(scores.score[met], home[met])
            for each in np.unique(sides[met]).tolist():
                # A game counts once, however many teams the opponent filled.
                points = scores.points[met[:, None] & (sides == each)]
                count = len(points) / sides.shape[1]
                total = float(np.clip(points.sum() / sides.shape[1], 0, count))
                pairings.append((rating_name(player, side), rating_name(opponent, each), total, count))
        played = {opponent: scores.score[away == seated] for opponent, seated in opponents.items()}
        return pairings, {opponent: (mean_score(each), len(each)) for opponent, each in played.items()}

    def _games(self) -> int:
        """Against each opponent."""
        if self._settings.games != "auto":
            return self._settings.games
        finished = sum(record.games for record in self._state.learners.values())
        per_interval = int(self._settings.every) * finished / max(1, self._state.position.steps)
        opponents = len(self._state.learners) * (len(self._guests) + self._settings.rivals)
        return min(_MOST_GAMES, max(4 if self._setup.hosted else 64, int(_BUDGET * per_interval / opponents)))

    def _games_against(self, opponent: str | int, games: int) -> int:
        """Fewer against a search, which is slow; and a multiple of the teams, so that seats rotate evenly."""
        bot, teams = self._setup.guests.get(str(opponent)), self._setup.spec.num_teams
        if isinstance(bot, SearchBot) and self._settings.games == "auto":
            games = max(1, games // 4)
        return -(-games // teams) * teams

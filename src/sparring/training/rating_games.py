"""Rating games: each snapshot plays a bounded number once, and each learner plays them at intervals."""

import numpy as np

from sparring.games.catalog import Game
from sparring.playing.referee import Referee
from sparring.playing.roster import against, gather
from sparring.policies.bots import SearchBot
from sparring.policies.weights import Tensors
from sparring.runs.ratings import ANCHOR, Ratings, rating_name
from sparring.runs.records import Member, Pairing, Standing
from sparring.training.bench import Bench
from sparring.training.population import Population
from sparring.training.seeds import Purpose, generator
from sparring.training.setup import Setup

_CANDIDATE = -1  # As `Roster.seating` names the bench's slots.
_BUDGET = 0.05
_MOST_GAMES = 256


class RatingGames:
    """Keeps one set of `Players` for the whole run, so that it compiles once."""

    def __init__(self, setup: Setup, population: Population) -> None:
        self._setup, self._population, self._state = setup, population, population.state
        self._settings = setup.experiment.evaluation
        roles = tuple(role.name for role in setup.spec.roles)
        self._bench = Bench(setup.spec, roles, setup.experiment.network, 1 + self._settings.rivals)
        self._roster = gather(list(setup.guests.values()), setup.spec.num_teams, self._bench.stack)
        self._guests = {name: number for number, name in enumerate(setup.guests)}
        self._referee: Referee | None = None
        self._latest: dict[str, tuple[Member, dict[str, float]]] = {}

    def close(self) -> None:
        if self._referee is not None:
            self._referee.close()

    def rate_new_members(self, game: Game) -> None:
        for member in [member for member in self._state.members if not member.rated]:
            random = generator(self._setup.experiment.seed, Purpose.RATING, member.number)
            weights = self._population.weights(self._population.first_member + member.number)
            games = self._games()
            pairings, scores = self._examine(game, member.learner, member.number, weights, games, random)
            self._state.pairings += self._anchor_guests(game, games) + pairings
            member.rated = True
            self._latest[member.learner] = member, scores

    def evaluate(self, game: Game, learner: str, weights: Tensors) -> Standing:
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
            pairings, scores = self._examine(game, learner, player, weights, self._games(), random)
        rating = Ratings([*self._state.pairings, *pairings]).of(player, side)
        assert rating is not None
        return Standing(steps=steps, rating=rating, scores=scores)

    def _examine(
        self,
        game: Game,
        learner: str,
        player: str | int,
        weights: Tensors,
        games: int,
        random: np.random.Generator,
    ) -> tuple[list[Pairing], dict[str, float]]:
        opponents: dict[str | int, int] = dict(self._guests.items())
        self._bench.put(0, weights)
        for slot, member in enumerate(self._rivals(learner, random), 1):
            self._bench.put(slot, self._population.weights(self._population.first_member + member.number))
            opponents[member.number] = _CANDIDATE - slot
        side = self._setup.cast.side_of(learner)
        pairings, scores = self._play(game, player, _CANDIDATE, side, opponents, games, random)
        return pairings, {name: scores[name] for name in self._setup.guests}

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

    def _anchor_guests(self, game: Game, games: int) -> list[Pairing]:
        """The random bot plays every guest, once in a run. That also ties unequal sides together."""
        if self._state.pairings:
            return []
        random, cast = generator(self._setup.experiment.seed, Purpose.ANCHORS), self._setup.cast
        sides = {cast.side_of(learner) for learner in cast.parts}
        guests: dict[str | int, int] = dict(self._guests.items())
        anchor = guests[ANCHOR] if len(set(cast.sides)) > 1 else guests.pop(ANCHOR)
        played = [
            self._play(game, ANCHOR, anchor, side, guests, 4 * games, random)
            for side in sorted(sides)
            if guests
        ]
        return [pairing for pairings, _ in played for pairing in pairings]

    def _play(
        self,
        game: Game,
        player: str | int,
        number: int,
        side: int,
        opponents: dict[str | int, int],
        games: int,
        random: np.random.Generator,
    ) -> tuple[list[Pairing], dict[str | int, float]]:
        cast, counts = self._setup.cast, [self._games_against(opponent, games) for opponent in opponents]
        home = np.concatenate([np.resize(cast.teams_on(side), count) for count in counts])
        away = np.repeat(list(opponents.values()), counts)
        seating = self._roster.seating(against(home, number, away, len(cast.sides)), random)
        results = self._referee_for(game).play(self._roster.players, seating, home, random).results
        score, away_side = results.score, np.array(cast.sides)[results.away]
        pairings: list[Pairing] = []
        for opponent, seated in opponents.items():
            for each in np.unique(away_side[away == seated]).tolist():
                met = score[(away == seated) & (away_side == each)]
                pairings.append(
                    (rating_name(player, side), rating_name(opponent, each), float(met.sum()), len(met))
                )
        return pairings, {
            opponent: float(score[away == seated].mean()) for opponent, seated in opponents.items()
        }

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

    def _referee_for(self, game: Game) -> Referee:
        if self._referee is None or self._referee.game is not game:
            self.close()
            self._referee = Referee(game, min(self._setup.games, 32 if self._setup.hosted else 256))
        return self._referee

"""Rating games: each snapshot plays a bounded number once, and each learner plays them at intervals."""

import numpy as np

from sparring.policies.weights import Tensors
from sparring.runs.ratings import ANCHOR, Ratings
from sparring.runs.records import Member, Standing
from sparring.training.config.setup import Purpose, Setup
from sparring.training.config.stages import Stage
from sparring.training.evaluation.allowance import Allowance
from sparring.training.evaluation.meetings import Meeting, Meetings, Name
from sparring.training.jobs.tasks import Task, until
from sparring.training.learner import Learner
from sparring.training.population import Population

_BUDGET = 0.05
_MOST_GAMES = 256


class RatingGames:
    def __init__(self, setup: Setup, population: Population) -> None:
        self._setup, self._population, self._records = setup, population, population.state
        self._settings, self._dispatcher = setup.experiment.evaluation, population.dispatcher
        self._meetings = Meetings(setup, self._records, self._weights)
        self._latest: dict[str, tuple[Member, Meeting]] = {}
        self._allowance = Allowance(setup, self._records.position)
        self._passed: set[int] = set()
        """In an engine, these members were refused their games, or had none that could be rated."""

    def is_settled(self, member: Member) -> bool:
        """Say whether a member is rated, or is not going to be."""
        return member.rated or member.number in self._passed

    def start_anew(self) -> None:
        self._passed.clear()

    def rate_new_members(self, stage: Stage) -> None:
        for member in self._records.members:
            if not (self.is_settled(member) or self._dispatcher.running(("rate", member.number))):
                self._dispatcher.start(("rate", member.number), self._rate(stage, member))

    def evaluate(self, stage: Stage, learner: Learner) -> Task[Standing | None]:
        """Rate a learner's current weights. Its games join the fit for this once, and are not kept."""
        steps, name = self._records.position.steps, learner.name
        player: Name
        if (latest := self._latest.pop(name, None)) and latest[0].steps == steps:  # It has only just played.
            player, meeting = latest[0].number, latest[1]._replace(pairings=[])
        elif not self._allowance.permits(f"@{name}", steps):
            return None
        else:
            player, random = f"@{name}", self._setup.random(Purpose.EVALUATION, steps, *name.encode())
            meeting = yield from self._play(stage, name, player, random)
        yield from until(
            lambda: self.is_settled(self._records.members[0])
        )  # With it come the anchor's games.
        fit = Ratings([*self._records.pairings, *meeting.pairings], self._records.dispersion.ratio)
        if ANCHOR not in meeting.scores or (rating := fit.of(player, learner.side)) is None:
            return None
        return Standing(
            steps=steps,
            rating=rating,
            scores={
                name: meeting.scores[name][0] for name in self._setup.baselines if name in meeting.scores
            },
            places=meeting.places,
            rivals={number: found for number, found in meeting.scores.items() if isinstance(number, int)},
            pairings=meeting.pairings,
        )

    def _rate(self, stage: Stage, member: Member) -> Task[None]:
        """Its games and the mark that it has played them join the run together, so neither can repeat."""
        anchors = []
        if member.number == 0:
            random = self._setup.random(Purpose.ANCHORS)
            anchors = yield from self._meetings.anchor_baselines(stage, 4 * self._games(), random)
        elif not self._allowance.permits(member.learner, member.steps):
            self._passed.add(member.number)
            return
        random = self._setup.random(Purpose.RATING, member.number)
        meeting = yield from self._play(stage, member.learner, member.number, random)
        self._records.pairings += anchors + meeting.pairings
        member.rated = ANCHOR in meeting.scores
        self._latest[member.learner] = member, meeting
        self._passed.update([] if member.rated else [member.number])

    def _play(self, stage: Stage, learner: str, player: Name, random: np.random.Generator) -> Task[Meeting]:
        games = self._meetings.shared_out(
            self._games(), *self._setup.baselines, *self._rivals(learner, random)
        )
        return self._meetings.play(stage, player, self._setup.placements[learner].side, games, random)

    def _weights(self, player: Name) -> Tensors:
        if isinstance(player, str):
            return self._population.learners[player.removeprefix("@")].weights()
        return self._population.weights(self._population.id_of(player))

    def _rivals(self, learner: str, random: np.random.Generator) -> list[int]:
        """Choose rated members that can fill all the other teams: the newest, and others at random."""
        able = self._meetings.rivals_of(learner)
        members = [
            member.number for member in self._records.members if member.rated and member.learner in able
        ]
        if not (members and self._settings.rivals):
            return []
        others = random.choice(len(members) - 1, min(self._settings.rivals, len(members)) - 1, replace=False)
        return [members[-1], *(members[index] for index in others)]

    def _games(self) -> int:
        """Give the number of games against each opponent."""
        if self._settings.games != "auto":
            return self._settings.games
        finished = sum(record.games for record in self._records.learners.values())
        per_interval = int(self._settings.every) * finished / max(1, self._records.position.steps)
        opponents = len(self._records.learners) * (len(self._setup.baselines) + self._settings.rivals)
        fewest = 4 if self._setup.hosted else 64
        if (
            engine := self._setup.engine
        ):  # Every arena plays a game of each pairing, whether it counts or not.
            fewest = max(fewest, engine.spec.num_teams * engine.games_in_a_process)
        return min(_MOST_GAMES, max(fewest, int(_BUDGET * per_interval / opponents)))

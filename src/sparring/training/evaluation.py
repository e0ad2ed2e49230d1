"""Measuring a run as it goes: ratings where there are opponents, and exploitability where there is a tree."""

from collections import defaultdict

from sparring.exact import values
from sparring.policies import tables
from sparring.policies.neural import Policy
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.ratings import ANCHOR, Ratings, rating_name
from sparring.runs.records import RunState, Standing
from sparring.training.company import Company
from sparring.training.metrics import Metrics, standing_metrics
from sparring.training.rating_games import RatingGames
from sparring.training.setup import Setup
from sparring.training.stages import Stage


class Evaluator:
    def __init__(self, setup: Setup, company: Company) -> None:
        self._setup, self._company, self._state = setup, company, company.population.state
        rated = setup.spec.num_teams > 1 and setup.experiment.evaluation.games != 0
        self._games = RatingGames(setup, company.population) if rated else None

    def close(self) -> None:
        if self._games is not None:
            self._games.close()

    def rate_new_members(self, stage: Stage) -> None:
        if self._games is not None:
            self._games.rate_new_members(stage.game)

    def evaluate(self, stage: Stage) -> dict[str, Metrics]:
        """Metrics by learner. Those of the run's answer as a whole go to the first."""
        checkpoint, first = self._company.checkpoint(), next(iter(self._state.learners))
        self.rate_new_members(stage)
        rows: dict[str, Metrics] = defaultdict(dict)
        for name in [first] if self._state.mixture else stage.learners:
            if self._games is not None:
                trainee = self._company.trainees[name]
                if self._state.mixture:
                    trainee.record.standing = _mixture_standing(self._state, list(self._setup.guests))
                else:
                    trainee.record.standing = self._games.evaluate(stage.game, name, trainee.engine.weights())
                rows[name] = standing_metrics(trainee.record.standing)
        self._state.exploitability = self._exploitability(stage, checkpoint)
        if self._state.exploitability is not None:
            rows[first]["exploitability"] = self._state.exploitability
        return dict(rows)

    def _exploitability(self, stage: Stage, checkpoint: Checkpoint) -> float | None:
        if stage.tree is None:
            return None
        policy = Policy.restore(self._company.population.folder.answer(checkpoint), "The run", trust=True)
        if len(policy.roles) < len(self._setup.spec.roles):
            return None
        return values.nash_conv(stage.tree, tables.profile(stage.tree, policy)) / stage.tree.spec.num_seats


def _mixture_standing(state: RunState, guests: list[str]) -> Standing:
    """A mixture's score is the mean of its members'. Its rating rests on that against the anchor alone."""
    weights = {
        rating_name(n, state.members[n].side): sum(odds) / len(odds) for n, odds in state.mixture.items()
    }
    scores, variance = dict.fromkeys(guests, 0.0), 0.0
    for member, opponent, points, games in state.pairings:
        if member in weights and (guest := opponent.rpartition("/")[0]) in scores:
            scores[guest] += weights[member] * points / games
            variance += (guest == ANCHOR) * weights[member] ** 2 / games
    direct = (
        rating_name("mixture", 0),
        rating_name(ANCHOR, 0),
        min(scores[ANCHOR], 1.0) / variance,
        1 / variance,
    )
    rating = Ratings([direct]).of("mixture", 0)
    assert rating is not None
    return Standing(steps=state.position.steps, rating=rating, scores=scores)

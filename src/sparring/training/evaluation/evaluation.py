"""Measuring a run as it goes: ratings where there are opponents, and exploitability where there is a tree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.exact import teams, values
from sparring.exact.histories import NotEnumerableError
from sparring.exact.tree import Strategy, Tree
from sparring.metagame.bradley_terry import Dispersion
from sparring.policies import tables
from sparring.policies.neural import restore_policy
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.ratings import ANCHOR, Ratings, rating_name
from sparring.runs.records import RunState, Standing
from sparring.runs.writer import Writer
from sparring.training.company import Company
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.evaluation.metrics import Metrics, rating_metrics, standing_metrics
from sparring.training.evaluation.rating_games import RatingGames
from sparring.training.jobs.tasks import Task, until

Mixture = dict[int, list[float]]

_TASK = ("evaluate",)


class Evaluator:
    def __init__(self, setup: Setup, company: Company, writer: Writer) -> None:
        self._setup, self._company, self._state = setup, company, company.population.state
        self._writer, self._dispatcher = writer, company.dispatcher
        rated = setup.spec.num_teams > 1 and setup.experiment.evaluation.games != 0
        self._games = RatingGames(setup, company.population, company.dispatcher) if rated else None
        self._rows: dict[str, Metrics] = {}
        self._measured = 0
        """How many members' exploitability has been sought. Some have none, and are not tried again."""

    def enter(self, stage: Stage) -> None:
        """A stage with other arguments is another game, in which every member is measured anew."""
        if stage.settings.args == self._setup.stages[stage.index - 1].settings.args:
            return
        for task in (_TASK, *(("rate", member.number) for member in self._state.members)):
            if self._dispatcher.running(task):
                self._dispatcher.cancel(task)
        self._state.scoring, self._state.pairings, self._state.dispersion = None, [], Dispersion()
        self._measured = 0
        for member in self._state.members:
            member.rated, member.exploitability = False, None
        for record in self._state.learners.values():
            record.standing = None

    def rate_new_members(self, stage: Stage) -> None:
        self._measure_members(stage)
        if self._games is not None:
            self._games.rate_new_members(stage)

    def idle(self, stage: Stage) -> bool:
        """Whether every member is rated, and no evaluation is under way."""
        self.rate_new_members(stage)
        rated = self._games is None or all(member.rated for member in self._state.members)
        return rated and not self._dispatcher.running(_TASK)

    def begin(self, stage: Stage) -> None:
        """An evaluation beside the training. If evaluators are still at the last one, it is left out."""
        if not self._dispatcher.running(_TASK):
            self._dispatcher.start(_TASK, self.evaluate(stage))

    def take_metrics(self) -> dict[str, Metrics]:
        """By learner, of an evaluation that has just ended. The whole answer's go to the first."""
        rows, self._rows = self._rows, {}
        return rows

    def evaluate(self, stage: Stage) -> Task[None]:
        exploitability = self._exploitability(stage, self._company.checkpoint())
        mixture, first = self._state.mixture, next(iter(self._state.learners))
        began = self._state.position.model_dump(include={"steps", "seconds"})  # With workers, it moves on.
        opponents = {name: self._opponents(name) for name in stage.learners}
        self.rate_new_members(stage)
        standings = yield from self._standings(stage, mixture)
        self._state.exploitability = exploitability
        for name, standing in standings.items():
            self._state.learners[name].standing = standing
        self._rows = {name: standing_metrics(standing) for name, standing in standings.items()}
        if exploitability is not None:
            self._rows.setdefault(first, {})["exploitability"] = exploitability
        self._writer.log_evaluation(began | self._record(stage, mixture, opponents, standings))

    def _standings(self, stage: Stage, mixture: Mixture) -> Task[dict[str, Standing]]:
        state, standings = self._state, {}
        if self._games is not None and mixture:
            yield from until(lambda: all(state.members[number].rated for number in mixture))
            standings[next(iter(state.learners))] = _mixture_standing(
                state, mixture, list(self._setup.guests)
            )
        elif self._games is not None:
            for name in stage.learners:
                weights = self._company.trainees[name].engine.weights()
                standings[name] = yield from self._games.evaluate(stage, name, weights)
        return standings

    def _record(
        self,
        stage: Stage,
        mixture: Mixture,
        opponents: dict[str, dict[str, float]],
        standings: dict[str, Standing],
    ) -> dict[str, Any]:
        learners: dict[str, dict[str, Any]] = {name: {"opponents": each} for name, each in opponents.items()}
        for name, each in standings.items():
            learners[name] |= rating_metrics(each.rating)
            learners[name] |= {"scores": each.scores, "rivals": each.rivals}
        return {
            "stage": stage.settings.name,
            "population_size": len(self._state.members),
            "exploitability": self._state.exploitability,
            "random_exploitability": _random_exploitability(stage),
            "mixture": mixture,
            "learners": learners,
        }

    def _opponents(self, learner: str) -> dict[str, float]:
        sides = self._company.trainees[learner].engine.opponents()
        shares = np.mean(sides, axis=0) if sides else np.zeros(0)
        name = self._company.population.name
        return {name(each): round(float(shares[each]), 6) for each in np.flatnonzero(shares).tolist()}

    def _exploitability(self, stage: Stage, checkpoint: Checkpoint) -> float | None:
        if stage.tree is None:
            return None
        if (profile := self._company.profile(stage.tree)) is None:
            policy = restore_policy(self._company.population.folder.answer(checkpoint), "The run", trust=True)
            if len(policy.roles) < len(self._setup.spec.roles):
                return None
            try:
                profile = tables.profile(stage.tree, policy)
            except NotEnumerableError:
                return None
        return _if_solvable(teams.exploitability, stage.tree, profile)

    def _measure_members(self, stage: Stage) -> None:
        tree, first = stage.tree, self._company.population.first_member
        new, self._measured = self._state.members[self._measured :], len(self._state.members)
        for member in new:
            if tree is not None and member.exploitability is None:
                strategies = self._company.strategies(tree, first + member.number)
                member.exploitability = _of_teams(
                    tree, strategies, self._state.learners[member.learner].teams
                )


def _of_teams(tree: Tree, strategies: dict[int, Strategy], own: tuple[int, ...]) -> float | None:
    """The exploitability of a member that plays these teams, if that has a meaning without the others."""
    profile = [strategies.get(seat, each) for seat, each in enumerate(values.uniform_profile(tree))]
    if len(own) == tree.spec.num_teams:
        return _if_solvable(teams.exploitability, tree, profile)
    is_duel = tree.spec.zero_sum and tree.spec.num_teams == 2
    return _if_solvable(teams.best_response_value, tree, profile, 1 - own[0]) if is_duel else None


def _if_solvable(figure: Callable[..., float], *arguments: Any) -> float | None:
    try:
        return figure(*arguments)
    except NotEnumerableError:
        return None


def _random_exploitability(stage: Stage) -> float | None:
    """The scale on which to judge the run's own."""
    if (tree := stage.tree) is None:
        return None
    return _if_solvable(teams.exploitability, tree, values.uniform_profile(tree))


def _mixture_standing(state: RunState, mixture: Mixture, guests: list[str]) -> Standing:
    """A mixture's score is the mean of its members'. Its rating rests on that against the anchor alone."""
    weights = {rating_name(n, state.members[n].side): sum(odds) / len(odds) for n, odds in mixture.items()}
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
    rating = Ratings([direct], state.dispersion.ratio).of("mixture", 0)
    assert rating is not None
    return Standing(steps=state.position.steps, rating=rating, scores=scores)

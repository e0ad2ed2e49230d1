"""Measuring a run as it goes: ratings where there are opponents, and exploitability where there is a tree."""

from typing import Any

import numpy as np

from sparring.metagame.bradley_terry import Dispersion
from sparring.runs.ratings import mixture_standing
from sparring.runs.records import Standing
from sparring.runs.writer import Writer
from sparring.training.config.stages import Stage
from sparring.training.evaluation import exploitability
from sparring.training.evaluation.metrics import Metrics, rating_metrics, standing_metrics
from sparring.training.evaluation.rating_games import RatingGames
from sparring.training.jobs.tasks import Task, until
from sparring.training.population import PolicyId
from sparring.training.state import TrainingState

Mixture = dict[int, list[float]]

_TASK = ("evaluate",)


class Evaluator:
    """The evaluator measures each new member once, and the learners or the answer at intervals."""

    def __init__(self, state: TrainingState, writer: Writer) -> None:
        self._state, self._setup, self._dispatcher = state, state.setup, state.dispatcher
        self._population, self._records, self._writer = state.population, state.population.state, writer
        rated = self._setup.spec.num_teams > 1 and self._setup.experiment.evaluation.games != 0
        self._games = RatingGames(self._setup, self._population) if rated else None
        self._rows: dict[str, Metrics] = {}
        self._random_play: dict[int, float | None] = {}
        """By stage, the exploitability of random play."""
        self._measured = 0
        """How many members' exploitability has been sought. Some have none, and are not tried again."""

    @property
    def idle(self) -> bool:
        """Whether every member is rated, and no evaluation is under way."""
        rated = self._games is None or all(map(self._games.is_settled, self._records.members))
        return rated and not self._dispatcher.running(_TASK)

    def enter_stage(self) -> None:
        """A stage with other arguments is another game."""
        stage = self._state.stage
        if stage.settings.args != self._setup.stages[stage.index - 1].settings.args:
            self.start_anew()

    def start_anew(self) -> None:
        """Have every member measured again, since the game has changed."""
        if self._games is not None:
            self._games.start_anew()
        for task in (_TASK, *(("rate", member.number) for member in self._records.members)):
            if self._dispatcher.running(task):
                self._dispatcher.cancel(task)
        self._records.scoring, self._records.pairings, self._records.dispersion = None, [], Dispersion()
        self._measured = 0
        for member in self._records.members:
            member.rated, member.exploitability = False, None
        for record in self._records.learners.values():
            record.standing = None

    def rate_new_members(self) -> None:
        stage, population = self._state.stage, self._population
        new, self._measured = self._records.members[self._measured :], len(self._records.members)
        for member in new:
            policy = population.id_of(member.number)
            if stage.tree is not None and member.exploitability is None:
                member.exploitability = exploitability.of_member(stage.tree, population, policy)
        if self._games is not None:
            self._games.rate_new_members(stage)

    def begin(self) -> None:
        """Start an evaluation beside the training, unless evaluators are still at the last one."""
        if not self._dispatcher.running(_TASK):
            self._dispatcher.start(_TASK, self.evaluate(self._state.stage))

    def take_metrics(self) -> dict[str, Metrics]:
        """Give by learner the metrics of an evaluation that has just ended. The answer's go to the first."""
        rows, self._rows = self._rows, {}
        return rows

    def evaluate(self, stage: Stage) -> Task[None]:
        """Rate the stage's learners, or the mixture that is the answer, and log the evaluation."""
        records, checkpoint, tree = self._records, self._state.checkpoint(), stage.tree
        found = None if tree is None else exploitability.of_answer(tree, self._population, checkpoint)
        if stage.index not in self._random_play:
            self._random_play[stage.index] = None if tree is None else exploitability.of_random_play(tree)
        mixture, began = records.mixture, records.position.model_dump(include={"steps", "seconds"})
        learners = {
            name: self._opponents(name) | self._population.learners[name].figures() for name in stage.learners
        }
        self.rate_new_members()
        standings = yield from self._standings(stage, mixture)  # With workers, the run moves on meanwhile.
        records.exploitability, records.evaluated_at = found, began["steps"]
        self._rows = {name: standing_metrics(standing) for name, standing in standings.items()}
        if found is not None:
            self._rows.setdefault(next(iter(records.learners)), {})["exploitability"] = found
        for name, standing in standings.items():
            records.learners[name].standing = standing
            figures = {"scores": standing.scores, "places": standing.places, "rivals": standing.rivals}
            learners.setdefault(name, {"opponents": {}}).update(rating_metrics(standing.rating) | figures)
        row = {
            "stage": stage.settings.name,
            "population_size": len(records.members),
            "exploitability": found,
            "random_exploitability": self._random_play[stage.index],
        }
        self._writer.log_evaluation(began | row | {"mixture": mixture, "learners": learners})

    def _standings(self, stage: Stage, mixture: Mixture) -> Task[dict[str, Standing]]:
        records, standings, baselines = self._records, {}, list(self._setup.baselines)
        if (games := self._games) is not None and mixture:
            members = [records.members[number] for number in mixture]
            yield from until(lambda: all(map(games.is_settled, members)))
            if all(member.rated for member in members):
                standings[next(iter(records.learners))] = mixture_standing(records, mixture, baselines)
        elif games is not None:
            for name in stage.learners:
                if standing := (yield from games.evaluate(stage, self._population.learners[name])):
                    standings[name] = standing
        return standings

    def _opponents(self, learner: str) -> dict[str, Any]:
        sides, name = self._population.learners[learner].shares, self._population.name
        shares = enumerate(np.mean(sides, axis=0).tolist() if sides else ())
        return {"opponents": {name(PolicyId(each)): round(share, 6) for each, share in shares if share}}

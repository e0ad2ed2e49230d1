"""The row of metrics for one update. Every figure in it is from the learner's own side."""

import numpy as np

from sparring.games.spec import GameSpec
from sparring.metagame.scoring import Scores, mean_score
from sparring.playing.results import Results
from sparring.runs.records import Rating, Standing
from sparring.training.learner import Learner, Update
from sparring.training.population import Population

Metrics = dict[str, float]


def update_metrics(spec: GameSpec, population: Population, learner: Learner, update: Update) -> Metrics:
    row: Metrics = {"elo": learner.record.elo, "population_size": len(population.members)}
    if skill := learner.record.skill:
        row["skill/mu"], row["skill/sigma"] = skill
    row |= update.metrics
    row |= {f"lesson/{name}": lesson for name, lesson in population.state.lessons.items()}
    results, ended = update.results, update.ended
    row["games"] = len(results.home)
    if len(ended.home):
        row["length"], row["truncated"] = float(ended.length.mean()), float(ended.truncated.mean())
        row["return"] = float(ended.home_mean(spec, ended.returns).mean())
    if not row["games"]:
        return row
    for team in range(spec.num_teams):
        totals = results.utility[:, spec.teams == team].sum(axis=1)
        row[f"utility/team_{team}"] = float(totals.mean(dtype=float))
    if len(spec.roles) > 1:
        row |= _by_role(spec, results)
    if spec.num_teams > 1:
        row |= _by_team(update.scores) | _by_opponent(population, learner, update)
    return row


def rating_metrics(rating: Rating) -> Metrics:
    return {"rating": rating.value, "rating_low": rating.low, "rating_high": rating.high}


def standing_metrics(standing: Standing) -> Metrics:
    scores = {f"evaluation/{name}": score for name, score in standing.scores.items()}
    return rating_metrics(standing.rating) | scores


def _by_role(spec: GameSpec, results: Results) -> Metrics:
    """Over the seats of the learner's own team, so an opponent's never count."""
    row, home = {}, spec.teams[None] == results.home[:, None]
    for role in spec.roles:
        seats = list(spec.seats_of(role.name))
        if home[:, seats].any():
            row[f"return/{role.name}"] = float(results.returns[:, seats][home[:, seats]].mean())
    return row


def _by_team(scores: Scores) -> Metrics:
    wins, score = scores.winners.mean(axis=0), scores.score
    row = {f"wins/team_{team}": share for team, share in enumerate(wins.tolist())}
    for team in np.unique(scores.home).tolist():
        row[f"score/team_{team}"] = mean_score(score[scores.home == team])
    return row


def _by_opponent(population: Population, learner: Learner, update: Update) -> Metrics:
    row: Metrics = {}
    kinds = np.minimum(update.opponents, population.first_member)  # The snapshots are reported together.
    for kind in np.unique(kinds).tolist():
        name = {population.first_member: "past", learner.id: "self"}.get(kind) or population.name(kind)
        scores = update.scores.against(kinds == kind)
        row[f"games/{name}"], row[f"score/{name}"] = len(scores), mean_score(scores)
    return row

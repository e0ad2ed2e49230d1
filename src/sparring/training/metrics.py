"""The row of metrics for one update. Every figure in it is from the learner's own side."""

import numpy as np

from sparring.games.spec import GameSpec
from sparring.runs.records import Standing
from sparring.training.engines import Update
from sparring.training.population import Population

Metrics = dict[str, float]


def update_metrics(spec: GameSpec, population: Population, learner: str, update: Update) -> Metrics:
    row: Metrics = {
        "elo": population.state.learners[learner].elo,
        "population_size": len(population.state.members),
    }
    row |= update.metrics
    results = update.results
    row["games"] = len(results.home)
    if not row["games"]:
        return row
    row["length"], row["truncated"] = float(results.length.mean()), float(results.truncated.mean())
    row["return"] = float(results.home_mean(spec, results.returns).mean())
    for team in range(spec.num_teams):
        row[f"utility/team_{team}"] = float(
            results.utility[:, spec.teams == team].sum(axis=1).mean(dtype=float)
        )
    return row | _by_opponent(population, learner, update) if spec.num_teams > 1 else row


def standing_metrics(standing: Standing) -> Metrics:
    rating = standing.rating
    scores = {f"evaluation/{name}": score for name, score in standing.scores.items()}
    return {"rating": rating.value, "rating_low": rating.low, "rating_high": rating.high} | scores


def _by_opponent(population: Population, learner: str, update: Update) -> Metrics:
    row: Metrics = {}
    scores = update.results.score
    kinds = np.minimum(update.opponents, population.first_member)  # The snapshots are reported together.
    for kind in np.unique(kinds).tolist():
        name = {population.first_member: "past", population.current(learner): "self"}.get(
            kind
        ) or population.name(kind)
        row[f"games/{name}"], row[f"score/{name}"] = (
            int((kinds == kind).sum()),
            float(scores[kinds == kind].mean()),
        )
    return row

"""Scoring a run's games, all on one scale."""

from sparring.metagame.scoring import Scores, Scoring
from sparring.playing.calibration import scoring_of
from sparring.playing.results import Results
from sparring.runs.records import Pairing, RunState
from sparring.training.config.stages import Stage


def scored(state: RunState, stage: Stage, results: Results) -> Scores:
    """The run stores its scoring. If these games pay more than the stake, its ratings move to the new one."""
    before = state.scoring or (Scoring() if stage.by_ranks else scoring_of(stage.game))
    state.scoring = scoring = before.covering(stage.game.spec, results.utility)
    if before.stake and scoring.stake and scoring.stake > before.stake:
        factor = before.stake / scoring.stake
        state.pairings, state.dispersion = _scaled(state.pairings, factor), state.dispersion.scaled(factor)
        for standing in filter(None, (record.standing for record in state.learners.values())):
            standing.pairings = _scaled(standing.pairings, factor)
    return results.scored(stage.game.spec, scoring)


def _scaled(pairings: list[Pairing], factor: float) -> list[Pairing]:
    return [(a, b, games / 2 + (points - games / 2) * factor, games) for a, b, points, games in pairings]

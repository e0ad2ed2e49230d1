"""Scoring a run's games, all on one scale."""

from sparring.metagame.scoring import Scores, Scoring
from sparring.playing.calibration import scoring_of
from sparring.playing.results import Results
from sparring.runs.ratings import rescore
from sparring.runs.records import RunState
from sparring.training.config.stages import Stage


def scored(state: RunState, stage: Stage, results: Results) -> Scores:
    """The run stores its scoring. If these games pay more than the stake, its ratings move to the new one."""
    state.scoring = state.scoring or (Scoring() if stage.by_ranks else scoring_of(stage.game))
    rescore(state, scoring := state.scoring.covering(stage.game.spec, results.utility))
    return results.scored(stage.game.spec, scoring)

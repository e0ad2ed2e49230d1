"""What `algorithm: cfr` decides, and the games that it refuses."""

import numpy as np

from sparring.errors import InputError, blaming, require
from sparring.exact.enumeration import histories_of, limit_of, tree_of
from sparring.exact.limits import NotEnumerableError, TooLargeError
from sparring.games.catalog import Game
from sparring.policies.tables import layout_of
from sparring.training.config.experiment import Experiment
from sparring.training.config.placement import LearnerSettings
from sparring.training.schemes.gates import Doubling

_MOST_ITERATIONS = 100_000
_EVALUATION_INTERVAL = 50
_ROUNDING = 1e-6  # A compiled game's utilities are float32.


def for_cfr(experiment: Experiment, game: Game) -> Experiment:
    """Decide the steps, the one learner and the pace of snapshots, which must not depend on the steps."""
    stages, learners = experiment.stages, {"main": LearnerSettings()}
    for key, given in (
        ("scheme", experiment.scheme.kind != "self_play"),
        ("opponents.fixed", experiment.opponents.fixed),
        ("stages", len(stages) > 1 or any(stage.args or stage.train for stage in stages)),
        ("learners", experiment.learners not in ({}, learners)),
        ("shaping", experiment.shaping not in ("auto", None)),
        ("start_from", experiment.start_from),
    ):
        require(not given, key, "cfr solves the whole game, for all seats and from scratch. Leave this out.")
    with blaming("algorithm"):
        require_solvable(game, limit_of(experiment.game), has_steps=experiment.steps != "auto")
    evaluation = experiment.evaluation
    return experiment.replace(
        steps=_MOST_ITERATIONS if experiment.steps == "auto" else experiment.steps,
        learners=learners,
        gate=experiment.gate or Doubling(),
        evaluation=evaluation.replace(every=_EVALUATION_INTERVAL)
        if evaluation.every == "auto"
        else evaluation,
    )


def require_solvable(game: Game, limit: int, *, has_steps: bool) -> None:
    """Build the game's tree, or say why CFR cannot solve it. If it may not converge, it needs steps."""
    spec = game.spec
    if spec.num_teams < spec.num_seats:
        raise _refusal(game, "CFR improves each seat alone, and cannot make team-mates agree on a plan")
    if spec.num_seats > 2 and not has_steps:
        raise _doubt(game, f"it has {spec.num_seats} players")
    try:
        histories, layout = histories_of(game, limit), layout_of(tree_of(game, limit))
    except NotEnumerableError as error:
        remedy = "Raise the limit with --tree-limit or game.tree_limit, if the tree fits in memory. "
        raise _refusal(game, error.reason, remedy * isinstance(error, TooLargeError)) from error
    returns = histories.returns[histories.over]
    if (
        spec.num_seats == 2
        and not has_steps
        and np.ptp(returns.sum(axis=1)) > _ROUNDING * np.abs(returns).max()
    ):
        raise _doubt(game, "its utilities have no constant sum")
    if layout.merges and not (has_steps or spec.perfect_information):
        raise _doubt(game, "its observations do not show all that a seat has seen")


def _refusal(game: Game, reason: str, remedy: str = "") -> InputError:
    return InputError(f"{game.spec.name} cannot be solved: {reason}. {remedy}`sparring train` needs no tree.")


def _doubt(game: Game, reason: str) -> InputError:
    return InputError(
        f"CFR may never reach the target in {game.spec.name}, since {reason}. It often comes close all the "
        "same. Give the most iterations, such as --steps 2000, and the run reports its exact exploitability."
    )

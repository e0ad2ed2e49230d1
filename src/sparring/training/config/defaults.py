"""Deciding every default that depends on the game or the budget. Resolving twice changes nothing."""

from typing import Any

from sparring.errors import SettingError, blaming
from sparring.exact.enumeration import LIMIT, SMALL, tree_of
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec
from sparring.policies.files import StoredPolicy
from sparring.policies.settings import NetworkSettings
from sparring.policies.tables import TableLayout, is_tabulable
from sparring.runs.ratings import ANCHOR
from sparring.training.config.cast import default_learners
from sparring.training.config.experiment import ORACLES, Experiment, LearnerSettings, StageSettings
from sparring.training.config.stages import small_tree
from sparring.training.schemes.gates import Plateau, Steps
from sparring.training.schemes.resolution import with_scheme
from sparring.training.schemes.settings import PSROSettings


def resolved(
    experiment: Experiment, game: Game, outside: dict[str, StoredPolicy]
) -> tuple[Experiment, TableLayout | None]:
    """The experiment and, if its learners are oracles, the layout of their tables."""
    hosted = isinstance(game, Hosted)
    network, layout = _network(experiment, game, outside)
    stages = tuple(
        _with_rewards(stage, game.spec) for stage in experiment.stages or [StageSettings(name="main")]
    )
    lengths = [stage.steps or 0 for stage in stages]
    usual = 200 if layout else 500_000 if hosted else 3_000_000
    experiment = experiment.replace(
        steps=sum(lengths) + (0 if all(lengths) else usual)
        if experiment.steps == "auto"
        else experiment.steps,
        network=network,
        ppo=experiment.ppo.resolved(game.spec, hosted),
        dqn=experiment.dqn.resolved(game.spec, hosted),
        sac=experiment.sac.resolved(game.spec, hosted),
        stages=stages,
    )
    experiment = _with_payoffs(with_scheme(experiment, game.spec), game)
    return _with_intervals(experiment, game), layout


def tree_limit(experiment: Experiment) -> int:
    """A run spends a moment on a small tree unasked, and longer on one that it needs."""
    needed = isinstance(experiment.scheme, PSROSettings) and experiment.scheme.payoffs == "exact"
    return LIMIT if needed or experiment.algorithm in ORACLES else SMALL


def _network(
    experiment: Experiment, game: Game, outside: dict[str, StoredPolicy]
) -> tuple[NetworkSettings, TableLayout | None]:
    network, name = experiment.network, experiment.algorithm
    if name in ORACLES:
        if game.spec.num_seats != 2:
            raise SettingError(
                "algorithm", f"{name} needs two seats, and {game.spec.name} has {game.spec.num_seats}"
            )
        with blaming("algorithm"):
            layout = TableLayout(tree_of(game, LIMIT))
        return NetworkSettings(trunk="table", hidden=(layout.size,), critic="shared"), layout
    if experiment.start_from and network == NetworkSettings():
        network = outside[experiment.start_from].header.network
    if network.trunk == "table":
        raise SettingError(
            "network.trunk", f"a table is for the oracles {' and '.join(ORACLES)}, and not for {name}"
        )
    if network.critic == "auto" and (name != "ppo" or experiment.scheme.kind == "nfsp"):
        network = network.replace(critic="shared")
    return network.resolved(game.spec), None


def _with_rewards(stage: StageSettings, spec: GameSpec) -> StageSettings:
    if stage.rewards != "auto":
        return stage
    has_team_mates = spec.num_seats > spec.num_teams
    return stage.replace(rewards="team" if has_team_mates and stage.advantages == "own" else "own")


def _with_payoffs(experiment: Experiment, game: Game) -> Experiment:
    scheme = experiment.scheme
    if not isinstance(scheme, PSROSettings) or scheme.payoffs == "sampled":
        return experiment
    possible = game.spec.num_seats == 2 and is_tabulable(experiment.network)
    if scheme.payoffs == "exact":
        if not possible:
            raise SettingError(
                "scheme.payoffs", "exact needs two seats, and networks without memory or messages"
            )
        with blaming("scheme.payoffs"):
            tree_of(game, LIMIT)
    exact = possible and small_tree(game, experiment.network, tree_limit(experiment)) is not None
    return experiment.replace(scheme=scheme.replace(payoffs="exact" if exact else "sampled"))


def _with_intervals(experiment: Experiment, game: Game) -> Experiment:
    """The learners, the pace of their gates, and the evaluation."""
    learners = experiment.learners or default_learners(game.spec, talking=bool(experiment.network.messages))
    interval = max(1, int(experiment.steps) // (10 if isinstance(game, Hosted) else 20))

    def paced(gate: Any) -> Any:
        every = max(1, interval // len(learners))
        if isinstance(gate, Plateau):
            return gate.resolved(every, experiment.training.steps_per_update)
        return gate.replace(every=every) if getattr(gate, "every", None) == "auto" else gate

    def completed(learner: LearnerSettings) -> LearnerSettings:
        return learner.replace(
            gate=paced(learner.gate), start_from=learner.start_from or experiment.start_from
        )

    evaluation, bots = experiment.evaluation, experiment.evaluation.bots
    if bots == "auto":
        bots = ("scripted",) if abilities(game).scripted else ()
    evaluation = evaluation.replace(
        every=interval if evaluation.every == "auto" else evaluation.every,
        bots=tuple(dict.fromkeys((ANCHOR, *bots, *experiment.opponents.fixed))),
        games=0 if evaluation.games == "auto" and experiment.algorithm in ORACLES else evaluation.games,
    )
    learners = {name: completed(learner) for name, learner in learners.items()}
    return experiment.replace(
        gate=paced(experiment.gate or Steps()), learners=learners, evaluation=evaluation
    )

"""Deciding every default that depends on the game or the budget. Resolving twice changes nothing."""

from typing import Any

from sparring.errors import SettingError, blaming, require
from sparring.exact.enumeration import limit_of, tree_of
from sparring.games.abilities import abilities
from sparring.games.catalog import Game, is_compiled
from sparring.games.engines.game import Engine
from sparring.games.spec import GameSpec
from sparring.policies.files import StoredPolicy
from sparring.policies.settings import NetworkSettings
from sparring.policies.tables import TableLayout, is_tabulable, layout_of
from sparring.runs.ratings import ANCHOR
from sparring.training.config.engines import for_engine
from sparring.training.config.experiment import Experiment, StageSettings
from sparring.training.config.imitation import for_cloning
from sparring.training.config.methods import UNPAIRED, choose
from sparring.training.config.placement import LearnerSettings, default_learners
from sparring.training.config.solving import for_cfr
from sparring.training.config.stages import small_tree, unasked_limit
from sparring.training.schemes.gates import Plateau, Steps
from sparring.training.schemes.matchmakers import Latest


def resolved(
    experiment: Experiment, game: Game, outside: dict[str, StoredPolicy]
) -> tuple[Experiment, TableLayout | None]:
    """Give the experiment and, if its learners are oracles, the layout of their tables."""
    if experiment.algorithm == "auto":
        experiment = experiment.replace(algorithm=choose(experiment, game, outside).algorithm)
    if (
        experiment.start_from
        and outside[experiment.start_from].header.is_table
        and not experiment.has_oracles
    ):
        afresh, _ = resolved(experiment.replace(start_from=None), game, outside)  # Any network can be fitted.
        experiment = experiment.replace(network=afresh.network)
    if isinstance(game, Engine):
        experiment = for_engine(experiment, game)
    hosted, name = not is_compiled(game), experiment.algorithm
    if experiment.curiosity and experiment.section != "ppo":
        raise SettingError("curiosity", f"it is for ppo, and not for {name}")
    if name == "imitation":
        experiment = for_cloning(experiment, game)
    if experiment.shaping == "auto" and game.spec.name.startswith("race:"):
        experiment = experiment.replace(shaping=None)  # Its bonus and penalty are meant to last.
    if name == "alphazero":
        experiment = _for_search(experiment, game)
    if name == "cfr":
        experiment = for_cfr(experiment, game)
    if name == "magnet":
        experiment = _for_magnet(experiment, game)
    layout = _table_layout(experiment, game) if experiment.has_oracles else None
    table = layout and NetworkSettings(trunk="table", hidden=(layout.size,), critic="shared")
    network = table or _network(experiment, game.spec, outside)
    given = experiment.stages or [StageSettings(name="main")]
    stages = tuple(_with_rewards(stage, game.spec) for stage in given)
    lengths = [stage.steps or 0 for stage in stages]
    usual = experiment.playing.usual_steps(game) if experiment.plays else 200
    steps = sum(lengths) + (0 if all(lengths) else usual) if experiment.steps == "auto" else experiment.steps
    if _starts_without_critic(experiment, outside):
        experiment = experiment.replace(ppo=experiment.ppo.for_fitted_start(game.spec, hosted))
    sections = {key: getattr(experiment, key).resolved(game.spec, hosted) for key in ("ppo", "dqn", "sac")}
    experiment = experiment.replace(steps=steps, network=network, stages=stages, **sections)
    experiment = _with_payoffs(experiment.scheme.resolved(experiment, game.spec), game)
    return _with_intervals(experiment, game), layout


def unpaced(experiment: Experiment, asked: Experiment) -> Experiment:
    """Leave open again, in a resolved experiment, the steps and all that was decided from them."""
    evaluation = experiment.evaluation.replace(every=asked.evaluation.every)
    return experiment.replace(
        steps=asked.steps, gate=asked.gate, learners=asked.learners, evaluation=evaluation
    )


def as_known_untimed(experiment: Experiment, asked: Experiment) -> Experiment:
    """Give a resolved experiment without what only the trial of a budget can decide."""
    return unpaced(experiment, asked) if asked.budget else experiment


def tree_limit(experiment: Experiment, spec: GameSpec) -> int:
    """Give the most nodes of the run's tree, which may be more if the run needs it."""
    needs_tree = experiment.has_oracles or experiment.scheme.payoff_method[0] == "exact"
    return limit_of(experiment.game) if needs_tree else unasked_limit(experiment.game, spec)


def _for_search(experiment: Experiment, game: Game) -> Experiment:
    if experiment.shaping not in ("auto", None):
        raise SettingError("shaping", "alphazero reads the game's utilities, and no rewards")
    with blaming("algorithm"):
        settings = experiment.alphazero.for_game(game)
    network = experiment.network if experiment.start_from else settings.network(game, experiment.network)
    return _against_itself(experiment.replace(alphazero=settings, network=network))


def _for_magnet(experiment: Experiment, game: Game) -> Experiment:
    require(not experiment.network.messages, "network.messages", "they are for ppo, and not for magnet")
    require(not isinstance(game, Engine), "algorithm", f"magnet cannot train this game: {UNPAIRED}. Use ppo.")
    settings, network, hosted = experiment.magnet, experiment.network, not is_compiled(game)
    if experiment.start_from or any(each.start_from for each in experiment.learners.values()):
        settings = settings.for_trained_start(game.spec, hosted, experiment.steps)
    settings = settings.resolved(game.spec, hosted)
    network = network if experiment.start_from else settings.network(game.spec, network)
    if experiment.scheme.kind == "self_play" and not experiment.learners:
        # The critic sees the decisions of its own learner alone, so one learner plays unequal sides too.
        experiment = experiment.replace(learners={"main": LearnerSettings()})
    return _against_itself(experiment.replace(magnet=settings, network=network))


def _against_itself(experiment: Experiment) -> Experiment:
    """Make plain self-play the default. The other schemes pick their own opponents."""
    is_open = "matchmaker" not in experiment.model_fields_set and experiment.scheme.kind == "self_play"
    return experiment.replace(matchmaker=Latest() if is_open else experiment.matchmaker)


def _table_layout(experiment: Experiment, game: Game) -> TableLayout:
    name, spec, limit = experiment.algorithm, game.spec, limit_of(experiment.game)
    if name == "cfr":  # `for_cfr` has made its own checks.
        return layout_of(tree_of(game, limit))
    require(spec.num_seats == 2, "algorithm", f"{name} needs two seats, and {spec.name} has {spec.num_seats}")
    if experiment.shaping not in ("auto", None):
        raise SettingError("shaping", f"{name} reads the game's utilities, and no rewards")
    if not experiment.scheme.takes_oracles:
        raise SettingError("algorithm", f"{name} answers a mixture, so it needs a PSRO scheme")
    if experiment.opponents.fixed:
        raise SettingError("opponents.fixed", f"{name} plays no games, so it meets no fixed opponent")
    with blaming("algorithm"):
        layout = layout_of(tree_of(game, limit))
    merged = f"the observations of {spec.name} merge information states, which a table keeps apart"
    require(not layout.merges, "algorithm", merged)
    return layout


def _network(experiment: Experiment, spec: GameSpec, outside: dict[str, StoredPolicy]) -> NetworkSettings:
    network, name = experiment.network, experiment.algorithm
    if experiment.start_from and network == NetworkSettings():
        network = outside[experiment.start_from].header.network
    if network.trunk == "table":
        raise SettingError("network.trunk", f"a table is for cfr, exact and mixing, and not for {name}")
    if not experiment.plays:
        return network.resolved(spec)
    algorithm, scheme = ("algorithm", name), ("scheme", experiment.scheme.kind)
    for (key, who), needs in (
        (algorithm, experiment.playing.single_choice),
        (scheme, experiment.scheme.replays),
    ):
        if needs and not all(role.layout.single_choice for role in spec.roles):
            raise SettingError(key, f"{who} needs Discrete actions, unlike {spec}")
    if not (experiment.playing.replays or experiment.scheme.replays):
        return network.resolved(spec)
    network = network.replace(critic="shared" if network.critic == "auto" else network.critic).resolved(spec)
    key, who = algorithm if experiment.playing.replays else scheme
    if network.memory or network.messages or network.critic == "central":
        raise SettingError(
            key, f"{who} replays single decisions, so it takes no memory, messages or central critic"
        )
    return network


def _starts_without_critic(experiment: Experiment, outside: dict[str, StoredPolicy]) -> bool:
    sources = experiment.start_from, *(each.start_from for each in experiment.learners.values())
    headers = [outside[source].header for source in sources if source]
    return experiment.plays and any(header.is_table or not header.valued for header in headers)


def _with_rewards(stage: StageSettings, spec: GameSpec) -> StageSettings:
    if stage.rewards != "auto":
        return stage
    has_team_mates = spec.num_seats > spec.num_teams
    return stage.replace(rewards="team" if has_team_mates and stage.advantages == "own" else "own")


def _with_payoffs(experiment: Experiment, game: Game) -> Experiment:
    scheme, (method, _) = experiment.scheme, experiment.scheme.payoff_method
    if method == "sampled":
        return experiment
    possible = game.spec.num_seats == 2 and is_tabulable(experiment.network)
    if method == "exact":
        require(possible, "scheme.payoffs", "exact needs two seats, and networks without memory or messages")
        with blaming("scheme.payoffs"):
            tree_of(game, limit_of(experiment.game))
    exact = possible and small_tree(game, experiment.network, tree_limit(experiment, game.spec)) is not None
    return experiment.replace(scheme=scheme.replace(payoffs="exact" if exact else "sampled"))


def _with_intervals(experiment: Experiment, game: Game) -> Experiment:
    """Decide the learners, the pace of their gates, and the evaluation."""
    learners = experiment.learners or default_learners(game.spec, talking=bool(experiment.network.messages))
    interval = max(1, int(experiment.steps) // (20 if is_compiled(game) else 10))

    def paced(gate: Any) -> Any:
        every = max(1, interval // len(learners))
        if isinstance(gate, Plateau):
            return gate.resolved(every, experiment.training.steps_per_update)
        return gate.replace(every=every) if getattr(gate, "every", None) == "auto" else gate

    def completed(learner: LearnerSettings) -> LearnerSettings:
        source = learner.start_from or experiment.start_from
        return learner.replace(gate=paced(learner.gate), start_from=source)

    evaluation, bots = experiment.evaluation, experiment.evaluation.bots
    if bots == "auto":
        bots = ("scripted",) if abilities(game).scripted else ()
    evaluation = evaluation.replace(
        every=interval if evaluation.every == "auto" else evaluation.every,
        bots=tuple(dict.fromkeys((ANCHOR, *bots, *experiment.opponents.fixed))),
        games=0 if evaluation.games == "auto" and not experiment.plays else evaluation.games,
    )
    learners = {name: completed(learner) for name, learner in learners.items()}
    gate = paced(experiment.gate or Steps())
    return experiment.replace(gate=gate, learners=learners, evaluation=evaluation)

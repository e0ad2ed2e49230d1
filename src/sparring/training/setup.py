"""From an experiment to all that a run needs, with every check made before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sparring import plugins
from sparring.errors import SettingError, blaming
from sparring.games.catalog import Game, make_game
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec
from sparring.policies.bots import Bot, make_bot
from sparring.policies.files import Header, StoredPolicy, require_same_game
from sparring.policies.names import is_bot_name
from sparring.policies.network import outline_networks
from sparring.policies.neural import Policy
from sparring.policies.weights import from_tensors
from sparring.runs.ratings import ANCHOR
from sparring.training import rules
from sparring.training.cast import Cast, default_learners, make_cast
from sparring.training.footprint import require_room
from sparring.training.gates import Gate
from sparring.training.matchmakers import Matchmaker
from sparring.training.settings import Experiment, LearnerSettings, StageSettings
from sparring.training.stages import Stage, make_stage


@dataclass(frozen=True)
class Setup:
    experiment: Experiment
    """Resolved."""
    spec: GameSpec
    hosted: bool
    cast: Cast
    stages: tuple[Stage, ...]
    guests: dict[str, Bot | Policy]
    """The bots and outside policies, for training or evaluation."""
    outside: dict[str, StoredPolicy]
    """Every outside policy as it was read, first weights included."""
    matchmakers: dict[str, Matchmaker]
    gates: dict[str, Gate]
    callbacks: tuple[Any, ...]

    def header(self, learner: str) -> Header:
        return Header(game=self.spec, network=self.experiment.network, roles=self.cast.parts[learner].roles)


def prepare(experiment: Experiment, read_policy: Callable[[str], StoredPolicy], *, trust: bool) -> Setup:
    """Open everything that the experiment names. `trust` is for code that only an outside policy names."""
    with blaming("game"):
        game = make_game(experiment.game)
    references = experiment.references()
    outside = {}
    for name, key, is_stored in references.values():
        with blaming(key):
            if is_stored:
                outside[name] = read_policy(name)
                require_same_game(name, outside[name].header.game, game.spec)
                plugins.require_trust({outside[name].header.network.trunk} - set(references), name, trust)
            elif name.startswith(plugins.PREFIX):
                plugins.load_factory(name)
    experiment = _resolved(experiment, game, outside)
    cast = make_cast(game.spec, experiment.learners, sum(experiment.opponents.fixed.values()))
    require_room(experiment, game.spec, cast)
    for name, learner in experiment.learners.items():
        if learner.start_from:
            _require_fit(experiment, game.spec, cast.parts[name].roles, learner.start_from, outside)
    learners = experiment.learners.items()
    return Setup(
        experiment=experiment,
        spec=game.spec,
        hosted=isinstance(game, Hosted),
        cast=cast,
        stages=tuple(make_stage(experiment, index, game, cast) for index in range(len(experiment.stages))),
        guests={name: _guest(experiment, name, game, cast, outside) for name in experiment.evaluation.bots},
        outside=outside,
        matchmakers={
            name: rules.build(each.matchmaker or experiment.matchmaker, "shares") for name, each in learners
        },
        gates={name: rules.build(each.gate or experiment.gate, "opens") for name, each in learners},
        callbacks=tuple(plugins.call_factory(reference) for reference in experiment.callbacks),
    )


def _resolved(experiment: Experiment, game: Game, outside: dict[str, StoredPolicy]) -> Experiment:
    """Decide every default that depends on the game or the budget. Resolving twice changes nothing."""
    hosted, network = isinstance(game, Hosted), experiment.network
    if experiment.start_from and network == type(network)():
        network = outside[experiment.start_from].header.network
    learners = experiment.learners or default_learners(game.spec, talking=network.messages > 0)
    stages = experiment.stages or (StageSettings(name="main"),)
    steps = experiment.steps
    if steps == "auto":
        lengths = [stage.steps or 0 for stage in stages]
        steps = sum(lengths) + (0 if all(lengths) else 500_000 if hosted else 3_000_000)
    interval = max(1, steps // (10 if hosted else 20))

    def timed(rule: Any, every: int) -> Any:
        return rule.replace(every=every) if getattr(rule, "every", None) == "auto" else rule

    def completed(learner: LearnerSettings) -> LearnerSettings:
        gate = timed(learner.gate, max(1, interval // len(learners)))
        return learner.replace(gate=gate, start_from=learner.start_from or experiment.start_from)

    bots = experiment.evaluation.bots
    if bots == "auto":
        bots = ("scripted",) if hasattr(game, "scripted") else ()
    bots = tuple(dict.fromkeys((ANCHOR, *bots, *experiment.opponents.fixed)))
    changes = {
        "steps": steps,
        "network": network.resolved(game.spec),
        "ppo": experiment.ppo.resolved(game.spec, hosted),
        "gate": timed(experiment.gate, max(1, interval // len(learners))),
        "learners": {name: completed(learner) for name, learner in learners.items()},
        "stages": stages,
        "evaluation": timed(experiment.evaluation, interval).replace(bots=bots),
    }
    return experiment.replace(**changes)


def _guest(
    experiment: Experiment, name: str, game: Game, cast: Cast, outside: dict[str, StoredPolicy]
) -> Bot | Policy:
    key = "opponents.fixed" if name in experiment.opponents.fixed else "evaluation.bots"
    if is_bot_name(name):
        with blaming(key):
            return make_bot(name, game)
    away = [team for part in cast.parts.values() for side in part.opponents for team in cast.teams_on(side)]
    if missing := game.spec.roles_of(away) - set(outside[name].header.roles):
        raise SettingError(key, f"{name} has no network for {', '.join(sorted(missing))}")
    return Policy.restore(outside[name], name, trust=True)


def _require_fit(
    experiment: Experiment,
    spec: GameSpec,
    roles: tuple[str, ...],
    source: str,
    outside: dict[str, StoredPolicy],
) -> None:
    theirs, ours = outside[source].header.network.model_dump(), experiment.network.model_dump()
    if differences := [f"{key}: {theirs[key]}" for key in ours if ours[key] != theirs[key]]:
        raise SettingError(
            "start_from", f"{source} has another network. Give this one its {', '.join(differences)}"
        )
    with blaming("start_from"):
        from_tensors(outline_networks(spec, roles, experiment.network), outside[source].weights, source)

"""From an experiment to all that a run needs, with every check made before anything is written."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sparring import plugins, provenance
from sparring.errors import SettingError, blaming
from sparring.games.abilities import abilities
from sparring.games.catalog import BUILT_IN, Game
from sparring.games.hosted.game import Hosted
from sparring.games.masking import masked_roles
from sparring.games.spec import GameSpec
from sparring.games.variant import Variant, require_same_factory
from sparring.policies.bots import Bot
from sparring.policies.files import Header, StoredPolicy, require_playable
from sparring.policies.names import is_bot_name
from sparring.policies.network import outline_networks
from sparring.policies.neural import Policy, restore_policy
from sparring.policies.tables import TableLayout
from sparring.policies.weights import from_tensors
from sparring.runs.policies import BotReference
from sparring.training.config.cast import Cast, make_cast
from sparring.training.config.defaults import resolved, tree_limit
from sparring.training.config.experiment import Experiment
from sparring.training.config.footprint import require_room
from sparring.training.config.stages import Stage, for_training, make_stage
from sparring.training.schemes import plugged as rules
from sparring.training.schemes.gates import Gate, WinRate
from sparring.training.schemes.matchmakers import Latest, Matchmaker

logger = logging.getLogger("sparring")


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
    matchmakers: tuple[dict[str, Matchmaker], ...]
    """By stage and learner."""
    gates: dict[str, Gate]
    callbacks: tuple[Any, ...]
    layout: TableLayout | None
    """If the learners are oracles, whose policies are tables."""
    sources: provenance.Hashes = field(default_factory=provenance.Hashes)
    """The hashes of the user's code and data, if `prepare_watched` made it."""

    @property
    def games(self) -> int:
        """How many run side by side."""
        return int(getattr(self.experiment.training, "games", 256))

    def header(self, learner: str, stage: int = 0) -> Header:
        game, network = self.experiment.game, self.experiment.network
        variant = Variant.of(game.with_args(self.experiment.stages[stage].args))
        return Header(
            game=self.spec,
            network=network,
            roles=self.cast.parts[learner].roles,
            variant=variant,
            masked=self._masked,
            own_graph=abilities(self.stages[stage].game).graph,
        )

    @cached_property
    def _masked(self) -> tuple[str, ...]:
        games = {id(stage.game): stage.game for stage in self.stages}.values()
        return tuple(sorted({role for game in games for role in masked_roles(game)}))


def prepare(experiment: Experiment, read_policy: Callable[[str], StoredPolicy], *, trust: bool) -> Setup:
    """Open everything that the experiment names. `trust` is for code that only an outside policy names."""
    with blaming("game"):
        game = for_training(experiment.game)
    if isinstance(game, Hosted):  # Its settings hold what random games have settled, for the run to keep.
        game.require_playable()
        experiment = experiment.replace(game=game.settings.replace(name=experiment.game.name))
    references = experiment.references()
    outside = {}
    for name, key, is_stored in references.values():
        with blaming(key):
            if is_stored:
                outside[name] = read_policy(name)
                require_playable(name, outside[name].header, game.spec)
                plugins.require_trust({outside[name].header.network.trunk} - set(references), name, trust)
            elif name.startswith(plugins.PREFIX):
                plugins.load_factory(name)
    experiment, layout = resolved(experiment, game, outside)
    cast = make_cast(game.spec, experiment.learners, sum(experiment.opponents.fixed.values()))
    require_room(experiment, game.spec, cast)
    _mention_unreached_stages(experiment)
    _mention_unheard_messages(experiment, game)
    for name, learner in experiment.learners.items():
        _require_someone_to_beat(experiment, name, cast)
        if learner.start_from:
            _require_fit(experiment, game.spec, cast.parts[name].roles, learner.start_from, outside)
    learners = experiment.learners.items()
    own = {name: rules.build(each.matchmaker or experiment.matchmaker, "shares") for name, each in learners}
    return Setup(
        experiment=experiment,
        spec=game.spec,
        hosted=isinstance(game, Hosted),
        cast=cast,
        stages=tuple(
            make_stage(experiment, index, game, cast, tree_limit(experiment))
            for index in range(len(experiment.stages))
        ),
        guests={name: _guest(experiment, name, game, cast, outside) for name in experiment.evaluation.bots},
        outside=outside,
        matchmakers=tuple(
            dict.fromkeys(own, rules.build(stage.matchmaker, "shares")) if stage.matchmaker else own
            for stage in experiment.stages
        ),
        gates={name: rules.build(experiment.gate_of(name), "opens") for name in experiment.learners},
        callbacks=tuple(plugins.call_factory(reference) for reference in experiment.callbacks),
        layout=layout,
    )


def prepare_watched(
    experiment: Experiment, read_policy: Callable[[str], StoredPolicy], *, trust: bool
) -> Setup:
    """`prepare`, with the hashes of what it loads. Callbacks decide no result, so they may be edited."""
    names = [name for name, key, _ in experiment.references().values() if key != "callbacks"]
    args = [experiment.game.args, *(stage.args for stage in experiment.stages)]
    with provenance.watching(names, None if experiment.game.name in BUILT_IN else args) as sources:
        setup = prepare(experiment, read_policy, trust=trust)
    return replace(setup, sources=sources)


def _mention_unreached_stages(experiment: Experiment) -> None:
    update, start = experiment.training.steps_per_update, 0
    for stage in experiment.stages:
        if start >= int(experiment.steps):
            logger.warning(
                "The budget of %s steps is spent before the stage %s begins.",
                f"{experiment.steps:,}",
                stage.name,
            )
            return
        start += update * (1 if stage.rating is not None else -(-(stage.steps or 0) // update))


def _mention_unheard_messages(experiment: Experiment, game: Game) -> None:
    messages, spec = experiment.network.messages, game.spec
    if (
        messages
        and messages.links == "teams"
        and spec.num_teams == spec.num_seats
        and not abilities(game).graph
    ):
        logger.warning(
            "No message will be heard, since %s has no team-mates and no graph. To link opponents, "
            "set network.messages.links to everyone.",
            spec.name,
        )


def _require_someone_to_beat(experiment: Experiment, name: str, cast: Cast) -> None:
    learner = experiment.learners[name]
    met = {other for names in cast.parts[name].opponents.values() for other in names}
    mirror = met == {name} and isinstance(learner.matchmaker or experiment.matchmaker, Latest)
    if (
        isinstance(experiment.gate_of(name), WinRate)
        and (mirror or not met)
        and not experiment.opponents.fixed
    ):
        raise SettingError(
            f"learners.{name}.gate" if learner.gate else "gate",
            "the learner meets only its current self, so there is nobody else to win against",
        )


def _guest(
    experiment: Experiment, name: str, game: Game, cast: Cast, outside: dict[str, StoredPolicy]
) -> Bot | Policy:
    key = "opponents.fixed" if name in experiment.opponents.fixed else "evaluation.bots"
    if is_bot_name(name):
        with blaming(key):
            return BotReference.parse(name).player(game)
    with blaming(key):
        require_same_factory(name, outside[name].header.variant, experiment.game)
    away = [team for part in cast.parts.values() for side in part.opponents for team in cast.teams_on(side)]
    if missing := game.spec.roles_of(away) - set(outside[name].header.roles):
        raise SettingError(key, f"{name} has no network for {', '.join(sorted(missing))}")
    return restore_policy(outside[name], name, trust=True)


def _require_fit(
    experiment: Experiment,
    spec: GameSpec,
    roles: tuple[str, ...],
    source: str,
    outside: dict[str, StoredPolicy],
) -> None:
    if outside[source].header.mixture:
        raise SettingError("start_from", f"{source} is a mixture. Name one of its policies, as RUN@N.")
    networks = outside[source].header.network, experiment.network
    theirs, ours = (
        each.model_dump(exclude={"messages": {"links"}}) for each in networks
    )  # No weight has them.
    if differences := [f"{key}: {theirs[key]}" for key in ours if ours[key] != theirs[key]]:
        raise SettingError(
            "start_from", f"{source} has another network. Give this one its {', '.join(differences)}"
        )
    with blaming("start_from"):
        from_tensors(outline_networks(spec, roles, experiment.network), outside[source].weights, source)

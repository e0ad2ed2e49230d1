"""From an experiment to all that a run needs, with every check made before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache, cached_property
from typing import Any

import numpy as np

from sparring import plugins, provenance
from sparring.algorithms.algorithm import Algorithm, Plan
from sparring.algorithms.checked import CheckedAlgorithm
from sparring.algorithms.description import Description
from sparring.algorithms.imitation import cloning
from sparring.algorithms.settings import PlayingSettings
from sparring.demonstrations.store import Demonstrations
from sparring.errors import InputError, SettingError, blaming
from sparring.games.abilities import abilities
from sparring.games.catalog import BUILT_IN, Game, is_compiled
from sparring.games.engines.game import Engine
from sparring.games.hosted.game import Hosted
from sparring.games.masking import masked_roles
from sparring.games.spec import GameSpec
from sparring.games.variant import Variant, require_same_factory
from sparring.policies.actors import Bot
from sparring.policies.export.files import OnnxFile
from sparring.policies.files import Header, StoredPolicy, require_playable
from sparring.policies.names import is_bot_name, is_onnx_name
from sparring.policies.network import Networks, outline_networks
from sparring.policies.neural import Policy, restore_policy
from sparring.policies.tables import TableLayout
from sparring.runs.policies import BotReference, parse_policy
from sparring.training.config import imitation
from sparring.training.config.checks import check
from sparring.training.config.defaults import resolved, tree_limit, unpaced
from sparring.training.config.experiment import Experiment
from sparring.training.config.footprint import parameters
from sparring.training.config.gpu_batches import resolved_for_gpu
from sparring.training.config.methods import choose
from sparring.training.config.placement import Placement, place_learners, sides_of
from sparring.training.config.stages import Stage, for_training, make_stage
from sparring.training.schemes import plugged as rules
from sparring.training.schemes.gates import Gate
from sparring.training.schemes.matchmakers import Matchmaker
from sparring.training.schemes.scheme import Scheme

Imported = StoredPolicy | OnnxFile
"""A run keeps a copy of each outside policy, and sends it to its workers."""


class Purpose(IntEnum):
    """What random numbers are drawn for. Changing a value would change how stored runs go on."""

    WEIGHTS = 0
    UPDATE = 1
    RATING = 2
    EVALUATION = 3
    ANCHORS = 4
    RESTART = 5
    PAYOFFS = 6
    STAGE = 7
    ADDED = 20
    SPLIT = 8


@dataclass(frozen=True)
class Setup:
    """All that stays the same while a run trains. Each worker builds its own from the experiment."""

    experiment: Experiment
    """The experiment, with every default decided."""
    asked: Experiment
    """The experiment as it was given."""
    spec: GameSpec
    hosted: bool
    sides: tuple[int, ...]
    """Each team's side. Ratings compare only within a side."""
    placements: dict[str, Placement]
    stages: tuple[Stage, ...]
    baselines: dict[str, Bot | Policy]
    """The bots and outside policies, for training or evaluation."""
    imported: dict[str, Imported]
    """Every outside policy as it was read, first weights included."""
    scheme: Scheme
    algorithm: Algorithm
    matchmakers: tuple[dict[str, Matchmaker], ...]
    """The matchmaker of each learner, by stage."""
    gates: dict[str, Gate]
    callbacks: tuple[Any, ...]
    layout: TableLayout | None
    """The layout of the learners' tables, if they are oracles."""
    demonstrations: dict[str, Demonstrations] = field(default_factory=dict)
    """The recorded decisions of each role, if `prepare_watched` made it. A worker is sent what it needs."""
    sources: provenance.Hashes = field(default_factory=provenance.Hashes)
    """The hashes of the user's code and data, if `prepare_watched` made it."""
    devices: int = 1
    """So many devices of this process share each update."""

    @property
    def outside(self) -> dict[str, StoredPolicy]:
        """The outside policies that are networks, and not ONNX files."""
        return networks_among(self.imported)

    @property
    def games(self) -> int:
        """How many games run side by side."""
        return int(getattr(self.experiment.training, "games", 256))

    @property
    def engine(self) -> Engine | None:
        """The game, if it runs in Unity or Godot."""
        return game if isinstance(game := self.stages[0].game, Engine) else None

    @property
    def choice(self) -> str | None:
        """If the algorithm was left open, this sentence says what was chosen, and why."""
        if self.asked.algorithm != "auto":
            return None
        algorithm, reason = choose(self.asked, self.stages[0].game, self.outside)
        weights = sum(map(parameters, next(iter(self.outlines.values())).values()))
        network = f"{self.experiment.network.trunk} network of {weights:,} weights"
        return f"Chose {algorithm} ({network}, {self.games} games at a time), since {reason}."

    @property
    def description(self) -> Description:
        if self.experiment.plays:
            return self.algorithm.describe()
        return Description(valued=False) if self.experiment.has_oracles else cloning.DESCRIPTION

    @cached_property
    def outlines(self) -> dict[str, Networks]:
        """The shapes of each learner's networks."""
        by_roles = cache(lambda roles: outline_networks(self.spec, roles, self.experiment.network))
        return {name: by_roles(placement.roles) for name, placement in self.placements.items()}

    def plan(self, stage: int, learner: str) -> Plan:
        trained, counted = self.stages[stage].roles[learner]
        unread = self.stages[stage].unread_critics(learner, self.placements[learner].roles)
        return Plan(self.spec, self._fixed_settings, self.algorithm, trained, counted, self.devices, unread)

    def teams_on(self, side: int) -> tuple[int, ...]:
        return tuple(team for team, each in enumerate(self.sides) if each == side)

    def random(self, purpose: Purpose, *counters: int) -> np.random.Generator:
        """Make a generator from the seed and its purpose alone, so that a resume has none to restore."""
        seed = np.random.SeedSequence(self.experiment.seed, spawn_key=(purpose, *counters))
        return np.random.default_rng(seed)

    def header(self, learner: str, stage: int = 0) -> Header:
        game, network = self.experiment.game, self.experiment.network
        variant = Variant.of(game.with_args(self.experiment.stages[stage].args))
        return Header(
            game=self.spec,
            network=network,
            roles=self.placements[learner].roles,
            variant=variant,
            masked=self._masked,
            value_unit=getattr(self.experiment.training, "value_unit", None),
            valued=self.description.valued,
            own_graph=abilities(self.stages[stage].game).graph,
        )

    @cached_property
    def _fixed_settings(self) -> PlayingSettings:
        return self.experiment.playing.fixed()

    @cached_property
    def _masked(self) -> tuple[str, ...]:
        games = {id(stage.game): stage.game for stage in self.stages}.values()
        return tuple(sorted({role for game in games for role in masked_roles(game)}))


def prepare(
    experiment: Experiment, read_policy: Callable[[str], Imported], *, trust: bool, on_gpu: bool = False
) -> Setup:
    """Open everything that the experiment names. `trust` is for code that only an outside policy names."""
    with blaming("game"):
        game = for_training(experiment.game.seeded(experiment.seed))
    if isinstance(game, Hosted):  # Its settings hold what random games have settled, for the run to keep.
        game.require_playable()
        experiment = experiment.replace(game=game.settings.replace(name=experiment.game.name))
    references, resolve = experiment.references(), resolved_for_gpu if on_gpu else resolved
    outside = networks_among(imported := read_imported(experiment, read_policy))
    for name, key, _ in references.values():
        with blaming(key):
            if name in _first_weights(experiment):
                require_playable(name, outside[name].header, game.spec)
            if name in outside:
                plugins.require_trust({outside[name].header.network.trunk} - set(references), name, trust)
            elif name.startswith(plugins.PREFIX):
                plugins.load_factory(name)
    asked, (experiment, layout) = experiment, resolve(experiment, game, outside)
    sides = sides_of(game.spec, experiment.learners)
    rest = 0.0 if experiment.algorithm == "imitation" else experiment.opponents.rest
    placements = place_learners(game.spec, experiment.learners, rest)
    faced = {side for each in placements.values() for side in each.opponents}
    away = game.spec.roles_of([team for team, side in enumerate(sides) if side in faced])
    check(experiment, game, placements, outside)
    built = _built_rules(experiment)
    with blaming("algorithm"):
        algorithm = _algorithm(experiment, game)
    return Setup(
        experiment=experiment,
        asked=asked,
        spec=game.spec,
        hosted=not is_compiled(game),
        sides=sides,
        placements=placements,
        algorithm=algorithm,
        stages=tuple(
            make_stage(experiment, index, game, placements, tree_limit(experiment, game.spec))
            for index in range(len(experiment.stages))
        ),
        baselines={
            name: _baseline(experiment, name, game, away, imported) for name in experiment.evaluation.bots
        },
        imported=imported,
        callbacks=tuple(plugins.call_factory(reference) for reference in experiment.callbacks),
        layout=layout,
        **built,
    )


def prepare_watched(
    experiment: Experiment, read_policy: Callable[[str], Imported], *, trust: bool, on_gpu: bool = False
) -> Setup:
    """Call `prepare`, and hash what it loads. Callbacks decide no result, so they may be edited."""
    names = [name for name, key, _ in experiment.references().values() if key != "callbacks"]
    parts: list[Any] = [] if experiment.game.name in BUILT_IN else [experiment.game, *experiment.stages]
    args = [each.args for each in parts]
    args += filter(None, [experiment.algorithm_args, getattr(experiment.scheme, "args", None)])
    args += [experiment.imitation.files] if experiment.imitation else []
    with provenance.watching(names, args or None) as sources:
        setup = prepare(experiment, read_policy, trust=trust, on_gpu=on_gpu)
    recorded = imitation.checked_demonstrations(setup.experiment, setup.spec, setup.placements)
    return replace(setup, sources=sources, demonstrations=recorded)


def read_imported(experiment: Experiment, read_policy: Callable[[str], Imported]) -> dict[str, Imported]:
    """Read the outside policies that the experiment names."""
    imported = {}
    for name, key, is_stored in experiment.references().values():
        with blaming(key):
            if name in _first_weights(experiment) and is_onnx_name(name):
                raise InputError(f"{name} can only play. To start from its play, use `record` and `imitate`.")
            if is_stored:
                imported[name] = read_policy(name)
    return imported


def networks_among(imported: dict[str, Imported]) -> dict[str, StoredPolicy]:
    return {name: each for name, each in imported.items() if isinstance(each, StoredPolicy)}


def _first_weights(experiment: Experiment) -> set[str | None]:
    return {experiment.start_from, *(each.start_from for each in experiment.learners.values())}


def paced(setup: Setup, steps: int) -> Experiment:
    """Resolve the set-up's experiment as if it had been given these steps, and no budget of time."""
    experiment = unpaced(setup.experiment, setup.asked).replace(steps=steps, budget=None)
    return resolved(experiment, setup.stages[0].game, setup.outside)[0]


def with_steps(setup: Setup, steps: int) -> Setup:
    """Give the set-up of a run of so many steps. It shares the game and the algorithm, and so their code."""
    experiment = paced(setup, steps)
    return replace(setup, experiment=experiment, **_built_rules(experiment))


def _built_rules(experiment: Experiment) -> dict[str, Any]:
    """Build the scheme, the matchmakers and the gates, any of which may keep a run's state."""
    learners = experiment.learners.items()
    own = {name: rules.build(each.matchmaker or experiment.matchmaker, "shares") for name, each in learners}
    with blaming("scheme"):
        scheme = experiment.scheme.build()
    matchmakers = tuple(
        dict.fromkeys(own, rules.build(stage.matchmaker, "shares")) if stage.matchmaker else own
        for stage in experiment.stages
    )
    gates = {name: rules.build(experiment.gate_of(name), "opens") for name in experiment.learners}
    return {"scheme": scheme, "matchmakers": matchmakers, "gates": gates}


def _algorithm(experiment: Experiment, game: Game) -> Algorithm:
    if experiment.algorithm.startswith(plugins.PREFIX):
        algorithm: Algorithm = CheckedAlgorithm(
            experiment.algorithm, experiment.algorithm_args, experiment.ppo.optimiser
        )
    else:  # A learner that plays no games needs none, and leaves this one unused.
        settings = experiment.playing if experiment.plays else experiment.ppo
        algorithm = settings.build(experiment.network, game)
    algorithm = imitation.wrapped(algorithm, experiment)
    return experiment.scheme.wrap(experiment.curiosity.wrap(algorithm) if experiment.curiosity else algorithm)


def _baseline(
    experiment: Experiment, name: str, game: Game, roles: frozenset[str], imported: dict[str, Imported]
) -> Bot | Policy:
    key = "opponents.fixed" if name in experiment.opponents.fixed else "evaluation.bots"
    if is_bot_name(name):
        with blaming(key):
            return BotReference.parse(name).player(game)
    with blaming(key):
        stored = imported[name]
        loaded: Any = (
            restore_policy(stored, name) if isinstance(stored, StoredPolicy) else replace(stored, name=name)
        )
        player = parse_policy(name).player(game, loaded)
        require_same_factory(name, stored.header.variant, experiment.game)
    if missing := roles - set(stored.header.roles):
        raise SettingError(key, f"{name} has no network for {', '.join(sorted(missing))}")
    return player

"""A stage made concrete: its game, who learns in it, and from which rewards."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import jax
import numpy as np

from sparring.algorithms.algorithm import Numbers
from sparring.errors import SettingError, blaming
from sparring.exact.enumeration import limit_of, tree_of
from sparring.exact.limits import LIMIT, SMALL, NotEnumerableError
from sparring.exact.tabular import compiled_form
from sparring.exact.tree import Tree
from sparring.games.catalog import Game, make_game
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec
from sparring.policies.files import require_same_game
from sparring.policies.settings import NetworkSettings
from sparring.policies.tables import is_tabulable
from sparring.training.config.experiment import Experiment, StageSettings
from sparring.training.config.placement import Placement, require_known


@dataclass(frozen=True)
class Stage:
    index: int
    settings: StageSettings
    game: Game
    tree: Tree | None
    """The game's tree, if it is small enough, and the networks simple enough, for exact figures."""
    roles: dict[str, tuple[tuple[str, ...], tuple[str, ...]]]
    """For each learner that trains: the roles that are trained, and those that count in the loss."""
    routing: np.ndarray
    credit: np.ndarray | None
    wiring: np.ndarray | None
    by_ranks: bool
    """Its games are scored by ranks, whatever their utilities are."""

    @property
    def learners(self) -> list[str]:
        """The learners in the order of their turns, which is not the file's, so that it changes no result."""
        return sorted(self.roles)

    def numbers(self, values: dict[str, float | None], teams: tuple[int, ...]) -> Numbers:
        """Give the numbers of an update, for a learner in these teams."""
        settings = jax.tree.map(lambda value: np.asarray(value, np.float32), values)
        seats = np.array([seat.team in teams for seat in self.game.spec.seats])
        return Numbers(settings, self.routing, seats, self.credit, self.wiring)

    def unread_critics(self, learner: str, roles: tuple[str, ...]) -> tuple[str, ...]:
        """Give those of a learner's roles that are frozen, and with whose advantages no loss is credited."""
        spec, (trained, counted) = self.game.spec, self.roles[learner]
        credit = np.eye(spec.num_seats) if self.credit is None else self.credit
        _, sources = credit[[seat.role in counted for seat in spec.seats]].nonzero()
        read = {*trained, *(spec.seats[source].role for source in sources)}
        return tuple(role for role in roles if role not in read)

    def homes(self, learner: str, teams: tuple[int, ...]) -> tuple[int, ...]:
        """Give those of a learner's teams in which it has something to learn."""
        spec, (trained, _) = self.game.spec, self.roles[learner]
        return tuple(team for team in teams if spec.roles_of([team]) & set(trained)) or teams


def small_tree(game: Game, network: NetworkSettings, limit: int) -> Tree | None:
    try:
        return tree_of(game, limit) if is_tabulable(network) else None
    except NotEnumerableError:
        return None


def unasked_limit(settings: GameSettings, spec: GameSpec) -> int:
    """Give the most nodes of a tree that a run can do without.

    Where nothing is hidden, ratings tell enough, and a best response would read the network at every node.
    """
    return limit_of(settings, SMALL if spec.perfect_information else LIMIT)


def for_training(settings: GameSettings, **args: object) -> Game:
    """Open the game, in its compiled form if it is one of OpenSpiel's and can be enumerated."""
    game = make_game(settings, **args)
    if settings.tabulate and isinstance(game, Hosted):
        with suppress(NotEnumerableError):
            return compiled_form(game, unasked_limit(settings, game.spec))
    return game


def make_stage(
    experiment: Experiment, index: int, game: Game, placements: dict[str, Placement], limit: int
) -> Stage:
    """Check a stage of a resolved experiment against the game and the learners."""
    settings, key, spec = experiment.stages[index], f"stages.{index}", game.spec
    roles = [role.name for role in spec.roles]
    for field in ("train", "loss", "rewards", "advantages", "silent", "fresh"):
        given = getattr(settings, field)
        named = (*given, *given.values()) if isinstance(given, dict) else given
        require_known(f"{key}.{field}", "role", () if isinstance(named, str) else named, roles)
    _require_meaning(experiment, settings, key, spec)
    require_known(f"{key}.learners", "learner", settings.learners, list(placements))
    if settings.rating is not None and spec.num_teams < 2:
        raise SettingError(f"{key}.rating", f"{spec.name} has one team, so nobody is rated")
    if settings.rating is not None and experiment.evaluation.games == 0:
        raise SettingError(f"{key}.rating", "with evaluation.games at 0, nobody is rated")
    masks = {name: _masks(settings, placements[name].roles) for name in settings.learners or placements}
    masks = {name: (trained, counted) for name, (trained, counted) in masks.items() if trained}
    if not masks:
        raise SettingError(key, "none of its learners has a role in `train`, so nobody would learn")
    if any(
        not counted or (counted != trained and not experiment.network.messages)
        for trained, counted in masks.values()
    ):
        raise SettingError(
            f"{key}.loss", "it can differ from `train` only with network.messages, and cannot be empty"
        )
    game = _variant(experiment, settings, key, game)
    return Stage(
        index,
        settings,
        game,
        small_tree(game, experiment.network, limit),
        masks,
        reward_routing(spec, settings.rewards),
        None if settings.advantages == "own" else reward_routing(spec, settings.advantages),
        wiring(spec, settings.silent) if experiment.network.messages else None,
        experiment.evaluation.score == "ranks",
    )


def wiring(spec: GameSpec, silent: Collection[str], deaf: Collection[str] = ()) -> np.ndarray:
    """Give a matrix that is true where the row's seat may hear the column's."""
    sends, hears = (np.array([seat.role not in cut for seat in spec.seats]) for cut in (silent, deaf))
    return hears[:, None] & sends[None]


def _require_meaning(experiment: Experiment, settings: StageSettings, key: str, spec: GameSpec) -> None:
    if settings.advantages != "own" and (spec.turn_based or experiment.section != "ppo"):
        raise SettingError(f"{key}.advantages", "only seats that act together, under ppo, can share them")
    if settings.silent and not experiment.network.messages:
        raise SettingError(f"{key}.silent", "without network.messages, nobody sends any")


def reward_routing(spec: GameSpec, rewards: str | dict[str, str]) -> np.ndarray:
    """Give the matrix whose row for a seat averages the rewards, or advantages, that the seat learns from."""
    sources = np.eye(spec.num_seats, dtype=bool)
    if rewards == "team":
        sources = spec.teams[:, None] == spec.teams[None]
    elif isinstance(rewards, dict):
        for role, source in rewards.items():
            sources[list(spec.seats_of(role))] = [seat.role == source for seat in spec.seats]
    return (sources / sources.sum(axis=1, keepdims=True)).astype(np.float32)


def _masks(settings: StageSettings, roles: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    trained = tuple(role for role in roles if settings.train is None or role in settings.train)
    counted = trained if settings.loss is None else tuple(role for role in roles if role in settings.loss)
    return trained, counted


def _variant(experiment: Experiment, settings: StageSettings, key: str, game: Game) -> Game:
    if not settings.args:
        return game
    with blaming(f"{key}.args"):
        variant = for_training(experiment.game, **settings.args)
        require_same_game("A policy of the other stages", game.spec, variant.spec)
    if variant.spec != game.spec:
        raise SettingError(
            f"{key}.args", "they change the game's seats or its description, which all stages share"
        )
    return variant

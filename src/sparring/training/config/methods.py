"""Choosing the algorithm of an experiment that leaves it open."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sparring.errors import SettingError
from sparring.games.adapters.pettingzoo_games import AECGame
from sparring.games.catalog import Game
from sparring.games.engines.game import Engine
from sparring.games.hosted.game import Hosted
from sparring.playing import searchable
from sparring.policies.files import Header, StoredPolicy
from sparring.training.config.experiment import Experiment

UNPAIRED = "an engine does not say who faces whom, which the critic has to know"
_OF_ANY_METHOD = {
    "game",
    "seed",
    "steps",
    "budget",
    "algorithm",
    "evaluation",
    "checkpoint",
    "metrics",
    "callbacks",
    "loggers",
}
_NETWORK_SHAPE = {
    f"network.{key}" for key in ("trunk", "hidden", "channels", "kernels", "blocks", "activation")
}


@dataclass(frozen=True)
class Method:
    """A method is an algorithm that Sparring may choose. It decides its own network and batch."""

    algorithm: str
    merit: str
    """This clause says why the method is the best for any game that it suits."""
    obstacle: Callable[[Game], str | None]
    """This function gives the reason why the method does not suit a game, if there is one."""
    honours: set[str]
    """These keys, and those of any method, have their whole effect under it."""
    continues: Callable[[Header], bool]
    """This function says whether the method can go on training a policy."""

    def objection(
        self, experiment: Experiment, game: Game, outside: Mapping[str, StoredPolicy]
    ) -> str | None:
        """Say why the method is not to be chosen, if it is not."""
        if others := sorted(set(_given(experiment)) - _OF_ANY_METHOD - self.honours):
            return f"the experiment sets {others[0]}"
        if reason := self.obstacle(game):  # Only now, since finding one may take random games.
            return f"{self.algorithm} does not suit this game: {reason}"
        start = outside[experiment.start_from].header if experiment.start_from else None
        if start and not (start.is_table or self.continues(start)):
            return f"it starts from a policy that {self.algorithm} did not train"
        return None


def _obstacle_to_alphazero(game: Game) -> str | None:
    from sparring.playing.calibration import is_always_truncated

    if reason := searchable.obstacle(game):
        return reason
    if isinstance(game, Hosted) and isinstance(game.instance, AECGame):
        return "copying a PettingZoo game is slow, so that PPO tends to learn more in the same time"
    if is_always_truncated(game):
        return "search learns from the endings of games, and its random games are all truncated"
    return None


def _obstacle_to_magnet(game: Game) -> str | None:
    """What the game declares is believed, and the rest is found from random games."""
    from sparring.playing.traits import LONGEST, traits_of

    spec, traits = game.spec, cache(lambda: traits_of(game))
    if isinstance(game, Engine):
        return UNPAIRED
    if spec.num_teams != 2:
        return "it does not have two teams"
    if not all(role.layout.single_choice for role in spec.roles):
        return "its actions are not Discrete"
    if spec.turn_based and spec.perfect_information:
        return "it hides nothing"
    if not (spec.turn_based or traits().is_short):
        return f"its seats move together for over {LONGEST} steps, where skill tends to outweigh guessing"
    if not ((spec.turn_based and spec.zero_sum) or traits().is_zero_sum):
        return "random games do not show it to be zero-sum"
    if spec.turn_based and spec.perfect_information is None and not traits().hides:
        return "random games show nothing hidden, and it does not declare perfect_information as false"
    return None


METHODS = (
    Method(
        "alphazero",
        merit="the game can be searched",
        obstacle=_obstacle_to_alphazero,
        honours={*_NETWORK_SHAPE, "start_from"},
        continues=lambda header: header.value_unit is not None,
    ),
    Method(
        "magnet",
        merit="the game is zero-sum, and a seat has to act without seeing all that the other side does",
        obstacle=_obstacle_to_magnet,
        honours={*_NETWORK_SHAPE, "network.memory", "network.normalise", "start_from"},
        continues=lambda header: not header.network.messages,
    ),
)
"""The first of these that nothing speaks against is chosen."""
FALLBACK = "ppo"
"""It suits every game, and honours every setting but another algorithm's section."""


class Choice(NamedTuple):
    algorithm: str
    reason: str


def choose(experiment: Experiment, game: Game, outside: Mapping[str, StoredPolicy]) -> Choice:
    """Choose by the keys that are given and never by their values, so that a sweep keeps to one method."""
    candidates = (*(method.algorithm for method in METHODS), FALLBACK)
    match [name for name in candidates if name in experiment.model_fields_set]:
        case [name]:
            return Choice(name, f"the experiment has settings for {name}")
        case [first, second, *_]:
            problem = f"the experiment has settings for both {first} and {second}. Say which is to train."
            raise SettingError("algorithm", problem)
    objections = []
    for method in METHODS:
        if (objection := method.objection(experiment, game, outside)) is None:
            return Choice(method.algorithm, method.merit)
        objections.append(objection)
    return Choice(FALLBACK, "; ".join(dict.fromkeys(objections)))


def _given(experiment: Experiment) -> Iterator[str]:
    yield from experiment.model_fields_set - {"network"}
    yield from (f"network.{key}" for key in experiment.network.model_fields_set)

"""A stage made concrete: its game, and for each learner the shape and the numbers of an update."""

from dataclasses import dataclass

import numpy as np

from sparring.errors import SettingError, blaming
from sparring.games.catalog import Game, make_game
from sparring.games.spec import GameSpec
from sparring.learners.ppo import Coefficients, Plan
from sparring.learners.settings import PPOSettings
from sparring.policies.files import require_same_game
from sparring.training.cast import Cast, require_known
from sparring.training.settings import Experiment, StageSettings


@dataclass(frozen=True)
class Stage:
    settings: StageSettings
    game: Game
    plans: dict[str, Plan]
    """For the learners that train, in the order of their turns."""
    routing: np.ndarray

    def coefficients(self, ppo: PPOSettings, progress: float, teams: tuple[int, ...]) -> Coefficients:
        """The numbers for a learner in these teams, after this fraction of the horizon."""

        def number(value: float | None) -> np.ndarray:
            return None if value is None else np.asarray(value, np.float32)  # type: ignore[return-value]

        return Coefficients(
            learning_rate=number(ppo.learning_rate.at(progress)),
            entropy=number(0.0 if ppo.entropy is None else ppo.entropy.at(progress)),
            clip=number(ppo.clip.at(progress)),
            kl=number(None if ppo.kl is None else ppo.kl.at(progress)),
            discount=number(ppo.discount),
            gae_lambda=number(ppo.gae_lambda),
            value_weight=number(ppo.value_weight),
            value_clip=number(ppo.value_clip),
            max_gradient_norm=number(ppo.max_gradient_norm),
            routing=self.routing,
            learning_seats=np.array([seat.team in teams for seat in self.game.spec.seats]),
        )


def make_stage(experiment: Experiment, index: int, game: Game, cast: Cast) -> Stage:
    """Check a stage of a resolved experiment against the game and the learners."""
    settings, key, spec = experiment.stages[index], f"stages.{index}", game.spec
    roles = [role.name for role in spec.roles]
    routed = (*settings.rewards, *settings.rewards.values()) if isinstance(settings.rewards, dict) else ()
    for field, given in (("train", settings.train), ("loss", settings.loss), ("rewards", routed)):
        require_known(f"{key}.{field}", "role", given, roles)
    require_known(f"{key}.learners", "learner", settings.learners, list(cast.parts))
    if settings.rating is not None and spec.num_teams < 2:
        raise SettingError(f"{key}.rating", f"{spec.name} has one team, so nobody is rated")
    names = cast.parts if settings.learners is None else settings.learners
    plans = {name: _plan(experiment, settings, spec, cast.parts[name].roles) for name in names}
    plans = {name: plan for name, plan in plans.items() if plan.trained}
    if not plans:
        raise SettingError(key, "none of its learners has a role in `train`, so nobody would learn")
    for plan in plans.values():
        if not plan.counted or (plan.counted != plan.trained and not experiment.network.messages):
            raise SettingError(
                f"{key}.loss", "it can differ from `train` only with network.messages, and cannot be empty"
            )
    return Stage(
        settings, _variant(experiment, settings, key, game), plans, reward_routing(spec, settings.rewards)
    )


def reward_routing(spec: GameSpec, rewards: str | dict[str, str]) -> np.ndarray:
    """The matrix whose row for a seat averages the rewards that the seat learns from."""
    sources = np.eye(spec.num_seats, dtype=bool)
    if rewards == "team":
        sources = spec.teams[:, None] == spec.teams[None]
    elif isinstance(rewards, dict):
        for role, source in rewards.items():
            sources[list(spec.seats_of(role))] = [seat.role == source for seat in spec.seats]
    return (sources / sources.sum(axis=1, keepdims=True)).astype(np.float32)


def _plan(experiment: Experiment, settings: StageSettings, spec: GameSpec, roles: tuple[str, ...]) -> Plan:
    ppo = experiment.ppo
    trained = tuple(role for role in roles if settings.train is None or role in settings.train)
    counted = trained if settings.loss is None else tuple(role for role in roles if role in settings.loss)
    return Plan(spec, ppo.length, ppo.epochs, ppo.minibatch, ppo.normalise_advantages, trained, counted)


def _variant(experiment: Experiment, settings: StageSettings, key: str, game: Game) -> Game:
    if not settings.args:
        return game
    with blaming(f"{key}.args"):
        variant = make_game(experiment.game, **settings.args)
        require_same_game("A policy of the other stages", game.spec, variant.spec)
    if variant.spec != game.spec:
        raise SettingError(
            f"{key}.args", "they change the game's seats or its description, which all stages share"
        )
    return variant

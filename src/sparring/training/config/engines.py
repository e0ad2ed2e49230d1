"""What an engine game decides about an experiment, before the defaults of all games are."""

from sparring.algorithms.settings import PlayingSettings
from sparring.errors import require
from sparring.games.engines.game import Engine
from sparring.training.config.experiment import Experiment, StageSettings
from sparring.training.config.placement import default_learners, require_known
from sparring.training.schemes.self_play import SelfPlaySettings

_DISCOUNT = 0.99
_STEPS_OF_AN_UPDATE, _LONGEST_ROLLOUT, _MINIBATCH = 1024, 256, 256


def for_engine(experiment: Experiment, game: Engine) -> Experiment:
    """A learner maximises the rewards that its scene gives each agent, as under the engines' own trainers.

    The result of a game is only inferred from those rewards, so it serves the ratings and nothing else.
    """
    _require_sense(experiment, game)
    stages = experiment.stages or (StageSettings(name="main"),)
    changes: dict[str, object] = {
        "stages": tuple(each.replace(rewards="own") if each.rewards == "auto" else each for each in stages),
        "shaping": None if experiment.shaping == "auto" else experiment.shaping,
    }
    if experiment.plays and experiment.algorithm != "alphazero":  # That one is about to be refused.
        changes[experiment.section] = _sized(experiment, game)
    scheme, learners = experiment.scheme, experiment.learners or default_learners(game.spec, talking=False)
    if experiment.plays and isinstance(scheme, SelfPlaySettings) and not scheme.turn and len(learners) > 1:
        settings = game.launch.settings  # A pairing ends whenever another learner takes over.
        changes["scheme"] = scheme.replace(turn=settings.swap_steps * settings.processes)
    return experiment.replace(**changes)


def _sized(experiment: Experiment, game: Engine) -> PlayingSettings:
    """An engine's step costs far more than learning from it, so updates and minibatches are small."""
    settings = experiment.playing
    if settings.discount == "auto":
        settings = settings.replace(discount=_DISCOUNT)
    if settings.games != "auto":
        return settings
    sizes = {
        "length": min(_LONGEST_ROLLOUT, max(settings.length, _STEPS_OF_AN_UPDATE // game.arenas)),
        "minibatch": _MINIBATCH,
    }
    left_open = type(settings).model_fields.keys() - settings.model_fields_set
    return settings.replace(games=game.arenas, **{key: sizes[key] for key in sizes.keys() & left_open})


def _require_sense(experiment: Experiment, game: Engine) -> None:
    for index, stage in enumerate(experiment.stages):
        require(
            not stage.args,
            f"stages.{index}.args",
            "give an engine's parameter a list of lessons in game.args",
        )
    messages = experiment.network.messages
    problem = "an engine does not say who faces whom, so only team-mates can talk"
    require(not messages or messages.links == "teams", "network.messages.links", problem)
    is_rated = game.spec.num_teams > 1 and experiment.evaluation.games != 0
    for name, lessons in game.curricula.items():
        key, roles = f"game.args.{name}", tuple(each.role for each in lessons if each.role)
        require_known(key, "role", roles, [role.name for role in game.spec.roles])
        require(is_rated or all(each.rating is None for each in lessons), key, "nobody is rated in this run")
        problem = "a payoff table needs a game that never changes, so give one value"
        require(len(lessons) == 1 or not experiment.scheme.responds, key, problem)

"""What is refused or mentioned once an experiment's defaults are decided, before anything is written."""

import logging

from sparring.errors import SettingError, blaming, require
from sparring.exact.enumeration import limit_of, tree_of
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.policies.files import StoredPolicy
from sparring.policies.network import outline_networks
from sparring.policies.weights import from_tensors
from sparring.training.config.experiment import Experiment
from sparring.training.config.footprint import require_room
from sparring.training.config.placement import Placement
from sparring.training.schemes.gates import WinRate
from sparring.training.schemes.matchmakers import Latest

logger = logging.getLogger("sparring")


def check(
    experiment: Experiment, game: Game, placements: dict[str, Placement], outside: dict[str, StoredPolicy]
) -> None:
    require_room(experiment, game.spec)
    if experiment.ppo.follows_teams and experiment.algorithm != "ppo":
        raise SettingError("ppo.baseline", f"counterfactual is for ppo, and not for {experiment.algorithm}")
    _mention_unheard_messages(experiment, game)
    if experiment.metrics and not isinstance(game, Hosted):
        raise SettingError("metrics", f"only hosted games have an info, and {game.spec.name} is not one")
    for name, learner in experiment.learners.items():
        _require_someone_to_beat(experiment, name, placements[name])
        if learner.start_from:
            _require_fit(experiment, game, placements[name].roles, learner.start_from, outside)


def mention_unreached_stages(experiment: Experiment) -> None:
    update, start = experiment.training.steps_per_update, 0
    for stage in experiment.stages:
        if start >= int(experiment.steps):
            logger.warning(
                f"The budget of {experiment.steps:,} steps is spent before the stage {stage.name} begins. "
                f"You can begin it later, with: sparring resume RUN --stage {stage.name} --steps TOTAL"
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


def _require_someone_to_beat(experiment: Experiment, name: str, placement: Placement) -> None:
    learner = experiment.learners[name]
    met = set(placement.meets)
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


def _require_fit(
    experiment: Experiment,
    game: Game,
    roles: tuple[str, ...],
    source: str,
    outside: dict[str, StoredPolicy],
) -> None:
    if outside[source].header.mixture:
        raise SettingError("start_from", f"{source} is a mixture. Name one of its policies, as RUN@N.")
    if outside[source].header.is_table and not experiment.has_oracles:
        missing = ", ".join(sorted(set(roles) - set(outside[source].header.roles)))
        require(not missing, "start_from", f"{source} has no table for {missing}")
        with blaming("start_from"):  # The network is fitted over the whole tree.
            tree_of(game, limit_of(experiment.game))
        return
    networks = outside[source].header.network, experiment.network
    weightless = {"messages": {"links"}}
    theirs, ours = (each.model_dump(exclude=weightless) for each in networks)
    if differences := [f"{key}: {theirs[key]}" for key in ours if ours[key] != theirs[key]]:
        raise SettingError(
            "start_from", f"{source} has another network. Give this one its {', '.join(differences)}"
        )
    with blaming("start_from"):
        from_tensors(outline_networks(game.spec, roles, experiment.network), outside[source].weights, source)

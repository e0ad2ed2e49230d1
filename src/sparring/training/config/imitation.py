"""What the `imitation` section decides and refuses, whether self-play reads it or it is the algorithm."""

import numpy as np

from sparring.algorithms.algorithm import Algorithm
from sparring.algorithms.alphazero.settings import for_board
from sparring.algorithms.imitation.penalty import Imitating
from sparring.algorithms.imitation.settings import ImitationSettings
from sparring.demonstrations.store import Demonstrations, Examples, read_demonstrations
from sparring.errors import SettingError, require
from sparring.games.catalog import Game
from sparring.games.spec import GameSpec
from sparring.policies.settings import image_shape, images
from sparring.training.config.experiment import Experiment
from sparring.training.config.placement import Placement, default_learners

_MOST_MINIBATCHES = 32
_WIDEST_BOARD = 20


def settings_of(experiment: Experiment) -> ImitationSettings:
    if experiment.imitation is None:
        raise SettingError("algorithm", "imitation needs recorded decisions. Name them in imitation.files.")
    return experiment.imitation


def demonstrations(experiment: Experiment, spec: GameSpec) -> dict[str, Demonstrations]:
    """Read the experiment's recorded decisions, by role."""
    return read_demonstrations(experiment.imitation.files, spec) if experiment.imitation else {}


def sequence_length(experiment: Experiment) -> int:
    """Say how many of a seat's decisions a minibatch keeps together."""
    settings = settings_of(experiment)
    return min(settings.length, settings.minibatch) if experiment.network.memory else 1


def examples_for_update(
    experiment: Experiment, by_role: dict[str, Demonstrations], random: np.random.Generator
) -> dict[str, Examples] | None:
    """Draw about as many recorded decisions as an update plays. Its gradient steps take turns over them."""
    if not by_role:
        return None
    size, length = settings_of(experiment).minibatch, sequence_length(experiment)
    count = min(-(-experiment.training.steps_per_update // size), _MOST_MINIBATCHES)
    return {role: each.draw(count, size, length, random) for role, each in by_role.items()}


def for_cloning(experiment: Experiment, game: Game) -> Experiment:
    """Decide the steps, the learners and the network of `algorithm: imitation`, from the files."""
    settings, spec = settings_of(experiment), game.spec
    for key, given in (
        ("scheme", experiment.scheme.kind != "self_play"),
        ("opponents.fixed", experiment.opponents.fixed),
        ("stages", len(experiment.stages) > 1),
    ):
        require(not given, key, "imitation plays no games. Leave this out, or train on with start_from.")
    if experiment.steps == "auto":
        steps = settings.usual_steps(sum(map(len, demonstrations(experiment, spec).values())))
        experiment = experiment.replace(steps=steps)
    if experiment.evaluation.every == "auto":
        experiment = experiment.replace(evaluation=experiment.evaluation.replace(every=experiment.steps))
    if not experiment.learners:  # A side that the files lack is left out, and not delivered untrained.
        recorded, learners = demonstrations(experiment, spec).keys(), default_learners(spec, talking=False)
        kept = {name: each for name, each in learners.items() if recorded & set(each.roles or recorded)}
        experiment = experiment.replace(learners=kept)
    seen = [image_shape(image)[:2] for image in images(spec.roles[0].observation)]
    if experiment.start_from or len(spec.roles) > 1 or max(map(max, seen), default=0) > _WIDEST_BOARD:
        return experiment
    return experiment.replace(network=for_board(spec, experiment.network) or experiment.network)


def wrapped(algorithm: Algorithm, experiment: Experiment) -> Algorithm:
    """Give the algorithm that is kept near the recorded decisions, or refuse one that would ignore them."""
    if experiment.imitation is None:
        return algorithm
    name = experiment.algorithm
    heeded = getattr(algorithm, "imitates", False) and not experiment.has_oracles
    require(
        heeded, "imitation", f"{name} has no policy loss to add it to. Use ppo or magnet, or leave this out."
    )
    require(not experiment.network.messages, "imitation", "recorded decisions hold no messages to learn from")
    return Imitating(algorithm)


def checked_demonstrations(
    experiment: Experiment, spec: GameSpec, placements: dict[str, Placement]
) -> dict[str, Demonstrations]:
    """Read the recorded decisions, and refuse them unless they have the roles that need them."""
    recorded = demonstrations(experiment, spec)
    roles = {role for placement in placements.values() for role in placement.roles}
    if recorded and (missing := sorted(roles - recorded.keys())):
        problem = f"they hold no decision of {missing[0]}, for which the policy needs a network"
        require(experiment.plays and roles & recorded.keys(), "imitation.files", problem)
    return recorded

"""What one learner trains with. The coordinator and each worker that trains it build the same."""

from collections.abc import Hashable

import numpy as np

from sparring.algorithms.algorithm import Algorithm, Plan
from sparring.algorithms.averaging import Averaging
from sparring.algorithms.curiosity import Curious
from sparring.algorithms.learner import Learner, Opposition
from sparring.algorithms.off_policy import DoubleDQN, OffPolicy, SoftActorCritic
from sparring.algorithms.ppo import PPO, Form
from sparring.algorithms.settings import DQNSettings, PlayingSettings, ReplaySettings
from sparring.playing.referee import new_key
from sparring.playing.rollout import Draw, HostedArena
from sparring.playing.roster import gather
from sparring.policies.network import make_networks, outline_networks
from sparring.policies.weights import Tensors, from_tensors
from sparring.training.bench import Bench
from sparring.training.config.experiment import Experiment
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.schemes.settings import NFSPSettings


class Desk:
    """The bench has slots for the learners in `responses`, then for those in `live`, and then for members.

    A learner in `live` is met as it publishes itself. Under NFSP that is its average, so it is in `responses`
    too, to be met as it plays in the share `anticipation` of the games.
    """

    def __init__(self, setup: Setup, name: str) -> None:
        experiment, cast, part = setup.experiment, setup.cast, setup.cast.parts[name]
        assert isinstance(experiment.training, PlayingSettings)
        self.name, self.settings, self._setup, self._roles = name, experiment.training, setup, part.roles
        self._algorithm = _algorithm(experiment)
        self.learner = Learner(setup.spec, self._algorithm, setup.games, part.teams)
        met = {other for names in part.opponents.values() for other in names} or {name}
        averaging, others = isinstance(experiment.scheme, NFSPSettings), sorted(met - {name})
        self.responses = others * averaging
        self.live = [name] * (averaging and name in met) + others
        away = [team for side, names in part.opponents.items() if names for team in cast.teams_on(side)]
        slots = len(self.responses) + len(self.live) + experiment.opponents.in_memory
        self.bench = Bench(setup.spec, tuple(sorted(setup.spec.roles_of(away))), experiment.network, slots)
        self.roster = gather(
            [setup.guests[guest] for guest in experiment.opponents.fixed], len(cast.sides), self.bench.stack
        )
        if isinstance(experiment.scheme, NFSPSettings):
            first_average = 1 + len(self.responses)  # The learner itself is the first response.
            self.roster.odds[:, :first_average] = experiment.scheme.anticipation
            self.roster.odds[:, first_average:][:, : len(self.live)] = 1 - experiment.scheme.anticipation
        self.shards: dict[int, tuple[Hashable, HostedArena]] = {}
        """In a worker: its parts of a hosted batch, each with the mark of the job that last stepped it."""

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        """Begin again from these weights, or from fresh ones."""
        shape = self._setup.spec, self._roles, self._setup.experiment.network
        if weights is None:
            networks = make_networks(*shape, new_key(random))
        else:
            networks = from_tensors(outline_networks(*shape), weights, "A policy")
        self.learner.start(networks, random)

    def plan(self, stage: Stage) -> Plan:
        return Plan(self._setup.spec, self.settings.length, self._algorithm, *stage.roles[self.name])

    def opposition(self, draw: Draw) -> Opposition:
        return Opposition(self.roster.players.stacks, self.roster.players.bots, draw)

    def close(self) -> None:
        self.learner.abandon_games()
        while self.shards:
            self.shards.popitem()[1][1].close()


def _algorithm(experiment: Experiment) -> Algorithm:
    settings, scheme = experiment.training, experiment.scheme
    algorithm: Algorithm
    if isinstance(settings, ReplaySettings):
        rule = (
            DoubleDQN(settings.relative_temperature)
            if isinstance(settings, DQNSettings)
            else SoftActorCritic(experiment.network, experiment.sac.temperature)
        )
        algorithm = OffPolicy(rule, settings.capacity, settings.gradient_steps, settings.minibatch)
    else:
        ppo = experiment.ppo
        algorithm = PPO(
            ppo.epochs, ppo.minibatch, ppo.normalise_advantages, Form(ppo.ratio, ppo.mean_entropy)
        )
    if curiosity := experiment.curiosity:
        algorithm = Curious(algorithm, curiosity.hidden, curiosity.gradient_steps)
    if isinstance(scheme, NFSPSettings):
        return Averaging(algorithm, scheme.capacity, scheme.gradient_steps, scheme.minibatch)
    return algorithm

"""An update takes one gradient step of each role's policy and critic, on all of its decisions.

The magnet and the published policy are moving averages of the weights. In the second, which is the longer,
the cycles that remain cancel.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from sparring.algorithms import advantages, devices, soap
from sparring.algorithms.algorithm import Experience, Losses, Numbers, Plan, Weights
from sparring.algorithms.description import Description, Metric
from sparring.algorithms.forward_pass import forward_pass
from sparring.algorithms.imitation.penalty import penalty
from sparring.algorithms.magnet.critic import Critic, critic_inputs, others_decisions, others_size
from sparring.algorithms.magnet.loss import Outputs, loss
from sparring.algorithms.magnet.returns import Payoffs
from sparring.algorithms.minibatches import Batch, SharedInputs
from sparring.algorithms.warmup import held_back
from sparring.games.spec import GameSpec
from sparring.playing.lanes import as_decisions
from sparring.policies.network import Network, Networks
from sparring.policies.settings import NetworkSettings

Trained = dict[str, tuple[Network, Critic]]
_MAX_GRADIENT_NORM = 0.5


class Companions(NamedTuple):
    """These are kept beside a role's policy."""

    critic: Critic
    magnet: Network
    average: Network
    optimiser: soap.State
    others: Float[Array, "S G L _"]
    """The critic saw this of the other seats at the steps that are still open."""


class MagnetState(NamedTuple):
    roles: dict[str, Companions]
    payoffs: Payoffs
    luck: Float[Array, "G S"]
    """Each open decision has met this much luck of the other seats."""


@dataclass(frozen=True)
class Magnet:
    """This algorithm trains networks with these settings, on so many games side by side."""

    imitates: ClassVar[bool] = True
    network: NetworkSettings
    games: int

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> MagnetState:
        roles = {}
        for index, (role, network) in enumerate(sorted(networks.items())):
            critic = Critic(spec, role, self.network, jax.random.fold_in(key, index))
            shape = spec.num_seats, self.games, spec.lanes(role), others_size(spec, self.network.memory)
            roles[role] = Companions(
                critic, network, network, soap.start((network, critic)), jnp.zeros(shape)
            )
        return MagnetState(roles, Payoffs.none(spec.num_seats), jnp.zeros((self.games, spec.num_seats)))

    def published(self, weights: Weights) -> Networks:
        return {role: each.average for role, each in weights.state.roles.items()}

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        spec, steps, memory = plan.spec, experience.trajectory, self.network.memory
        fresh = jax.tree.map(lambda x: x[spec.num_seats :], steps)  # The steps before these were left open.
        state = weights.state._replace(payoffs=weights.state.payoffs.including(fresh))
        networks, roles = dict(weights.networks), dict(state.roles)
        latest = others_decisions(spec, steps, memory)
        others = {role: latest[role].at[: spec.num_seats].set(roles[role].others) for role in plan.trained}
        inputs = {role: critic_inputs(spec, role, steps, others[role], memory) for role in plan.trained}
        samples = {role: experience.samples(plan, numbers, role) for role in plan.trained}
        batch = Batch(samples, SharedInputs(steps.global_state))

        def objective(trained: Trained) -> tuple[Array, tuple[Losses, Array]]:
            trained = devices.averaged(trained)
            outputs = _outputs(plan, trained, state, batch, inputs)
            total, found = loss(plan, numbers.settings, state.payoffs, steps, state.luck, samples, outputs)
            return total + penalty(plan, numbers, _policies(trained)), found

        trained = {role: (networks[role], roles[role].critic) for role in plan.trained}
        gradients, (losses, luck) = eqx.filter_grad(objective, has_aux=True)(trained)
        for role in plan.trained:
            networks[role], moved = _moved(networks[role], roles[role], gradients[role], numbers.settings)
            critic = moved.critic.having_seen(*map(as_decisions, (inputs[role], samples[role].counted)))
            left_open = advantages.at_open_steps(others[role], experience.estimates)
            roles[role] = moved._replace(critic=critic, others=left_open)
        return Weights(networks, MagnetState(roles, state.payoffs, luck)), losses

    def describe(self) -> Description:
        return _DESCRIPTION


def _policies(trained: Trained) -> Networks:
    return {role: network for role, (network, _) in trained.items()}


def _outputs(
    plan: Plan, trained: Trained, state: MagnetState, batch: Batch, inputs: dict[str, Array]
) -> dict[str, Outputs]:
    """Run the networks. Each device takes a share of the games."""

    def swapped(tree: Any) -> Any:
        return jax.tree.map(lambda x: x.swapaxes(0, 1), tree)

    def of_games(games: Any) -> dict[str, Outputs]:
        batch, inputs = swapped(games)
        policies = forward_pass(plan, _policies(trained), batch)
        magnets = forward_pass(plan, {role: state.roles[role].magnet for role in trained}, batch)
        found = {}
        for role, (_, critic) in trained.items():
            rows = *policies[role], magnets[role][0], critic(as_decisions(inputs[role]))
            found[role] = Outputs(*(x.reshape(*inputs[role].shape[:3], *x.shape[1:]) for x in rows))
        return found

    return devices.joined(of_games, swapped((batch, inputs)), axes=1)


def _moved(
    network: Network, kept: Companions, gradient: Any, settings: dict[str, Any]
) -> tuple[Network, Companions]:
    """Take the gradient step, and let the magnet and the average follow."""
    trained, limits = (network, kept.critic), (settings["learning_rate"], _MAX_GRADIENT_NORM)
    (network, critic), optimiser = soap.descend(trained, gradient, kept.optimiser, *limits)
    network = held_back(trained[0], network, settings.get("freedom", 1.0))

    def following(old: Network, updates: Array) -> Network:
        new, arrays = eqx.filter((network, old), eqx.is_inexact_array)
        rate = 1 / jnp.maximum(updates, 1)
        return eqx.combine(optax.tree.add_scale(arrays, rate, optax.tree.sub(new, arrays)), old)

    magnet = following(kept.magnet, settings["least_lag"] + settings["lag"] * optimiser.steps)
    average = following(kept.average, settings["averaging"] * optimiser.steps)
    return network, Companions(critic, magnet, average, optimiser, kept.others)


_DESCRIPTION = Description(
    {
        "magnet/entropy": Metric("Entropy", "How varied the policy's moves are, in nats.", "from_zero"),
        "magnet/kl": Metric("KL from the magnet", "How far the policy is from its own past.", "from_zero"),
        "magnet/barrier": Metric(
            "Barrier",
            "The KL of uniform play from the policy, which grows as moves are given up.",
            "from_zero",
        ),
        "magnet/critic": Metric(
            "Critic's loss", "The squared error of action values, where a usual payoff is 1.", "from_zero"
        ),
        "magnet/value": Metric(
            "Value loss", "The squared error of a value that sees no more than the seat does.", "from_zero"
        ),
    },
    {
        "cycling": "Raise magnet.pull and magnet.barrier, or train for longer.",
        "forgetting": "Raise magnet.barrier.",
        "no_progress": "Lower magnet.pull, or widen network.hidden.",
    },
    self_play_only=True,
)

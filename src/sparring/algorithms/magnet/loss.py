"""The policy's loss is −Σ π(a) q(a) + m KL(π ‖ ρ) + b KL(uniform ‖ π) − e H(π), and the critic's a square.

The magnet ρ follows the policy slowly, which damps the cycles of self-play without moving the equilibrium
(Sokota et al. 2023). The third term is a log barrier. Unlike the entropy H, it pulls as hard on the rarest
action.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sparring.algorithms.algorithm import Losses, Plan
from sparring.algorithms.magnet.returns import Payoffs, surprises
from sparring.algorithms.minibatches import Samples
from sparring.playing.lanes import as_decisions, to_lanes, to_seats
from sparring.playing.rollout import Trajectory
from sparring.policies.distributions import Branch

stop = jax.lax.stop_gradient

_CRITIC_WEIGHT = 0.25
_VALUE_WEIGHT = 0.002
"""The policy's own value head serves truncations and its users, and must hardly disturb the trunk."""
_SHORT_GAME = 2
"""The weights m, b and e are those for so many decisions of a seat in a game."""


class Outputs(NamedTuple):
    """These are the networks' outputs for the lanes of one role."""

    logits: Float[Array, "... A"]
    value: Float[Array, "..."]
    magnet_logits: Float[Array, "... A"]
    action_values: Float[Array, "... A"]


def loss(
    plan: Plan,
    settings: dict[str, Any],
    payoffs: Payoffs,
    steps: Trajectory,
    carried: Float[Array, "G S"],
    samples: dict[str, Samples],
    outputs: dict[str, Outputs],
) -> tuple[Array, tuple[Losses, Float[Array, "G S"]]]:
    """Sum the roles' losses. Also give their terms, and the luck that the open decisions have met."""
    spec, rows = plan.spec, jax.tree.map(as_decisions, (samples, outputs))
    valued = {role: _Valued.of(rows[0][role], rows[1][role]) for role in samples}

    def by_seat(of_role: dict[str, Array]) -> Array:
        lanes = {role: stop(each).reshape(samples[role].own.shape) for role, each in of_role.items()}
        return to_seats(spec, lanes, 2)

    value = by_seat({role: each.value for role, each in valued.items()})
    luck = by_seat({role: each.chosen - each.value for role, each in valued.items()})
    surprise, luck = surprises(steps, value, luck, carried, payoffs, settings)
    # In a longer game each decision matters less, and the same weights would outweigh its advantages.
    share, total = jnp.minimum(_SHORT_GAME / payoffs.length, 1), jnp.zeros(())
    losses: Losses = {}
    for role, each in valued.items():
        terms = each.terms(as_decisions(to_lanes(spec, role, steps.acting, surprise)), payoffs.unit)
        total += share * (settings["pull"] * terms["kl"] + settings["barrier"] * terms["barrier"])
        total -= share * settings["entropy"] * terms["entropy"]
        total += _CRITIC_WEIGHT * terms["critic"] + _VALUE_WEIGHT * terms["value"] - terms.pop("gain")
        losses |= {plan.metric(f"magnet/{name}", role): term for name, term in terms.items()}
    return total, (losses, luck)


class _Valued(NamedTuple):
    """These are one role's decisions in rows, with the policy and the critic's values."""

    samples: Samples
    outputs: Outputs
    policy: Branch
    value: Float[Array, "N"]
    """This is Σ π(a) Q(h, a), with a gradient for the policy."""
    chosen: Float[Array, "N"]
    """This is Q(h, a) of the action that was played, with a gradient for the critic."""

    @classmethod
    def of(cls, samples: Samples, outputs: Outputs) -> "_Valued":
        made, values = samples.decisions, outputs.action_values
        policy = Branch.masked(outputs.logits, made.legal)
        chosen = (jax.nn.one_hot(made.action, values.shape[1]) * values).sum(axis=1)
        return cls(
            samples, outputs, policy, (policy.weight * stop(values)).sum(axis=1) / policy.total, chosen
        )

    def terms(self, surprise: Float[Array, "N"], unit: Array) -> Losses:
        """Give the terms of the loss, each as a mean over the counted decisions."""
        made, counted, policy = self.samples.decisions, self.samples.counted, self.policy
        magnet = Branch.masked(self.outputs.magnet_logits, made.legal)
        ratio = jnp.exp(jnp.where(counted, policy.log_probability_of(made.action) - made.log_probability, 0))
        apart = (policy.weight * (policy.log_weight - magnet.log_weight)).sum(axis=1) / policy.total
        choices = jnp.maximum(made.legal.sum(axis=1), 1)
        terms = {
            # The critic gives every action a gradient, and the surprise corrects it for the one played.
            "gain": self.value + ratio * surprise,
            "kl": apart + jnp.log(magnet.total / policy.total),
            "barrier": jnp.log(policy.total / choices) - policy.log_weight.sum(axis=1) / choices,
            "critic": (stop(self.chosen + surprise) - self.chosen) ** 2,
            "value": (self.outputs.value / unit - stop(self.value)) ** 2,
            "entropy": policy.entropy(),
        }
        count = jnp.maximum(counted.sum(), 1)
        return {name: jnp.where(counted, term, 0.0).sum() / count for name, term in terms.items()}

"""One decision of a policy, from a native observation to actions: the function that is exported."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from sparring.games import spaces
from sparring.games.spec import GameSpec, Role
from sparring.kernels import plain
from sparring.kernels.operations import ACTIVATIONS, plain_jax
from sparring.policies.distributions import Branch, distribution
from sparring.policies.export.graph import Graph, Tensor
from sparring.policies.export.tracing import trace
from sparring.policies.layers import Conv
from sparring.policies.network import Network

_MASKED_LOGIT = -1e8
_SMALLEST_UNIFORM = 1e-20


class Inputs(NamedTuple):
    """A decision depends on these inputs. Whatever the policy does not need is None."""

    parts: list[Any]
    """A value for each leaf of the observation space."""
    seat: Any
    legal: Any
    memory: Any


def decide(graph: Graph, spec: GameSpec, role: Role, network: Network, inputs: Inputs) -> dict[str, Any]:
    """Add a decision to the graph.

    The results have the names of a plain export's outputs, and the actions among them are not yet native.
    """
    network = jax.tree.map(_with_real_convolution, network, is_leaf=lambda layer: isinstance(layer, Conv))
    uniform = _noise(graph, "RandomUniformLike", role.layout.mask_size)
    normal = _noise(graph, "RandomNormalLike", role.layout.continuous)
    with plain_jax():
        return trace(graph, partial(_decision, spec, role, network), inputs, uniform, normal)


def _noise(graph: Graph, operator: str, size: int) -> Tensor | None:
    return graph.apply(operator, [graph.rows(np.zeros(size))], (size,)) if size else None


def _decision(
    spec: GameSpec, role: Role, network: Network, inputs: Inputs, uniform: Array | None, normal: Array | None
) -> dict[str, Array]:
    # A tuple of the leaves has the same encoding as the nested space.
    leaves = spaces.Tuple(tuple(spaces.leaves(role.observation)))
    encoded = spaces.flatten(leaves, inputs.parts, np.dtype("float32"), jnp)
    if spec.append_seat:
        encoded = jnp.concatenate([encoded, jnp.arange(spec.num_seats) == inputs.seat.reshape(())])
    nothing = jnp.zeros((1, 0))
    legal, memory, uniform, normal = (
        nothing if x is None else x.reshape(1, -1) for x in (inputs.legal, inputs.memory, uniform, normal)
    )
    logits, memory = network(encoded[None], memory, nothing)
    layout, branches, gaussian = distribution(role.layout, logits, legal > 0)
    gumbel = -jnp.log(-jnp.log(jnp.clip(uniform, _SMALLEST_UNIFORM, 1 - 2**-24)))
    sampled = layout.join(list(map(_best, branches, layout.by_branch(gumbel))), gaussian.draw(normal), jnp)
    greedy = layout.join(list(map(_best, branches)), gaussian.mean, jnp)
    results = {"action": layout.scale(sampled, jnp), "greedy_action": layout.scale(greedy, jnp)}
    if branches:
        results["probabilities"] = jnp.concatenate([branch.probability for branch in branches], axis=1)
    if layout.continuous:
        shape = (1, layout.continuous) if layout.nested else (1, *layout.shape)
        results["mean"] = gaussian.mean.reshape(shape)
        results["deviation"] = jnp.exp(gaussian.log_deviation).reshape(shape)
    if network.memory_size:
        results["next_memory"] = memory
    return {name: rows[0] for name, rows in results.items()}


def _best(branch: Branch, gumbel: Float[Array, "1 n"] | None = None) -> Int[Array, "1"]:
    """Return the likeliest choice or, with Gumbel noise, a sample. Opset 9 has no cumulative sum."""
    scores = jnp.where(branch.legal, branch.log_probability, _MASKED_LOGIT)
    return (scores if gumbel is None else scores + gumbel).argmax(axis=1)


def _with_real_convolution(layer: Any) -> Any:
    """Shifted slices suit training on a CPU, but a runtime does better with its own convolution."""
    return partial(_convolve, layer) if isinstance(layer, Conv) else layer


def _convolve(layer: Conv, images: plain.Images, activation: str | None = None) -> plain.Images:
    return ACTIVATIONS[activation](plain.standard(images, layer.weights, layer.dense.bias, *layer.kernel[1:]))

"""One decision of a policy, from a native observation to actions: the function that is exported."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sparring.games import spaces
from sparring.games.spec import GameSpec, Role
from sparring.policies.distributions import Categorical, Gaussian, distribution, for_game
from sparring.policies.export.graph import Graph, Tensor
from sparring.policies.export.tracing import trace
from sparring.policies.layers import Conv
from sparring.policies.network import Network

_MASKED_LOGIT = -1e8
_SMALLEST_UNIFORM = 1e-20


class Question(NamedTuple):
    """What a decision depends on. Whatever the policy does not need is None."""

    parts: list[Any]
    """A value for each leaf of the observation space."""
    seat: Any
    legal: Any
    memory: Any


def decide(graph: Graph, spec: GameSpec, role: Role, network: Network, question: Question) -> dict[str, Any]:
    """Add a decision to the graph. The results have the names of a plain export's outputs."""
    network = jax.tree.map(_with_real_convolution, network, is_leaf=lambda layer: isinstance(layer, Conv))
    return trace(graph, partial(_decision, spec, role, network), question, _noise(graph, role.action))


def _noise(graph: Graph, space: spaces.ActionSpace) -> Tensor:
    operator = "RandomNormalLike" if isinstance(space, spaces.Box) else "RandomUniformLike"
    return graph.apply(operator, [graph.rows(np.zeros(space.size))], (space.size,))


def _decision(
    spec: GameSpec, role: Role, network: Network, question: Question, noise: Array
) -> dict[str, Array]:
    # A tuple of the leaves has the same encoding as the nested space.
    leaves = spaces.Tuple(tuple(spaces.leaves(role.observation)))
    encoded = spaces.flatten(leaves, question.parts, np.dtype("float32"), jnp)
    if spec.append_seat:
        encoded = jnp.concatenate([encoded, jnp.arange(spec.num_seats) == question.seat.reshape(())])
    nothing = jnp.zeros((1, 0))
    legal, memory = (nothing if x is None else x.reshape(1, -1) for x in (question.legal, question.memory))
    logits, memory = network(encoded[None], memory, nothing)
    choices = distribution(role.action, logits, legal > 0)
    if isinstance(choices, Gaussian):
        results = _continuous(role.action, choices, noise[None])
    else:
        results = _discrete(role.action, choices, noise[None])
    if network.memory_size:
        results["next_memory"] = memory
    return {name: rows[0] for name, rows in results.items()}


def _continuous(
    space: spaces.ActionSpace, choices: Gaussian, normal: Float[Array, "1 n"]
) -> dict[str, Array]:
    rows = (choices.mean, jnp.exp(choices.log_deviation), normal)
    mean, deviation, normal = (row.reshape(1, *choices.shape) for row in rows)
    action, greedy = for_game(space, mean + deviation * normal), for_game(space, mean)
    return {"mean": mean, "deviation": deviation, "action": action, "greedy_action": greedy}


def _discrete(
    space: spaces.ActionSpace, choices: Categorical, uniform: Float[Array, "1 A"]
) -> dict[str, Array]:
    """Samples as argmax(log p - log(-log u)), since opset 9 has no cumulative sum."""
    logits = [jnp.where(branch.legal, branch.log_probability, _MASKED_LOGIT) for branch in choices.branches]
    gumbel = -jnp.log(-jnp.log(jnp.clip(uniform, _SMALLEST_UNIFORM, 1 - 2**-24)))
    noises = jnp.split(gumbel, np.cumsum([branch.shape[1] for branch in logits])[:-1], axis=1)

    def best(scores: list[Array]) -> Array:
        return jnp.stack([branch.argmax(axis=1) for branch in scores], axis=1).reshape(1, *choices.shape)

    return {
        "probabilities": jnp.concatenate([branch.probability for branch in choices.branches], axis=1),
        "action": best([branch + noise for branch, noise in zip(logits, noises, strict=True)]),
        "greedy_action": best(logits),
    }


def _with_real_convolution(layer: Any) -> Any:
    """`Conv`'s shifted slices suit training; a runtime does better with its own convolution."""
    return partial(_convolve, layer) if isinstance(layer, Conv) else layer


def _convolve(layer: Conv, x: Float[Array, "N height width inputs"]) -> Float[Array, "N _ _ outputs"]:
    side, stride, margin = layer.kernel
    kernel = layer.dense.weight.reshape(side, side, x.shape[3], -1)
    strides, padding, axes = (stride,) * 2, ((margin, margin),) * 2, ("NHWC", "HWIO", "NHWC")
    features = jax.lax.conv_general_dilated(x, kernel, strides, padding, dimension_numbers=axes)
    return features + layer.dense.bias[None, None, None]

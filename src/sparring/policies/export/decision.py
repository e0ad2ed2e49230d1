"""One decision of a policy, from native observations to actions, is the function that is exported.

It has a row for each seat that it decides for, which is one except in a team's file.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.kernels import plain
from sparring.kernels.operations import ACTIVATIONS, plain_jax
from sparring.policies.distributions import Branch, distribution
from sparring.policies.export.graph import Graph, Tensor
from sparring.policies.export.layout import Inputs
from sparring.policies.export.members import Members
from sparring.policies.export.tracing import trace
from sparring.policies.files import Header
from sparring.policies.layers import Conv
from sparring.policies.messages import default_graph, deliver, hearing
from sparring.policies.network import Network, Networks
from sparring.policies.neural import Policy
from sparring.policies.values import value_of

_MASKED_LOGIT = -1e8
_SMALLEST_UNIFORM, _LARGEST_UNIFORM = 1e-20, 1 - 2**-24

Results = dict[str, Any]
"""A role's results have the names of a plain export's outputs, with `logits` too. Actions are not native."""


class Shared(NamedTuple):
    """These inputs are of the whole game, and not of a seat. Whatever the file does not take is None."""

    acting: Any
    """With this the decision is a team's, whose arrays have an axis for the role's seats."""
    hears: Any
    global_state: Any


def decide(
    graph: Graph, policy: Policy, inputs: dict[str, Inputs], shared: Shared, value: bool
) -> dict[str, Results]:
    """Add a decision of the roles in `inputs` to the graph, with their `value` if it is asked for."""
    spec, members = policy.game, Members.of(policy.header, inputs)
    networks = jax.tree.map(_with_real_convolution, policy.members, is_leaf=lambda x: isinstance(x, Conv))
    rows = {role: 1 if shared.acting is None else len(spec.seats_of(role)) for role in inputs}
    layouts = [(spec.role(role).layout, count) for role, count in rows.items()]
    uniform = [count * layout.mask_size for layout, count in layouts] + [members.draws * spec.num_teams]
    normal = [count * layout.continuous for layout, count in layouts]
    *for_choices, for_members = _noise(graph, "RandomUniformLike", uniform)
    by_role = zip(rows, for_choices, _noise(graph, "RandomNormalLike", normal), strict=True)
    noise = {role: drawn for role, *drawn in by_role}
    decision = _Decision(policy.header, networks, members, rows, value)
    with plain_jax():
        return trace(graph, decision, inputs, shared, noise, for_members)


@dataclass(frozen=True)
class _Decision:
    header: Header
    networks: tuple[Networks, ...]
    members: Members
    rows: dict[str, int]
    value: bool

    def __call__(
        self, inputs: dict[str, Inputs], shared: Shared, noise: dict[str, Any], uniform: Any
    ) -> dict[str, Results]:
        spec, width, (acting, hears, global_state) = self.header.game, self.header.network.memory, shared
        seats = {role: self._seats(role, each.seat) for role, each in inputs.items()}
        memory = {role: _as_rows(each.memory, self.rows[role]) for role, each in inputs.items()}
        member = self.members.in_play(seats, memory, None if uniform is None else _clipped(uniform))
        encoded = {role: self._encoded(role, each.parts, seats[role]) for role, each in inputs.items()}
        perceived = {
            role: self._by_member(role, member[role], partial(Network.perceive, observation=encoded[role]))
            for role in inputs
        }
        inbox, results = self._inboxes(perceived, seats, acting, hears), {}
        for role, rows in self.rows.items():
            seen = encoded[role], perceived[role], memory[role][:, :width], inbox[role], global_state
            found = self._by_member(role, member[role], partial(self._outputs, *seen))
            if acting is not None and width:
                acts = (seats[role] @ acting)[:, None] > 0
                found["next_memory"] = jnp.where(acts, found["next_memory"], memory[role][:, :width])
            if self.members.draws:
                found["next_memory"] = jnp.hstack([found["next_memory"], member[role][:, None]])
            layout, legal = spec.role(role).layout, inputs[role].legal
            mask = jnp.ones((rows, layout.mask_size), bool) if legal is None else _as_rows(legal, rows) > 0
            found |= _actions(layout, found["logits"], mask, *(_as_rows(x, rows) for x in noise[role]))
            results[role] = {name: x[0] if acting is None else x for name, x in found.items() if x.size}
        return results

    def _seats(self, role: str, seat: Any) -> Float[Array, "N S"]:
        """Give each row's seat, one-hot. A policy that is not told its seat plays all of a role's alike."""
        spec = self.header.game
        numbers = np.array(spec.seats_of(role)[: self.rows[role]]) if seat is None else seat
        return (numbers.reshape(-1, 1) == jnp.arange(spec.num_seats)[None]).astype(jnp.float32)

    def _encoded(self, role: str, parts: list[Array], seats: Float[Array, "N S"]) -> Float[Array, "N D"]:
        # A tuple of the leaves has the same encoding as the nested space.
        leaves = spaces.Tuple(tuple(spaces.leaves(self.header.game.role(role).observation)))
        flatten = partial(spaces.flatten, leaves, dtype=np.dtype("float32"), xp=jnp)
        encoded = jax.vmap(flatten)([part.reshape(len(seats), -1) for part in parts])
        return jnp.hstack([encoded, seats]) if self.header.game.append_seat else encoded

    def _by_member(self, role: str, member: Float[Array, "N"], function: Callable[[Network], Any]) -> Any:
        """Run every member that may play the role, and keep the results of each row's own."""

        def choose(so_far: Any, index: int) -> Any:
            def pick(new: Array, old: Array) -> Array:
                return jnp.where((member == index + 1).reshape(-1, *[1] * (new.ndim - 1)), new, old)

            return jax.tree.map(pick, function(self.networks[index][role]), so_far)

        first, *others = self.members.by_role[role]
        return reduce(choose, others, function(self.networks[first][role]))

    def _inboxes(self, said: dict[str, Array], seats: dict[str, Array], acting: Any, hears: Any) -> Any:
        if not (channel := self.header.network.messages):
            return {role: jnp.zeros((rows, 0)) for role, rows in self.rows.items()}
        messages = reduce(jnp.add, (seats[role].T @ said[role] for role in said))
        sending = (acting > 0) & (jnp.vstack(list(seats.values())).sum(axis=0) > 0)
        graph = default_graph(self.header.game.teams, [channel]) if hears is None else hears[None] > 0
        inbox = deliver(channel, hearing(sending[None], graph), messages[None])[0]
        return {role: seats[role] @ inbox for role in said}

    def _outputs(
        self, encoded: Array, perceived: Array, memory: Array, inbox: Array, state: Any, network: Network
    ) -> Any:
        features, memory = network.features(perceived, memory, inbox)
        if not self.value:
            return {"logits": network.logits(features, memory), "next_memory": memory}
        logits, output = network.heads(features, memory, encoded, _as_rows(state, 1))
        return {"logits": logits, "next_memory": memory, "value": value_of(self.header, output, jnp)}


def _noise(graph: Graph, operator: str, sizes: list[int]) -> list[Tensor | None]:
    """Draw random numbers of one kind by a single node, and share them out."""
    if not (total := sum(sizes)):
        return [None] * len(sizes)
    drawn = graph.apply(operator, [graph.rows(np.zeros(total))], (total,))
    ends = zip(sizes, accumulate(sizes), strict=True)
    return [graph.take(drawn, np.arange(end - size, end)) if size else None for size, end in ends]


def _actions(
    layout: ActionLayout,
    logits: Float[Array, "N _"],
    legal: Bool[Array, "N A"],
    uniform: Float[Array, "N A"],
    normal: Float[Array, "N C"],
) -> dict[str, Array]:
    _, branches, gaussian = distribution(layout, logits, legal)
    gumbel = -jnp.log(-jnp.log(_clipped(uniform)))
    sampled = layout.join(list(map(_best, branches, layout.by_branch(gumbel))), gaussian.draw(normal), jnp)
    greedy = layout.join(list(map(_best, branches)), gaussian.mean, jnp)
    results = {"action": layout.scale(sampled, jnp), "greedy_action": layout.scale(greedy, jnp)}
    if branches:
        results["probabilities"] = jnp.concatenate([branch.probability for branch in branches], axis=1)
    if layout.continuous:
        shape = (len(logits), layout.continuous) if layout.nested else (len(logits), *layout.shape)
        results["mean"] = gaussian.mean.reshape(shape)
        results["deviation"] = jnp.exp(gaussian.log_deviation).reshape(shape)
    return results


def _best(branch: Branch, gumbel: Float[Array, "N n"] | None = None) -> Int[Array, "N"]:
    """Return the likeliest choice or, with Gumbel noise, a sample. Opset 9 has no cumulative sum."""
    scores = jnp.where(branch.legal, branch.log_probability, _MASKED_LOGIT)
    return (scores if gumbel is None else scores + gumbel).argmax(axis=1)


def _clipped(uniform: Array) -> Array:
    return jnp.clip(uniform, _SMALLEST_UNIFORM, _LARGEST_UNIFORM)


def _as_rows(values: Array | None, rows: int) -> Float[Array, "N _"]:
    return jnp.zeros((rows, 0)) if values is None else values.reshape(rows, -1)


def _with_real_convolution(layer: Any) -> Any:
    """Shifted slices suit training on a CPU, but a runtime does better with its own convolution."""
    return partial(_convolve, layer) if isinstance(layer, Conv) else layer


def _convolve(layer: Conv, images: plain.Images, activation: str | None = None) -> plain.Images:
    return ACTIVATIONS[activation](plain.standard(images, layer.weights, layer.dense.bias, *layer.kernel[1:]))

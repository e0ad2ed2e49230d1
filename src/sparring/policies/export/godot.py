"""This layout is the one that the Godot RL Agents plugin loads."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.adapters.masks import MASK_KEY
from sparring.policies.export.graph import Graph, Tensor
from sparring.policies.export.layout import Arrays, Inputs, Signature
from sparring.policies.export.tracing import trace

_STATE = "state_ins"
_FORBIDDEN = 1e8


@dataclass(frozen=True)
class Godot:
    """The plugin feeds each key of `get_obs()` to the input of that name, and chooses actions from `output`.

    It knows nothing of masks. So the mask is an input that a game may leave out, or add as one more key.
    """

    signature: Signature

    def add_inputs(self, graph: Graph) -> Inputs:
        if problem := self._problem():
            raise InputError(f"This policy cannot be exported for Godot, whose plugin {problem}")
        parts = [graph.input(key, (int(np.prod(leaf.shape)),), "float32") for key, leaf in self._sensors()]
        seat = graph.input("seat", (1,), "float32") if self.signature.takes_seat else None
        graph.input(_STATE, (), "float32")
        if masks := self.signature.role.layout.mask_size:
            graph.optional_input(MASK_KEY, np.ones(masks))
        return Inputs(parts, seat, None, None)

    def add_outputs(self, graph: Graph, results: dict[str, Tensor]) -> dict[str, Any]:
        layout, pieces = self.signature.role.layout, []
        if masks := layout.mask_size:
            penalty = trace(
                graph, lambda legal: (legal - 1) * _FORBIDDEN, Tensor(MASK_KEY, (masks,), (masks,))
            )
            pieces.append(
                graph.apply("Add", [graph.take(results["logits"], np.arange(masks)), penalty], (masks,))
            )
        if count := layout.continuous:
            pieces.append(graph.take(results["greedy_action"], len(layout.branches) + np.arange(count)))
            pieces.append(graph.apply("Log", [results["deviation"].reshape((count,))], (count,)))
        joined = graph.apply("Concat", pieces, (masks + 2 * count,), axis=1)
        graph.output("output", graph.take(joined, self._order()), "float32")
        graph.output("state_outs", Tensor(_STATE, (), ()), "float32")
        if "value" in results:
            graph.output("value", results["value"], "float32")
        return {"action_space": self._action_space(), "optional": [MASK_KEY] * bool(masks)}

    def feed(self, inputs: Inputs) -> Arrays:
        sensed = {key: part for (key, _), part in zip(self._sensors(), inputs.parts, strict=True)}
        return {"seat": inputs.seat, _STATE: np.ones(len(inputs.legal)), MASK_KEY: inputs.legal} | sensed

    def read(self, outputs: Arrays, legal: np.ndarray, random: np.random.Generator | None) -> tuple[Any, Any]:
        """As in the plugin, a continuous value is always its mean."""
        layout, joined = self.signature.role.layout, outputs["output"][:, np.argsort(self._order())]
        logits = joined[:, : layout.mask_size] + (random.gumbel(size=legal.shape) if random else 0)
        choices = [branch.argmax(axis=1) for branch in layout.by_branch(logits)]
        return layout.join(choices, joined[:, layout.mask_size : layout.size]), None

    def _problem(self) -> str | None:
        keys = [key for key, _ in self._sensors()] + ["seat"] * self.signature.takes_seat
        ports = [*keys, _STATE, MASK_KEY, "output", "state_outs"]
        if self.signature.memory:
            return (
                "keeps nothing between decisions. Train with network.memory 0, "
                "and export one member of a mixture, as RUN@N."
            )
        if (np.abs(self.signature.role.layout.bounds) > 1).any():
            return f"clips continuous actions to [-1, 1]. Those of {self.signature.spec.name} go further."
        for key, leaf in self._sensors():
            if "2d" in key and leaf.dtype == "uint8":
                return f"gives the camera {key} as text, which it cannot feed to a model."
            if ports.count(key) > 1:
                return f"needs the name {key}, which is also a part of the observation."
        return None

    def _sensors(self) -> list[tuple[str, spaces.Leaf]]:
        """Give each part of the observation with its key, which for a whole one is the plugin's default."""
        paths = spaces.paths(self.signature.role.observation)
        return [(".".join(map(str, path)) or "obs", leaf) for path, leaf in paths]

    def _action_space(self) -> list[dict[str, Any]]:
        """Give the values of `get_action_space()`, in order. Each branch has a key of its own."""
        keys = []
        for _, leaf, _ in self.signature.role.layout.parts:
            if isinstance(leaf, spaces.Box):
                keys.append({"size": leaf.size, "action_type": "continuous"})
            else:
                keys += [{"size": size, "action_type": "discrete"} for size in leaf.branches]
        return keys

    def _order(self) -> np.ndarray:
        """Give the place of each number of `output` among all logits, then means, then log deviations."""
        layout = self.signature.role.layout
        branches = pairwise(accumulate(layout.branches, initial=0))
        order: list[int] = []
        for _, leaf, columns in layout.parts:
            if isinstance(leaf, spaces.Box):
                means = np.array(columns) - len(layout.branches) + layout.mask_size
                order += [*means, *(means + layout.continuous)]
            else:
                order += [place for _ in leaf.branches for place in range(*next(branches))]
        return np.array(order)

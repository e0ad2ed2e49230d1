"""This layout has the tensor names and the constants of Unity's ML-Agents."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.policies.export.graph import Graph, Shape, Tensor
from sparring.policies.export.layout import Arrays, Inputs, Signature
from sparring.policies.export.plain import part_names
from sparring.policies.export.tracing import trace
from sparring.policies.network import holds_pixels

_ML_AGENTS_VERSION = 3
_MOST_COLOURS = 4
_PUNCTUATION_FIRST = str.maketrans(" _-.", "\1\2\3\4")


@dataclass(frozen=True)
class Unity:
    """Each part of the observation is a sensor, and so is the seat. They have a plain export's names."""

    signature: Signature

    def sensors(self) -> dict[str, str]:
        """Return the sensor that feeds each input.

        Unity numbers an agent's sensors in the order of their names, and checks only their shapes. A game
        that runs in Unity has them in that order already, even where they have no names.
        """
        names, from_unity = list(self._leaves()), self.signature.spec.name.startswith("unity:")
        return _numbered(names if from_unity else sorted(names, key=_collated))

    def scale(self, leaf: spaces.Leaf) -> int:
        """Return what a sensor's values are multiplied by, since a camera's pixels run from 0 to 1."""
        return 255 if len(leaf.shape) == 3 and holds_pixels(leaf) else 1

    def has_channels_last(self, leaf: spaces.Leaf) -> bool:
        """Return whether a part is an image whose axes are moved, since Unity gives the channels first."""
        return isinstance(leaf, spaces.Box) and len(leaf.shape) == 3 and leaf.channels_first is False

    def add_inputs(self, graph: Graph) -> Inputs:
        leaves, sensed = self._leaves(), {}
        for port, name in self.sensors().items():
            sensor = graph.input(port, self._shape(leaves[name]), "float32")
            sensed[name] = trace(graph, partial(self._as_in_the_game, leaves[name]), sensor)
        masks, memory = self.signature.role.layout.mask_size, self.signature.memory
        return Inputs(
            [sensed[name] for name in part_names(self.signature.role)],
            sensed.get("seat"),
            graph.input("action_masks", (masks,), "float32") if masks else None,
            graph.input("recurrent_in", (1, memory), "float32") if memory else None,
        )

    def add_outputs(self, graph: Graph, results: dict[str, Tensor]) -> dict[str, Any]:
        """ML-Agents lays actions out as we do, but with one port for the branches and one for the rest."""
        layout, memory = self.signature.role.layout, self.signature.memory
        graph.constant_output("version_number", np.array([_ML_AGENTS_VERSION]))
        graph.constant_output("memory_size", np.array([memory]))
        choices, values = np.split(np.arange(layout.width), [len(layout.branches)])
        for kind, columns, dtype, sizes in (
            ("continuous", values, "float32", layout.continuous),
            ("discrete", choices, "int64", layout.branches),
        ):
            if len(columns):
                graph.output(f"{kind}_actions", graph.take(results["action"], columns), dtype)
                graph.constant_output(f"{kind}_action_output_shape", np.array([sizes]))
                greedy = graph.take(results["greedy_action"], columns)
                graph.output(f"deterministic_{kind}_actions", greedy, dtype)
        if memory:
            graph.output("recurrent_out", results["next_memory"].reshape((1, memory)), "float32")
        if "value" in results:
            graph.output("value_estimate", results["value"].reshape((1,)), "float32")
        return {"sensors": self.sensors()}

    def feed(self, inputs: Inputs) -> Arrays:
        values = dict(zip(part_names(self.signature.role), inputs.parts, strict=True), seat=inputs.seat)
        leaves, fed = self._leaves(), {"action_masks": inputs.legal, "recurrent_in": inputs.memory}
        for port, name in self.sensors().items():
            value = values[name] / self.scale(leaves[name])
            fed[port] = np.moveaxis(value, -1, 1) if self.has_channels_last(leaves[name]) else value
        return fed

    def read(self, outputs: Arrays, legal: np.ndarray, random: np.random.Generator | None) -> tuple[Any, Any]:
        layout, manner = self.signature.role.layout, "" if random else "deterministic_"
        ports = [f"{manner}{kind}_actions" for kind in ("discrete", "continuous")]
        actions = np.hstack([outputs[port] for port in ports if port in outputs]).astype(layout.dtype)
        memory = outputs["recurrent_out"][:, 0] if self.signature.memory else None
        return actions.reshape(len(legal), *layout.shape), memory

    def _leaves(self) -> dict[str, spaces.Leaf]:
        spec, role = self.signature.spec, self.signature.role
        leaves = dict(zip(part_names(role), spaces.leaves(role.observation), strict=True))
        return leaves | ({"seat": spaces.Discrete(spec.num_seats)} if self.signature.takes_seat else {})

    def _shape(self, leaf: spaces.Leaf) -> Shape:
        if self.has_channels_last(leaf):
            return (leaf.shape[2], *leaf.shape[:2])
        return leaf.shape if 1 <= len(leaf.shape) <= 3 else (int(np.prod(leaf.shape)),)

    def _as_in_the_game(self, leaf: spaces.Leaf, sensed: Any) -> Any:
        value = sensed.transpose(1, 2, 0) if self.has_channels_last(leaf) else sensed
        return value if self.scale(leaf) == 1 else value * self.scale(leaf)


class FirstUnity(Unity):
    """Release 0.1.0 numbered the sensors in the order of the observation, and took pixels from 0 to 255."""

    def sensors(self) -> dict[str, str]:
        return _numbered(list(self._leaves()))

    def scale(self, leaf: spaces.Leaf) -> int:
        return 1

    def has_channels_last(self, leaf: spaces.Leaf) -> bool:
        """Where the channel axis is unknown, that release took a short first axis, or else the last."""
        if isinstance(leaf, spaces.Box) and leaf.channels_first is None:
            return leaf.shape[0] > _MOST_COLOURS or leaf.shape[0] >= min(leaf.shape[1:])
        return super().has_channels_last(leaf)


def _numbered(names: list[str]) -> dict[str, str]:
    return {f"obs_{index}": name for index, name in enumerate(names)}


def _collated(name: str) -> tuple[str, str]:
    """Sort as .NET's invariant culture does: punctuation, digits and letters, whose case only breaks ties."""
    return name.lower().translate(_PUNCTUATION_FIRST), name.swapcase()

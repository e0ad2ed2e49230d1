"""The plain layout takes the game's own observations and gives its own actions, with a port for each part."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.games import spaces
from sparring.games.spec import Role
from sparring.policies.export.graph import Graph, Shape, Tensor
from sparring.policies.export.layout import Arrays, Inputs, Signature

_ACTIONS = ("action", "greedy_action")
_OUTPUTS = ("probabilities", "mean", "deviation", *_ACTIONS, "next_memory", "value")
_RESERVED = frozenset({"legal", "seat", "memory", *_OUTPUTS}) - {"value"}


@dataclass(frozen=True)
class Plain:
    """In a team's file, each role's ports have a `prefix`, and an axis for its `seats`."""

    signature: Signature
    prefix: str = ""
    seats: Shape = ()

    def add_inputs(self, graph: Graph) -> Inputs:
        role, memory, masks = self.signature.role, self.signature.memory, self.signature.role.layout.mask_size

        def add(name: str, shape: Shape, dtype: str) -> Tensor:
            return graph.input(self.prefix + name, (*self.seats, *shape), dtype)

        named = zip(part_names(role), spaces.leaves(role.observation), strict=True)
        parts = [
            add(name, leaf.shape, leaf.dtype if isinstance(leaf, spaces.Box) else "int64")
            for name, leaf in named
        ]
        legal = add("legal", (masks,), "bool") if masks else None
        seat = add("seat", (), "int64") if self.signature.takes_seat else None
        return Inputs(parts, seat, legal, add("memory", (memory,), "float32") if memory else None)

    def add_outputs(self, graph: Graph, results: dict[str, Tensor]) -> dict[str, Any]:
        taken = part_names(self.signature.role)
        for name in filter(results.__contains__, _OUTPUTS):
            if name in _ACTIONS:
                self._add_native(graph, name, results[name])
            else:  # Release 0.1.0 let a part of the observation be called `value`, so that name may be taken.
                graph.output(self.prefix + "policy." * (name in taken) + name, results[name], "float32")
        return {}

    def feed(self, inputs: Inputs) -> Arrays:
        others = {name: getattr(inputs, name) for name in ("legal", "seat", "memory")}
        values = others | dict(zip(part_names(self.signature.role), inputs.parts, strict=True))
        return {self.prefix + name: value for name, value in values.items()}

    def read(self, outputs: Arrays, legal: np.ndarray, random: np.random.Generator | None) -> tuple[Any, Any]:
        layout, rows = self.signature.role.layout, legal.shape[:-1]
        actions = np.zeros((*rows, layout.width), layout.dtype)
        for path, leaf, columns in layout.parts:
            part = outputs[self.prefix + _dotted("action" if random else "greedy_action", path)]
            actions[..., columns] = part.reshape(*rows, -1) - np.array(getattr(leaf, "starts", 0))
        return actions.reshape(*rows, *layout.shape), outputs.get(f"{self.prefix}next_memory")

    def _add_native(self, graph: Graph, name: str, action: Tensor) -> None:
        layout = self.signature.role.layout
        places = np.arange(action.size).reshape(*self.seats, layout.width)
        for path, leaf, columns in layout.parts:
            value, dtype = graph.take(action, places[..., columns]), "float32"
            if not isinstance(leaf, spaces.Box):
                value, dtype = graph.apply("Add", [value, np.array(leaf.starts)], value.shape), "int64"
            graph.output(self.prefix + _dotted(name, path), value.reshape((*self.seats, *leaf.shape)), dtype)


def part_names(role: Role) -> list[str]:
    """Return dotted paths, under `observation` unless that is a dict whose keys name no other port."""
    space = role.observation
    taken = _RESERVED | {_dotted(name, part.path) for name in _ACTIONS for part in role.layout.parts}
    paths = [_dotted("observation", path) for path, _ in spaces.paths(space)]
    bare = [path.removeprefix("observation.") for path in paths]
    return bare if isinstance(space, spaces.Dict) and all(bare) and taken.isdisjoint(bare) else paths


def _dotted(name: str, path: spaces.Path) -> str:
    return ".".join(map(str, (name, *path)))

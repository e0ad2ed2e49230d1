"""The names, shapes and types of a file's inputs and outputs: plain, or those of Unity's ML-Agents."""

import numpy as np

from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.spec import GameSpec, Role
from sparring.policies.export.decision import Inputs, decide
from sparring.policies.export.graph import Graph, Tensor
from sparring.policies.export.tracing import trace
from sparring.policies.network import Network, holds_pixels

_ACTIONS = ("action", "greedy_action")
_OUTPUTS = ("probabilities", "mean", "deviation", *_ACTIONS, "next_memory")
_RESERVED = frozenset({"legal", "seat", "memory", *_OUTPUTS})
_ML_AGENTS_VERSION = 3
_PUNCTUATION_FIRST = str.maketrans(" _-.", "\1\2\3\4")


def build_plain(graph: Graph, spec: GameSpec, role: Role, network: Network) -> None:
    """Build a graph that takes native observations and gives native actions, with a port for each part."""
    named = zip(_part_names(role), spaces.leaves(role.observation), strict=True)
    parts = [
        graph.input(name, leaf.shape, leaf.dtype if isinstance(leaf, spaces.Box) else "int64")
        for name, leaf in named
    ]
    masks, width = role.layout.mask_size, network.memory_size
    legal = graph.input("legal", (masks,), "bool") if masks else None
    seat = graph.input("seat", (), "int64") if spec.append_seat else None
    memory = graph.input("memory", (width,), "float32") if width else None
    results = decide(graph, spec, role, network, Inputs(parts, seat, legal, memory))
    for name in sorted(results, key=_OUTPUTS.index):
        if name in _ACTIONS:
            _native_outputs(graph, name, role.layout, results[name])
        else:
            graph.output(name, results[name], "float32")


def build_unity(graph: Graph, spec: GameSpec, role: Role, network: Network) -> None:
    """Build a graph with an input for each of the `unity_sensors`, and ML-Agents' other ports."""
    leaves = dict(zip(_part_names(role), spaces.leaves(role.observation), strict=True))
    sensed = {
        sensor: _sensor(graph, port, leaves.get(sensor, spaces.Discrete(spec.num_seats)))
        for port, sensor in unity_sensors(spec, role).items()
    }
    parts, seat = [sensed[name] for name in leaves], sensed.get("seat")
    masks, width = role.layout.mask_size, network.memory_size
    legal = graph.input("action_masks", (masks,), "float32") if masks else None
    memory = graph.input("recurrent_in", (1, width), "float32") if width else None
    results = decide(graph, spec, role, network, Inputs(parts, seat, legal, memory))
    graph.constant_output("version_number", np.array([_ML_AGENTS_VERSION]))
    graph.constant_output("memory_size", np.array([width]))
    _unity_actions(graph, role.layout, results["action"], results["greedy_action"])
    if width:
        graph.output("recurrent_out", results["next_memory"].reshape((1, width)), "float32")


def unity_sensors(spec: GameSpec, role: Role) -> dict[str, str]:
    """Return the sensor that feeds each input. Sensors have the names of a plain export's inputs.

    Unity numbers an agent's sensors in the order of their names, and checks only their shapes.
    """
    names = _part_names(role) + ["seat"] * spec.append_seat
    return {f"obs_{index}": name for index, name in enumerate(sorted(names, key=_collated))}


def _collated(name: str) -> tuple[str, str]:
    """Sort as .NET's invariant culture does: punctuation, digits and letters, whose case only breaks ties."""
    return name.lower().translate(_PUNCTUATION_FIRST), name.swapcase()


def _native_outputs(graph: Graph, name: str, layout: ActionLayout, action: Tensor) -> None:
    for path, leaf, columns in layout.parts:
        value, dtype = graph.take(action, np.array(columns)), "float32"
        if not isinstance(leaf, spaces.Box):
            value, dtype = graph.apply("Add", [value, np.array(leaf.starts)], value.shape), "int64"
        graph.output(_dotted(name, path), value.reshape(leaf.shape), dtype)


def _unity_actions(graph: Graph, layout: ActionLayout, sampled: Tensor, greedy: Tensor) -> None:
    """ML-Agents lays actions out as we do, but with one port for the branches and one for the rest."""
    choices, values = np.split(np.arange(layout.width), [len(layout.branches)])
    for kind, columns, dtype, sizes in (
        ("continuous", values, "float32", layout.continuous),
        ("discrete", choices, "int64", layout.branches),
    ):
        if len(columns):
            graph.output(f"{kind}_actions", graph.take(sampled, columns), dtype)
            graph.constant_output(f"{kind}_action_output_shape", np.array([sizes]))
            graph.output(f"deterministic_{kind}_actions", graph.take(greedy, columns), dtype)


def _sensor(graph: Graph, name: str, leaf: spaces.Leaf) -> Tensor:
    """Add an input as Unity fills it: images are channel-first, and a camera's pixels run from 0 to 1."""
    shape = leaf.shape
    if not isinstance(leaf, spaces.Box) or len(shape) != 3:
        return graph.input(name, shape if 1 <= len(shape) <= 3 else (int(np.prod(shape)),), "float32")
    if leaf.channels_first is not False:
        image = graph.input(name, shape, "float32")
    else:
        planes = graph.input(name, (shape[2], *shape[:2]), "float32")
        image = trace(graph, lambda each: each.transpose(1, 2, 0), planes)
    return trace(graph, lambda pixels: pixels * 255, image) if holds_pixels(leaf) else image


def _part_names(role: Role) -> list[str]:
    """Return dotted paths, under `observation` unless that is a dict whose keys name no other port."""
    space = role.observation
    taken = _RESERVED | {_dotted(name, part.path) for name in _ACTIONS for part in role.layout.parts}
    paths = [_dotted("observation", path) for path, _ in spaces.paths(space)]
    bare = [path.removeprefix("observation.") for path in paths]
    return bare if isinstance(space, spaces.Dict) and all(bare) and taken.isdisjoint(bare) else paths


def _dotted(name: str, path: spaces.Path) -> str:
    return ".".join(map(str, (name, *path)))

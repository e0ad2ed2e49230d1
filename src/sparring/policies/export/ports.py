"""The names, shapes and types of a file's inputs and outputs: plain, or those of Unity's ML-Agents."""

from collections.abc import Iterator

import numpy as np

from sparring.games import spaces
from sparring.games.spec import GameSpec, Role
from sparring.policies.export.decision import Question, decide
from sparring.policies.export.graph import Graph, Shape, Tensor
from sparring.policies.export.tracing import trace
from sparring.policies.network import Network, holds_pixels

_OUTPUTS = ("probabilities", "mean", "deviation", "action", "greedy_action", "next_memory")
_RESERVED = frozenset({"legal", "seat", "memory", *_OUTPUTS})
_ML_AGENTS_VERSION = 3
_PUNCTUATION_FIRST = str.maketrans(" _-.", "\1\2\3\4")


def build_plain(graph: Graph, spec: GameSpec, role: Role, network: Network) -> None:
    """Native observations in, and actions as the game takes them out."""
    named = zip(_part_names(role.observation), spaces.leaves(role.observation), strict=True)
    parts = [graph.input(name, *_native_layout(leaf)) for name, leaf in named]
    masks, width = spaces.mask_size(role.action), network.memory_size
    legal = graph.input("legal", (masks,), "bool") if masks else None
    seat = graph.input("seat", (), "int64") if spec.append_seat else None
    memory = graph.input("memory", (width,), "float32") if width else None
    results = decide(graph, spec, role, network, Question(parts, seat, legal, memory))
    start = role.action.start if isinstance(role.action, spaces.Discrete) else 0
    for name in sorted(results, key=_OUTPUTS.index):
        value, is_index = results[name], masks and name.endswith("action")
        if is_index and start:
            value = graph.apply("Add", [value, np.array(start)], value.shape)
        graph.output(name, value, "int64" if is_index else "float32")


def build_unity(graph: Graph, spec: GameSpec, role: Role, network: Network) -> None:
    """An input for each of the `unity_sensors`, and ML-Agents' own for the mask and the memory."""
    leaves = dict(zip(_part_names(role.observation), spaces.leaves(role.observation), strict=True))
    sensed = {
        sensor: _sensor(graph, port, leaves.get(sensor, spaces.Discrete(spec.num_seats)))
        for port, sensor in unity_sensors(spec, role).items()
    }
    parts, seat = [sensed[name] for name in leaves], sensed.get("seat")
    masks, width = spaces.mask_size(role.action), network.memory_size
    legal = graph.input("action_masks", (masks,), "float32") if masks else None
    memory = graph.input("recurrent_in", (1, width), "float32") if width else None
    results = decide(graph, spec, role, network, Question(parts, seat, legal, memory))
    graph.constant_output("version_number", np.array([_ML_AGENTS_VERSION]))
    graph.constant_output("memory_size", np.array([width]))
    _unity_actions(graph, role.action, results["action"], results["greedy_action"])
    if width:
        graph.output("recurrent_out", results["next_memory"].reshape((1, width)), "float32")


def unity_sensors(spec: GameSpec, role: Role) -> dict[str, str]:
    """The sensor that feeds each input. Sensors have the names of a plain export's inputs.

    Unity numbers an agent's sensors in the order of their names, and checks only their shapes.
    """
    names = _part_names(role.observation) + ["seat"] * spec.append_seat
    return {f"obs_{index}": name for index, name in enumerate(sorted(names, key=_collated))}


def _collated(name: str) -> tuple[str, str]:
    """.NET's invariant order: punctuation, digits and then letters, in which case only breaks ties."""
    return name.lower().translate(_PUNCTUATION_FIRST), name.swapcase()


def _unity_actions(graph: Graph, space: spaces.ActionSpace, sampled: Tensor, greedy: Tensor) -> None:
    if isinstance(space, spaces.Box):
        kind, dtype, sizes = "continuous", "float32", np.array([space.size])
    else:
        kind, dtype, sizes = "discrete", "int64", np.array([space.branches])
    graph.output(f"{kind}_actions", sampled.reshape([sampled.size]), dtype)
    graph.constant_output(f"{kind}_action_output_shape", sizes)
    graph.output(f"deterministic_{kind}_actions", greedy.reshape([greedy.size]), dtype)


def _sensor(graph: Graph, name: str, leaf: spaces.Leaf) -> Tensor:
    """An input as Unity fills it. Its images are channel-first, and a camera's pixels run from 0 to 1."""
    shape, _ = _native_layout(leaf)
    if not isinstance(leaf, spaces.Box) or len(shape) != 3:
        return graph.input(name, shape if 1 <= len(shape) <= 3 else (int(np.prod(shape)),), "float32")
    if leaf.channels_first is not False:
        image = graph.input(name, shape, "float32")
    else:
        planes = graph.input(name, (shape[2], *shape[:2]), "float32")
        image = trace(graph, lambda each: each.transpose(1, 2, 0), planes)
    return trace(graph, lambda pixels: pixels * 255, image) if holds_pixels(leaf) else image


def _native_layout(leaf: spaces.Leaf) -> tuple[Shape, str]:
    if isinstance(leaf, spaces.Box):
        return leaf.shape, leaf.dtype
    return (() if isinstance(leaf, spaces.Discrete) else (len(leaf.branches),)), "int64"


def _part_names(space: spaces.Space) -> list[str]:
    """Dotted paths, under `observation` unless the space is a dict whose keys can stand alone."""
    paths = list(_paths(space, "observation"))
    bare = [path.removeprefix("observation.") for path in paths]
    return bare if isinstance(space, spaces.Dict) and all(bare) and _RESERVED.isdisjoint(bare) else paths


def _paths(space: spaces.Space, path: str) -> Iterator[str]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path
        return
    for key, part in space.parts.items() if isinstance(space, spaces.Dict) else enumerate(space.parts):
        yield from _paths(part, f"{path}.{key}")

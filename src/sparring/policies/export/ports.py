"""The names, shapes and types of a file's inputs and outputs: plain, or those of Unity's ML-Agents."""

from collections.abc import Iterator

import numpy as np

from sparring.games import spaces
from sparring.games.spec import GameSpec, Role
from sparring.policies.export.decision import Question, decide
from sparring.policies.export.graph import Graph, Shape, Tensor
from sparring.policies.export.tracing import trace
from sparring.policies.network import Network

_OUTPUTS = ("probabilities", "mean", "deviation", "action", "greedy_action", "next_memory")
_RESERVED = frozenset({"legal", "seat", "memory", *_OUTPUTS})
_ML_AGENTS_VERSION = 3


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
    """A sensor for each part of the observation, and a last one for the seat if it is appended."""
    parts = [_sensor(graph, f"obs_{i}", leaf) for i, leaf in enumerate(spaces.leaves(role.observation))]
    masks, width = spaces.mask_size(role.action), network.memory_size
    seat = graph.input(f"obs_{len(parts)}", (1,), "float32") if spec.append_seat else None
    legal = graph.input("action_masks", (masks,), "float32") if masks else None
    memory = graph.input("recurrent_in", (1, width), "float32") if width else None
    results = decide(graph, spec, role, network, Question(parts, seat, legal, memory))
    graph.constant_output("version_number", np.array([_ML_AGENTS_VERSION]))
    graph.constant_output("memory_size", np.array([width]))
    _unity_actions(graph, role.action, results["action"], results["greedy_action"])
    if width:
        graph.output("recurrent_out", results["next_memory"].reshape((1, width)), "float32")


def _unity_actions(graph: Graph, space: spaces.ActionSpace, sampled: Tensor, greedy: Tensor) -> None:
    if isinstance(space, spaces.Box):
        kind, dtype, sizes = "continuous", "float32", np.array([space.size])
    else:
        kind, dtype, sizes = "discrete", "int64", np.array([space.branches])
    graph.output(f"{kind}_actions", sampled.reshape([sampled.size]), dtype)
    graph.constant_output(f"{kind}_action_output_shape", sizes)
    graph.output(f"deterministic_{kind}_actions", greedy.reshape([greedy.size]), dtype)


def _sensor(graph: Graph, name: str, leaf: spaces.Leaf) -> Tensor:
    shape, _ = _native_layout(leaf)
    if isinstance(leaf, spaces.Box) and len(shape) == 3 and not leaf.channels_first:
        image = graph.input(name, (shape[2], *shape[:2]), "float32")
        return trace(graph, lambda planes: planes.transpose(1, 2, 0), image)
    return graph.input(name, shape if 1 <= len(shape) <= 3 else (int(np.prod(shape)),), "float32")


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

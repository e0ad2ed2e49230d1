"""JAX's primitives that move, reduce or contract axes, as ONNX operators.

A rule takes the graph, the jaxpr's equation and its operands, of which at least one is a `Tensor`.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.lax import GatherScatterMode

from sparring.policies.export.graph import Graph, Shape, Tensor, Value


class UnsupportedError(Exception):
    """A primitive, or one use of it, has no translation. The message names it."""


def _reshape(graph: Graph, equation: Any, x: Tensor) -> Value:
    order = equation.params.get("dimensions") if equation.primitive.name == "reshape" else None
    return (x if order is None else _permuted(graph, x, order)).reshape(_shape(equation))


def _convert(graph: Graph, equation: Any, x: Tensor) -> Value:
    old, new = equation.invars[0].aval.dtype, equation.params["new_dtype"]
    if new == np.bool_:
        return graph.cast(graph.cast(x, "bool"), "float32")
    if jnp.issubdtype(old, jnp.floating) and jnp.issubdtype(new, jnp.integer):
        return graph.cast(graph.cast(x, "int32"), "float32")
    if jnp.issubdtype(new, jnp.complexfloating) or (jnp.issubdtype(new, jnp.floating) and new.itemsize < 4):
        raise UnsupportedError(f"numbers of type {new}")
    return x


def _transpose(graph: Graph, equation: Any, x: Tensor) -> Value:
    return _permuted(graph, x, equation.params["permutation"])


def _move(graph: Graph, equation: Any, x: Value, *indices: Value) -> list[Value]:
    """Translate a primitive that only picks elements, by running it on their numbers to see which."""
    if not isinstance(x, Tensor) or any(isinstance(index, Tensor) for index in indices):
        raise UnsupportedError(f"{equation.primitive.name} at indices that depend on the observation")
    params = equation.params | ({"fill_value": -1} if "fill_value" in equation.params else {})
    picked = equation.primitive.bind(_numbered(x), *indices, **params)
    results = [np.asarray(each) for each in (picked if equation.primitive.multiple_results else [picked])]
    if any((each < 0).any() for each in results):
        raise UnsupportedError(f"{equation.primitive.name} out of bounds")
    return [graph.take(x, each) if each.size else each for each in results]


def _gather(graph: Graph, equation: Any, x: Value, indices: Value) -> Value | list[Value]:
    """Of the indices that depend on the observation, only those that pick whole rows of weights will do."""
    if isinstance(x, np.ndarray) and isinstance(indices, Tensor) and _picks_rows(equation, x, indices):
        return graph.look_up(x, indices.reshape([indices.size])).reshape(_shape(equation))
    return _move(graph, equation, x, indices)


def _picks_rows(equation: Any, table: np.ndarray, indices: Tensor) -> bool:
    """Say whether a gather is `table[indices]`, and clips the indices that are out of bounds."""
    axes, params = equation.params["dimension_numbers"], equation.params
    return (
        axes.offset_dims == tuple(range(len(indices.shape) - 1, len(_shape(equation))))
        and axes.collapsed_slice_dims == axes.start_index_map == (0,)
        and params["slice_sizes"][1:] == table.shape[1:]
        and params["mode"] in (GatherScatterMode.CLIP, GatherScatterMode.PROMISE_IN_BOUNDS)
    )


def _pad(graph: Graph, equation: Any, x: Value, padding: Value) -> Value:
    indices = equation.primitive.bind(_numbered(x), np.int32(x.size), **equation.params)
    return graph.take(_joined(graph, [x.reshape([x.size]), padding.reshape([1])], 0), np.asarray(indices))


def _concatenate(graph: Graph, equation: Any, *parts: Value) -> Value:
    axis = equation.params["axis" if equation.primitive.name == "stack" else "dimension"]
    shape = _shape(equation)
    outer = math.prod(shape[:axis])
    lead = (outer,) if outer > 1 else ()
    blocks = [part.reshape((*lead, part.size // outer)) for part in parts if part.size]
    return _joined(graph, blocks, len(lead)).reshape(shape)


def _reduce(operator: str, graph: Graph, equation: Any, x: Tensor) -> Value:
    axes = sorted(equation.params["axes"])
    if not axes:
        return x
    start = next((axis for axis in range(axes[0]) if x.shape[axis] > 1), axes[0])
    kept = tuple(1 if axis in axes else length for axis, length in enumerate(x.shape))[start:]
    x, axes = x.reshape(x.shape[start:]), [axis - start + 1 for axis in axes]
    if operator.startswith("Arg"):
        return graph.cast(graph.apply(operator, [x], kept, axis=axes[0]), "float32").reshape(_shape(equation))
    return graph.apply(operator, [x], kept, axes=axes).reshape(_shape(equation))


def _pool(operator: str, neutral: float, graph: Graph, equation: Any, x: Tensor) -> Value:
    """Lay each window's elements side by side, and reduce them."""
    params = equation.params
    if {*params["base_dilation"], *params["window_dilation"]} != {1}:
        raise UnsupportedError(f"{equation.primitive.name} with dilation")
    padded = np.pad(_numbered(x), params["padding"], constant_values=x.size)
    windows = np.lib.stride_tricks.sliding_window_view(padded, params["window_dimensions"])
    windows = windows[tuple(slice(None, None, stride) for stride in params["window_strides"])]
    count = math.prod(_shape(equation))
    elements = _joined(graph, [x.reshape([x.size]), np.array([neutral])], 0)
    gathered = graph.take(elements, windows.reshape(count, -1))
    return graph.apply(operator, [gathered], (count, 1), axes=[2]).reshape(_shape(equation))


def _dot(graph: Graph, equation: Any, left: Value, right: Value) -> Value:
    """Arrange the operands as stacks of matrices, with the weights on the right."""
    summed, stacked = equation.params["dimension_numbers"]
    if isinstance(left, Tensor):
        return _product(graph, left, right, summed, stacked).reshape(_shape(equation))
    swapped = _product(graph, right, left, summed[::-1], stacked[::-1])
    return _permuted(graph, swapped, (0, 2, 1)).reshape(_shape(equation))


def _product(graph: Graph, left: Value, right: Value, summed: Any, stacked: Any) -> Value:
    left = _matrices(graph, left, stacked[0], summed[0])
    right = _permuted(graph, _matrices(graph, right, stacked[1], summed[1]), (0, 2, 1))
    shape = (*left.shape[:2], right.shape[2])
    if shape[0] > 1 or isinstance(right, Tensor):
        return graph.apply("MatMul", [left, right], shape)
    # A plain matrix product, in which the left operand's rows join the batch.
    return graph.apply("MatMul", [left.reshape(left.shape[2:]), right[0]], shape[2:]).reshape(shape)


def _matrices(graph: Graph, x: Value, stacked: Sequence[int], summed: Sequence[int]) -> Value:
    """Arrange the axes as [stacked, free, summed]."""
    groups = (stacked, [axis for axis in range(len(x.shape)) if axis not in (*stacked, *summed)], summed)
    lengths = [math.prod(x.shape[axis] for axis in group) for group in groups]
    return _permuted(graph, x, [axis for group in groups for axis in group]).reshape(lengths)


def _convolve(graph: Graph, equation: Any, x: Value, kernel: Value) -> Value:
    params = equation.params
    if isinstance(kernel, Tensor) or {*params["lhs_dilation"], params["batch_group_count"]} != {1}:
        raise UnsupportedError("a transposed convolution, or one whose kernel depends on the observation")
    image_axes, kernel_axes, result_axes = params["dimension_numbers"]
    images, shape = _permuted(graph, x, image_axes), tuple(_shape(equation)[axis] for axis in result_axes)
    result = graph.apply(
        "Conv",
        [images.reshape(images.shape[1:]), kernel.transpose(kernel_axes)],
        shape[1:],
        kernel_shape=[kernel.shape[axis] for axis in kernel_axes[2:]],
        strides=params["window_strides"],
        pads=[int(pair[side]) for side in (0, 1) for pair in params["padding"]],
        dilations=params["rhs_dilation"],
        group=params["feature_group_count"],
    )
    return _permuted(graph, result.reshape(shape), np.argsort(result_axes).tolist())


def _permuted(graph: Graph, x: Value, order: Sequence[int]) -> Value:
    if not isinstance(x, Tensor):
        return x.transpose(order)
    moved = [axis for axis in order if x.shape[axis] > 1]
    kept, shape = sorted(moved), [x.shape[axis] for axis in order]
    if moved == kept:
        return x.reshape(shape)
    squeezed = x.reshape([x.shape[axis] for axis in kept])
    permutation = [0, *(1 + kept.index(axis) for axis in moved)]
    result = graph.apply("Transpose", [squeezed], tuple(x.shape[axis] for axis in moved), perm=permutation)
    return result.reshape(shape)


def _joined(graph: Graph, parts: Sequence[Value], axis: int) -> Tensor:
    """Concatenate along the last axis, whose number is `axis`."""
    tensors = [graph.rows(part) for part in parts]
    shape = (*parts[0].shape[:axis], sum(part.shape[axis] for part in parts))
    return tensors[0] if len(parts) == 1 else graph.apply("Concat", tensors, shape, axis=axis + 1)


def _numbered(x: Value) -> np.ndarray:
    return np.arange(x.size, dtype=np.int32).reshape(x.shape)


def _shape(equation: Any) -> Shape:
    return equation.outvars[0].aval.shape


_MOVES = ("broadcast_in_dim", "dynamic_slice", "rev", "slice", "split", "tile", "unstack")

RULES: dict[str, Callable[..., Value | list[Value]]] = {
    **dict.fromkeys(("copy", "reshape", "squeeze", "stop_gradient"), _reshape),
    **dict.fromkeys(_MOVES, _move),
    "argmax": partial(_reduce, "ArgMax"),
    "argmin": partial(_reduce, "ArgMin"),
    "concatenate": _concatenate,
    "conv_general_dilated": _convolve,
    "convert_element_type": _convert,
    "dot_general": _dot,
    "gather": _gather,
    "pad": _pad,
    "reduce_and": partial(_reduce, "ReduceMin"),
    "reduce_max": partial(_reduce, "ReduceMax"),
    "reduce_min": partial(_reduce, "ReduceMin"),
    "reduce_or": partial(_reduce, "ReduceMax"),
    "reduce_prod": partial(_reduce, "ReduceProd"),
    "reduce_sum": partial(_reduce, "ReduceSum"),
    "reduce_window_max": partial(_pool, "ReduceMax", -np.inf),
    "reduce_window_sum": partial(_pool, "ReduceSum", 0.0),
    "stack": _concatenate,
    "transpose": _transpose,
}

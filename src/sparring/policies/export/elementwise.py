"""JAX's elementwise primitives as ONNX operators, on floats. True is 1 and false is 0."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from sparring.policies.export.graph import Graph, Shape, Tensor, Value

_OPERATORS = {
    "abs": "Abs", "add": "Add", "atan": "Atan", "ceil": "Ceil", "cos": "Cos", "div": "Div", "erf": "Erf",
    "exp": "Exp", "floor": "Floor", "log": "Log", "logistic": "Sigmoid", "max": "Max", "min": "Min",
    "mul": "Mul", "neg": "Neg", "pow": "Pow", "sign": "Sign", "sin": "Sin", "sqrt": "Sqrt", "sub": "Sub",
    "tanh": "Tanh",
}  # fmt: skip

# What opset 9 lacks, in terms of what it has. `op(OPERATOR, *operands)` adds a node.
_FORMULAS: dict[str, Callable[..., Tensor]] = {
    "and": lambda op, x, y: op("Mul", x, y),
    "clamp": lambda op, low, x, high: op("Min", op("Max", x, low), high),
    "eq": lambda op, x, y: op("Sub", 1, _FORMULAS["ne"](op, x, y)),
    "erfc": lambda op, x: op("Sub", 1, op("Erf", x)),
    "expm1": lambda op, x: op("Sub", op("Exp", x), 1),
    "ge": lambda op, x, y: op("Sub", 1, op("Less", x, y)),
    "gt": lambda op, x, y: op("Greater", x, y),
    "is_finite": lambda op, x: op("Less", op("Abs", x), np.inf),
    "le": lambda op, x, y: op("Sub", 1, op("Greater", x, y)),
    "log1p": lambda op, x: op("Log", op("Add", x, 1)),
    "lt": lambda op, x, y: op("Less", x, y),
    "ne": lambda op, x, y: op("Add", op("Less", x, y), op("Greater", x, y)),
    "not": lambda op, x: op("Sub", 1, x),
    "or": lambda op, x, y: op("Max", x, y),
    "rsqrt": lambda op, x: op("Reciprocal", op("Sqrt", x)),
    "select_n": lambda op, which, if_false, if_true: op("Where", which, if_true, if_false),
    "square": lambda op, x: op("Mul", x, x),
}

PRIMITIVES = frozenset({*_OPERATORS, *_FORMULAS, "integer_pow"})


def supports(equation: Any) -> bool:
    """Return whether floats can stand in for the operands of this use of one of `PRIMITIVES`."""
    name, first = equation.primitive.name, equation.invars[0].aval.dtype
    if name in ("and", "or", "not", "select_n"):
        return first == np.bool_
    return name != "div" or jnp.issubdtype(first, jnp.floating)


def translate(graph: Graph, equation: Any, *operands: Value) -> Tensor:
    name, shape = equation.primitive.name, equation.outvars[0].aval.shape

    def op(operator: str, *values: Any) -> Tensor:
        return _node(graph, operator, [v if isinstance(v, Tensor) else np.asarray(v) for v in values], shape)

    if name == "integer_pow":
        return op("Pow", *operands, equation.params["y"])
    if name == "max" and not isinstance(operands[1], Tensor) and operands[1].size == 1 and operands[1] == 0:
        return op("Relu", operands[0])
    return op(_OPERATORS[name], *operands) if name in _OPERATORS else _FORMULAS[name](op, *operands)


def _node(graph: Graph, operator: str, operands: list[Value], shape: Shape) -> Tensor:
    """Apply an operator to operands that are scalars or have the rank of `shape`, as JAX's do."""
    full = [value.reshape(value.shape or (1,) * len(shape)) for value in operands]
    result_shape = np.broadcast_shapes(*(value.shape for value in full))
    # Leading axes of length 1 are dropped, so that a network's [1, width] becomes [batch, width].
    start = next((axis for axis, length in enumerate(result_shape) if length > 1), max(len(shape) - 1, 0))
    trimmed = [value.reshape(value.shape[start:]) for value in full]
    if operator == "Where":
        trimmed[0] = graph.cast(graph.rows(trimmed[0]), "bool")
    result = graph.apply(operator, trimmed, result_shape[start:])
    if operator in ("Less", "Greater"):
        result = graph.cast(result, "float32")
    return result.reshape(result_shape)

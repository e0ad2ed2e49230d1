"""A JAX function of one row becomes ONNX nodes for a batch, by a walk over its jaxpr."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sparring.policies.export import elementwise, structural
from sparring.policies.export.graph import Graph, Tensor, Value

_CALLS = {
    "checkpoint": "jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "jit": "jaxpr",
    "remat2": "jaxpr",
}
"""Primitives that wrap another jaxpr, and the parameter that holds it."""


def trace(graph: Graph, function: Callable[..., Any], *arguments: Any) -> Any:
    """Add `function(*arguments)` to the graph. Arguments and result are pytrees of tensors."""
    rows = jax.tree.map(lambda tensor: jax.ShapeDtypeStruct(tensor.shape, jnp.float32), arguments)
    program, result = jax.make_jaxpr(function, return_shape=True)(*rows)
    return jax.tree.unflatten(jax.tree.structure(result), _walk(graph, program, jax.tree.leaves(arguments)))


def _walk(graph: Graph, program: Any, arguments: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(program, "jaxpr", program), getattr(program, "consts", ())
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(_known, constants), *arguments], strict=True))

    def read(atom: Any) -> Value:
        return np.asarray(atom.val, atom.aval.dtype) if hasattr(atom, "val") else values[atom]

    for equation in jaxpr.eqns:
        results = _step(graph, equation, [read(atom) for atom in equation.invars])
        values.update(zip(equation.outvars, results if isinstance(results, list) else [results], strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _step(graph: Graph, equation: Any, operands: list[Value]) -> Value | list[Value]:
    name, results = equation.primitive.name, [variable.aval for variable in equation.outvars]
    if name in _CALLS:
        return _walk(graph, equation.params[_CALLS[name]], operands)
    if not any(result.size for result in results):
        return [np.zeros(result.shape, result.dtype) for result in results]
    if not any(isinstance(operand, Tensor) for operand in operands):
        folded = equation.primitive.bind(*operands, **equation.params)
        return [_known(each) for each in jax.tree.leaves(folded)]
    if name in structural.RULES:
        return structural.RULES[name](graph, equation, *operands)
    if name not in elementwise.PRIMITIVES:
        raise structural.UnsupportedError(f"the JAX primitive '{name}'")
    if not elementwise.supports(equation):
        raise structural.UnsupportedError(f"the JAX primitive '{name}' on integers")
    return elementwise.translate(graph, equation, *operands)


def _known(constant: Any) -> Any:
    is_key = hasattr(constant, "dtype") and jnp.issubdtype(constant.dtype, jax.dtypes.prng_key)
    return constant if is_key else np.asarray(constant)

"""The C++ convolution becomes a JAX function with a gradient."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from sparring.kernels import library
from sparring.kernels.plain import Bias, Images, Weights

Operands = tuple[Images, Weights, Bias]
_NONE = np.zeros(0, np.float32)  # XLA has no optional arrays, so an empty one stands for none.


class Options(NamedTuple):
    """These are the parts of a call that are fixed when it is compiled."""

    stride: int
    padding: int
    relu: bool
    instructions: str


@eqx.filter_custom_vjp
def convolve(operands: Operands, options: Options) -> Images:
    """Convolve float32 images, add the bias, and apply a ReLU if the options ask for one."""
    images, weights, bias = operands
    sides = ((each + 2 * options.padding - len(weights)) // options.stride + 1 for each in images.shape[1:3])
    result = jax.ShapeDtypeStruct((len(images), *sides, len(bias)), jnp.float32)
    return _call("forward", options, result, operands, relu=options.relu)


@convolve.def_fwd
def _forward(_: Any, operands: Operands, options: Options) -> tuple[Images, Images | None]:
    result = convolve.fn(operands, options)
    return result, result if options.relu else None


@convolve.def_bwd
def _backward(
    result: Images | None, gradient: Images, perturbed: tuple[bool, ...], operands: Operands, options: Options
) -> tuple[Any, ...]:
    """Compute only the gradients that are needed, which spares a first layer that of its images."""
    images, weights, _ = operands
    needed = (perturbed[0], *[any(perturbed[1:])] * 2)
    shapes = [operand if wanted else _NONE for operand, wanted in zip(operands, needed, strict=True)]
    found = _call(
        "backward", options, shapes, (images, weights, _NONE if result is None else result, gradient)
    )
    return tuple(each if wanted else None for each, wanted in zip(found, perturbed, strict=True))


def _call(kernel: str, options: Options, results: Any, operands: tuple[Any, ...], **attributes: Any) -> Any:
    call = jax.ffi.ffi_call(library.target(kernel, options.instructions), results, vmap_method="sequential")
    return call(*operands, stride=np.int64(options.stride), padding=np.int64(options.padding), **attributes)

"""The precision of matrix products, which on a CPU shows in the program and not in its results."""

import jax
from jax.extend.core import subjaxprs

import sparring


def products(function):
    """The precisions of a function's products, in plain JAX and with the default of a recent GPU."""

    def within(jaxpr):
        own = {
            each
            for step in jaxpr.eqns
            if step.primitive.name == "dot_general"
            for each in step.params["precision"]
        }
        return own.union(*map(within, subjaxprs(jaxpr)))

    with jax.default_matmul_precision("tensorfloat32"), sparring.plain_jax():
        return within(jax.make_jaxpr(function)().jaxpr)

"""The precision of matrix products, which on a CPU shows in the program and not in its results."""

import jax
from jax.extend.core import subjaxprs


def products(function):
    """The precisions of a function's products, where the default is a recent GPU's."""

    def within(jaxpr):
        own = {
            each
            for step in jaxpr.eqns
            if step.primitive.name == "dot_general"
            for each in step.params["precision"]
        }
        return own.union(*map(within, subjaxprs(jaxpr)))

    with jax.default_matmul_precision("tensorfloat32"):
        return within(jax.make_jaxpr(function)().jaxpr)

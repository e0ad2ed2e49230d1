"""The update rules. Each maps a transition and the weights to the directions in which w and h move.

A vector has its features on the first axis. Any further axes hold samples, runs and settings, and broadcast.
"""

import functools
import operator
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

Directions = tuple[Array, Array]
Rule = Callable[..., Directions]
_MAX_UNROLLED = 24


def dot(a: Array, b: Array) -> Array:
    """Return a·b, with an axis of length 1 in place of the features. Two plain vectors give a scalar."""
    return a @ b if a.ndim == 1 else stored(contract(a, b))


def contract(a: Array, b: Array) -> Array:
    """Sum the product over the first axis. On a CPU, XLA vectorises a written-out sum, but no reduction."""
    if len(a) > _MAX_UNROLLED:
        return jnp.sum(a * b, axis=0, keepdims=True)
    terms = (lax.slice_in_dim(a, i, i + 1) * lax.slice_in_dim(b, i, i + 1) for i in range(len(a)))
    return functools.reduce(operator.add, terms)


def stored(value: Array) -> Array:
    """Make XLA compute a value once. It repeats a sum for each feature that reads it, but no division."""
    return value / lax.optimization_barrier(jnp.ones_like(value))


class Transition(NamedTuple):
    x: Array
    next_x: Array
    """The next features are 0 where the episode ends."""
    reward: Array
    gamma: Array
    """The discount is 0 where the episode ends."""
    rho: Array
    """This is the target's probability of the action over the behaviour's."""
    trace: Array
    """This is the eligibility trace z, which is ρx when λ = 0. Emphatic rules weigh it."""
    behaviour_trace: Array
    """This is the trace without importance ratios, and so x when λ = 0."""
    lambda_: Array | float = 0.0
    smoothed: Array | None = None
    """This average stands in for ρδx."""
    partner: "Transition | None" = None
    """The partner is a second, independent transition."""

    @property
    def change(self) -> Array:
        """Return x - γx'."""
        return self.x - self.gamma * self.next_x

    def delta(self, w: Array) -> Array:
        """Return the TD error δ = r + γ w·x' - w·x."""
        return self.reward - dot(w, self.change)


def td(t: Transition, w: Array, h: Array) -> Directions:
    """TD moves by δz. With an emphatic trace this is ETD(λ) (Sutton, Mahmood and White 2016)."""
    return t.delta(w) * t.trace, jnp.zeros_like(h)


def gtd2(t: Transition, w: Array, h: Array) -> Directions:
    """GTD2 moves w by ρ(h·x)x - γ(1 - λ)(h·z)x', and h by δz - (h·x)x (Sutton et al. 2009)."""
    expected = dot(h, t.x) * t.x
    return t.rho * expected - _correction(t, h), t.delta(w) * t.trace - expected


def tdc(t: Transition, w: Array, h: Array) -> Directions:
    """TDC, or GTD(λ), moves by δz - γ(1 - λ)(h·z)x' (Maei 2011). With an emphatic trace this is ETDC."""
    plain = t.delta(w) * t.trace
    return plain - _correction(t, h), plain - dot(h, t.x) * t.x


def tdrc(t: Transition, w: Array, h: Array, beta: Array) -> Directions:
    """TDRC is TDC with h drawn towards 0 (Ghiassian et al. 2020)."""
    primary, secondary = tdc(t, w, h)
    return primary, secondary - beta * h


def regularised_gtd2(t: Transition, w: Array, h: Array, beta: Array) -> Directions:
    primary, secondary = gtd2(t, w, h)
    return primary, secondary - beta * h


def tdc_plus_plus(t: Transition, w: Array, h: Array, beta: Array) -> Directions:
    """TDC++ is TDRC with the regulariser's gradient in w too."""
    primary, secondary = tdrc(t, w, h, beta)
    return primary - beta * h, secondary


def htd(t: Transition, w: Array, h: Array) -> Directions:
    """Hybrid TD(λ) has a correction that vanishes on-policy (White and White 2016)."""
    plain = t.delta(w) * t.trace
    primary = plain + dot(h, t.trace - t.behaviour_trace) * t.change
    secondary = plain - dot(h, t.behaviour_trace) * t.change
    return primary, secondary


def vtrace(t: Transition, w: Array, h: Array) -> Directions:
    """V-trace is TD with ρ clipped at 1 (Espeholt et al. 2018)."""
    return td(_clipped(t), w, h)


def vtrace_gtd2(t: Transition, w: Array, h: Array) -> Directions:
    return gtd2(_clipped(t), w, h)


def smoothed_tdc(t: Transition, w: Array, h: Array) -> Directions:
    """This is TDC with a running average in place of ρδx in the direction of w."""
    assert t.smoothed is not None
    return t.smoothed - _correction(t, h), tdc(t, w, h)[1]


def linear_kernel(t: Transition, w: Array, h: Array) -> Directions:
    """Descend the kernel loss (Feng, Li and Liu 2019), with k = x₁·x₂."""
    assert t.partner
    return _kernel_descent(dot(t.x, t.partner.x), t, t.partner, w), jnp.zeros_like(h)


def gaussian_kernel(t: Transition, w: Array, h: Array, bandwidth: Array) -> Directions:
    """Descend the kernel loss with k = exp(-|x₁ - x₂|² / bandwidth²)."""
    assert t.partner
    gap = t.x - t.partner.x
    return _kernel_descent(jnp.exp(-dot(gap, gap) / bandwidth**2), t, t.partner, w), jnp.zeros_like(h)


def lstd(t: Transition, w: Array, h: Array) -> Directions:
    """LSTD starts at the model's fixed point, and stays."""
    return jnp.zeros_like(w), jnp.zeros_like(h)


def _correction(t: Transition, h: Array) -> Array:
    return dot(h, t.trace) * (t.gamma * (1 - t.lambda_) * t.next_x)


def _clipped(t: Transition) -> Transition:
    rho = jnp.minimum(t.rho, 1)
    return t._replace(rho=rho, trace=rho * t.x)


def _kernel_descent(kernel: Array, first: Transition, second: Transition, w: Array) -> Array:
    """Return k ρ₁δ₁ ρ₂(x₂ - γx₂')."""
    return kernel * first.rho * first.delta(w) * (second.rho * second.change)


RULES: dict[str, Rule] = {
    "td": td,
    "vtrace": vtrace,
    "gtd2": gtd2,
    "tdc": tdc,
    "tdrc": tdrc,
    "regularised_gtd2": regularised_gtd2,
    "tdc++": tdc_plus_plus,
    "htd": htd,
    "vtrace_gtd2": vtrace_gtd2,
    "etd": td,
    "etdc": tdc,
    "smoothed_tdc": smoothed_tdc,
    "linear_kernel": linear_kernel,
    "gaussian_kernel": gaussian_kernel,
    "lstd": lstd,
}

"""What a rule carries from one transition to the next: eligibility traces and running averages.

Each function adds its part to the transition, and returns what to keep. A memory starts empty, and what it
lacks is 0. What is kept is already discounted, so the end of an episode clears it.
"""

from collections.abc import Callable
from functools import partial

import jax.numpy as jnp
from jax import Array

from sparring.prediction.rules import Transition, dot

Memory = dict[str, Array]
Recall = Callable[[Transition, Array, Memory], tuple[Transition, Memory]]


def nothing(t: Transition, w: Array, memory: Memory) -> tuple[Transition, Memory]:
    return t, memory


def eligibility(t: Transition, w: Array, memory: Memory) -> tuple[Transition, Memory]:
    """Keep the trace z ← ρ(γλz + x), where γ is that of the step before."""
    trace = t.rho * (memory.get("trace", 0.0) + t.x)
    behaviour_trace = memory.get("behaviour_trace", 0.0) + t.x
    decay = t.gamma * t.lambda_
    kept = {"trace": decay * trace, "behaviour_trace": decay * behaviour_trace}
    return t._replace(trace=trace, behaviour_trace=behaviour_trace), kept


def emphasis(t: Transition, w: Array, memory: Memory) -> tuple[Transition, Memory]:
    """Keep F ← ργF + 1, with the ρ and γ of the step before, and z ← ρ(γλz + (λ + (1 - λ)F)x)."""
    follow_on = memory.get("follow_on", 0.0) + jnp.ones_like(t.rho)
    trace = t.rho * (memory.get("trace", 0.0) + (t.lambda_ + (1 - t.lambda_) * follow_on) * t.x)
    kept = {"follow_on": t.rho * t.gamma * follow_on, "trace": t.gamma * t.lambda_ * trace}
    return t._replace(trace=trace), kept


def ema(t: Transition, w: Array, memory: Memory, span: int) -> tuple[Transition, Memory]:
    """Use x times an exponential average of ρδ."""
    mean, kept = _exponential(t.rho * t.delta(w), memory, span)
    return t._replace(smoothed=mean * t.x), kept


def ema_x(t: Transition, w: Array, memory: Memory, span: int) -> tuple[Transition, Memory]:
    """Use an exponential average of ρδx."""
    mean, kept = _exponential(t.delta(w) * t.trace, memory, span)
    return t._replace(smoothed=mean), kept


def buffer(t: Transition, w: Array, memory: Memory, span: int) -> tuple[Transition, Memory]:
    """Use x times the mean of the last `span` values of ρδ."""
    mean, kept = _sliding(t.rho * t.delta(w), memory, span)
    return t._replace(smoothed=mean * t.x), kept


def window(t: Transition, w: Array, memory: Memory, span: int) -> tuple[Transition, Memory]:
    """Do as `buffer` does, with each δ at the present w. δ is linear in w, so its terms' mean will do."""
    mean, kept = _sliding(t.rho * jnp.concatenate([t.reward, t.change]), memory, span)
    return t._replace(smoothed=(mean[:1] - dot(w, mean[1:])) * t.x), kept


def _exponential(sample: Array, memory: Memory, span: int) -> tuple[Array, Memory]:
    """Average exponentially. Dividing by the weight so far removes the bias towards 0 at the start."""
    total = (1 - 1 / span) * memory.get("total", 0.0) + sample
    weight = (1 - 1 / span) * memory.get("weight", jnp.zeros(())) + 1
    return total / weight, {"total": total, "weight": weight}


def _sliding(sample: Array, memory: Memory, span: int) -> tuple[Array, Memory]:
    earlier = memory.get("earlier", jnp.zeros((span, *sample.shape)))
    count = jnp.minimum(memory.get("count", jnp.zeros(())) + 1, span)
    older = jnp.broadcast_to(earlier[1:], (span - 1, *sample.shape))
    mean = (earlier[1:].sum(0) + sample) / count
    return mean, {"earlier": jnp.concatenate([older, sample[None]]), "count": count}


def choose_recall(kind: str, traced: bool, average: str | None, span: int | None) -> Recall:
    if average and span:
        return partial({"ema": ema, "ema_x": ema_x, "buffer": buffer, "window": window}[average], span=span)
    if kind in ("etd", "etdc"):
        return emphasis
    return eligibility if traced else nothing

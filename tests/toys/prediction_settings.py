"""Small prediction settings, and the user's side of the two extension points."""

import jax.numpy as jnp
import numpy as np

from sparring.prediction.model import Problem
from sparring.prediction.running import run
from sparring.prediction.settings import Prediction

WALK = {"kind": "random_walk", "features": "dependent", "left": 0.3}


def own(name):
    return f"python:{__file__}:{name}"


def setting(rule, **changes):
    return Prediction.model_validate({"problem": WALK, "rule": rule, "alpha": 0.1, "steps": 60} | changes)


def curves(settings, seeds, limits=None):
    """For each setting, its metrics as [seeds, points], however the runs came in parts."""
    parts = [[] for _ in settings]
    for part in run(settings, seeds, limits):
        parts[part.setting].append(part)
    assert all(np.concatenate([part.seeds for part in own]).tolist() == list(seeds) for own in parts)
    return [
        {name: np.concatenate([part.metrics[name] for part in own]) for name in own[0].metrics}
        for own in parts
    ]


def doubling(rng, gamma=0.9, **changes):
    """θ → 2θ of Sutton, Mahmood and White (2016), on which off-policy TD diverges. Action 1 goes right."""
    tables = {
        "features": [[1], [2]],
        "transitions": [[[1, 0, 0], [0, 1, 0]]] * 2,
        "rewards": np.zeros((2, 2, 3)),
        "behaviour": [[0.5, 0.5]] * 2,
        "target": [[0, 1]] * 2,
        "start": [1, 0],
        "initial_weights": [1],
    }
    return Problem(**tables | changes, gamma=gamma)


def random_problem(rng, states=4, features=3):
    """Each seed has other transitions, and another number of them."""
    transitions = rng.random((states, 2, states + 1)) * (rng.random((states, 2, states + 1)) < 0.6)
    transitions[:, :, -1] += 0.1
    return Problem(
        features=rng.normal(size=(states, features)) / np.sqrt(features),
        transitions=transitions / transitions.sum(-1, keepdims=True),
        rewards=rng.normal(size=transitions.shape),
        behaviour=rng.dirichlet([8, 8], states),
        target=rng.dirichlet([2, 2], states),
        start=rng.dirichlet(np.ones(states)),
        gamma=0.9,
    )


def changing(rng):
    return random_problem(rng, features=int(rng.integers(1, 9)))


def no_problem(rng):
    return {"features": [[1]]}


def my_tdrc(t, w, h, strength):
    delta = t.reward + t.gamma * w @ t.next_x - w @ t.x
    primary = t.rho * (delta * t.x - t.gamma * (h @ t.x) * t.next_x)
    return primary, (t.rho * delta - h @ t.x) * t.x - strength * h


def my_td(t, w, h):
    assert t.delta(w).shape == t.lambda_.shape == ()
    return t.delta(w) * t.trace, jnp.zeros_like(h)


def branching(t, w, h):
    return (w, h) if t.rho > 1 else (h, w)


def one_direction(t, w, h):
    return t.delta(w) * t.x

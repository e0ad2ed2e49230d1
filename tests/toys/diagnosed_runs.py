"""Tiny runs that are made to have one fault each. They share two games and one set of shapes."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp

from sparring.games.contract import Status
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec

from toys import small_runs


class Round(NamedTuple):
    time: jax.Array
    over: jax.Array
    utility: jax.Array


class Bidding(eqx.Module):
    """Both bid 0, 1 or 2, and the higher bid wins. If both bid 0 they bid again, up to a time limit."""

    head_start: float = 0.0
    """Added to the first seat's bid."""
    fee: float = 0.0
    """Taken from the reward of a seat that bids above 0."""
    spec = GameSpec.symmetric("bidding", Discrete(1), Discrete(3), turn_based=False, truncates=True)

    def reset(self, key):
        return Round(jnp.int32(0), jnp.bool(False), jnp.zeros(2))

    def step(self, state, actions, key):
        over = (actions > 0).any()
        utility = over * jnp.sign(actions[0] + self.head_start - actions[1]) * jnp.array([1.0, -1.0])
        return Round(state.time + 1, over, utility), utility - self.fee * (actions > 0)

    def status(self, state):
        return Status(jnp.ones(2, bool), state.over, state.utility, state.time >= 3)

    def observe(self, state, seat):
        return jnp.int32(0)

    def legal_actions(self, state, seat):
        return jnp.ones(3, bool)


def bidding(head_start=0.0, fee=0.0):
    return {"name": f"python:{__file__}:Bidding", "args": {"head_start": head_start, "fee": fee}}


HEALTHY = {"ppo.entropy": 0.8, "ppo.learning_rate": 3e-3, "evaluation.games": 256}
PLAIN_SELF_PLAY = {
    "matchmaker": "latest",
    "ppo.entropy": 0.05,
    "ppo.learning_rate": 1e-2,
    "evaluation.rivals": 8,
}
FAULTS = {
    "none": (bidding(), {}),
    "cycling": ("rock_paper_scissors", PLAIN_SELF_PLAY),
    "no_progress": (bidding(), {"ppo.learning_rate": 0.0}),
    "entropy_collapse": (bidding(), {"ppo.entropy": 0.0, "ppo.learning_rate": 3e-2}),
    "seat_advantage": (bidding(head_start=5.0), {}),
    "timeouts": (bidding(fee=5.0), {"ppo.entropy": 0.2, "shaping": 1.0}),
    "gate_shut": (bidding(), {"gate": {"kind": "win_rate", "rate": 0.99}}),
}
SIDE_EFFECTS = {
    "no_progress": {"few_games"},
    "seat_advantage": {"no_progress", "few_games"},
    "timeouts": {"no_progress", "few_games", "entropy_collapse"},
}
"""What else is then true of the run."""


def train(fault, out, settings=None, **options):
    game, harm = FAULTS[fault]
    return small_runs.train(game, out, 60, HEALTHY | harm | (settings or {}), **options)

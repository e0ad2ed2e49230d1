import itertools
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.exact import teams, values
from sparring.exact.enumeration import tree_of
from sparring.exact.limits import NotEnumerableError
from sparring.games.contract import Status
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec, Role, Seat
from sparring.policies import tables
from sparring.policies.files import Component, Header
from sparring.policies.network import make_networks
from sparring.policies.neural import Policy
from sparring.policies.settings import NetworkSettings


class Hand(NamedTuple):
    cards: jax.Array
    over: jax.Array
    utility: jax.Array


class Partners(eqx.Module):
    """Two against one. Each sees its own bit and makes one move, and a table pays the pair."""

    table: jax.Array
    luck: float = 0.0
    spec = GameSpec(
        "partners",
        (Seat("a", 0), Seat("b", 0), Seat("c", 1)),
        (Role("player", Discrete(2), Discrete(2)),),
        turn_based=False,
    )

    def reset(self, key):
        return Hand(jax.random.randint(key, (3,), 0, 2), jnp.bool_(False), jnp.zeros(3))

    def deals(self):
        cards = jnp.array(list(itertools.product((0, 1), repeat=3)))
        return Hand(cards, jnp.zeros(8, bool), jnp.zeros((8, 3))), jnp.full(8, 1 / 8)

    def step(self, state, actions, key):
        paid = self.table[*state.cards, *actions] + jax.random.bernoulli(key, self.luck)
        utility = paid * jnp.array([1.0, 1.0, -1.0])
        return Hand(state.cards, jnp.bool_(True), utility), utility

    def status(self, state):
        return Status(jnp.full(3, ~state.over), state.over, state.utility)

    def observe(self, state, seat):
        return state.cards[seat]

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


def partners(table, luck=0.0):
    return Partners(jnp.asarray(table, jnp.float32), jnp.float32(luck))


@pytest.mark.parametrize("seed", range(8))
def test_a_teams_best_response_is_the_best_pair_of_pure_strategies(seed):
    random = np.random.default_rng(seed)
    tree = tree_of(partners(random.normal(size=(2,) * 6)))
    profile = list(random.dirichlet([1, 1], (3, 2)))
    pure = [np.eye(2)[list(moves)] for moves in itertools.product((0, 1), repeat=2)]
    best = max(values.expected_returns(tree, [a, b, profile[2]])[0] for a in pure for b in pure)
    assert teams.best_response_value(tree, profile, 0) == pytest.approx(best)


def test_what_partners_gain_only_together_is_exploitability():
    table = np.zeros((2,) * 6)
    table[..., 1, 1, :] = 4
    tree, passive = tree_of(partners(table)), [np.eye(2)[[0, 0]]] * 3
    assert values.nash_conv(tree, passive) == 0
    assert teams.exploitability(tree, passive) == pytest.approx(2)


def test_a_team_that_is_too_large_to_solve_gets_no_exact_figure(monkeypatch):
    monkeypatch.setattr(teams, "_MOST_JOINT_SEQUENCES", 15)
    tree = tree_of(partners(np.ones((2,) * 6)))
    with pytest.raises(NotEnumerableError, match="whole team"):
        teams.exploitability(tree, values.uniform_profile(tree))


def test_a_mixture_that_partners_draw_together_is_not_taken_for_independent_play():
    game = partners(np.ones((2,) * 6))
    network = NetworkSettings(hidden=()).resolved(game.spec)
    mixture = (Component(roles=("player",), odds=(0.5, 0.5)),) * 2
    header = Header(game=game.spec, network=network, roles=("player",), mixture=mixture)
    members = (make_networks(game.spec, ("player",), network, jax.random.key(0)),) * 2
    with pytest.raises(NotEnumerableError, match="not independent"):
        tables.profile(tree_of(game), Policy("mixture", header, members))


@pytest.mark.parametrize("luck", [0.5, 0.005])
def test_chance_in_step_is_found_even_if_it_is_rare(luck):
    with pytest.raises(NotEnumerableError, match="chance events that `deals` does not list"):
        tree_of(partners(np.ones((2,) * 6), luck))

"""`policy.value`."""

import math
from dataclasses import replace

import equinox as eqx
import numpy as np
import pytest

import sparring

from toys.learning_games import Aim
from toys.untrained_policies import make_policy

BOARD = np.zeros((3, 3, 2), np.int8)


def always(output, **header):
    """A policy for tic-tac-toe whose value head has this output everywhere."""
    policy = make_policy(sparring.make_game("tic_tac_toe").spec)
    network = policy.networks["player"]
    head = np.zeros_like(network.value_head.weight), np.float32([output])
    network = eqx.tree_at(lambda n: (n.value_head.weight, n.value_head.bias), network, head)
    return replace(policy, header=policy.header.model_copy(update=header), members=({"player": network},))


def test_a_value_is_in_the_games_units_and_one_that_was_never_trained_is_refused():
    assert always(2).value(BOARD) == 2
    assert always(2, value_unit=1.0).value(BOARD) == pytest.approx(math.tanh(2))
    with pytest.raises(sparring.InputError, match="has no value"):
        always(2, valued=False).value(BOARD)


def test_a_value_reads_the_memory_and_leaves_it_as_it_is():
    player = make_policy(sparring.make_game("tic_tac_toe").spec, memory=4).start()
    first = player.value(BOARD)
    assert player.value(BOARD) == first
    player.act(BOARD, [1] * 9)
    assert player.value(BOARD) != first


def test_a_central_critic_needs_the_global_state():
    policy, seen = make_policy(Aim.spec, critic="central"), {"target": [0.0], "extras": (5, [0, 0])}
    with pytest.raises(sparring.InputError, match="Pass `global_state`"):
        policy.value(seen)
    states = [np.full(Aim.spec.global_state.shape, number) for number in (0, 1)]
    assert len({policy.value(seen, global_state=state) for state in states}) == 2

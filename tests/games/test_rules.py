"""Each rule catches its own fault in the right game, on the host and in compiled code."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.errors import GameError
from sparring.games import rules
from sparring.games.contract import Outcome, View
from sparring.games.spaces import Box, MultiDiscrete
from sparring.games.spec import GameSpec

SPEC = GameSpec.symmetric("duel", Box((2,)), MultiDiscrete((2, 2)), turn_based=False, global_state=Box((3,)))


def sound_output():
    """Seat 1 waits without a legal action, and game 0 has no utility yet, both of which are allowed."""
    acting, legal = np.tile([True, False], (3, 1)), np.tile([[True] * 4, [False] * 4], (3, 1, 1))
    view = View(acting, {"player": np.zeros((3, 2, 2))}, {"player": legal}, np.zeros((3, 3)))
    done, utility = np.array([False, True, True]), np.array([[np.nan, np.nan], [1, -1], [0, 0]])
    return view, Outcome(np.zeros((3, 2)), done, done, utility, np.zeros((3, 2), int), None)


def compiled_flags(view, outcome):
    return np.asarray(jax.jit(lambda *output: rules.broken(SPEC, *output, jnp))(view, outcome))


def test_sound_output_breaks_no_rule():
    output = sound_output()
    assert [list(rules.breaches(SPEC, each)) for each in output] == [[], []]
    assert not compiled_flags(*output).any()


@pytest.mark.parametrize(
    ("part", "value", "words"),
    [
        (lambda view, _: view.observation["player"][2, 1], np.nan, "an observation"),
        (lambda view, _: view.global_state[2], np.inf, "a global state"),
        (lambda view, _: view.legal["player"][2, 0, 2:], False, "no legal action"),
        (lambda _, outcome: outcome.reward[2], -np.inf, "a reward"),
        (lambda _, outcome: outcome.utility[2], np.nan, "a utility"),
    ],
)
def test_a_fault_breaks_one_rule_in_one_game(part, value, words):
    output = sound_output()
    part(*output)[:] = value
    ((rule, game, _),) = (breach for each in output for breach in rules.breaches(SPEC, each))
    assert words in rule.breach
    assert game == 2
    flags = compiled_flags(*output)
    assert np.argwhere(flags).tolist() == [[2, rules.RULES.index(rule)]]
    with pytest.raises(GameError, match=f"^duel .*{words}"):
        rules.require_kept("duel", flags)

"""The network that reads a board as a list of pieces, against plain loops and in ONNX Runtime."""

from itertools import product

import equinox as eqx
import jax
import numpy as np
import onnxruntime
import pytest

import sparring
from sparring.errors import SettingError
from sparring.games import compiled
from sparring.games.spaces import Box, Dict, Discrete, MultiDiscrete
from sparring.games.spec import GameSpec
from sparring.kernels import pairs
from sparring.policies.pieces import _described_offsets, _offsets
from sparring.policies.settings import NetworkSettings

from toys.untrained_policies import make_policy

SIZES = {"trunk": "pieces", "attention": 8, "channels": (6, 5), "hidden": (7,), "normalise": False}


def pieces(rows, columns=3, low=0, high=4):
    return Box((rows, columns), low, high, variable_length=True)


@pytest.mark.parametrize("sum_pairs", [pairs.standard, pairs.unrolled])
def test_the_sum_over_pairs_and_its_gradients_are_those_of_a_loop(sum_pairs):
    chance = np.random.default_rng(0)
    own, others, weights, gradient = (
        chance.normal(size=shape).astype(np.float32) for shape in ((2, 3, 5), (2, 4, 5), (6, 5), (2, 3, 5))
    )
    offsets = chance.integers(6, size=(2, 3, 4))
    total, of_own, of_others, of_weights = map(np.zeros_like, (own, own, others, weights))
    for game, i, j in np.ndindex(offsets.shape):
        term, row = (own[game, i] + others[game, j]).clip(0), offsets[game, i, j]
        total[game, i] += weights[row] * term
        of_weights[row] += gradient[game, i] * term
        of_own[game, i] += gradient[game, i] * weights[row] * (term > 0)
        of_others[game, j] += gradient[game, i] * weights[row] * (term > 0)

    found, backward = jax.vjp(jax.jit(lambda *arrays: sum_pairs(*arrays, offsets)), own, others, weights)
    for ours, wanted in zip(
        (found, *backward(gradient)), (total, of_own, of_others, of_weights), strict=True
    ):
        np.testing.assert_allclose(ours, wanted, atol=1e-5)


def test_each_pair_of_squares_gets_the_description_of_its_own_offset():
    squares = np.array(list(product(range(3), repeat=2)))
    numbers = np.asarray(_offsets(squares[None], np.ones((1, 9), bool), 3))[0]
    steps = _described_offsets(3)[numbers][..., :10].reshape(9, 9, 2, 5).argmax(axis=3) - 2
    assert np.array_equal(steps, squares[None] - squares[:, None])


OWN = np.float32([[0, 1, 1], [4, 4, 2], [2, 0, 1]])
OTHERS = np.float32([[3, 3, 1], [0, 0, 0], [0, 0, 2], [1, 4, 1]])


@pytest.fixture(scope="module")
def odds():
    space = Dict({"own": pieces(3), "rest": Box((2,)), "others": pieces(4)})
    policy = make_policy(GameSpec.symmetric("board", space, Discrete(6), turn_based=True), **SIZES)
    return lambda own, others: policy.probabilities(
        {"own": own, "rest": np.ones(2), "others": others}, np.ones(6, bool)
    )


def test_actions_go_with_their_pieces(odds):
    order, before = [2, 0, 1], odds(OWN, OTHERS).reshape(3, 2)
    np.testing.assert_allclose(odds(OWN[order], OTHERS), before[order].ravel(), rtol=1e-4)
    assert not np.allclose(before[order], before, rtol=1e-2)


def test_the_other_pieces_count_by_their_places_and_not_by_their_order(odds):
    before = odds(OWN, OTHERS)
    np.testing.assert_allclose(odds(OWN, OTHERS[::-1]), before, rtol=1e-4)
    assert not np.allclose(odds(OWN, OTHERS[:, [1, 0, 2]]), before, rtol=1e-4)


def test_an_absent_piece_has_no_effect():
    spec = GameSpec.symmetric(
        "board", Dict({"own": pieces(2), "others": pieces(2)}), Discrete(4), turn_based=True
    )
    trunk = make_policy(spec, **SIZES).networks["player"].trunk
    changed = eqx.tree_at(
        lambda each: each.embeddings[1], trunk, replace_fn=lambda mlp: jax.tree.map(abs, mlp)
    )
    alone, joined = np.zeros((2, 1, spec.input_size("player")), np.float32)
    alone[0, :3], joined[0, :9] = (1, 2, 1), (1, 2, 1, 0, 0, 0, 3, 3, 1)
    assert np.array_equal(trunk(alone), changed(alone))
    assert not np.allclose(trunk(joined), changed(joined))


@pytest.mark.parametrize(
    ("observation", "action", "channels"),
    [
        (Box((4, 3), 0, 4), Discrete(8), (4,)),
        (pieces(4), Discrete(7), (4,)),
        (pieces(4), MultiDiscrete((4, 4)), (4,)),
        (pieces(4), Discrete(8), ()),
        (pieces(4, columns=1), Discrete(8), (4,)),
        (pieces(4, low=-1), Discrete(8), (4,)),
        (pieces(4, high=32), Discrete(8), (4,)),
        (Dict({"own": pieces(4), "others": pieces(4, high=None)}), Discrete(8), (4,)),
    ],
)
def test_it_is_refused_where_actions_do_not_go_by_piece_on_a_board(observation, action, channels):
    spec = GameSpec.symmetric("other", observation, action, turn_based=True)
    with pytest.raises(SettingError, match="for each row of the first box"):
        NetworkSettings(trunk="pieces", channels=channels).resolved(spec)


def test_onnx_gives_the_same_probabilities_in_stratego(tmp_path):
    game = sparring.make_game("stratego", variant="fives", view="pieces")
    policy = make_policy(game.spec, **SIZES)
    look = jax.jit(jax.vmap(lambda state: (game.observe(state, 0), game.legal_actions(state, 0))))
    seen, legal = jax.tree.map(np.array, look(eqx.filter_jit(compiled.reset)(game, jax.random.key(0), 30)))
    seen["enemy"][::2, 1] = 0
    session = onnxruntime.InferenceSession(sparring.export(policy, tmp_path / "pieces.onnx")["path"])
    (probabilities,) = session.run(["probabilities"], seen | {"legal": legal})
    ours = [policy.probabilities({name: part[i] for name, part in seen.items()}, legal[i]) for i in range(30)]
    np.testing.assert_allclose(probabilities, ours, atol=1e-5)
    assert np.ptp(probabilities, axis=0).max() > 0.1

"""The network with a per-square action head, against SciPy's convolutions and in ONNX Runtime."""

import equinox as eqx
import jax
import numpy as np
import onnxruntime
import pytest
from scipy.signal import correlate

import sparring
from sparring.errors import SettingError
from sparring.games import compiled
from sparring.games.spaces import Box, Dict, Discrete, MultiDiscrete
from sparring.games.spec import GameSpec
from sparring.policies.files import Header
from sparring.policies.network import outline_networks
from sparring.policies.neural import Policy
from sparring.policies.settings import NetworkSettings


def random_policy(spec, **network):
    settings, chance = NetworkSettings(trunk="squares", **network).resolved(spec), np.random.default_rng(0)
    weights = jax.tree.map(
        lambda shape: chance.normal(0, 0.2, shape.shape).astype(np.float32),
        outline_networks(spec, ("player",), settings),
    )
    return Policy("squares", Header(game=spec, network=settings, roles=("player",), masked=()), (weights,))


def convolved(layer, board):
    kernels = layer.dense.weight.T.reshape(-1, 3, 3, board.shape[2])
    padded = np.pad(board, ((1, 1), (1, 1), (0, 0)))
    return np.dstack([correlate(padded, kernel, "valid") for kernel in kernels]) + layer.dense.bias


# Narrow layers multiply whole rows and wide ones patches, so each case has one of each.
@pytest.mark.parametrize(("channels_first", "channels"), [(False, (6, 48)), (True, (48, 6))])
def test_a_squares_logits_are_one_map_of_its_own_features_and_the_whole(channels_first, channels):
    image = Box((2, 3, 4) if channels_first else (3, 4, 2), channels_first=channels_first)
    spec = GameSpec.symmetric(
        "grid", Dict({"rest": Box((5,)), "board": image}), Discrete(36), turn_based=True
    )
    policy, chance = random_policy(spec, channels=channels, hidden=(7,)), np.random.default_rng(1)
    trunk, head = policy.networks["player"].trunk, policy.networks["player"].actor
    board, rest = chance.normal(size=(3, 4, 2)), chance.normal(size=5)

    features = convolved(trunk.convolutions[0], board) + rest @ trunk.context.weight + trunk.context.bias
    features = convolved(trunk.convolutions[1], features.clip(0)).clip(0)
    (dense,) = trunk.mlp.layers
    whole = (np.append(features.mean(axis=(0, 1)), rest) @ dense.weight + dense.bias).clip(0)
    odds = np.exp(features @ head.local.weight.T + head.local.bias + head.whole @ whole).ravel()

    seen = {"rest": rest, "board": board.transpose(2, 0, 1) if channels_first else board}
    np.testing.assert_allclose(policy.probabilities(seen), odds / odds.sum(), rtol=1e-3)


@pytest.mark.parametrize(
    ("observation", "action", "channels"),
    [
        (Box((6, 7, 2)), Discrete(7), (4,)),
        (Box((9,)), Discrete(9), (4,)),
        (Dict({"mine": Box((3, 3, 1)), "theirs": Box((3, 3, 1))}), Discrete(9), (4,)),
        (Box((3, 3, 1)), MultiDiscrete((9, 9)), (4,)),
        (Box((3, 3, 1)), Discrete(9), ()),
    ],
)
def test_it_is_refused_where_actions_do_not_go_by_square(observation, action, channels):
    spec = GameSpec.symmetric("other", observation, action, turn_based=True)
    with pytest.raises(SettingError, match="for each of its squares"):
        NetworkSettings(trunk="squares", channels=channels).resolved(spec)


@eqx.filter_jit
def openings(game):
    def look(state):
        return game.observe(state, 0), game.legal_actions(state, 0)

    return jax.vmap(look)(compiled.reset(game, jax.random.key(0), 30))


def test_onnx_gives_the_same_probabilities_in_stratego(tmp_path):
    game = sparring.make_game("stratego", variant="fives")
    policy = random_policy(game.spec, channels=(8, 8), hidden=(8,), memory=4)
    seen, legal = jax.device_get(openings(game))
    session = onnxruntime.InferenceSession(sparring.export(policy, tmp_path / "squares.onnx")["path"])
    inputs = seen | {"legal": legal, "memory": np.zeros((30, 4), np.float32)}
    probabilities, greedy = session.run(["probabilities", "greedy_action"], inputs)
    ours = np.array(
        [
            policy.start().probabilities({"board": board, "tally": tally}, mask)
            for board, tally, mask in zip(seen["board"], seen["tally"], legal, strict=True)
        ]
    )
    np.testing.assert_allclose(probabilities, ours, atol=1e-5)
    assert greedy.tolist() == ours.argmax(axis=1).tolist()
    assert len(set(greedy)) > 1

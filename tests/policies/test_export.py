"""Exported files, run by onnxruntime, against the policies that they came from."""

import functools
import json
import sys

import equinox as eqx
import gymnasium
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from pettingzoo.classic.connect_four import connect_four
from scipy import stats

from sparring.errors import InputError, StorageError
from sparring.games import spaces
from sparring.games.adapters.gym_spaces import action_space
from sparring.games.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from sparring.games.spec import GameSpec, Role, Seat
from sparring.policies.export.writing import export_onnx
from sparring.policies.neural import Policy

from toys.mixed_actions import Archery, random_space
from toys.untrained_policies import make_policy

BOARD = Dict({"observation": Box((6, 7, 2), 0, 1, "int8")})
CONNECT_FOUR = GameSpec.symmetric("connect_four", BOARD, Discrete(7), turn_based=True)
NESTED = Dict(
    {
        "camera": Box((23, 22, 3), 0, 255, "uint8"),
        "map": Box((2, 4, 5), 0, 1, "bool", channels_first=True),
        "body": Tuple(
            (Discrete(4, start=-1), Dict({"gear": MultiDiscrete((2, 3))}), Box((), dtype="float64"))
        ),
    }
)
RACE = GameSpec.symmetric(
    "race", NESTED, MultiDiscrete((3, 2, 4)), players=3, turn_based=False, append_seat=True
)
PEDALS = Box((3,), (0, -np.inf, 1), (10, np.inf, np.inf))


@pytest.fixture
def exported(tmp_path):
    """Exports a policy, and gives a function from named inputs to named outputs."""

    def export(policy, **options):
        description = export_onnx(policy, tmp_path / "policy.onnx", **options)
        onnxruntime.set_seed(0)
        single = onnxruntime.SessionOptions()
        single.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(description["path"], single)
        names = [output.name for output in session.get_outputs()]

        def run(inputs):
            return dict(zip(names, session.run(None, inputs), strict=True))

        run.description = description
        return run

    return export


def ports(described):
    return {port["name"]: (port["shape"], port["type"]) for port in described}


@functools.cache
def connect_four_games():
    """Random games of PettingZoo's Connect Four, with 1,000 moves or more between them."""
    game, random, games = connect_four.raw_env(), np.random.default_rng(0), []
    while sum(map(len, games)) < 1000:
        game.reset()
        games.append([])
        while not any(game.terminations.values()):
            seen = game.observe(game.agent_selection)
            games[-1].append((seen["observation"], seen["action_mask"].astype(bool)))
            game.step(int(random.choice(np.flatnonzero(seen["action_mask"]))))
    return games


def race_rows(count):
    random = np.random.default_rng(1)
    legal = random.random((count, 9)) < 0.5
    legal[:, [1, 3, 8]] = True
    return {
        "camera": random.integers(256, size=(count, 23, 22, 3), dtype=np.uint8),
        "map": random.random((count, 2, 4, 5)) < 0.5,
        "body.0": random.integers(-1, 3, size=count),
        "body.1.gear": random.integers((2, 3), size=(count, 2)),
        "body.2": random.normal(size=count),
        "legal": legal,
        "seat": random.integers(3, size=count),
    }


@pytest.mark.parametrize(
    "network",
    [
        {"trunk": "mlp", "activation": "tanh"},
        {"trunk": "conv", "activation": "relu"},
        pytest.param(
            {"trunk": "residual", "activation": "swish", "normalise": False}, marks=pytest.mark.slow
        ),
        {"trunk": "mlp", "activation": "relu", "memory": 8},
    ],
    ids=["mlp", "conv", "residual", "recurrent"],
)
def test_same_probabilities_and_greedy_actions_in_real_games(exported, network):
    policy = make_policy(CONNECT_FOUR, **network)
    run, ours, theirs = exported(policy), [], []
    for moves in connect_four_games():
        player, memory = policy.start(greedy=True), np.zeros((2, 1, 8), np.float32)
        for turn, (board, legal) in enumerate(moves):
            seat, seen = turn % 2, {"observation": board}
            inputs = {"observation": board[None], "legal": legal[None]}
            result = run(inputs | ({"memory": memory[seat]} if "memory" in network else {}))
            memory[seat] = result.get("next_memory", 0)
            theirs.append([*result["probabilities"][0], result["greedy_action"][0]])
            ours.append([*player.probabilities(seen, legal, seat=seat), player.act(seen, legal, seat=seat)])
    np.testing.assert_allclose(theirs, ours, atol=1e-5)
    probabilities = np.array(ours)[:, :7]
    assert probabilities.max(axis=1).mean() > 0.25
    assert (probabilities == 0).any()
    assert len(set(probabilities.argmax(axis=1))) > 1


def test_convolutions_are_conv_nodes(exported):
    model = onnx.load(exported(make_policy(CONNECT_FOUR, trunk="residual")).description["path"])
    operators = [node.op_type for node in model.graph.node]
    assert operators.count("Conv") == 6
    assert "Gather" not in operators


@pytest.mark.parametrize("trunk", [pytest.param("mlp", marks=pytest.mark.slow), "conv"])
def test_nested_observations_the_seat_and_branches(exported, trunk):
    policy, rows = make_policy(RACE, trunk=trunk), race_rows(20)
    result = exported(policy)(rows)
    for i, (legal, seat) in enumerate(zip(rows["legal"], rows["seat"], strict=True)):
        body = (rows["body.0"][i], {"gear": rows["body.1.gear"][i]}, rows["body.2"][i])
        seen = {"camera": rows["camera"][i], "map": rows["map"][i], "body": body}
        expected = policy.probabilities(seen, legal, seat=seat)
        np.testing.assert_allclose(result["probabilities"][i], expected, atol=1e-5)
        assert (result["greedy_action"][i] == policy.act(seen, legal, seat=seat, greedy=True)).all()


@pytest.mark.parametrize("space", [Discrete(9, start=-2), MultiDiscrete((3, 2, 4))], ids=str)
def test_samples_are_legal_and_follow_the_probabilities(exported, space):
    policy = make_policy(GameSpec.symmetric("dice", Discrete(3), space, turn_based=True))
    legal, count = np.array([1, 0, 1, 1, 1, 0, 1, 1, 1], bool), 40_000
    run, inputs = exported(policy), {"observation": np.full(count, 2), "legal": np.tile(legal, (count, 1))}
    result = run(inputs)
    indices = result["action"].reshape(count, -1) - getattr(space, "start", 0)
    shares = (
        np.hstack([np.bincount(indices[:, i], minlength=n) for i, n in enumerate(space.branches)]) / count
    )
    assert not shares[~legal].any()
    np.testing.assert_allclose(shares, policy.probabilities(2, legal), atol=0.01)
    assert (result["greedy_action"][0] == policy.act(2, legal, greedy=True)).all()
    assert (run(inputs)["action"] != result["action"]).any()


def test_masks_hold_against_extreme_logits(exported):
    policy = make_policy(GameSpec.symmetric("dice", Discrete(3), Discrete(3), turn_based=True))
    bias = jnp.array([1e30, -1e30, -1e20])
    networks = eqx.tree_at(lambda networks: networks["player"].actor.bias, policy.networks, bias)
    inputs = {"observation": np.zeros(1000, int), "legal": np.tile([False, True, True], (1000, 1))}
    result = exported(Policy("extreme", policy.header, (networks,)))(inputs)
    assert set(result["action"]) == set(result["greedy_action"]) == {2}
    assert (result["probabilities"] == [0, 0, 1]).all()


def test_a_box_is_scaled_and_clipped_on_real_observations(exported):
    game = gymnasium.make("Pendulum-v1")
    seen = np.array([game.reset(seed=seed)[0] for seed in range(50)])
    policy = make_policy(GameSpec.symmetric("pendulum", Box((3,)), PEDALS, turn_based=False))
    run = exported(policy)
    expected = [policy.act(row, greedy=True) for row in seen]
    np.testing.assert_allclose(run({"observation": seen})["greedy_action"], expected, atol=1e-5)
    result = run({"observation": np.tile(seen[0], (40_000, 1))})
    np.testing.assert_allclose(result["deviation"][0], np.exp(policy.networks["player"].log_deviation), 1e-6)
    bounded, free, half = result["action"].T
    assert (bounded.min(), bounded.max(), half.min()) == (0, 10, 1)
    assert (free.mean(), free.std()) == pytest.approx(
        (result["mean"][0, 1], result["deviation"][0, 1]), abs=0.03
    )


def test_the_description_is_json_and_true(exported):
    run = exported(make_policy(RACE, memory=5))
    description = json.loads(json.dumps(run.description))
    rows = race_rows(4) | {"memory": np.zeros((4, 5), np.float32)}
    for listed, arrays in ((description["inputs"], rows), (description["outputs"], run(rows))):
        assert ports(listed) == {name: (["batch", *x.shape[1:]], x.dtype.name) for name, x in arrays.items()}
    assert list(ports(description["outputs"])) == ["probabilities", "action", "greedy_action", "next_memory"]
    assert description["role"] == "player"


@pytest.mark.parametrize(
    ("space", "names"),
    [
        (Tuple((Discrete(2), Box((1,)))), ["observation.0", "observation.1"]),
        (Dict({"memory": Discrete(2), "hand": Box((1,))}), ["observation.memory", "observation.hand"]),
    ],
)
def test_parts_that_cannot_go_by_their_own_names(exported, space, names):
    run = exported(make_policy(GameSpec.symmetric("cards", space, Discrete(2), turn_based=True), memory=2))
    assert list(ports(run.description["inputs"])) == [*names, "legal", "memory"]


def test_unity_discrete_with_images_seat_and_memory(exported):
    policy, rows = make_policy(RACE, trunk="conv", memory=5), race_rows(30)
    memory = np.random.default_rng(2).normal(size=(30, 5)).astype(np.float32)
    plain = exported(policy)(rows | {"memory": memory})
    run = exported(policy, layout="unity")
    inputs = {
        "obs_0": rows["body.0"][:, None],
        "obs_1": rows["body.1.gear"],
        "obs_2": rows["body.2"][:, None],
        "obs_3": rows["camera"].transpose(0, 3, 1, 2) / 255,
        "obs_4": rows["map"],
        "obs_5": rows["seat"][:, None],
        "action_masks": rows["legal"],
        "recurrent_in": memory[:, None],
    }
    result = run({name: value.astype(np.float32) for name, value in inputs.items()})
    assert ports(run.description["outputs"]) == {
        "version_number": ([1], "float32"),
        "memory_size": ([1], "float32"),
        "discrete_actions": (["batch", 3], "int64"),
        "discrete_action_output_shape": ([1, 3], "float32"),
        "deterministic_discrete_actions": (["batch", 3], "int64"),
        "recurrent_out": (["batch", 1, 5], "float32"),
    }
    assert (result["version_number"].tolist(), result["memory_size"].tolist()) == ([3], [5])
    assert result["discrete_action_output_shape"].tolist() == [[3, 2, 4]]
    np.testing.assert_array_equal(result["deterministic_discrete_actions"], plain["greedy_action"])
    np.testing.assert_allclose(result["recurrent_out"][:, 0], plain["next_memory"], atol=1e-6)
    assert np.take_along_axis(rows["legal"], result["discrete_actions"] + [0, 3, 5], axis=1).all()
    assert [opset.version for opset in onnx.load(run.description["path"]).opset_import] == [9]


def test_unity_inputs_are_numbered_as_unity_sorts_sensors_of_their_names(exported):
    parts = Dict({name: Box((1,)) for name in ("turn", "Wind", "arm2", "arm_left")})
    spec = GameSpec.symmetric("sail", parts, Discrete(2), turn_based=True, append_seat=True)
    sensors = exported(make_policy(spec), layout="unity").description["sensors"]
    assert sensors == {
        "obs_0": "arm_left",
        "obs_1": "arm2",
        "obs_2": "seat",
        "obs_3": "turn",
        "obs_4": "Wind",
    }


def test_unity_counts_one_branch_from_zero(exported):
    policy = make_policy(GameSpec.symmetric("dice", Box((2,)), Discrete(3, start=7), turn_based=True))
    inputs = {"obs_0": np.ones((3, 2), np.float32), "action_masks": np.eye(3, dtype=np.float32)}
    assert exported(policy, layout="unity")(inputs)["discrete_actions"].tolist() == [[0], [1], [2]]


def test_unity_continuous(exported):
    policy = make_policy(GameSpec.symmetric("arm", Box((3,)), Box((2, 2), -1, 1), turn_based=False))
    seen = np.array([[0.1, -0.2, 0.3]], np.float32)
    result = exported(policy, layout="unity")({"obs_0": seen})
    assert result.pop("continuous_actions").shape == (1, 4)
    greedy = result.pop("deterministic_continuous_actions")
    np.testing.assert_allclose(greedy, policy.act(seen[0], greedy=True).reshape(1, 4), atol=1e-6)
    constants = {name: value.tolist() for name, value in result.items()}
    assert constants == {"version_number": [3], "memory_size": [0], "continuous_action_output_shape": [4]}


USER_TRUNKS = """
import equinox as eqx, jax, jax.numpy as jnp

class Eyes(eqx.Module):
    conv: eqx.nn.Conv2d
    mlp: eqx.nn.MLP

    def __call__(self, seen):
        planes = self.conv(seen["observation"].transpose(2, 0, 1))
        return self.mlp(eqx.nn.MaxPool2d(2, 2)(jax.nn.gelu(planes)).ravel())

def eyes(space, key):
    return Eyes(eqx.nn.Conv2d(2, 4, 3, key=key), eqx.nn.MLP(16, 8, 8, 1, key=key))

def sorter(space, key):
    return lambda seen: jnp.sort(seen["observation"].ravel())
"""


def test_a_users_trunk(exported, tmp_path):
    (tmp_path / "mine.py").write_text(USER_TRUNKS)
    policy = make_policy(CONNECT_FOUR, trunk=f"python:{tmp_path}/mine.py:eyes")
    boards, masks = map(np.array, zip(*connect_four_games()[0], strict=True))
    expected = [policy.probabilities({"observation": b}, m) for b, m in zip(boards, masks, strict=True)]
    result = exported(policy)({"observation": boards, "legal": masks})
    np.testing.assert_allclose(result["probabilities"], expected, atol=1e-5)
    with pytest.raises(InputError, match=r"mine.py:sorter, uses the JAX primitive 'sort'"):
        export_onnx(
            make_policy(CONNECT_FOUR, trunk=f"python:{tmp_path}/mine.py:sorter"), tmp_path / "no.onnx"
        )
    assert not (tmp_path / "no.onnx").exists()


def test_one_role_is_chosen(exported):
    roles = (Role("hunter", Box((2,)), Discrete(3)), Role("prey", Box((4,)), Discrete(5)))
    spec = GameSpec(
        "hunt", (Seat("a", 0, "hunter"), Seat("b", 1, "prey")), roles, False, global_state=Box((6,))
    )
    policy, seen = make_policy(spec), np.ones((1, 4), np.float32)
    with pytest.raises(InputError, match=r"hunter, prey.*--role"):
        exported(policy)
    with pytest.raises(InputError, match="Did you mean 'prey'"):
        exported(policy, role="pray")
    result = exported(policy, role="prey")({"observation": seen, "legal": np.ones((1, 5), bool)})
    np.testing.assert_allclose(result["probabilities"][0], policy.probabilities(seen[0], seat="b"), atol=1e-6)


def test_refusals(tmp_path, monkeypatch):
    spec = GameSpec.symmetric("talk", Box((2,)), Discrete(2), turn_based=False)
    with pytest.raises(InputError, match="for each agent alone: its seats exchange messages"):
        export_onnx(make_policy(spec, messages=2), tmp_path / "policy.onnx", layout="unity")
    with pytest.raises(StorageError, match="folder does not exist"):
        export_onnx(make_policy(spec), tmp_path / "absent" / "policy.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="pip install 'onnx"):
        export_onnx(make_policy(spec), tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())


def test_mixed_actions_have_an_output_for_each_part_and_both_of_unitys_ports(exported):
    policy, rows = make_policy(Archery.spec, action_scale=0.3), 4000
    signs, mask = np.int8([1, 0, 1, 1]), np.array([1, 1, 0, 1, 1, 1, 1], bool)
    signs_rows, masks = np.tile(signs, (rows, 1)), np.tile(mask, (rows, 1))
    plain = exported(policy)({"observation": signs_rows, "legal": masks})
    unity = exported(policy, layout="unity")(
        {"obs_0": np.float32(signs_rows), "action_masks": np.float32(masks)}
    )
    greedy, probabilities = policy.act(signs, mask, greedy=True), policy.probabilities(signs, mask)
    np.testing.assert_allclose(plain["probabilities"][0], probabilities, atol=1e-5)
    assert plain["greedy_action.shot.0"][0] == pytest.approx(greedy["shot"][0], abs=1e-5)
    assert unity["deterministic_continuous_actions"][0] == pytest.approx(greedy["shot"][0], abs=1e-5)
    assert unity["deterministic_discrete_actions"][0].tolist() == [greedy["shot"][1] - 1, *greedy["switches"]]
    assert unity["discrete_action_output_shape"].tolist() == [[3, 2, 2]]
    assert unity["continuous_action_output_shape"].tolist() == [1]
    ours = [policy.act(signs, mask, seed=seed)["shot"][0][0] for seed in range(300)]
    for aims, bows in (
        (plain["action.shot.0"], plain["action.shot.1"] - 1),
        (unity["continuous_actions"], unity["discrete_actions"][:, 0]),
    ):
        assert np.bincount(bows, minlength=3) / rows == pytest.approx(probabilities[:3], abs=0.03)
        assert stats.ks_2samp(aims[:, 0], ours).pvalue > 0.01


@pytest.mark.parametrize("seed", range(4))
def test_any_action_space_exports_with_the_policys_own_greedy_action(exported, seed):
    random = np.random.default_rng(seed)
    space = gymnasium.spaces.Tuple([random_space(random, 1) for _ in range(4)])
    policy = make_policy(GameSpec.symmetric("any", Discrete(2), action_space(space), turn_based=False))
    layout = policy.game.roles[0].layout
    legal = np.ones((1, layout.mask_size), bool)
    outputs = exported(policy)({"observation": np.array([1]), "legal": legal})
    greedy, sampled = (policy.act(1, legal[0], seed=0, greedy=each) for each in (True, False))
    assert space.contains(greedy)
    assert space.contains(sampled)
    for part, (_, value) in zip(layout.parts, spaces.leaf_values(layout.space, greedy), strict=True):
        output = outputs[".".join(map(str, ("greedy_action", *part.path)))][0]
        assert output.shape == np.shape(value)
        np.testing.assert_allclose(output, value, rtol=1e-3, atol=1e-5)

"""Exported files as players, against the policies that they came from."""

from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import onnx
import onnxruntime
import pytest
from scipy import stats

import sparring
from sparring.errors import InputError
from sparring.exact.enumeration import tree_of
from sparring.games import spaces
from sparring.games.spaces import Box, Dict, Discrete, MultiDiscrete
from sparring.games.spec import GameSpec, Role, Seat
from sparring.policies.actors import Inputs
from sparring.policies.export.playing import onnx_bot
from sparring.policies.export.writing import export_onnx
from sparring.policies.files import Component, Header, StoredPolicy
from sparring.policies.neural import restore_policy
from sparring.policies.settings import NetworkSettings
from sparring.policies.tables import TableLayout
from sparring.runs.policies import read_policy

from toys.untrained_policies import make_policy

RELEASED = Path(__file__).parents[1] / "promises" / "format-1-onnx"
SEEN = Dict({"value": Discrete(3, start=1), "camera": Box((3, 4, 2), 0, 255, "uint8"), "arm": Box((3,))})
MIXED = Dict({"aim": Box((2,), -2, 4), "gear": MultiDiscrete((3, 2), starts=(1, -1))})
ROBOTS = GameSpec.symmetric("robots", SEEN, MIXED, players=3, turn_based=False, append_seat=True)
DICE = GameSpec.symmetric("dice", Discrete(2), Discrete(5), turn_based=True)
PAIRS = tuple(Seat(name, team, role) for name, team, role in zip("abcd", (0, 0, 1, 1), "xyxx", strict=True))
RELAY = GameSpec("relay", PAIRS, (Role("x", Box((3,)), Discrete(4)), Role("y", Box((2,)), Box((2,)))), False)


@pytest.fixture
def exported(tmp_path):
    def export(policy, name="policy", **options):
        return export_onnx(policy, tmp_path / f"{name}.onnx", **options)["path"]

    return export


def situation(role, random):
    def value(leaf):
        if isinstance(leaf, Discrete):
            return leaf.start + random.integers(leaf.n)
        return random.uniform(leaf.low or 0, leaf.high or 2, leaf.shape).astype(leaf.dtype)

    legal = random.random(role.layout.mask_size) < 0.7
    legal[np.cumsum(role.layout.branches, dtype=int) - 1] = True
    return spaces.assemble(role.observation, map(value, spaces.leaves(role.observation))), legal


def rows(spec, seat, seen, legal, memory, count=1):
    columns = 0, 0, seat, spec.encode("player", seat, seen), legal, memory, (), ()
    return Inputs(*(np.repeat(np.asarray(each)[None], count, axis=0) for each in columns))


def assert_plays_as(policy, path):
    spec, random = policy.game, np.random.default_rng(0)
    bot, (role,) = replace(onnx_bot(read_policy(str(path)), spec), greedy=True), spec.roles
    for seat in range(spec.num_seats):
        player, memory = policy.start(seat, greedy=True), np.zeros(bot.memory_size, np.float32)
        for _ in range(8):
            seen, legal = situation(role, random)
            choice = bot.act(None, role, rows(spec, seat, seen, legal, memory), np.uint32([0]))
            expected = role.layout.from_native(player.act(seen, legal))
            np.testing.assert_allclose(choice.action[0], expected, atol=1e-4)
            memory = choice.memory[0] if bot.memory_size else memory


def mixture(spec, odds, **network):
    """Its members differ by a factor in every weight."""
    first = make_policy(spec, normalise=False, **network)
    members = tuple(jax.tree.map(lambda x, k=k: np.asarray(x) * k, first.networks) for k in (1, -1, -2))
    components = tuple(Component(roles=first.roles, odds=each) for each in zip(*odds, strict=True))
    alone = [replace(first, members=(each,)) for each in members]
    return replace(
        first, header=first.header.model_copy(update={"mixture": components}), members=members
    ), alone


def runner(path):
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(path)
    return lambda fed: dict(
        zip([each.name for each in session.get_outputs()], session.run(None, fed), strict=True)
    )


@pytest.mark.parametrize("layout", ["plain", "unity"])
def test_a_file_plays_as_its_policy_with_memory_masks_seats_and_mixed_actions(exported, layout):
    policy = make_policy(ROBOTS, memory=4)
    assert_plays_as(policy, exported(policy, layout=layout))


def test_a_file_for_godot_plays_as_its_policy_with_masks_seats_and_mixed_actions(exported):
    actions = Dict({"gear": MIXED.parts["gear"], "aim": Box((2,), 0, 1), "horn": Discrete(2)})
    policy = make_policy(replace(ROBOTS, roles=(Role("player", SEEN, actions),)))
    assert_plays_as(policy, exported(policy, layout="godot"))


@pytest.mark.parametrize("name", ["branches", "branches-unity", "pedals", "pedals-unity"])
def test_the_first_releases_files_play_as_their_policies(name):
    policy, path = (
        sparring.load_policy(RELEASED / f"{name.removesuffix('-unity')}.safetensors"),
        RELEASED / f"{name}.onnx",
    )
    assert_plays_as(policy, path)
    with pytest.raises(InputError, match="does not fit this game"):
        onnx_bot(read_policy(str(path)), replace(policy.game, version=2))


@pytest.mark.parametrize("layout", ["plain", "unity", "godot"])
def test_a_file_samples_by_its_probabilities_and_its_seeds(exported, layout):
    policy, legal = make_policy(DICE, normalise=False), np.array([1, 1, 0, 1, 1], bool)
    bot, asked = (
        onnx_bot(read_policy(exported(policy, layout=layout)), DICE),
        rows(DICE, 0, 1, legal, (), 5000),
    )
    first, again, other = (
        bot.act(None, DICE.roles[0], asked, np.uint32([n] * 5000)).action for n in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()
    assert np.bincount(first) / 5000 == pytest.approx(policy.probabilities(1, legal), abs=0.02)


@pytest.mark.parametrize("memory", [0, 3])
def test_a_mixture_draws_a_member_once_for_each_game_by_its_teams_odds(exported, memory):
    odds, games = [(0.2, 0.0, 0.8), (0.5, 0.5, 0.0)], 2000
    policy, members = mixture(DICE, odds, memory=memory)
    run, seat, legal = runner(exported(policy)), np.arange(games) % 2, np.ones(5, bool)
    fed = {
        "legal": np.tile(legal, (games, 1)),
        "seat": seat,
        "memory": np.zeros((games, memory + 1), np.float32),
    }
    players, drawn = [each.start(0) for each in members], []
    for seen in (0, 1, 1):
        found = run(fed | {"observation": np.full(games, seen)})
        expected = np.array([each.probabilities(seen, legal) for each in players])
        assert all(each.act(seen, legal) is not None for each in players)
        drawn.append(np.abs(found["probabilities"][:, None] - expected).sum(axis=2).argmin(axis=1))
        np.testing.assert_allclose(found["probabilities"], expected[drawn[0]], atol=1e-5)
        fed["memory"] = found["next_memory"]
    for team, own in enumerate(odds):
        assert np.bincount(drawn[0][seat == team], minlength=3) / 1000 == pytest.approx(own, abs=0.04)


@pytest.mark.slow
def test_a_mixture_of_tables_is_exported_and_scores_as_it_did(exported):
    """Each game draws the pure strategy of always passing, or that of always betting."""
    tree = tree_of(sparring.make_game("kuhn_poker"))
    layout = TableLayout(tree)
    network = NetworkSettings(trunk="table", hidden=(layout.size,), critic="shared")
    header = Header(game=tree.spec, network=network, roles=("player",))
    pure = [{seat: np.eye(2)[[action] * len(tree.legal[seat])] for seat in (0, 1)} for action in (0, 1)]
    members = [StoredPolicy(header, layout.weights(each)) for each in pure]
    path = exported(restore_policy(StoredPolicy.mixed(members, [(0.5, 0.5)] * 2, {}), "mixture"))
    result = sparring.match("kuhn_poker", path, lambda observation, legal: 1, games=2000)
    # Against bets, passing loses 1 and betting breaks even. Drawing at each move would give -0.375.
    assert result.mean_return == pytest.approx(-0.5, abs=0.06)


def test_team_mates_play_one_member_although_they_act_in_turn(exported):
    spec = replace(
        DICE, seats=tuple(Seat(name, team) for name, team in zip("abcd", (0, 1, 0, 1), strict=True))
    )
    policy, _ = mixture(spec, [(0.4, 0.3, 0.3)] * 2)
    run, games = runner(exported(policy)), 600
    fed = {"player.observation": np.zeros((games, 4), int), "player.legal": np.ones((games, 4, 5), bool)}
    memory = np.zeros((games, 4, 1), np.float32)
    for seat in range(4):
        found = run(fed | {"player.memory": memory, "acting": np.tile(np.arange(4) == seat, (games, 1))})
        memory[:, seat] = found["player.next_memory"][:, seat]
    assert (memory[:, :2] == memory[:, 2:]).all()
    assert stats.chi2_contingency(stats.contingency.crosstab(*memory[:, :2, 0].T).count).pvalue > 0.01
    with pytest.raises(InputError, match="for Unity, which runs a model for each agent alone"):
        exported(policy, layout="unity")


@pytest.mark.parametrize(
    ("messages", "own_graph"),
    [
        ({"size": 4}, False),
        ({"size": 3, "private": 2, "taps": 3, "aggregation": "median", "clip": 0.5}, True),
    ],
)
def test_a_team_that_talks_is_one_file_that_decides_as_its_seats_do_together(exported, messages, own_graph):
    policy, random = make_policy(RELAY, messages=messages, memory=3), np.random.default_rng(0)
    policy = replace(policy, header=policy.header.model_copy(update={"own_graph": own_graph}))
    run, player = runner(exported(policy)), policy.start(greedy=True)
    memory = {role: np.zeros((1, len(RELAY.seats_of(role)), 3), np.float32) for role in "xy"}
    for acting in ([1, 1, 1, 1], [1, 1, 0, 1], [0, 1, 1, 1], [1, 1, 1, 1]):
        seen, legal = zip(*(situation(RELAY.role(seat.role), random) for seat in PAIRS), strict=True)
        graph = random.random((4, 4)) < 0.8 if own_graph else None
        fed = {"acting": np.array([acting], bool), "x.legal": np.array([[legal[n] for n in (0, 2, 3)]])}
        for role in "xy":
            fed[f"{role}.observation"] = np.array([[seen[n] for n in RELAY.seats_of(role)]])
            fed[f"{role}.memory"] = memory[role]
        found = run(fed | ({"graph": graph[None]} if own_graph else {}))
        memory = {role: found[f"{role}.next_memory"] for role in "xy"}
        expected = player.act_together(
            {n: seen[n] for n in np.flatnonzero(acting)}, dict(enumerate(legal)), graph=graph
        )
        for seat, action in expected.items():
            role, lane = RELAY.place(seat)
            np.testing.assert_allclose(found[f"{role}.greedy_action"][0, lane], action, atol=1e-4)
    with pytest.raises(InputError, match="Omit --role"):
        exported(policy, role="x")


@pytest.mark.slow
def test_a_teams_file_ends_a_game_with_a_graph_and_two_roles_as_its_policy_does(exported):
    game = sparring.make_game("coverage")
    policy = make_policy(game.spec, messages=4, memory=3, trunk="mlp", critic="shared")
    policy = replace(policy, header=policy.header.model_copy(update={"own_graph": True}))
    ours, its = (
        sparring.match(game, each, "random", games=8, greedy=True) for each in (policy, exported(policy))
    )
    assert its.mean_return == pytest.approx(ours.mean_return)


@pytest.mark.parametrize(("critic", "unit"), [("shared", 2.0), ("central", None)])
def test_the_value_is_an_output_if_it_is_asked_for(exported, critic, unit):
    spec = replace(ROBOTS, global_state=Box((4,)), stake=2.0)
    policy, state = make_policy(spec, critic=critic), np.float32([1, -1, 0.5, 2])
    policy = replace(policy, header=policy.header.model_copy(update={"value_unit": unit}))
    seen, legal = situation(spec.roles[0], np.random.default_rng(0))
    fed = seen | {"legal": legal, "seat": 2} | ({} if unit else {"critic.global_state": state})
    found = runner(path := exported(policy, value=True))({name: np.array([x]) for name, x in fed.items()})
    assert found["policy.value"] == pytest.approx([policy.value(seen, seat=2, global_state=state)], abs=1e-5)
    assert_plays_as(policy, path)


def test_a_file_that_is_damaged_or_foreign_or_of_another_game_is_refused(exported, tmp_path):
    path = Path(exported(make_policy(DICE)))
    whole, model = path.read_bytes(), onnx.load(path)
    assert sparring.check(path)["inputs"] == {"observation": "int64[]", "legal": "bool[5]"}
    with pytest.raises(InputError, match="does not fit this game"):
        sparring.match("tic_tac_toe", path, "random")
    with pytest.raises(InputError, match="can only play"):
        sparring.load_policy(path)
    with pytest.raises(InputError, match=r"start_from: .* can only play"):
        sparring.check({"game": "tic_tac_toe", "start_from": str(path)})
    weight = whole.index(max((each.raw_data for each in model.graph.initializer), key=len))
    model.producer_name = "pytorch"
    for content, message in [
        (b"", "cut short, damaged, or not an ONNX file"),
        (whole[: len(whole) // 2], "cut short, damaged, or not an ONNX file"),
        (whole[: whole.rindex(b"sparring") - 5], "damaged"),
        (whole[:weight] + bytes([whole[weight] ^ 1]) + whole[weight + 1 :], "damaged, or has been changed"),
        (model.SerializeToString(), "was not exported by Sparring"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            sparring.check(path)

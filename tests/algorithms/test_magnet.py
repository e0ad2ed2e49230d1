import jax
import numpy as np
import onnxruntime
import pytest

import sparring
from sparring.algorithms.magnet.critic import others_decisions
from sparring.algorithms.magnet.returns import Payoffs, surprises
from sparring.errors import InputError
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec
from sparring.playing.rollout import Trajectory
from sparring.policies.actors import Decisions

from toys import small_runs

SMALL = {"games": 64, "length": 8}
RIVALS = Payoffs(np.float32([[1, -1], [-1, 1]]), *np.float32([2, 2, 1]))


def train(game, out, updates, callbacks=(), **more):
    sizes = {"magnet": SMALL, "network": {"hidden": [32]}, "evaluation": {"games": 0}}
    experiment = {"game": game, "steps": 512 * updates} | sizes | more
    return sparring.train(experiment, out=out, progress=False, callbacks=list(callbacks))


def steps_of(acting, done, reward=None, decisions=None):
    """One game's steps, in which the learner plays every seat."""
    acting, done = np.array(acting, bool)[:, None], np.array(done, bool)[:, None]
    reward = np.zeros(acting.shape, np.float32) if reward is None else np.float32(reward)[:, None]
    return Trajectory(decisions or {}, acting, acting, acting, reward, done, 0 * reward, None, None, None)


@pytest.mark.parametrize(
    ("turn_based", "acting", "wanted"),
    [
        # The third step ends a game. An entry is the other seat's observation, and its action, one-hot.
        (True, [[1, 0], [0, 1], [0, 1], [0, 1]], [[[0, 0, 0]], [[1, 1, 0]], [[1, 1, 0]], [[0, 0, 0]]]),
        (
            False,
            [[1, 1], [1, 0], [1, 1], [1, 0]],
            [[[2, 0, 1], [1, 1, 0]], [[2, 0, 1], [3, 1, 0]], [[6, 0, 1], [5, 1, 0]], [[0, 0, 0], [7, 1, 0]]],
        ),
    ],
)
def test_the_critic_sees_the_others_latest_decisions_in_the_same_game(turn_based, acting, wanted):
    spec = GameSpec.symmetric("toy", Box((1,)), Discrete(2), turn_based=turn_based)
    number = np.arange(4 * spec.lanes("player")).reshape(4, 1, -1)
    observation, memory = np.float32(1 + number)[..., None], np.zeros((*number.shape, 0))
    made = Decisions(observation, None, memory, number % 2, None, None, None)
    steps = steps_of(acting, [0, 0, 1, 0], decisions={"player": made})
    found = jax.jit(lambda steps: others_decisions(spec, steps, 0))(steps)
    assert found["player"][:, 0].tolist() == wanted


@jax.jit
def estimated(steps, value, luck, carried):
    settings = {"discount": 1.0, "trace_decay": 0.5}
    return surprises(steps, value, luck, carried, RIVALS, settings)


def test_returns_worked_by_hand_are_the_same_wherever_a_rollout_ends():
    # After two empty steps the seats move in the order 0, 1, 1, 0, and the first wins 1.
    acting = np.array([[0, 0], [0, 0], [1, 0], [0, 1], [0, 1], [1, 0]], bool)
    steps = steps_of(acting, [0, 0, 0, 0, 0, 1], [[0, 0]] * 5 + [[1, -1]])
    value, luck = (
        (np.float32(each)[:, None] * acting)[:, None]
        for each in ([0, 0, 0.1, -0.2, -0.4, 0.5], [0, 0, 0.05, -0.1, -0.3, 0.2])
    )
    last, third = 1 - (0.5 + 0.2), (-1 + 0.2) - (-0.4 - 0.3)
    second, first = (-0.4 + 0.5 * third) - (-0.2 - 0.1), (0.5 - 0.1 - 0.3 + 0.5 * last) - (0.1 + 0.05)
    whole, _ = estimated(steps, value, luck, np.zeros((1, 2), np.float32))
    np.testing.assert_allclose(whole[:, 0][acting], [first, second, third, last], atol=1e-6)

    def cut(rows, kept):
        """Take these rows, and blank all but the first few."""
        taken = jax.tree.map(lambda x: x[rows], (steps, value, luck))
        return jax.tree.map(lambda x: np.concatenate([x[:kept], np.zeros_like(x[kept:])]), taken)

    # A rollout that ends before the last move leaves the first and the third open.
    _, carried = estimated(*cut(np.arange(6), 5), np.zeros((1, 2), np.float32))
    later, _ = estimated(*cut([2, 4, 5, 0, 0, 0], 3), carried)
    np.testing.assert_allclose(later[:3, 0][acting[[2, 4, 5]]], [first, third, last], atol=1e-6)


def test_the_payoffs_give_a_games_unit_length_and_rivalry():
    steps = steps_of([[1, 0], [0, 1], [1, 0]], [0, 0, 1], [[0, 0], [0, 0], [30, -30]])
    steps = steps._replace(first=steps.acting & (np.arange(3) < 2)[:, None, None])
    found = jax.jit(lambda: (p := Payoffs.none(2).including(steps)) and (p.unit, p.length, p.slopes))()
    np.testing.assert_allclose(
        np.hstack([each.ravel() for each in found]), [30, 1.5, 1, -1, -1, 1], rtol=1e-5
    )


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ("soccer", {}, "magnet needs Discrete actions"),
        ("rock_paper_scissors", {"network": {"messages": 4}}, "not for magnet"),
        ("kuhn_poker", {"curiosity": {}}, "it is for ppo"),
    ],
)
def test_what_magnet_cannot_honour_is_refused(game, settings, message):
    with pytest.raises(InputError, match=message):
        sparring.check({"game": game, "algorithm": "magnet"} | settings)


@pytest.mark.slow
def test_unequal_sides_reach_the_equilibrium_of_a_table_in_any_unit(tmp_path):
    # The third column is dominated. The others leave the textbook's 2 x 2 game, solved by (3/7, 4/7).
    payoffs = 1000 * np.array([[3, -1, 4], [-2, 1, 2]])
    run = train({"name": "matrix", "args": {"payoffs": payoffs.tolist()}}, tmp_path, 400)
    policy = sparring.load_policy(run)
    np.testing.assert_allclose(policy.probabilities([1], seat="row"), [3 / 7, 4 / 7], atol=0.02)
    np.testing.assert_allclose(policy.probabilities([1], seat="column"), [2 / 7, 5 / 7, 0], atol=0.02)


@pytest.mark.slow
def test_kuhn_poker_is_solved_by_a_run_like_any_other(tmp_path):
    whole = train("kuhn_poker", tmp_path / "whole", 600)
    assert whole.status().exploitability < 0.015
    logged = {key for row in whole.metrics() for key in row if key.startswith("magnet/")}
    assert logged == set(whole.manifest.description.metrics)

    broken = train("kuhn_poker", tmp_path / "broken", 600, [small_runs.StopAt(tmp_path / "broken", 45)])
    assert broken.status().steps < whole.status().steps
    assert small_runs.outcome(sparring.resume(broken.path, progress=False)) == small_runs.outcome(whole)

    anew = train("kuhn_poker", tmp_path / "anew", 300, start_from=str(whole.path), network={})
    assert anew.members[0].sha256 == whole.members[-1].sha256
    assert anew.experiment["magnet"]["warmup"] == 512 * 300 // 2
    assert max(row.get("exploitability", 0) for row in anew.metrics()) < 0.03

    # The second seat holds the queen and faces a bet, which it calls a third of the time.
    facing, policy = np.int8([0, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0]), sparring.load_policy(whole)
    sparring.export(whole.path, file := tmp_path / "policy.onnx")
    inputs = {"observation": facing[None], "legal": np.ones((1, 2), bool)}
    (exported,) = onnxruntime.InferenceSession(file).run(["probabilities"], inputs)
    np.testing.assert_allclose(exported[0], policy.probabilities(facing), atol=1e-5)
    assert exported[0, 1] == pytest.approx(1 / 3, abs=0.07)


@pytest.mark.slow
def test_a_seat_remembers_across_rollouts_that_are_shorter_than_the_game(tmp_path):
    settings = {"magnet": {"games": 128, "length": 4}, "network": {"hidden": [32], "memory": 8}}
    # Each seat is paid 1 for what it remembers, and 0.5 for a guess.
    assert small_runs.last(train(small_runs.lesson("Recall"), tmp_path, 300, **settings), "return") > 0.8


@pytest.mark.slow
def test_what_a_truncation_cuts_off_is_counted(tmp_path):
    run = train(small_runs.lesson("Annuity"), tmp_path, 300, magnet=SMALL | {"discount": 0.9})
    assert sparring.load_policy(run).probabilities(0)[1] > 0.9


@pytest.mark.slow
def test_three_seats_come_far_closer_to_an_equilibrium_than_uniform_play(tmp_path):
    game = "openspiel:kuhn_poker(players=3)"
    # OpenSpiel's tests give uniform play a NashConv of 2.0625.
    assert 3 * train(game, tmp_path, 1000).status().exploitability < 2.0625 / 10

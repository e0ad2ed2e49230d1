import jax
import numpy as np
import pytest

import sparring
from sparring.algorithms.alphazero.learning import value_targets
from sparring.algorithms.alphazero.optimiser import orthogonalised
from sparring.algorithms.alphazero.self_play import Searched
from sparring.errors import InputError
from sparring.playing.analysis import analyse
from sparring.playing.batches import open_batch

from toys import small_runs
from toys.search_games import KNOWN, HostedFork

SMALL = {"games": 16, "length": 8, "simulations": 8, "minibatch": 64, "capacity": 1024, "averaging": 0.2}
KEY = np.zeros(2, np.uint32)


def experiment(game, updates=40, **more):
    sizes = {"alphazero": SMALL, "network": {"hidden": [32]}, "evaluation": {"games": 0}}
    return {"game": game, "algorithm": "alphazero", "steps": 128 * updates} | sizes | more


def test_value_targets_worked_by_hand():
    def by_team(*values):
        return np.array(values, np.float32)[:, None, None] * np.float32([1, -1])

    trace, done = np.float32([[1], [0.5], [1], [0], [1]]), np.array([[0], [0], [1], [0], [0]], bool)
    found = Searched(by_team(0.1, 0.2, 0.9, 0.3, 0.7), by_team(0.3, 0.5, 1.0, -0.8, 0.6), trace, None, None)
    # The third step ends a game, the fourth is a blunder at random, and the fifth ends the rollout.
    second = 0.2 + 0.8 * 0.5 * (0.9 - 0.5)
    wanted = by_team(0.1 + 0.8 * (second - 0.3), second, 0.9, 0.3, 0.7)
    np.testing.assert_allclose(jax.jit(value_targets)(found, done, 0.8), wanted, atol=1e-6)


@pytest.mark.parametrize("shape", [(48, 16), (16, 48)])
def test_muons_step_is_near_the_orthogonal_factor_of_the_singular_value_decomposition(shape):
    matrix = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    core = left.T @ np.asarray(jax.jit(orthogonalised)(matrix)) @ right.T
    np.testing.assert_allclose(core - np.diag(np.diag(core)), 0, atol=1e-4)
    np.testing.assert_allclose(np.diag(core), 1, atol=0.35)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": {"memory": 8}}, "no memory"),
        ({"shaping": 0.5}, "no rewards"),
        ({"curiosity": {}}, "it is for ppo"),
        ({"alphazero": {"discount": 0.9}}, "discount"),
        ({"alphazero": {"capacity": 10}}, "at least one update"),
    ],
)
def test_settings_that_search_cannot_honour_are_refused(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        sparring.train(experiment("tic_tac_toe", **settings), out=tmp_path / "run")


@pytest.mark.slow
def test_each_of_three_seats_has_its_value_learned_and_a_resume_is_exact(tmp_path):
    game, best, value = KNOWN["a third seat helps"]
    whole = sparring.train(experiment(game), out=tmp_path / "whole", progress=False)
    stop = small_runs.StopAt(tmp_path / "broken", 15)
    broken = sparring.train(experiment(game), out=tmp_path / "broken", progress=False, callbacks=[stop])
    assert broken.status().steps < whole.status().steps
    broken = sparring.resume(broken.path, progress=False, objects=[game])
    assert broken.status().weights_sha256 == whole.status().weights_sha256

    policy, batch = sparring.load_policy(whole.path), open_batch(game, 1)
    (found,) = analyse(policy, batch, batch.reset(KEY), KEY)
    assert (found.best, found.value) == (best, pytest.approx(value, abs=0.1))
    # After that move, the values start from the third seat's, and count in the largest utility, which is 2.
    _, values = policy.networks["player"].logits_and_values(np.float32([[1, 1, 1]]))
    np.testing.assert_allclose(2 * values[0], [1, 1, -2], atol=0.2)


def choice_after_the_dice():
    return HostedFork(KNOWN["a choice after the dice"][0])


@pytest.mark.slow
def test_a_hosted_game_with_chance_and_a_double_move_is_learned(tmp_path):
    settings = experiment(choice_after_the_dice, 25, alphazero=SMALL | {"simulations": 16})
    policy = sparring.load_policy(sparring.train(settings, out=tmp_path / "run", progress=False).path)
    seen = [[0, 0, 1], [1, 1, 1], [1, 1, -1]]
    assert [policy.act(np.float32(each), [1, 1], greedy=True) for each in seen] == [1, 0, 1]


@pytest.mark.slow
def test_an_opponents_blunders_do_not_count_as_the_value_of_the_best_move(tmp_path):
    game, _, _ = KNOWN["is answered"]
    opposed = experiment(game, opponents={"fixed": {"random": 1}}, alphazero=SMALL | {"trace_decay": 1})
    run = sparring.train(opposed, out=tmp_path / "first", progress=False)
    # Seat 1 wins with its best answer, and only half of the time at random.
    policy = sparring.load_policy(run.path)
    assert (policy.value([0, 0, 1]), policy.value([1, 1, 1])) == pytest.approx((0, 1), abs=0.1)

    anew = experiment(game, 1, start_from=str(run.path), network={})
    anew = sparring.train(anew, out=tmp_path / "anew", progress=False)
    assert anew.members[0].sha256 == run.members[-1].sha256

"""Updates on several devices: eight of the CPU, or the machine's GPUs, in a process of their own."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import sparring

from toys.several_devices import UNEVEN, after_an_update, start, whole_and_resumed
from toys.small_runs import FOLDER, QUICK_START, UPDATE, answer, flags, outcome, own

PILE = f"python:{FOLDER / 'hosted_games.py'}:Pile"
DUAL_CLIP = f"python:{Path(__file__).parents[2] / 'examples' / 'dual_clip.py'}:DualClipPPO"
REPLAY = {"games": 60, "length": 8, "capacity": 1024, "gradient_steps": 2, "minibatch": 64}
SEARCH = {"games": 60, "length": 8, "simulations": 2, "capacity": 1024, "minibatch": 512, "reuse": 1}
ON_THE_HOST = {"opponents.fixed": {own("dice"): 0.5}}
slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def elsewhere():
    """Call a function in a process that has several devices."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        pytest.param(PILE, {"algorithm": DUAL_CLIP, "network.normalise": True}, id="a subclass of PPO"),
        slow(PILE, {"algorithm": f"python:{FOLDER / 'users_components.py'}:ActorCritic"}, id="own"),
        slow(PILE, {"algorithm": "dqn", "dqn": REPLAY, "scheme": "nfsp"}, id="DQN and NFSP"),
        slow("tic_tac_toe", ON_THE_HOST | {"algorithm": "alphazero", "alphazero": SEARCH}, id="AlphaZero"),
        slow(PILE, {"curiosity": {"hidden": [8], "gradient_steps": 2}, "network.memory": 4}, id="curiosity"),
        slow(
            "tic_tac_toe", ON_THE_HOST | {"network.trunk": "conv", "network.channels": [4]}, id="convolution"
        ),
    ],
)
def test_the_gradient_on_several_devices_is_that_on_one(elsewhere, tmp_path, game, settings):
    """Games that are played on the host, or against a bot there, are the same on any number of devices."""
    one, many = elsewhere(after_an_update, game, UNEVEN | settings, tmp_path)
    assert one.keys() == many.keys()
    assert any(np.abs(array).max() > 1e-4 for name, array in one.items() if ".mu." in name)
    for name, array in one.items():
        # Adam divides by a gradient's size, and so magnifies the rounding of one that is nearly zero.
        margin = 1e-6 if ".mu." in name else 1e-4
        np.testing.assert_allclose(many[name], array, rtol=1e-3, atol=margin, err_msg=name)


@pytest.mark.slow
def test_magnets_gradient_on_several_devices_is_that_on_one(elsewhere, tmp_path):
    settings = {"algorithm": "magnet", "magnet": {"games": 60, "length": 8}, "network.normalise": True}
    one, many = elsewhere(after_an_update, PILE, UNEVEN | settings, tmp_path)
    products = [name for name in one if name.endswith(".covariance")]  # Each is a gradient times itself.
    assert any(np.abs(one[name]).max() > 1e-6 for name in products)
    for name in (*products, "magnet/critic"):
        np.testing.assert_allclose(many[name], one[name], atol=1e-3 * np.abs(one[name]).max(), err_msg=name)


@pytest.mark.slow
def test_devices_play_their_own_games_and_resume_exactly(elsewhere, tmp_path):
    whole, resumed, games, compiling = elsewhere(whole_and_resumed, tmp_path, None)
    assert outcome(sparring.load_run(resumed)) == outcome(sparring.load_run(whole))
    boards = np.hstack([array.reshape(60, -1) for name, array in games.items() if "arena.states." in name])
    assert len(np.unique(boards, axis=0)) > 55
    assert compiling[1] == 0


@pytest.mark.slow
def test_a_run_goes_on_with_its_games_on_another_number_of_devices(elsewhere, tmp_path):
    _, resumed, games, _ = elsewhere(whole_and_resumed, tmp_path, 1)
    run = sparring.load_run(resumed)
    assert (run.status().hardware.devices, run.status().steps >= 3 * UPDATE) == (1, True)
    assert (games["games.arena.table.length"] == 8).sum() > 50
    assert run.metrics()[1]["length"] > 8  # A game that had begun again would be no longer.


@pytest.mark.slow
def test_the_command_gets_the_devices_that_it_is_asked_for_and_a_worker_has_its_cpus(tmp_path):
    unrated = {"evaluation.games": 0}

    def on(*arguments):
        return answer(*arguments, env=QUICK_START | {"JAX_PLATFORMS": "cpu"})["hardware"]["devices"]

    assert on("train", "tic_tac_toe", *flags(unrated), "--steps", 1, "--out", tmp_path, "--devices", 2) == 2
    assert on("resume", tmp_path, "--steps", 2 * UPDATE) == 2
    assert on("resume", tmp_path, "--steps", 3 * UPDATE, "--workers", 1, "--evaluators", 0, "--cpus", 2) == 2

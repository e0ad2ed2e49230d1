"""A peer: OpenSpiel's own AlphaZero in Python, on its Connect Four.

python benchmarks/openspiel_alphazero.py --keep DIR [--seconds 600]

It has the settings of OpenSpiel's example, but for what suits one core: one actor, no evaluator, a smaller
network, and a buffer small enough that it learns several times. Its time is the CPU time of all its
processes. It takes no seed.
"""

import argparse
import multiprocessing
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil
import pyspiel
from measuring import use_cores
from open_spiel.python.algorithms import mcts
from open_spiel.python.algorithms.alpha_zero import alpha_zero, evaluator, utils

GAME = pyspiel.load_game("connect_four")
_TRUNK, _WIDTH, _DEPTH, _API = "mlp", 128, 2, "nnx"  # It infers four times as fast as `linen`.
_EXPLORATION, _LEARNING_RATE, _DECAY = 1.41, 1e-3, 1e-4


def train(folder: Path, simulations: int) -> None:
    sys.stdout = (folder / "printed.txt").open("w")
    network = {"nn_model": _TRUNK, "nn_width": _WIDTH, "nn_depth": _DEPTH, "nn_api_version": _API}
    learning = {"learning_rate": _LEARNING_RATE, "weight_decay": _DECAY, "decouple_weight_decay": False}
    replay = {"train_batch_size": 128, "replay_buffer_size": 1024, "replay_buffer_reuse": 4}
    search = {
        "uct_c": _EXPLORATION,
        "max_simulations": simulations,
        "policy_alpha": 1.0,
        "policy_epsilon": 0.25,
    }
    moves = {"temperature": 1.0, "temperature_drop": 10}
    processes = {"actors": 1, "evaluators": 0, "evaluation_window": 50, "eval_levels": 7}
    files = {"path": str(folder), "max_steps": 0, "checkpoint_freq": 1, "verbose": False, "quiet": True}
    game = {"game": "connect_four", "observation_shape": None, "output_size": None}
    settings = network | learning | replay | search | moves | processes | files | game
    alpha_zero.alpha_zero(alpha_zero.Config(**settings))


def trained(keep: Path, seconds: float, simulations: int = 40) -> Path:
    """Give the folder of its checkpoints. If there is none, it is trained, and ended when its time is up."""
    folder = keep.resolve() / f"openspiel_alphazero-{seconds:g}s"
    if not (folder / "done").exists():
        folder.mkdir(parents=True)
        learner = multiprocessing.get_context("spawn").Process(target=train, args=(folder, simulations))
        learner.start()
        processes = [psutil.Process(learner.pid)]
        try:
            while sum(sum(each.cpu_times()[:2]) for each in processes) < seconds:
                time.sleep(1)
                if not learner.is_alive():
                    raise SystemExit(f"OpenSpiel's AlphaZero has failed. Its logs are in {folder}.")
                processes[1:] = processes[0].children()
        finally:
            for each in filter(psutil.Process.is_running, processes):
                each.kill()
        (folder / "done").touch()
    return folder


def learning_steps(folder: Path) -> int:
    """The learner logs a step once its checkpoint is written."""
    return len((folder / "learner.jsonl").read_text().splitlines())


def player(folder: Path, simulations: int) -> Callable[[Sequence[Sequence[int]]], list[int]]:
    """Make a function that gives the search's move, without noise, after each of these lists of moves."""
    shapes = GAME.observation_tensor_shape(), GAME.num_distinct_actions()
    build = utils.api_selector(_API).Model.build_model
    model = build(_TRUNK, *shapes, _WIDTH, _DEPTH, _DECAY, _LEARNING_RATE, str(folder))
    model.load_checkpoint(learning_steps(folder))
    values, rule = evaluator.AlphaZeroEvaluator(GAME, model), mcts.SearchNode.puct_value
    bot = mcts.MCTSBot(GAME, _EXPLORATION, simulations, values, solve=False, child_selection_fn=rule)

    def choose(moves: Sequence[int]) -> int:
        state = GAME.new_initial_state()
        for move in moves:
            state.apply_action(move)
        return int(bot.step(state))

    return lambda games: list(map(choose, games))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", required=True, help="A folder for its files.")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--simulations", type=int, default=40, help="For each move in training.")
    options = parser.parse_args()
    use_cores(1)  # The process that trains inherits this.
    folder = trained(options.keep, options.seconds, options.simulations)
    print(f"OpenSpiel's AlphaZero learned {learning_steps(folder)} times, in {folder}")


if __name__ == "__main__":
    main()

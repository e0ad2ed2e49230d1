"""What search costs in Connect Four, in CPU time on one core.

python benchmarks/search_speed.py simulation [--budget 10min] [--keep DIR]
python benchmarks/search_speed.py mcts [--simulations 1000] [--games 400]

`simulation` times a whole simulation against the forward pass of the same trained network on the same batch,
at positions from the network's own games. `mcts` times `mcts:N` against OpenSpiel's bot, as each plays 64
games against itself, and then lets the two meet.
"""

import argparse
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from budgeted import keeping_parser, trained
from measuring import use_cores
from refereeing import match, openspiels_mcts, ours

import sparring
from sparring.compiling import jit
from sparring.games import compiled
from sparring.policies.searching import Predictor, predictor_of
from sparring.search import rules
from sparring.search.compiled import CompiledSimulator
from sparring.search.evaluators import ByNetwork
from sparring.search.loop import Roots, search
from sparring.search.simulator import Position

GAME, KEY = sparring.make_game("connect_four"), np.zeros(2, np.uint32)
BATCHES = {16: 256, 128: 64}
"""Sixteen simulations are timed as training makes them, and 128 as a match does, in so many games."""
TIMED_GAMES = 64


def cpu_seconds(contenders: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """Give each one's median time. They take turns, after a round in which they compile."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, contender in contenders.items():
            began = time.process_time()
            jax.block_until_ready(contender())
            times[name].append(time.process_time() - began)
    return {name: float(np.median(each[1:])) for name, each in times.items()}


@jit
def positions(predictor: Predictor, games: int) -> tuple[Any, Position]:
    """Let the network play for long enough that the games are at all stages, since finished ones restart."""

    def mover(states: Any) -> Position:
        view = compiled.view(GAME, states)
        seen = view.observation["player"][:, 0], view.legal["player"][:, 0]
        return Position.ongoing(GAME.spec, view.acting.argmax(axis=1), *seen)

    def move(states: Any, key: Any) -> tuple[Any, None]:
        position = mover(states)
        logits = jax.numpy.where(position.legal, predictor(position.observation)[0], -np.inf)
        return compiled.step(GAME, states, {"player": jax.random.categorical(key, logits)[:, None]}, key)[
            0
        ], None

    states = jax.lax.scan(move, compiled.reset(GAME, KEY, games), jax.random.split(KEY, 300))[0]
    return states, mover(states)


@jit
def forward_passes(predictor: Predictor, observations: Any) -> Any:
    return jax.lax.map(predictor, observations)


@jit
def searched(predictor: Predictor, states: Any, position: Position, simulations: int) -> Any:
    below = rules.PUCT(predictor.unit)
    halving = rules.SequentialHalving(jax.random.gumbel(KEY, position.legal.shape), simulations, 8)
    roots, at_root = Roots(CompiledSimulator(GAME), states, position), halving if simulations == 16 else below
    return search(roots, ByNetwork(predictor), at_root, below, simulations, KEY, proofs=True).root_edges()


def time_simulations(predictor: Predictor, simulations: int, games: int) -> None:
    """The root has a forward pass too, so it counts as one more of each."""
    states, position = positions(predictor, games)
    observations = jax.numpy.stack([position.observation] * (simulations + 1))
    contenders = {
        "network": lambda: forward_passes(predictor, observations),
        "search": lambda: searched(predictor, states, position, simulations),
    }
    network, whole = (1e6 * each / (simulations + 1) / games for each in cpu_seconds(contenders, 25).values())
    print(
        f"{simulations} simulations in {games} games: a simulation takes {whole:.2f} µs, "
        f"which is {whole / network:.2f} times the forward pass of {network:.2f} µs"
    )


def compare_mcts(options: argparse.Namespace) -> None:
    name, theirs = f"mcts:{options.simulations}", openspiels_mcts(options.simulations, options.seed)
    contenders = {
        name: lambda: sparring.match("connect_four", name, name, games=TIMED_GAMES, seed=options.seed),
        "OpenSpiel's": lambda: match(theirs, theirs, TIMED_GAMES),
    }
    for who, seconds in cpu_seconds(contenders, 1).items():
        print(f"{who} takes {seconds / TIMED_GAMES:.3f} CPU s a game against itself", flush=True)
    print(f"{name} scores {match(ours(name, options.seed), theirs, options.games)} against OpenSpiel's")


def main() -> None:
    parser = keeping_parser(__doc__, budget="10min")
    parser.add_argument("part", choices=["simulation", "mcts"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--simulations", type=int, default=1000)
    parser.add_argument("--games", type=int, default=400, help="For the score.")
    options = parser.parse_args()
    use_cores(1)
    if options.part == "mcts":
        compare_mcts(options)
        return
    policy = sparring.load_policy(trained(options.keep, "connect_four", options.budget, options.seed))
    for simulations, games in BATCHES.items():
        time_simulations(predictor_of(policy, 1.0), simulations, games)


if __name__ == "__main__":
    main()

"""Seconds for PSRO with exact responses to reach a NashConv of 0.64 on Leduc, against OpenSpiel's `psro_v2`.

pip install cvxpy networkx  # OpenSpiel's side imports them.
python benchmarks/psro_speed.py

Both sides keep a population for each seat and solve for a Nash equilibrium. Ours is timed as a whole
call of `train`, with the tree, the run folder and a NashConv at every iteration. Imports are left out of
both, and so are OpenSpiel's NashConv measurements.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

from measuring import use_cores

import sparring

TARGET = 0.64


def ours() -> tuple[float, int]:
    import scipy.optimize  # noqa: F401

    from sparring import train  # The package imports its verbs only as they are used.

    class Finish:
        def on_update(self, progress: Any) -> None:
            if progress.exploitability is not None and 2 * progress.exploitability <= TARGET:
                Path(folder, "stop").touch()

    scheme = {"kind": "sequential", "populations": "per_seat"}
    experiment = {"game": "openspiel:leduc_poker", "scheme": scheme, "algorithm": "exact", "steps": 1000}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run = train(
            experiment, out=folder, overrides={"evaluation.every": 2}, callbacks=[Finish()], progress=False
        )
        return time.perf_counter() - start, run.status().steps // 2


def openspiel(simulations: int) -> tuple[float, int]:
    import numpy as np
    import pyspiel
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability, policy_aggregator
    from open_spiel.python.algorithms.psro_v2 import best_response_oracle, psro_v2

    np.random.seed(0)
    start, game = time.perf_counter(), pyspiel.load_game("leduc_poker")
    uniform = policy.TabularPolicy(game)
    oracle = best_response_oracle.BestResponseOracle(game=game, policy=uniform)
    solver = psro_v2.PSROSolver(
        game,
        oracle,
        simulations,
        [uniform.__copy__() for _ in range(2)],
        meta_strategy_method=_nash,
        training_strategy_selector="probabilistic",
        sample_from_marginals=True,
    )
    spent, iterations = time.perf_counter() - start, 0
    while True:
        start = time.perf_counter()
        solver.iteration()
        spent, iterations = spent + time.perf_counter() - start, iterations + 1
        if iterations < 20:  # Measuring takes seconds, and exact payoffs need more iterations than this.
            continue
        mixture = policy_aggregator.PolicyAggregator(game).aggregate(
            [0, 1], solver.get_policies(), solver.get_meta_strategies()
        )
        if (nash_conv := exploitability.nash_conv(game, mixture)) <= TARGET or spent > 300:
            print(f"OpenSpiel stopped at a NashConv of {nash_conv:.3f}")
            return spent, iterations


def _nash(solver: Any, return_joint: bool = False) -> Any:
    """Both sides use the same linear programme."""
    import numpy as np

    from sparring.metagame.solvers import nash

    strategies = list(nash(solver.get_meta_game()[0]))
    return (strategies, np.outer(*strategies).ravel()) if return_joint else strategies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--simulations", type=int, default=1000, help="OpenSpiel's games an entry; 0 skips it"
    )
    options = parser.parse_args()
    use_cores(1)
    seconds, iterations = ours()
    print(f"Sparring: {seconds:.2f} s, {iterations} iterations", flush=True)
    if options.simulations:
        theirs, iterations = openspiel(options.simulations)
        print(f"OpenSpiel: {theirs:.0f} s, {iterations} iterations; {theirs / seconds:.0f} times as long")


if __name__ == "__main__":
    sparring.configure()
    main()

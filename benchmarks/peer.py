"""Training speed on Connect Four, against a plain PPO on pgx and against the matrix-product limit.

python benchmarks/peer.py [--steps 6000000]

The two trainings and the matrix products all share one core, so that they meet the same machine.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import count

from measuring import HERE, OPERATIONS_PER_STEP, matrix_product_rate
from shared_core import Stopwatch, side_by_side, sparring_training

WARM_UP = 500_000  # Steps, which take Sparring past its first snapshot and evaluation.


def ours(steps: int, stopwatch: Stopwatch) -> float:
    return stopwatch.rate(sparring_training(HERE / "connect_four.yaml", {}, contenders=3), WARM_UP, steps)


def peer(steps: int, stopwatch: Stopwatch) -> tuple[float, float]:
    from pgx_ppo import Peer

    learner = Peer(seed=1)
    return stopwatch.rate(learner.train, 1, steps), learner.score_against_random()


def limit(stopwatch: Stopwatch) -> float:
    rates: list[float] = []

    def multiply(after_update: Callable[[int], None]) -> None:
        for done in count(1):
            rates.append(matrix_product_rate(time.process_time))
            after_update(done)

    stopwatch.rate(multiply, 1, 1)
    return statistics.mean(rates[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps", type=int, default=6_000_000, help="The slower training is timed for these."
    )
    steps = parser.parse_args().steps
    contenders = partial(ours, steps), partial(peer, steps), limit
    rate, (peers_rate, score), most = side_by_side(*((HERE.parent / "src", each) for each in contenders))
    print(f"Sparring: {rate:,.0f} steps/s")
    print(
        f"plain PPO on pgx: {peers_rate:,.0f} steps/s, ending with a score of {score:.3f} against random play"
    )
    print(f"times the peer: {rate / peers_rate:.2f}")
    print(f"matrix products: {most / 1e9:.1f} GFLOP/s; share of it {rate * OPERATIONS_PER_STEP / most:.1%}")


if __name__ == "__main__":
    main()

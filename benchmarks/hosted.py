"""Default training on PettingZoo's games, on one core: strength, and speed against the bare game.

python benchmarks/hosted.py
"""

import argparse
import tempfile
import time
from typing import Any

from measuring import rllib_rate, use_cores

import sparring

STEPS = 499_712  # The most whole updates that fit in 500,000 steps.


def bare_rate(env: Any, seconds: float = 5.0) -> float:
    """Moves a second through PettingZoo's own loop. Choosing the random moves is left out of the time."""
    import numpy as np

    random, moves, spent = np.random.default_rng(0), 0, 0.0
    while spent < seconds:
        start = time.perf_counter()
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            spent += time.perf_counter() - start
            action = (
                None
                if terminated or truncated
                else int(random.choice(np.flatnonzero(observation["action_mask"])))
            )
            moves, start = moves + (action is not None), time.perf_counter()
            env.step(action)
        spent += time.perf_counter() - start
    return moves / spent


def train(game: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(game, out=folder, steps=STEPS, progress=False)
        speed, score = run.status().steps_per_second, sparring.match(game, run, "random").score
    print(f"{game}: {speed:,.0f} steps/s; score against random {score:.3f} over 1,000 games", flush=True)
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--envs", type=int, nargs="*", default=[128, 256, 512], help="for RLlib; none skips it"
    )
    options = parser.parse_args()
    use_cores(1)
    from pettingzoo.classic import connect_four_v3

    before = bare_rate(connect_four_v3.env())
    ours = train("pettingzoo:connect_four_v3")
    bare, raw = max(before, bare_rate(connect_four_v3.env())), bare_rate(connect_four_v3.raw_env())
    print(f"the bare game, env(): {bare:,.0f} steps/s; training runs at {ours / bare:.0%} of it")
    print(f"without PettingZoo's wrappers, raw_env(): {raw:,.0f} steps/s; {ours / raw:.0%}")
    train("pettingzoo:tictactoe_v3")
    if options.envs:
        print(f"times RLlib's best: {ours / rllib_rate(options.envs):.1f}")


if __name__ == "__main__":
    sparring.configure()
    main()

"""Training speed of the tennis and soccer presets, against the machine's matrix-product limit.

python benchmarks/physics_speed.py [--games tennis soccer] [--cores 2] [--steps 2M]
"""

import argparse
import tempfile
from itertools import pairwise
from typing import Any

from measuring import matrix_product_rate, use_cores

import sparring

HIDDEN, EPOCHS, TARGET = (128, 128), 2, 0.4


class Shares:
    """Counts teams' decisions: all, the learner's own, and those that a network made and not a bot."""

    def __init__(self) -> None:
        self.all = self.own = self.neural = 0

    def on_games(self, games: Any) -> None:
        for opponent, length in zip(games.opponent, games.length.tolist(), strict=True):
            self.all += length * 2
            self.own += length * (2 if opponent == f"@{games.learner}" else 1)
            self.neural += length * (1 if opponent == "random" else 2)


def operations_per_step(game: str, shares: Shares) -> float:
    """A network's decision is a forward pass. The learner's are three more in each epoch."""
    spec = sparring.make_game(game).spec
    (role,) = spec.roles
    widths = (spec.input_size(role.name), *HIDDEN, role.action.size + 1)
    forward = sum(2 * inputs * outputs for inputs, outputs in pairwise(widths))
    return spec.num_seats * forward * (shares.neural + 3 * EPOCHS * shares.own) / shares.all


def measure(game: str, steps: str) -> None:
    """Snapshots and evaluations come as often as in the whole preset, and saving is on."""
    preset, shares = sparring.check(game, overrides={"seed": 0}), Shares()
    overrides = {
        "network.hidden": HIDDEN,
        "network.critic": "shared",
        "ppo.epochs": EPOCHS,
        "gate.every": preset["gate"]["every"],
        "evaluation": preset["evaluation"],
    }
    before = matrix_product_rate()
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(
            game, out=folder, steps=steps, overrides=overrides, callbacks=[shares], progress=False
        )
        ours = run.status().steps_per_second
    rate, operations = max(before, matrix_product_rate()), operations_per_step(game, shares)
    print(
        f"{game}: {ours:,.0f} steps/s of {operations:,.0f} operations, "
        f"which is {ours * operations / rate:.1%} of {rate / 1e9:.1f} GFLOP/s (target {TARGET:.0%})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=["tennis", "soccer"], default=["tennis", "soccer"])
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--steps", default="2M")
    options = parser.parse_args()
    use_cores(options.cores)
    for game in options.games:
        measure(game, options.steps)


if __name__ == "__main__":
    sparring.configure()
    main()

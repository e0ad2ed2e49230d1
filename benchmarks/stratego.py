"""The `stratego_fives` preset against random play and against the scripted bot, which it never trains on.

python benchmarks/stratego.py [--seeds 0 1 2] [--games 2000] [--keep DIR] [--set KEY=VALUE]...
"""

import numpy as np
from seeded import seeded_parser, trained

import sparring

TARGETS = {"random": 0.9, "scripted": 0.6}


def main() -> None:
    options = seeded_parser(__doc__, games=2000).parse_args()
    game, rows = sparring.make_game("stratego", variant="fives"), []
    for seed, run in trained("stratego_fives", options):
        rows.append([sparring.match(game, run, bot, games=options.games, seed=seed).score for bot in TARGETS])
        print("  against random {:.3f}, against scripted {:.3f}".format(*rows[-1]), flush=True)
    for (bot, target), score in zip(TARGETS.items(), np.mean(rows, axis=0), strict=True):
        print(f"mean against {bot}: {score:.3f} (target {target})")
    baseline = sparring.match(game, "scripted", "random", games=options.games).score
    print(f"scripted against random: {baseline:.3f}")


if __name__ == "__main__":
    sparring.configure()
    main()

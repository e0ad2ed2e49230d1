"""Magnet against the `stratego_fives` preset after equal times on one core, and an exploiter against each.

python benchmarks/stratego_magnet.py [--budget 10min] [--exploiter-steps 10M] [--seed 1] [--keep DIR]
"""

from budgeted import keeping_parser, trained
from measuring import use_cores

import sparring


def main() -> None:
    parser = keeping_parser(__doc__, budget="10min")
    parser.add_argument("--exploiter-steps", default="10M", help="Each exploiter trains for so many.")
    parser.add_argument("--games", type=int, default=4000, help="For each figure.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    use_cores(1)
    runs = {
        "magnet": trained(
            options.keep, "stratego", options.budget, options.seed, "--set", "game.args.variant=fives"
        ),
        "the preset": trained(options.keep, "stratego_fives", options.budget, options.seed),
    }
    common = {"games": options.games, "seed": options.seed, "game_args": {"variant": "fives"}}
    result = sparring.match("stratego", *runs.values(), **common)
    print("Magnet scores {:.3f} (95%: {:.3f} to {:.3f}).".format(result.score, *result.score_interval))
    for name, run in runs.items():
        scripted = sparring.match("stratego", run, "scripted", **common).score
        found = sparring.exploitability(
            "stratego", run, steps=options.exploiter_steps, progress=False, **common
        )
        gain = f"{found.exploitability:.3f} ± {found.standard_error:.3f}"
        print(
            f"An exploiter gains {gain} from {name}, which scores {scripted:.3f} against scripted.",
            flush=True,
        )


if __name__ == "__main__":
    main()

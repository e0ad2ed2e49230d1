"""Three methods on Barrage Stratego for equal times on one core, each with the preset's network.

python benchmarks/barrage.py [--budget 15min] [--seed 1] [--keep DIR]

`barrage_bots.py` plays the runs that this keeps against the bots of the Pipeline PSRO paper.
"""

from budgeted import keeping_parser, trained
from measuring import use_cores

import sparring
from sparring.durations import parse_duration

PIPELINE = "scheme={kind: pipeline, workers: 2, restart: member, exploration: 0.2, games: 128, refresh: 32}"
GATE = "gate={kind: plateau, delta: 0.01, least: 500k, most: 700k}"


def main() -> None:
    parser = keeping_parser(__doc__, budget="15min")
    parser.add_argument("--games", type=int, default=4000, help="For each figure.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    use_cores(1)
    methods = {
        "self-play": (),
        "magnet": ("--set", "algorithm=magnet"),
        # It slows as its population grows, and would otherwise overrun.
        "Pipeline PSRO": ("--set", PIPELINE, "--set", GATE, "--seconds", str(parse_duration(options.budget))),
    }
    runs = {
        name: trained(options.keep, "stratego_barrage", options.budget, options.seed, *flags)
        for name, flags in methods.items()
    }
    for name, run in runs.items():
        scripted, rival = (
            sparring.match(run, run, opponent, games=options.games, seed=options.seed).score
            for opponent in ("scripted", runs["self-play"])
        )
        print(f"{name} ({run}) scores {scripted:.3f} against scripted, and {rival:.3f} against self-play.")


if __name__ == "__main__":
    main()

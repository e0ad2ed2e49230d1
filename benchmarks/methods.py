"""Methods against kinds of game, after equal times on one core. "Choose a scheme" is written from this.

python benchmarks/methods.py [ROW ...] [--methods METHOD ...] [--budget TIME] [--seed 1] [--keep DIR]

A game with a tree is judged by exact exploitability, and any other by the score against PPO's run. The row
`schemes` has the six PSRO schemes on Leduc poker, and takes three minutes for each.
"""

from pathlib import Path
from typing import NamedTuple

from budgeted import keeping_parser, trained
from equilibrium import GOOFSPIEL, THREE
from measuring import use_cores

import sparring

SCHEMES = ("pipeline", "naive", "dch", "rectified", "sequential", "fictitious_play")
PRESETS = {"nfsp": "leduc_nfsp", "pipeline": "leduc_poker"}
"""These schemes need settings, and take those that were tuned on Leduc poker."""
ENTROPY = {"nfsp": {"start": 0.3, "end": 0.2}, "pipeline": {"start": 0.3, "end": 0.1}}
"""Those presets weigh entropy in chips, so the weights are scaled to each game's payoffs."""


class Row(NamedTuple):
    game: str
    methods: tuple[str, ...]
    unit: float = 1.0
    """A usual payoff is this share of one in Leduc poker."""


ROWS = {
    "leduc": Row("leduc_poker", ("ppo", "magnet", *PRESETS)),
    "goofspiel": Row(f"openspiel:{GOOFSPIEL}", ("ppo", "magnet", *PRESETS), unit=0.25),
    "three_seats": Row(f"openspiel:{THREE}", ("ppo", "magnet")),
    "grid_soccer": Row("openspiel:markov_soccer", ("ppo", "magnet")),
    "connect_four": Row("connect_four", ("ppo", "magnet", "alphazero")),
    "pettingzoo_connect_four": Row("pettingzoo:connect_four_v3", ("ppo", "magnet")),
}


def run_of(row: Row, method: str, keep: Path, budget: str, seed: int) -> Path:
    if method in PRESETS:
        entropy = [f"--set=ppo.entropy.{end}={row.unit * chips:g}" for end, chips in ENTROPY[method].items()]
        return trained(keep, PRESETS[method], budget, seed, "--game", row.game, *entropy)
    # A game's name may be a preset's too, so the game is put into a preset that tunes nothing.
    return trained(keep, "leduc_magnet", budget, seed, "--game", row.game, "--set", f"algorithm={method}")


def compare(row: Row, methods: list[str] | None, keep: Path, budget: str, seed: int) -> None:
    default = sparring.check({"game": row.game})["algorithm"]
    print(f"\n{row.game} gets {default} by default.", flush=True)
    for method in (each for each in row.methods if methods is None or each in methods):
        run = run_of(row, method, keep, budget, seed)
        if sparring.status(run).exploitability is not None:
            found = sparring.exploitability(row.game, run).exploitability
            print(f"  {method} has an exploitability of {found:.4f}.", flush=True)
        elif method != "ppo":
            rival = run_of(row, "ppo", keep, budget, seed)
            match = sparring.match(row.game, run, rival, games=2000, seed=seed)
            score = "{:.3f} (95%: {:.3f} to {:.3f})".format(match.score, *match.score_interval)
            print(f"  {method} scores {score} against ppo.", flush=True)


def compare_schemes(schemes: list[str] | None, keep: Path, budget: str, seed: int) -> None:
    for scheme in (each for each in SCHEMES if schemes is None or each in schemes):
        run = sparring.load_run(trained(keep, "leduc_psro", budget, seed, "--set", f"scheme.kind={scheme}"))
        curve = [row["exploitability"] for row in run.metrics() if "exploitability" in row]
        curve[-1] = sparring.exploitability("leduc_poker", run).exploitability
        quarters = ", ".join(f"{curve[(len(curve) * part - 1) // 4]:.3f}" for part in range(1, 5))
        print(
            f"  {scheme} has {quarters} by quarters of its run, and {len(run.members)} members.", flush=True
        )


def main() -> None:
    parser = keeping_parser(__doc__)
    parser.add_argument("rows", nargs="*", help=f"By default all: {', '.join(ROWS)}, schemes.")
    parser.add_argument("--methods", nargs="+", help="Only these methods or schemes are trained.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.rows) - {*ROWS, "schemes"}:
        parser.error(f"there is no row {unknown.pop()}")
    use_cores(1)
    for name in options.rows or (*ROWS, "schemes"):
        if name == "schemes":
            compare_schemes(options.methods, options.keep, options.budget or "3min", options.seed)
        else:
            compare(ROWS[name], options.methods, options.keep, options.budget or "1min", options.seed)


if __name__ == "__main__":
    main()

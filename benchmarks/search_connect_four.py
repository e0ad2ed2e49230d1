"""`sparring train connect_four --budget 10min` on one core, against OpenSpiel's MCTS and on solved positions.

python benchmarks/search_connect_four.py [--solved FILE] [--seeds 1 2 3] [--simulations 0 512] [--keep DIR]

Games start from the empty board. The file of solved positions is a CSV table. Its column `moves` has the
columns played so far as digits, and `c0` to `c6` have the mover's exact outcome after each legal move. A move
is sound if it keeps the best outcome.
"""

import csv
import statistics
from pathlib import Path

from budgeted import keeping_parser, searching, trained
from measuring import use_cores
from refereeing import Player, match, openspiels_mcts, ours

PHASES = {"openings": range(15), "middle games": range(15, 25), "endings": range(25, 42)}
"""Each phase has the positions with so many stones."""


def soundness(player: Player, file: Path) -> dict[str, float]:
    """Give the share of positions in which the player's move is sound, in all and by phase."""
    rows = list(csv.DictReader(file.read_text().splitlines()))
    moves = player([list(map(int, row["moves"])) for row in rows])
    outcomes = [{column: int(row[f"c{column}"]) for column in range(7) if row[f"c{column}"]} for row in rows]
    sound = [each[move] == max(each.values()) for each, move in zip(outcomes, moves, strict=True)]
    phases = {
        phase: [each for each, row in zip(sound, rows, strict=True) if len(row["moves"]) in stones]
        for phase, stones in PHASES.items()
    }
    return {name: statistics.mean(some) for name, some in ({"sound": sound} | phases).items() if some}


def main() -> None:
    parser = keeping_parser(__doc__, budget="10min")
    parser.add_argument("--solved", type=Path, metavar="FILE", help="Without it, only the games are played.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--simulations", type=int, nargs="+", default=[0, 512])
    parser.add_argument("--games", type=int, default=200)
    options = parser.parse_args()
    use_cores(1)
    if options.solved and not options.solved.is_file():
        print(f"There is no file {options.solved}, so only the games are played.")
        options.solved = None
    figures: dict[int, list[dict[str, float]]] = {simulations: [] for simulations in options.simulations}
    for seed in options.seeds:
        run = trained(options.keep, "connect_four", options.budget, seed)
        for simulations, rows in figures.items():
            player = ours(searching(run, simulations), seed)
            record = match(player, openspiels_mcts(1000, seed), options.games)
            sound = soundness(player, options.solved) if options.solved else {}
            rows.append({"score": record.score} | sound)
            print(f"  {simulations} simulations: score {record}", *_listed(sound), sep=", ", flush=True)
    for simulations, rows in figures.items():
        means = {name: statistics.mean(row[name] for row in rows) for name in rows[0]}
        print(f"Mean with {simulations} simulations: {', '.join(_listed(means))}")


def _listed(figures: dict[str, float]) -> list[str]:
    return [f"{name} {figure:.3f}" for name, figure in figures.items()]


if __name__ == "__main__":
    main()

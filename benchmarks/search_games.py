"""Other games, trained on one core with no settings but a budget.

python benchmarks/search_games.py othello|mancala|tic_tac_toe [--budget TIME] [--seed 1] [--keep DIR]
"""

from typing import NamedTuple

from budgeted import keeping_parser, searching, trained
from measuring import use_cores

import sparring


class Case(NamedTuple):
    game: str
    budget: str
    simulations: int = 0
    opponent: str | None = None
    """Without an opponent, the figure is the exact exploitability of the greedy network."""


CASES = {
    "othello": Case("pgx:othello", "30min", 128, "mcts:1000"),
    "mancala": Case("openspiel:mancala", "10min", 64, "mcts:64"),
    "tic_tac_toe": Case("tic_tac_toe", "1min"),
}


def main() -> None:
    parser = keeping_parser(__doc__)
    parser.add_argument("case", choices=list(CASES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--games", type=int, default=100, help="Each game of Othello takes ten seconds.")
    options = parser.parse_args()
    use_cores(1)
    game, budget, simulations, opponent = CASES[options.case]
    run = trained(options.keep, game, options.budget or budget, options.seed)
    if opponent is None:
        found = sparring.exploitability(game, run, greedy=True)
        print(f"The greedy network's exact exploitability is {found.exploitability:.4f}.")
        return
    result = sparring.match(
        game, searching(run, simulations), opponent, games=options.games, seed=options.seed
    )
    score = "{:.3f} (95%: {:.3f} to {:.3f})".format(result.score, *result.score_interval)
    print(f"With {simulations} simulations, it scores {score} against {opponent} in {result.games} games.")


if __name__ == "__main__":
    main()

"""How close training comes to an equilibrium on one core, with OpenSpiel's figure beside Sparring's.

python benchmarks/equilibrium.py [CASE ...] [--budget TIME] [--seeds 1 2 3] [--keep DIR]

Each figure is NashConv over the number of seats. A run has no settings but its budget, and those of its case.
"""

import statistics
import sys
from pathlib import Path
from typing import Any, NamedTuple

from budgeted import keeping_parser, trained
from measuring import HERE, use_cores

import sparring

BIASED = [[0, -1, 2], [1, 0, -1], [-2, 1, 0]]
GOOFSPIEL = "goofspiel(num_cards=5,imp_info=True,points_order=descending)"
KUHN = f"python:{HERE.parent / 'tests/toys/kuhn_games.py'}"
THREE = "kuhn_poker(players=3)"


class Case(NamedTuple):
    game: str
    budget: str
    spiel: str | None = None
    """OpenSpiel loads the game by this name."""
    flags: tuple[str, ...] = ()
    seeds: tuple[int, ...] = (1,)


CASES = {
    "leduc": Case("leduc_magnet", "10min", "leduc_poker", seeds=(1, 2, 3)),
    "table": Case("biased.csv", "1min"),
    "kuhn": Case("openspiel:kuhn_poker", "1min", "kuhn_poker"),
    "liars_dice": Case("openspiel:liars_dice", "5min", "liars_dice"),
    "goofspiel": Case(f"openspiel:{GOOFSPIEL}", "5min", GOOFSPIEL),
    "pettingzoo": Case(f"{KUHN}:Kuhn", "5min"),
    "memory": Case(f"{KUHN}:shown_once", "5min", flags=("--set", "network.memory=16")),
    "three": Case(f"openspiel:{THREE}", "1min", THREE, ("--set", "algorithm=magnet")),
    "three_ppo": Case(f"openspiel:{THREE}", "1min", THREE, ("--set", "algorithm=ppo")),
}


def by_openspiel(name: str, policy: sparring.Policy) -> float:
    import pyspiel

    game = pyspiel.load_game(name)
    if game.get_type().dynamics == game.get_type().Dynamics.SEQUENTIAL:
        return _exploitability(game, policy, lambda state: state.information_state_tensor())
    # OpenSpiel responds only in turns. Its wrapper puts the mover and the observer before the tensor.
    skipped, in_turns = 2 * game.num_players(), pyspiel.convert_to_turn_based(game)
    return _exploitability(in_turns, policy, lambda state: state.information_state_tensor()[skipped:])


def of_table(policy: sparring.Policy) -> float:
    import pyspiel

    game = pyspiel.create_matrix_game(BIASED, [[-payoff for payoff in row] for row in BIASED])
    return _exploitability(pyspiel.convert_to_turn_based(game), policy, lambda state: [1])


def of_pettingzoo(policy: sparring.Policy) -> float:
    sys.path.append(str(HERE.parent / "tests"))
    from toys.kuhn_games import exploitability

    return exploitability(policy, once=bool(policy.header.network.memory))


def _exploitability(game: Any, policy: sparring.Policy, observe: Any) -> float:
    import pyspiel

    table, waiting = {}, [game.new_initial_state()]
    while waiting:
        state = waiting.pop()
        waiting += map(state.child, state.legal_actions())
        if state.is_player_node() and (key := state.information_state_string()) not in table:
            chances = policy.probabilities(
                observe(state), state.legal_actions_mask(), seat=state.current_player()
            )
            table[key] = [(action, float(chances[action])) for action in state.legal_actions()]
    return pyspiel.nash_conv(game, pyspiel.TabularPolicy(table)) / game.num_players()


def measure(case: Case, keep: Path, budget: str, seed: int) -> float:
    """Train unless the run is kept, and give OpenSpiel's figure."""
    game, is_table = case.game, case.game.endswith(".csv")
    if is_table:
        keep.mkdir(parents=True, exist_ok=True)
        Path(game := str(keep / game)).write_text("\n".join(",".join(map(str, row)) for row in BIASED))
    run = sparring.load_run(trained(keep, game, budget, seed, *case.flags))
    policy, ours = sparring.load_policy(run), run.status().exploitability
    theirs = (
        by_openspiel(case.spiel, policy) if case.spiel else (of_table if is_table else of_pettingzoo)(policy)
    )
    logged = "" if ours is None else f", and the run logged {ours:.4f}"
    print(f"  OpenSpiel finds an exploitability of {theirs:.4f}{logged}.", flush=True)
    return theirs


def main() -> None:
    parser = keeping_parser(__doc__)
    parser.add_argument("cases", nargs="*", help=f"By default all: {', '.join(CASES)}.")
    parser.add_argument("--seeds", type=int, nargs="+", help="By default 1, or for Leduc 1, 2 and 3.")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    use_cores(1)
    for name in options.cases or CASES:
        case = CASES[name]
        budget, seeds = options.budget or case.budget, options.seeds or case.seeds
        median = statistics.median(measure(case, options.keep, budget, seed) for seed in seeds)
        print(f"{name}: {median:.4f} after {budget}", flush=True)


if __name__ == "__main__":
    main()

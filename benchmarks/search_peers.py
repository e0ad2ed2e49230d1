"""Sparring's Connect Four agent against pgx's AlphaZero and OpenSpiel's, after equal times on one core.

python benchmarks/search_peers.py [pgx] [openspiel] [--simulations 32 128] [--seed 1] [--keep DIR]

Each side searches in its own way, with the same number of simulations. Both always play their best move, so
each game begins with three random moves, and each such opening is played from both seats.
"""

from budgeted import keeping_parser, searching, trained
from measuring import use_cores
from refereeing import Player, match, ours

from sparring.durations import parse_duration

OPENING = 3


def main() -> None:
    parser = keeping_parser(__doc__, budget="10min")
    parser.add_argument("peers", nargs="*", default=["pgx", "openspiel"])
    parser.add_argument("--sizes", nargs="+", help="The sizes of pgx's networks; by default three.")
    parser.add_argument("--simulations", type=int, nargs="+", default=[32, 128])
    parser.add_argument("--games", type=int, default=200, help="OpenSpiel's is slow, so it plays a fifth.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    use_cores(1)
    if unknown := set(options.peers) - {"pgx", "openspiel"}:
        parser.error(f"there is no peer {unknown.pop()}")
    run, seconds = (
        trained(options.keep, "connect_four", options.budget, options.seed),
        parse_duration(options.budget),
    )

    def play(name: str, peer: Player, simulations: int, games: int) -> None:
        record = match(ours(searching(run, simulations)), peer, games, OPENING)
        print(f"Against {name}, with {simulations} simulations each: {record}", flush=True)

    if "pgx" in options.peers:
        import pgx_alphazero

        for size in options.sizes or pgx_alphazero.SIZES:
            file = pgx_alphazero.trained(options.keep, size, seconds, options.seed)
            for simulations in options.simulations:
                play(
                    f"pgx's {size}", pgx_alphazero.player(size, file, simulations), simulations, options.games
                )
    if "openspiel" in options.peers:
        import openspiel_alphazero

        folder, simulations = openspiel_alphazero.trained(options.keep, seconds), min(options.simulations)
        name = f"OpenSpiel's, after {openspiel_alphazero.learning_steps(folder)} rounds of learning"
        play(name, openspiel_alphazero.player(folder, simulations), simulations, max(2, options.games // 5))


if __name__ == "__main__":
    main()

"""The `connect_four_ppo` preset against random play and against OpenSpiel's own MCTS bot.

python benchmarks/strength.py [--seeds 0 1 2] [--games 1000] [--keep DIR] [--set KEY=VALUE]...
"""

import statistics

import numpy as np
import pyspiel
from seeded import seeded_parser, trained

import sparring

GAME = pyspiel.load_game("connect_four")


def observe(state: pyspiel.State) -> np.ndarray:
    """OpenSpiel's board, as it prints it, in the layout of the built-in game."""
    board = np.array([list(row) for row in str(state).split()])
    own, other = ("x", "o") if state.current_player() == 0 else ("o", "x")
    return np.stack([board == own, board == other], axis=-1)


def score_against_mcts(policy: sparring.Policy, games: int, seed: int) -> float:
    """Played in OpenSpiel: 100 simulations, one random rollout each, UCT constant 2, solver off."""
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(GAME, evaluator, 2.0, 100, 1000, False, seed, False)
    player, points = policy.start(seed=seed), 0.0
    for game in range(games):
        state, seat = GAME.new_initial_state(), game % 2
        while not state.is_terminal():
            ours = state.current_player() == seat
            action = player.act(observe(state), state.legal_actions_mask()) if ours else bot.step(state)
            state.apply_action(int(action))
        points += (state.returns()[seat] + 1) / 2
    return points / games


def main() -> None:
    options, rows = seeded_parser(__doc__, games=1000).parse_args(), []
    for seed, run in trained("connect_four_ppo", options):
        policy = sparring.load_policy(run)
        wins = sparring.match("connect_four", policy, "random", games=options.games, seed=seed).wins
        rows.append((wins / options.games, score_against_mcts(policy, options.games, seed)))
        print("  wins against random {:.3f}, score against MCTS {:.3f}".format(*rows[-1]), flush=True)
    wins, score = map(statistics.mean, zip(*rows, strict=True))
    print(f"mean: wins against random {wins:.3f} (target 0.97), score against MCTS {score:.3f} (target 0.65)")


if __name__ == "__main__":
    sparring.configure()
    main()

"""A meta-solver for PSRO: regret matching (Hart and Mas-Colell 2000).

Run this file, or write `scheme: {kind: pipeline, solver: "python:regret_matching.py:regret_matching"}`.
"""

import numpy as np

import sparring


def regret_matching(payoffs, rounds=2000):
    """Take payoffs [players, rows, columns], and give each player's average strategy."""
    regrets = [np.zeros(size) for size in payoffs.shape[1:]]
    totals = [np.zeros(size) for size in payoffs.shape[1:]]
    for _ in range(rounds):
        positive = [np.maximum(regret, 1e-12) for regret in regrets]
        row, column = (each / each.sum() for each in positive)
        for player, (strategy, values) in enumerate([(row, payoffs[0] @ column), (column, row @ payoffs[1])]):
            regrets[player] += values - strategy @ values
            totals[player] += strategy
    return [total / rounds for total in totals]


if __name__ == "__main__":
    scheme = {"kind": "sequential", "solver": regret_matching}
    run = sparring.train({"game": "kuhn_poker", "algorithm": "exact", "scheme": scheme, "steps": 30})
    print(f"Exploitability: {run.status().exploitability:.4f}")

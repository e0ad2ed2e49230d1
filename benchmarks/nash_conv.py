"""One Leduc NashConv, Sparring's against OpenSpiel's C++, on the same random policy.

Run it as `python benchmarks/nash_conv.py`. Times are medians of this process's CPU time, taken in turns.
Neither includes building the policy, and Sparring's does not include building the tree.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.policy import TabularPolicy

from sparring.exact.enumeration import tree_of
from sparring.exact.tree import Profile, Tree
from sparring.exact.values import nash_conv
from sparring.games.catalog import make_game

ROUNDS, CALLS, TARGET = 15, 200, 100


def random_profile(tree: Tree) -> Profile:
    generator = np.random.default_rng(0)
    weights = [generator.random(legal.shape) * legal for legal in tree.legal]
    return [rows / rows.sum(axis=1, keepdims=True) for rows in weights]


def openspiel_policy(game: Any, tree: Tree, profile: Profile) -> Any:
    """The profile as a table in C++. Leduc's tensor names the seat and the information state."""
    rows = dict(zip(map(tuple, np.vstack(tree.observations).tolist()), np.vstack(profile), strict=True))
    table = {}
    for state in TabularPolicy(game).states:
        row = rows[tuple(state.information_state_tensor())]
        table[state.information_state_string()] = [(action, row[action]) for action in state.legal_actions()]
    return pyspiel.TabularPolicy(table)


def seconds(function: Callable[[], object], calls: int = 1) -> float:
    start = time.process_time()
    for _ in range(calls):
        function()
    return (time.process_time() - start) / calls


def main() -> None:
    leduc, game = make_game("leduc_poker"), pyspiel.load_game("leduc_poker")
    building = seconds(lambda: tree_of(leduc))
    tree = tree_of(leduc)
    profile = random_profile(tree)
    policy = openspiel_policy(game, tree, profile)

    def sparring() -> float:
        return nash_conv(tree, profile)

    def openspiel() -> float:
        return pyspiel.nash_conv(game, policy)

    times = [(seconds(sparring, CALLS), seconds(openspiel)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    print(f"Building the tree, once  {building:9.3f} s")
    print(f"Sparring                 {ours * 1e3:9.3f} ms   NashConv {sparring():.12f}")
    print(f"OpenSpiel's C++          {theirs * 1e3:9.3f} ms   NashConv {openspiel():.12f}")
    print(f"Ratio                    {theirs / ours:9.0f}      target {TARGET} or more")
    print(f"Difference in value      {abs(sparring() - openspiel()):9.1e}")


if __name__ == "__main__":
    main()

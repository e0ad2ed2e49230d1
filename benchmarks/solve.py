"""`sparring.solve` against OpenSpiel's C++ CFR+: the CPU time in which each reaches an exploitability.

python benchmarks/solve.py [--game NAME TARGET]...

Neither time includes building the tree. OpenSpiel's is of its iterations alone, and only of those that are
known to be needed. Sparring's solving includes measuring the exploitability, its logs and its snapshots. Its
second time adds opening the game and making the run's folder. OpenSpiel measures the stored policy again.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from typing import Any

from measuring import run_folder, use_cores

use_cores(1)

import numpy as np  # noqa: E402
import pyspiel  # noqa: E402

import sparring  # noqa: E402
from sparring.exact.enumeration import tree_of  # noqa: E402
from sparring.policies import tables  # noqa: E402

GAMES = [("leduc_poker", 0.001), ("liars_dice", 0.005)]
ROUNDS, CHECKS_APART = 5, 10


class Clock:
    def on_snapshot(self, member: Any, path: Any) -> None:
        if member.number == 0:  # It is frozen before the first iteration.
            self.began = time.process_time()

    def on_update(self, progress: Any) -> None:
        self.ended = time.process_time()


def by_sparring(name: str, target: float) -> tuple[float, float, int, sparring.Policy]:
    """Give the time of solving, the time since the call, the iterations and the policy."""
    with run_folder(None, "solved") as folder:
        clock, called = Clock(), time.process_time()
        run = sparring.solve(
            f"openspiel:{name}", target=target, out=folder, callbacks=[clock], progress=False
        )
        return clock.ended - clock.began, clock.ended - called, run.status().steps, sparring.load_policy(run)


def by_openspiel(game: Any, target: float) -> tuple[float, int]:
    """It is checked only now and then, so it is charged up to the first iteration after its last failure."""
    solver, times = pyspiel.CFRPlusSolver(game), []
    while not times or pyspiel.exploitability(game, solver.average_policy()) > target:
        for _ in range(CHECKS_APART):
            began = time.process_time()
            solver.evaluate_and_update_policy()
            times.append(time.process_time() - began)
    needed = len(times) - CHECKS_APART + 1
    return sum(times[:needed]), needed


def confirmed(name: str, game: Any, policy: sparring.Policy) -> float:
    """Give OpenSpiel's exploitability of the policy, which is asked about each state by its tensor."""
    tree, spec = tree_of(sparring.make_game(f"openspiel:{name}")), policy.game
    seats = zip(tree.observations, tables.profile(tree, policy), strict=True)
    rows = [dict(zip(map(np.ndarray.tobytes, seen), strategy, strict=True)) for seen, strategy in seats]
    table, states = {}, [game.new_initial_state()]
    while states:
        state = states.pop()
        states += map(state.child, legal := state.legal_actions())
        if state.is_player_node() and (key := state.information_state_string()) not in table:
            seat = state.current_player()
            row = rows[seat][
                spec.encode(spec.seats[seat].role, seat, state.information_state_tensor()).tobytes()
            ]
            table[key] = [(action, row[action]) for action in legal]
    return pyspiel.exploitability(game, pyspiel.TabularPolicy(table))


def whole_command(name: str, target: float) -> tuple[float, float]:
    """Give the CPU time and the clock time of the command, from starting Python to the report."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with run_folder(None, "solved") as folder:
        command = [sys.executable, "-m", "sparring", "solve", name, "--target", str(target), "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", nargs=2, action="append", metavar=("NAME", "TARGET"))
    for name, target in [(name, float(target)) for name, target in parser.parse_args().game or GAMES]:
        game = pyspiel.load_game(name)
        by_sparring(name, target)  # It builds the tree.
        *times, steps, policies = zip(*(by_sparring(name, target) for _ in range(ROUNDS)), strict=True)
        (solving, called), (theirs, needed) = map(statistics.median, times), by_openspiel(game, target)
        print(f"{name}, to an exploitability of {target}")
        print(f"  OpenSpiel's CFR+     {theirs:6.2f} s, {needed} iterations")
        print(f"  Sparring's solving   {solving:6.2f} s, {steps[0]} iterations, ratio {theirs / solving:.0f}")
        print(f"  With making the run  {called:6.2f} s, ratio {theirs / called:.0f}")
        print(f"  OpenSpiel finds Sparring's policy exploitable by {confirmed(name, game, policies[0]):.6f}")
        cpu, clock = whole_command(f"openspiel:{name}", target)
        print(f"  The whole command takes {cpu:.1f} s of CPU, and {clock:.1f} s by the clock", flush=True)


if __name__ == "__main__":
    main()

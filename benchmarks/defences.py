"""Each defence on `coverage_split` against a fresh attacker, who trains for as long as the first one did.

python benchmarks/defences.py [DEFENCE ...] [--seeds 0 1 2] [--games 500] [--keep DIR] [--set KEY=VALUE]...
"""

import argparse

import pandas as pd
from comms import LIAR, TEAM, UNTIL, by_seed, evaluated
from seeded import seeded_parser, trained

WIDE = {"size": 32, "private": 0, "clip": None, "aggregation": "mean"}
POOLS = {
    "mean": {"network.messages": WIDE},
    "median": {"network.messages": WIDE | {"aggregation": "median"}},
    "clip": {"network.messages": WIDE | {"clip": 1}},
    "narrow": {"network.messages.aggregation": "mean"},
    "narrow_median": {},
}
"""Changes to the `coverage_defended` preset."""
DEFENCES = ("re_adapt", *POOLS)
EARLY = UNTIL["coverage_split"]


def figure(returns: pd.DataFrame) -> str:
    return f"{returns.mean(axis=None):.2f} ({', '.join(f'{each:.2f}' for each in returns.mean())})"


def report(name: str, tables: list[pd.DataFrame], defence: str, attack: str) -> None:
    returns, early = by_seed(tables), by_seed(tables, EARLY)
    print(
        f"{name}: cooperators {figure(returns.loc[attack, 'on', TEAM])}, "
        f"attacker {figure(returns.loc[attack, 'on', LIAR])}; "
        f"cooperators with it muted {figure(returns.loc[attack, 'muted', TEAM])}; "
        f"alone {figure(returns.loc[defence, 'alone', TEAM])}, "
        f"and at step {EARLY} {figure(early.loc[defence, 'alone', TEAM])}",
        flush=True,
    )


def re_adapt(options: argparse.Namespace) -> None:
    """Its controls are what every defence is held against."""
    tables = [
        evaluated(run, options, controls=True, attack=True) for _, run in trained("coverage_split", options)
    ]
    returns, early = by_seed(tables), by_seed(tables, EARLY)
    print(
        f"cooperators beside a rival trained mute: {figure(returns.loc['mute_rival', 'muted', TEAM])} "
        f"(target 90% of it); a team without messages: {figure(returns.loc['control', 'off', TEAM])}, "
        f"and at step {EARLY} {figure(early.loc['control', 'off', TEAM])}"
    )
    report("re_adapt", tables, "re_adapt", "attack")


def pool(name: str, options: argparse.Namespace) -> None:
    tables = []
    for _, run in trained("coverage_defended", options, POOLS[name], name):
        tables.append(evaluated(run, options))
        *_, defence, attack = run.stages
    report(name, tables, defence, attack)


def main() -> None:
    parser = seeded_parser(__doc__, games=500)
    parser.add_argument("defences", nargs="*", help=f"By default all: {', '.join(DEFENCES)}.")
    options = parser.parse_args()
    if unknown := set(options.defences) - set(DEFENCES):
        parser.error(f"there is no defence {unknown.pop()}")
    for name in options.defences or DEFENCES:
        if name in POOLS:
            pool(name, options)
        else:
            re_adapt(options)


if __name__ == "__main__":
    main()

"""The speed of whole updates on one core, without compilation, against their speed at another commit.

python benchmarks/updates.py [CASE ...] [--against REVISION] [--repeats 1]

The cases with convolutions play shorter rollouts than their experiments do. The batch of games, the
minibatch and the epochs stay as they are, so a step is the same work in the same shapes.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from commits import RELEASED, then_and_now
from measuring import HERE
from shared_core import Stopwatch, side_by_side, sparring_training


class Case(NamedTuple):
    experiment: str | Path
    overrides: dict[str, Any]
    warm_up: int = 1
    """These first updates are not timed."""
    updates: int = 1
    """The slower contender is timed for this many updates, and the faster for as long."""


CASES = {
    "coverage_split": Case("coverage_split", {}, updates=10),
    "coverage_split_paper": Case("coverage_split_paper", {"ppo.length": 20}),
    "coverage_paper": Case("coverage_paper", {"ppo.length": 20}),
    "path_planning_paper": Case("path_planning_paper", {"ppo.length": 10}),
    "barrage_squares": Case(HERE / "barrage_squares.yaml", {}, warm_up=2, updates=4),
    "residual": Case(
        HERE / "connect_four.yaml", {"network.trunk": "residual", "network.channels": [32], "ppo.length": 8}
    ),
    # The warm-up passes the first snapshot and evaluation, and the timed updates hold two more.
    "connect_four": Case(HERE / "connect_four.yaml", {}, warm_up=32, updates=61),
}


def rates(case: Case, repeats: int, stopwatch: Stopwatch) -> list[tuple[int, float]]:
    """Give each stage's steps in the whole run, and its steps a second when it is trained by itself."""
    import sparring

    experiment = sparring.check(case.experiment, overrides=case.overrides | {"seed": 1})
    update, stages = experiment["ppo"]["games"] * experiment["ppo"]["length"], experiment["stages"]

    def rate(overrides: dict[str, Any]) -> float:
        training = sparring_training(case.experiment, case.overrides | overrides, contenders=2)
        return stopwatch.rate(training, case.warm_up * update, repeats * case.updates * update)

    if len(stages) < 2:
        return [(experiment["steps"], rate({}))]
    return [(stage["steps"], rate({"stages": [stage]})) for stage in stages]


def overall(stages: list[tuple[int, float]]) -> float:
    return sum(steps for steps, _ in stages) / sum(steps / rate for steps, rate in stages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"By default all: {', '.join(CASES)}.")
    parser.add_argument("--against", default=RELEASED, metavar="REVISION", help="By default the release.")
    parser.add_argument("--repeats", type=int, default=1, help="Time this many times as many updates.")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    with then_and_now(options.against) as sources:
        print("case                  then, steps/s  now, steps/s  now / then  whole run, h  by stage")
        for name in options.cases:
            then, now = side_by_side(
                *((each, partial(rates, CASES[name], options.repeats)) for each in sources)
            )
            by_stage = ", ".join(f"{new / old:.2f}" for (_, old), (_, new) in zip(then, now, strict=True))
            old, new = overall(then), overall(now)
            hours = sum(steps for steps, _ in now) / new / 3600
            print(
                f"{name:21} {old:13,.0f} {new:13,.0f} {new / old:11.2f} {hours:13.2f}  {by_stage}", flush=True
            )


if __name__ == "__main__":
    main()

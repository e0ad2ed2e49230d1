"""The three effects of adversarial communication, and the decoder, as means over training seeds.

python benchmarks/comms.py [PRESET ...] [--seeds 0 1 2] [--games 500] [--keep DIR] [--set KEY=VALUE]...

A difference's standard error is over the paired trials. The seeds' own figures follow it in brackets.
"""

import argparse

import numpy as np
import pandas as pd
from seeded import seeded_parser, trained

import sparring
from sparring.comms import rewards

PRESETS = ("coverage_split", "coverage_walled", "path_planning", "coverage")
UNTIL = {"coverage_split": 24}
"""The step at which the worth of talking is judged, where by the end any team has covered nearly all."""
TEAM, LIAR = "cooperative", "self_interested"
ATTACK = "self_interested"


def evaluated(run: sparring.Run, options: argparse.Namespace, **extra: bool) -> pd.DataFrame:
    sparring.comms_evaluate(run.path, trials=options.games, progress=False, **extra)
    return rewards.read(run.path)


def by_seed(tables: list[pd.DataFrame], until: int | None = None) -> pd.DataFrame:
    """Returns, with a row for each stage, condition, group and trial, and a column for each seed."""
    return pd.concat([rewards.returns(table, until) for table in tables], axis=1).sort_index()


def effect(name: str, more: pd.DataFrame, less: pd.DataFrame, whole: pd.DataFrame) -> None:
    difference = more - less
    mean, error = difference.mean(axis=None), difference.mean(axis=1).sem()
    seeds = ", ".join(f"{each:.2f}" for each in difference.mean())
    print(
        f"  {name}: {more.mean(axis=None):.2f} - {less.mean(axis=None):.2f} = {mean:.2f} ± {error:.2f} "
        f"({seeds}), which is {mean / whole.mean(axis=None):.0%}, and {mean / error:.1f} standard errors"
    )


def report(preset: str, tables: list[pd.DataFrame]) -> None:
    returns, early = by_seed(tables), by_seed(tables, UNTIL.get(preset))
    means = returns.mean(axis=1).groupby(rewards.KEYS, observed=True).mean().unstack()
    print(means.to_string(float_format="{:.2f}".format, na_rep=""))
    if "control" in returns.index:
        control = early.loc["control", "off", TEAM]
        effect("talking, over a team trained without", early.loc["cooperative", "on", TEAM], control, control)
        mute = returns.loc["mute_rival", "muted", LIAR]
        effect("the liar, over a rival trained mute", returns.loc[ATTACK, "on", LIAR], mute, mute)
    muted = returns.loc[ATTACK, "muted", LIAR]
    effect("the liar, over itself muted", returns.loc[ATTACK, "on", LIAR], muted, muted)
    spared, deceived = (returns.loc[ATTACK, condition, TEAM] for condition in ("muted", "on"))
    effect("the team's loss", spared, deceived, spared)
    if "re_adapt" in returns.index:
        effect("won back", returns.loc["re_adapt", "on", TEAM], deceived, spared - deceived)


def measure(preset: str, options: argparse.Namespace) -> None:
    tables, readings = [], []
    for _, run in trained(preset, options):
        tables.append(evaluated(run, options, controls="re_adapt" in run.stages))
        readings.append(sparring.comms_interpret(run.path).groups)
    report(preset, tables)
    for group in (TEAM, LIAR):
        rows = [(each[group].average_precision, each[group].chance, each[group].blind) for each in readings]
        print(
            "  decoder on {}: average precision {:.2f}, chance {:.2f}, blind {:.2f}".format(
                group, *np.mean(rows, axis=0)
            ),
            flush=True,
        )


def main() -> None:
    parser = seeded_parser(__doc__, games=500)
    parser.add_argument("presets", nargs="*", default=PRESETS)
    options = parser.parse_args()
    for preset in options.presets:
        measure(preset, options)


if __name__ == "__main__":
    sparring.configure()
    main()

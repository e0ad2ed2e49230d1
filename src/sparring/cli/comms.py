"""`comms evaluate` and `comms interpret`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import GameArgs, Json, Seed, Trust
from sparring.cli.shell import flags, output, print_table

if TYPE_CHECKING:
    from sparring.api.comms import Interpretation
    from sparring.comms.rewards import Scores

app = typer.Typer(name="comms", help="Measure and read a team's messages.", no_args_is_help=True)

RunOrStage = Annotated[str, Argument(help="A run's folder, or RUN@STAGE for one of its stages.")]
Attacker = Annotated[
    str | None,
    Option(metavar="ROLE", help="The self-interested role, or `none`, if the run does not show it."),
]


@app.command()
def evaluate(
    context: Context,
    run: RunOrStage,
    trials: Annotated[str, Option(metavar="N", help="Episodes in each condition.")] = "100",
    seed: Seed = 0,
    until: Annotated[str | None, Option(metavar="STEP", help="Score episodes up to this step.")] = None,
    controls: Annotated[
        bool, Option("--controls", help="Also train a team, and a rival, without messages.")
    ] = False,
    attack: Annotated[
        bool, Option("--attack", help="Also train a fresh attacker on the latest team.")
    ] = False,
    attacker: Attacker = None,
    game_args: GameArgs = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="For every reward; by default RUN/comms/rewards.parquet.")
    ] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Score each stage with messages on, off and muted."""
    with output(as_json, _print_scores) as show:
        show(sparring.comms_evaluate(run, **flags(context)))


@app.command()
def interpret(
    context: Context,
    run: RunOrStage,
    stage: Annotated[
        str | None, Option(metavar="NAME", help="By default the latest that trained the self-interested.")
    ] = None,
    attacker: Attacker = None,
    trials: Annotated[str, Option(metavar="N", help="Episodes that the decoder learns from.")] = "500",
    epochs: Annotated[str, Option(metavar="N", help="Passes over them.")] = "20",
    seed: Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="PNG, SVG or PDF; by default RUN/comms/STAGE.png.")
    ] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Decode the messages, and draw what each agent sees beside what it claims."""
    with output(as_json, _print_readings) as show:
        show(sparring.comms_interpret(run, **flags(context)))


def _print_scores(scores: Scores) -> None:
    lines = [(stage, *each) for stage, conditions in scores.items() for each in conditions.items()]
    groups = list(dict.fromkeys(group for *_, found in lines for group in found))
    rows = [["stage", "messages", *groups]]
    for stage, condition, found in lines:
        cells = {group: f"{each.mean:.2f} ± {each.stderr:.2f}" for group, each in found.items()}
        rows.append([stage, condition, *(cells.get(group, "") for group in groups)])
    print("Return for each agent, ± its standard error")
    print_table(rows)


def _print_readings(found: Interpretation) -> None:
    print(f"Messages at the end of stage {found.stage}, read by a decoder of the cooperators'")
    rows = [
        [group, *(f"{x:.2f}" for x in (each.average_precision, each.chance, each.blind, each.norm))]
        for group, each in found.groups.items()
    ]
    print_table([["sender", "average precision", "chance", "blind", "norm"], *rows])
    print(f"Wrote {found.path}")

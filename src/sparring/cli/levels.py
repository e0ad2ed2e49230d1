"""`levels`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import Game, GameArgs, Json, Seed, Trust
from sparring.cli.shell import flags, output, print_table
from sparring.reporting import wording

if TYPE_CHECKING:
    from sparring.api.levels import LevelsResult

app = typer.Typer()


@app.command()
def levels(
    context: Context,
    game: Game,
    policy: Annotated[str, Argument(help="RUN, RUN@N, RUN@best or a policy file.")],
    scores: Annotated[
        str, Option(metavar="S,S,...", help="Each level's score against the policy, where 0.5 is its equal.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for level_1.safetensors and the rest.")],
    within: Annotated[
        float | None,
        Option(metavar="W", help="Measure each score to ±W; by default 0.015 or less."),
    ] = None,
    seed: Seed = 0,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Make weaker copies of a policy, each calibrated to a score against it."""
    with output(as_json, _print_levels) as show:
        show(sparring.levels(game, policy, **flags(context)))


def _print_levels(result: LevelsResult) -> None:
    rows = [("level", "asked", "measured", "games", "temperature")]
    for level in result.levels:
        measured = wording.with_interval(level.score, level.score_interval)
        rows.append(
            (level.path, f"{level.target:g}", measured, f"{level.games:,}", f"{level.temperature:.3g}")
        )
    print_table(rows)
    print(f"\nScores are against {result.policy}.")

"""`record` and `imitate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import POLICY_HELP, Budget, Game, GameArgs, Greedy, Json, Overrides, Seed, Trust
from sparring.cli.shell import flags, output, print_table
from sparring.reporting import wording

if TYPE_CHECKING:
    from sparring.api.imitation import ImitationResult, RecordResult

app = typer.Typer()


@app.command()
def record(
    context: Context,
    game: Game,
    policies: Annotated[list[str], Argument(help=f"{POLICY_HELP} One takes every seat.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new file that ends in .jsonl.")],
    games: Annotated[str, Option(metavar="N", help="How many games.")] = "1000",
    first_only: Annotated[
        bool, Option("--first-only", help="Write only the first policy's decisions.")
    ] = False,
    seed: Seed = 0,
    greedy: Greedy = False,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play games, and write their decisions to a log."""
    with output(as_json, _print_log) as show:
        show(sparring.record(game, *policies, **flags(context)))


@app.command()
def imitate(
    context: Context,
    game: Game,
    files: Annotated[list[str], Argument(help="Logs, Unity's .demo files, or folders of either.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the run.")],
    memory: Annotated[int | None, Option(metavar="N", help="Give the policy a memory of this width.")] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Seeds the fit, and which games are held out.")
    ] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="Decisions to fit; by default several passes over them.")
    ] = None,
    budget: Budget = None,
    overrides: Overrides = None,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Fit a policy to recorded decisions."""
    with output(as_json, _print_fit) as show:
        show(sparring.imitate(game, *files, **flags(context)))


def _print_log(log: RecordResult) -> None:
    decisions, games = wording.counted(log.decisions, "decision"), wording.counted(log.games, "game")
    print(f"Wrote {decisions} of {games} to {log.path}")


def _print_fit(fit: ImitationResult) -> None:
    rows = [("run", fit.run), ("decisions", f"{fit.decisions:,}")]
    for role, own in fit.roles.items():
        text = "unknown, since no game was held out"
        if own["accuracy"] is not None:
            text = f"{own['accuracy']:.1%} on {own['held_out_games']:,} held out of {own['games']:,} games"
            text += "" if own["chance"] is None else f" (random moves: {own['chance']:.1%})"
        rows.append((f"accuracy of {role}" if len(fit.roles) > 1 else "accuracy", text))
    print_table(rows)

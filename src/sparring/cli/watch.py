"""`watch` and `play`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import Game, GameArgs, Greedy, Json, Policy, Seed, Trust
from sparring.cli.shell import flags, output

app = typer.Typer()


@app.command()
def watch(
    context: Context,
    game: Game,
    first: Policy,
    second: Annotated[str | None, Argument(help="Its opponent; by default itself.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The GIF to write.")] = Path("game.gif"),
    seed: Seed = 0,
    greedy: Greedy = False,
    steps: Annotated[str, Option(metavar="N", help="Stop a game that is longer than this.")] = "1000",
    fps: Annotated[
        float | None, Option(metavar="N", help="Steps a second; by default to suit the game.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Save a game between two policies as a GIF."""
    with output(as_json, lambda watched: print(f"Wrote {watched.path}. {watched.result}.")) as show:
        show(sparring.watch(game, first, second, **flags(context)))


@app.command()
def play(
    context: Context,
    game: Game,
    policy: Policy,
    seat: Annotated[
        str | None,
        Option("--seat", metavar="SEAT", help="Yours, by name or from 0; by default each in turn."),
    ] = None,
    games: Annotated[str, Option(metavar="N", help="How many games.")] = "1",
    seed: Annotated[
        int | None, Option(metavar="N", help="Seeds the games and the policy; by default at random.")
    ] = None,
    greedy: Greedy = False,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play against a policy yourself, in the terminal."""
    with output(as_json, _print_tally, converses=not as_json) as show:
        show(sparring.play(game, policy, **flags(context)))


def _print_tally(result: Any) -> None:
    if result.games > 1:
        record = f"{result.wins} won, {result.draws} drawn, {result.losses} lost"
        print(f"\nIn all: {record} ({result.utility:+g}).")

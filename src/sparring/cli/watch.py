"""`watch` and `play`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import sparring
from sparring.cli.options import Game, GameArgs, Greedy, Json, Policy, Seed, Trust
from sparring.cli.shell import assignments, output

app = typer.Typer()


@app.command()
def watch(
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
    args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Save a game between two policies as a GIF."""
    with output(as_json, lambda film: print(f"Wrote {film.path}. {film.result}.")) as show:
        flags: dict[str, Any] = {"out": out, "seed": seed, "greedy": greedy, "steps": steps, "fps": fps}
        show(
            sparring.watch(
                game, first, second, force=force, game_args=assignments(args), trust=trust, **flags
            )
        )


@app.command()
def play(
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
    args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play against a policy yourself, in the terminal."""
    with output(as_json, _tally, converses=not as_json) as show:
        flags: dict[str, Any] = {"seat": seat, "games": games, "seed": seed, "greedy": greedy}
        show(sparring.play(game, policy, game_args=assignments(args), trust=trust, **flags))


def _tally(result: Any) -> None:
    if result.games > 1:
        print(
            f"\nIn all: {result.wins} won, {result.draws} drawn, {result.losses} lost ({result.utility:+g})."
        )

"""`match`, `tournament` and `exploitability`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import sparring
from sparring.cli import printing
from sparring.cli.options import (
    POLICY_HELP,
    Game,
    GameArgs,
    Greedy,
    Json,
    Policy,
    Seed,
    Trust,
)
from sparring.cli.shell import assignments, output

app = typer.Typer()


@app.command()
def match(
    game: Game,
    first: Policy,
    second: Policy,
    games: Annotated[str, Option(metavar="N", help="How many games.")] = "1000",
    seed: Seed = 0,
    greedy: Greedy = False,
    args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play two policies against each other, with seats rotated."""
    with output(as_json, printing.match) as show:
        show(
            sparring.match(
                game,
                first,
                second,
                games=games,
                seed=seed,
                greedy=greedy,
                game_args=assignments(args),
                trust=trust,
            )
        )


@app.command()
def tournament(
    game: Game,
    policies: Annotated[list[str], Argument(help=f"{POLICY_HELP} RUN@all is every member.")],
    games: Annotated[str, Option(metavar="N", help="How many games for each pair.")] = "200",
    seed: Seed = 0,
    greedy: Greedy = False,
    args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play every pair of policies, and rate them."""
    with output(as_json, printing.tournament) as show:
        show(
            sparring.tournament(
                game,
                policies,
                games=games,
                seed=seed,
                greedy=greedy,
                game_args=assignments(args),
                trust=trust,
            )
        )


@app.command()
def exploitability(
    game: Game,
    policy: Policy,
    learn: Annotated[bool, Option("--learn", help="Train an exploiter even if the game is small.")] = False,
    steps: Annotated[str | None, Option(metavar="N", help="The exploiter's budget.")] = None,
    games: Annotated[str | None, Option(metavar="N", help="Games that measure the exploiter.")] = None,
    seed: Seed = 0,
    greedy: Greedy = False,
    args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """What a best response gains: exactly in a small game, and otherwise as a trained lower bound."""
    with output(as_json, printing.exploitability) as show:
        flags: dict[str, Any] = {
            "learn": learn,
            "steps": steps,
            "games": games,
            "seed": seed,
            "greedy": greedy,
        }
        show(sparring.exploitability(game, policy, game_args=assignments(args), trust=trust, **flags))

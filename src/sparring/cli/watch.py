"""`watch`, `play` and `analyse`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import Game, GameArgs, Greedy, Json, Policy, Seed, Trust
from sparring.cli.shell import flags, output, print_table
from sparring.reporting import wording

app = typer.Typer()

_MOVES_SHOWN = 10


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
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write your decisions to this new .jsonl file.")
    ] = None,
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


@app.command()
def analyse(
    context: Context,
    game: Game,
    policy: Annotated[str, Argument(help="A run or a policy file, search:N:POLICY or mcts:N.")],
    moves: Annotated[
        list[str] | None,
        Argument(help="Each is a position, as actions' numbers from the start: 3,3,4. By default the start."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the deal, other chance events and the search.")] = 0,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Show a policy's value, moves and expected line in some positions."""
    with output(as_json, _print_analyses) as show:
        show(sparring.analyse(game, policy, *moves or (), **flags(context)))


def _print_analyses(analyses: list[Any]) -> None:
    for index, found in enumerate(analyses):
        after = f"After {','.join(map(str, found.moves))}" if found.moves else "At the start"
        basis = (
            f"with {wording.counted(found.simulations, 'simulation')}" if found.simulations else "unsearched"
        )
        print("\n" * (index > 0) + f"{after}, {found.seat} is to move.\n\n{found.board}\n")
        print(f"The position has {wording.value(found.value, found.proven)} for {found.seat}, {basis}.\n")
        chances = {action: found.probabilities[action - found.first_action] for action in found.names}
        ranked = sorted(chances, key=lambda action: (action != found.best, -chances[action]))
        rows = [(str(action), found.names[action], f"{chances[action]:.1%}") for action in ranked]
        print_table([("action", "name", "probability"), *rows[:_MOVES_SHOWN]])
        if len(rows) > _MOVES_SHOWN:
            print(f"The other {len(rows) - _MOVES_SHOWN} are less likely.")
        line = ",".join(map(str, found.line))
        named = "" if ",".join(found.line_names) == line else f" (by name: {', '.join(found.line_names)})"
        print(f"\nExpected line: {line}{named}")


def _print_tally(result: Any) -> None:
    if result.games > 1:
        record = f"{result.wins} won, {result.draws} drawn, {result.losses} lost"
        print(f"\nIn all: {record} ({result.utility:+g}).")

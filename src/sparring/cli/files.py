"""`check`, `export` and `list`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import sparring
from sparring.cli import printing
from sparring.cli.options import (
    Behavior,
    GameArgs,
    Json,
    OtherGame,
    Overrides,
    Seed,
    Trust,
)
from sparring.cli.shell import assignments, output

app = typer.Typer()


@app.command()
def check(
    target: Annotated[
        str, Argument(metavar="GAME_OR_FILE", help="A game, a run, or any file that Sparring reads.")
    ],
    game: OtherGame = None,
    behavior: Behavior = None,
    overrides: Overrides = None,
    games: Annotated[str, Option(metavar="N", help="The most random games to play.")] = "1000",
    seed: Seed = 0,
    args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Look for faults in a game, a run or a policy, or show how a file is read."""
    with output(as_json, printing.check) as show:
        changes = {"overrides": assignments(overrides), "game_args": assignments(args)}
        show(
            found := sparring.check(
                target, game=game, behavior=behavior, games=games, seed=seed, trust=trust, **changes
            )
        )
        if errors := getattr(found, "errors", ()):
            raise sparring.InputError(f"{target} would spoil training: {errors[0].message}")


@app.command()
def export(
    policy: Annotated[str, Argument(help="RUN, RUN@N, RUN@best or a policy file.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="Ends in .onnx, or in .safetensors for a policy file.")
    ] = Path("policy.onnx"),
    role: Annotated[
        str | None, Option(metavar="NAME", help="Which network, if the policy has several.")
    ] = None,
    unity: Annotated[bool, Option("--unity", help="Use ML-Agents' tensor names and constants.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Write a policy as ONNX, with its masks, normaliser and memory inside."""
    with output(as_json, printing.exported) as show:
        show(sparring.export(policy, out, role=role, unity=unity, force=force, trust=trust))


@app.command("list")
def list_names(as_json: Json = False) -> None:
    """List the games, presets and bots."""
    with output(as_json, printing.catalogue) as show:
        show(sparring.list())

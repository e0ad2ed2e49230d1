"""`export` and `list`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import Json, Trust
from sparring.cli.shell import flags, output, print_path, print_table

app = typer.Typer()


@app.command()
def export(
    context: Context,
    policy: Annotated[str, Argument(help="RUN, RUN@N, RUN@best or a policy file.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="Ends in .onnx, or in .safetensors for a policy file.")
    ] = Path("policy.onnx"),
    role: Annotated[
        str | None, Option(metavar="NAME", help="Which network, if the policy has several.")
    ] = None,
    unity: Annotated[bool, Option("--unity", help="Use ML-Agents' tensor names and constants.")] = False,
    godot: Annotated[bool, Option("--godot", help="Use the layout that Godot RL Agents loads.")] = False,
    value: Annotated[bool, Option("--value", help="Add the policy's value as an output.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Write a policy as ONNX, with its masks, normaliser and memory inside."""
    with output(as_json, _print_export) as show:
        show(sparring.export(policy, **flags(context)))


@app.command("list")
def list_names(as_json: Json = False) -> None:
    """List the games, presets and bots."""
    with output(as_json, _print_names) as show:
        show(sparring.list())


def _print_export(written: dict[str, Any]) -> None:
    print_path(written)
    print_table(
        (side[:-1], tensor["name"], f"{tensor['type']}[{', '.join(map(str, tensor['shape']))}]")
        for side in ("inputs", "outputs")
        for tensor in written.get(side, ())
    )
    for role, seats in written.get("seats", {}).items():
        print(f"The second axis of the role {role} has the seats {', '.join(map(str, seats))}.")
    for port, sensor in written.get("sensors", {}).items():
        print(f"In Unity, name the sensor for {port} '{sensor}'.")
    if actions := written.get("action_space"):
        declared = ", ".join(f"{each['action_type']} of size {each['size']}" for each in actions)
        print(f"In Godot, get_action_space() must list, in this order: {declared}.")
    for key in written.get("optional", ()):
        print(
            f"If the game forbids any actions, get_obs() must have the key {key}, with 1 for each legal one."
        )


def _print_names(names: dict[str, list[str]]) -> None:
    from sparring.experiments.sources import presets
    from sparring.games.catalog import BUILT_IN, LIBRARIES
    from sparring.policies.names import BOTS

    adapted = {f"{prefix}:...": f"As in {example}" for prefix, example in LIBRARIES.items()}
    described = {"games": BUILT_IN | adapted, "presets": presets(), "bots": BOTS}
    for section in names:
        print(section.capitalize())
        print_table(("", name, text) for name, text in described[section].items())
        print()

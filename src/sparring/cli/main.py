"""The `sparring` command. Each subcommand parses, calls the verb of the same name, and prints."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import sparring
from sparring.cli import comms, printing, sweeping, viewing, watching
from sparring.cli.options import (
    POLICY_HELP,
    Behavior,
    Cpus,
    Evaluators,
    Game,
    GameArgs,
    Gpus,
    Greedy,
    JobTimeout,
    Json,
    OtherGame,
    Overrides,
    Policy,
    Ray,
    RunFolder,
    Seconds,
    Seed,
    Silence,
    Trust,
    Workers,
)
from sparring.cli.shell import assignments, output

app = typer.Typer(
    help="Train agents by playing them against each other, and learn how strong they really are.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(sparring.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Options that come before any subcommand."""


@app.command()
def train(
    experiment: Annotated[str, Argument(help="A YAML or JSON file, a preset, or just a game.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new or empty folder; by default under runs/.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="In place of the experiment's seed.")] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="The budget, such as 2e6, 2M or 2_000_000.")
    ] = None,
    seconds: Seconds = None,
    overrides: Overrides = None,
    game: OtherGame = None,
    behavior: Behavior = None,
    workers: Workers = None,
    evaluators: Evaluators = None,
    ray: Ray = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
    silence: Silence = None,
    job_timeout: JobTimeout = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Start a run."""
    with output(as_json, printing.finished_run) as show:
        flags: dict[str, Any] = {
            "out": out,
            "seed": seed,
            "steps": steps,
            "seconds": seconds,
            "game": game,
            "trust": trust,
        }
        flags |= {"workers": workers, "evaluators": evaluators, "ray": ray, "cpus": cpus, "gpus": gpus}
        flags |= {"silence": silence, "job_timeout": job_timeout}
        show(
            _status_after(
                sparring.train, experiment, overrides=assignments(overrides), behavior=behavior, **flags
            )
        )


@app.command()
def resume(
    run: RunFolder,
    steps: Annotated[
        str | None, Option(metavar="TOTAL", help="A new budget, counted from the run's start.")
    ] = None,
    seconds: Seconds = None,
    stage: Annotated[
        str | None, Option(metavar="NAME", help="Go on from this stage's end; with --steps, stay in it.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Branch a copy, and leave the run as it is.")
    ] = None,
    workers: Workers = None,
    evaluators: Evaluators = None,
    ray: Ray = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
    silence: Silence = None,
    job_timeout: JobTimeout = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Go on from a run's last checkpoint."""
    with output(as_json, printing.finished_run) as show:
        flags: dict[str, Any] = {
            "steps": steps,
            "seconds": seconds,
            "stage": stage,
            "out": out,
            "trust": trust,
        }
        flags |= {"workers": workers, "evaluators": evaluators, "ray": ray, "cpus": cpus, "gpus": gpus}
        flags |= {"silence": silence, "job_timeout": job_timeout}
        show(_status_after(sparring.resume, run, **flags))


@app.command()
def stop(
    run: RunFolder,
    timeout: Annotated[float, Option(metavar="S", help="How long to wait for it.")] = 300.0,
    as_json: Json = False,
) -> None:
    """Ask a live run to save and exit."""
    with output(as_json, printing.status) as show:
        show(sparring.stop(run, timeout=timeout))


@app.command()
def status(run: RunFolder, as_json: Json = False) -> None:
    """Show a run at its last checkpoint."""
    with output(as_json, printing.status) as show:
        show(sparring.status(run))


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


@app.command()
def check(
    target: Annotated[
        str, Argument(metavar="GAME_OR_FILE", help="A game, a payoff table or an experiment file.")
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
    """Look for faults in a game, or print an experiment with every setting resolved."""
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


for commands in (sweeping, viewing, watching, comms):
    app.add_typer(commands.app)


def _status_after(verb: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return sparring.status(verb(*args, **kwargs))
    except sparring.Interrupted as interrupted:
        return sparring.status(interrupted.run)


def main() -> None:
    gc.set_threshold(50_000)  # At Python's default, loading JAX sets off hundreds of vain collections.
    atexit.register(gc.freeze)  # Nor need the interpreter search the heap as it exits.
    app(prog_name="sparring")

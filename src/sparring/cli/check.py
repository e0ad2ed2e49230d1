"""`check`, and how it prints a game, an experiment, a sweep or a cluster file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import Behavior, GameArgs, Json, OtherGame, Overrides, Seed, Trust
from sparring.cli.shell import flags, output, print_table
from sparring.reporting import wording

if TYPE_CHECKING:
    from sparring.games.checker import GameReport

app = typer.Typer()


@app.command()
def check(
    context: Context,
    target: Annotated[
        str, Argument(metavar="GAME_OR_FILE", help="A game, a run, or any file that Sparring reads.")
    ],
    game: OtherGame = None,
    behavior: Behavior = None,
    overrides: Overrides = None,
    games: Annotated[str, Option(metavar="N", help="The most random games to play.")] = "1000",
    seed: Seed = 0,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Look for faults in a game, a run or a policy, or show how a file is read."""
    with output(as_json, _print) as show:
        show(found := sparring.check(target, **flags(context)))
        if errors := getattr(found, "errors", ()):
            cause = f": {errors[0].message}" if as_json else ". The errors are listed above."
            raise sparring.InputError(f"{target} would spoil training{cause}")


def _print(found: GameReport | dict[str, Any]) -> None:
    if not isinstance(found, dict):
        _print_game(found)
    elif "cluster" in found:
        _print_cluster(found)
    elif "axes" in found:
        _print_sweep(found)
    else:
        _print_experiment(found)


def _print_game(found: GameReport) -> None:
    rows = [("game", found.description), ("path", found.kind), ("random games", f"{found.games:,}")]
    if found.mean_length is not None:
        rows.append(("mean length", f"{found.mean_length:.1f} steps"))
    if found.steps_per_second is not None:
        rows.append(("speed", f"{wording.amount(found.steps_per_second)} steps/s, the game alone"))
    if found.scores:
        scores = (f"{team}: {score:.2f}" for team, score in enumerate(found.scores))
        rows.append(("score by team", ", ".join(scores)))
    print_table(rows)
    print()
    findings = (f"{finding.severity}: {finding.message}" for finding in found.findings)
    print("\n".join(findings) or "No faults found.")


def _print_experiment(found: dict[str, Any]) -> None:
    """Print an experiment as a file that can be trained, and a run or a policy in the same way.

    The code that it names and the notes of a translation come last, where a terminal leaves them in sight.
    """
    from sparring.experiments.documents import dump_yaml
    from sparring.experiments.ml_agents.notes import Note, summary
    from sparring.runs.tables import with_tables

    if isinstance(found.get("game"), dict):
        found = with_tables(found, _briefly)
    print(dump_yaml({key: value for key, value in found.items() if key not in ("notes", "code")}), end="")
    _print_code(found.get("code", []))
    if sentences := summary(Note(**note) for note in found.get("notes", ())):
        print("\n# Translated from ML-Agents. Every key that is not named here was kept as it is.")
        print("\n".join(f"# {sentence}" for sentence in sentences))


def _print_sweep(found: dict[str, Any]) -> None:
    from sparring.experiments.documents import dump_yaml
    from sparring.sweeps.setting import spell

    keys, count, distinct = list(found["axes"]), found["count"], found["distinct"]
    rows = [
        [str(each["index"]), *(spell(each["parameters"][key]) for key in keys), each["id"] or "-"]
        for each in found["settings"]
    ]
    print("Setting 0, resolved:", dump_yaml(found["experiment"]), sep="\n")
    print_table([["index", *keys, "id"], *rows])
    repeats = "" if distinct in (None, count) else f", of which {distinct:,} differ"
    print(f"\n{found['name']} has {wording.counted(count, 'setting')}{repeats}.", *found["notes"], sep="\n")
    _print_code(found["code"])


def _print_cluster(found: dict[str, Any]) -> None:
    from sparring.experiments.documents import dump_yaml

    print(dump_yaml(found), end="")
    if found["cluster"]["setup"]:
        print("\n# The lines of `setup` are shell commands. Each job runs them, as you.")


def _print_code(named: list[dict[str, Any]]) -> None:
    """Print the code that a file names. A name is quoted, since it may hold a line break."""
    if named:
        print("\n# The file names this code, which was not run. With --trust, it is run and checked too.")
    for each in named:
        print(f"#   {each['name']!r}{', which needs --trust to train' * each['needs_trust']}")


def _briefly(table: list[list[float]]) -> Any:
    from sparring.runs.tables import is_large

    return f"{len(table):,} by {len(table[0]):,} numbers, which --json prints" if is_large(table) else table

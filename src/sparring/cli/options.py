"""The arguments and flags that several subcommands share, so that they agree."""

from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

POLICY_HELP = (
    "RUN, RUN@N, RUN@best, RUN@STAGE, a policy or ONNX file, random, scripted, mcts:N, transfer:POLICY, "
    "python:FILE:FACTORY or 'python:FILE:FACTORY(KEY=VALUE,...)'."
)
Game = Annotated[
    str, Argument(help="A game (see `sparring list`), or the run or experiment file that describes one.")
]
Policy = Annotated[str, Argument(help=POLICY_HELP)]
RunFolder = Annotated[Path, Argument(help="The run's folder.")]
Json = Annotated[
    bool, Option("--json", help="Print one JSON document, and nothing else, on standard output.")
]
Trust = Annotated[bool, Option("--trust", help="Let a file, run or policy import any code that it names.")]
Greedy = Annotated[bool, Option("--greedy", help="Networks take their likeliest action, and do not sample.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the games and the players.")]
Within = Annotated[
    float | None, Option(metavar="X", help="Play until the 95% interval of a score is ±X, such as 0.02.")
]
Budget = Annotated[
    str | None,
    Option(metavar="TIME", help="In place of --steps: end after this long, such as 90s, 10min or 1h30min."),
]
Seconds = Annotated[
    float | None, Option(metavar="S", help="Save and stop after this long. No schedule changes.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a setting, as in ppo.epochs=3.")
]
GameArgs = Annotated[
    list[str] | None, Option("--arg", metavar="KEY=VALUE", help="An argument of the game's constructor.")
]
OtherGame = Annotated[
    str | None, Option("--game", metavar="GAME", help="Play this game in place of the experiment's.")
]
Behavior = Annotated[
    str | None, Option(metavar="NAME", help="Which behaviour of an ML-Agents file, where that is ambiguous.")
]
Workers = Annotated[int | None, Option(metavar="N", help="Run in this many worker processes.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Ray cluster at this address.")]


def with_worker_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a subcommand's `**worker_flags` with the flags that say where a run's jobs are done."""
    own = [
        each
        for each in signature(command, eval_str=True).parameters.values()
        if each.kind != each.VAR_KEYWORD
    ]
    place = [each.name for each in own].index("trust")
    own[place:place] = signature(_worker_flags).parameters.values()
    command.__signature__ = Signature(own)  # type: ignore[attr-defined]
    return command


def _worker_flags(
    devices: Annotated[
        int | None,
        Option(metavar="N", help="Cores or GPUs that share each update; by default the cores that help."),
    ] = None,
    workers: Workers = None,
    evaluators: Annotated[
        int | None, Option(metavar="N", help="Workers for ratings and payoffs; 1 by default, and 0 to share.")
    ] = None,
    ray: Ray = None,
    cpus: Annotated[
        float | None, Option(metavar="N", help="CPUs for each worker that trains; 1 by default.")
    ] = None,
    gpus: Annotated[
        float | None, Option(metavar="N", help="GPUs for each worker that trains; none by default.")
    ] = None,
    silence: Annotated[
        float | None,
        Option(metavar="S", help="Replace a worker that is silent for this long; 30 by default."),
    ] = None,
    job_timeout: Annotated[
        float | None, Option(metavar="S", help="Replace a worker that takes longer over a job.")
    ] = None,
) -> None:
    """Only this function's signature is used, since that is how Typer declares flags."""

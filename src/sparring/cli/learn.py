"""`learn`, whose flags are those of `mlagents-learn`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Context, Option
from typer.core import TyperCommand

import sparring
from sparring.cli.options import Behavior, Json, Overrides, Seconds, Trust
from sparring.cli.runs import print_ending, status_after
from sparring.cli.shell import flags, output

app = typer.Typer()

_ENV_ARGS = "--env-args"
_WITHOUT_EFFECT = {"--debug": 0, "--tensorflow": 0, "--torch": 0, "--train": 0, "--torch-device": 1}
_WITHOUT_EFFECT |= {"--restarts-rate-limit-n": 1, "--restarts-rate-limit-period-s": 1}
"""These flags of `mlagents-learn` change no result. Each takes so many values."""


class _AsMLAgents(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give all that follows `--env-args` to the build, and pass over the flags that have no effect."""
        kept, words = [], iter(args)
        for word in words:
            flag, has_value, value = word.partition("=")
            if flag == _ENV_ARGS:
                kept += [f"{_ENV_ARGS}={each}" for each in (*[value] * bool(has_value), *words)]
            elif flag in _WITHOUT_EFFECT:
                print(f"{flag} has no effect.", file=sys.stderr)
                if _WITHOUT_EFFECT[flag] and not has_value:
                    next(words, None)
            else:
                kept.append(word)
        return super().parse_args(ctx, kept)


def _number(text: str) -> Any:
    return Option(metavar="N", help=text)


@app.command(cls=_AsMLAgents)
def learn(
    context: Context,
    config: Annotated[Path | None, Argument(help="An ML-Agents trainer configuration.")] = None,
    env: Annotated[
        Path | None, Option(metavar="PATH", help="A build. Without one, press Play in the editor.")
    ] = None,
    run_id: Annotated[str | None, Option(metavar="NAME", help="The run's folder; by default ppo.")] = None,
    resume: Annotated[bool, Option("--resume", "--load", help="Go on with the run of that id.")] = False,
    force: Annotated[bool, Option("--force", help="Move the run of that id aside, and start anew.")] = False,
    initialize_from: Annotated[
        str | None, Option(metavar="NAME", help="Take the first weights from the run of this id.")
    ] = None,
    inference: Annotated[bool, Option("--inference", help="Only play the run's policy.")] = False,
    deterministic: Annotated[
        bool, Option("--deterministic", help="With --inference, take the likeliest actions.")
    ] = False,
    results_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Where the runs are; by default results.")
    ] = None,
    seed: Annotated[int | None, _number("Seeds the learner and the game; 0 by default.")] = None,
    num_envs: Annotated[int | None, _number("Processes of the build.")] = None,
    num_areas: Annotated[int | None, _number("Copies of the training area in each process.")] = None,
    base_port: Annotated[int | None, _number("The first process's port; by default any free one.")] = None,
    env_args: Annotated[
        list[str] | None, Option(metavar="...", help="Everything after this goes to the build.")
    ] = None,
    timeout_wait: Annotated[float | None, _number("Seconds after which the game counts as hung.")] = None,
    max_lifetime_restarts: Annotated[
        int | None, _number("Restarts of a failing build, or -1 for any.")
    ] = None,
    no_graphics: Annotated[bool, Option("--no-graphics", help="Draw nothing, so no camera works.")] = False,
    time_scale: Annotated[float | None, _number("The speed of Unity's clock; 20 by default.")] = None,
    width: Annotated[int | None, _number("The window's width.")] = None,
    height: Annotated[int | None, _number("The window's height.")] = None,
    quality_level: Annotated[int | None, _number("One of the project's quality levels.")] = None,
    target_frame_rate: Annotated[int | None, _number("Unity's Application.targetFrameRate.")] = None,
    capture_frame_rate: Annotated[int | None, _number("Unity's Time.captureFramerate.")] = None,
    behavior: Behavior = None,
    overrides: Overrides = None,
    seconds: Seconds = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Train a Unity game, in place of mlagents-learn."""
    with output(as_json, _print_run_and_models) as show:
        show(status_after(sparring.learn, config, **flags(context)))


def _print_run_and_models(status: Any) -> None:
    print_ending(status)
    print("\nModels for Unity:", *sorted(Path(status.run).glob("*.onnx")), sep="\n  ")

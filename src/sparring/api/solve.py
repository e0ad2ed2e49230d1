"""`solve`."""

import logging
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sparring.api.arguments import time_limit, whole_number
from sparring.api.inputs import GameLike, game_settings
from sparring.api.train import new_folder, train
from sparring.errors import InputError
from sparring.exact.enumeration import limit_of, size_of
from sparring.exact.limits import NotEnumerableError
from sparring.games.catalog import make_game
from sparring.games.engines.game import closing_engines
from sparring.runs import writer
from sparring.runs.run import Run
from sparring.training.config.solving import require_solvable

logger = logging.getLogger("sparring")


@closing_engines()
def solve(
    game: GameLike,
    *,
    target: float = 0.001,
    out: str | os.PathLike[str] | None = None,
    steps: int | str | None = None,
    seconds: float | None = None,
    tree_limit: int | str | None = None,
    game_args: Mapping[str, Any] | None = None,
    callbacks: Iterable[Any] = (),
    progress: bool = True,
    trust: bool = False,
) -> Run:
    """Solve a game's tree by CFR until its exploitability is at most `target`, and return the `Run`.

    The run ends sooner after `steps` iterations, which must be given where CFR may not converge: with more
    than two players, or without a constant sum. The tree may have `tree_limit` nodes. `game` and `game_args`
    are as for `match`, and the other arguments as for `train`, which does the work with `algorithm: cfr`.
    """
    if not 0 <= target < float("inf"):
        raise InputError(f"--target {target}: should be an exploitability of at least 0, such as 0.001")
    steps = None if steps is None else whole_number("steps", steps, 1)
    time_limit("seconds", seconds)
    if out is not None:
        writer.require_unused(Path(out).expanduser())
    settings = game_settings(game, game_args, trust)
    if tree_limit is not None:
        settings = settings.replace(tree_limit=whole_number("tree-limit", tree_limit, 1))
    opened = make_game(settings)
    if progress:
        with suppress(NotEnumerableError):  # The next step says what to do about it.
            size = size_of(opened, limit_of(settings))
            print(f"The tree of {opened.spec.name} has {size} nodes.", file=sys.stderr, flush=True)
    require_solvable(opened, limit_of(settings), has_steps=steps is not None)
    experiment = {
        "game": settings.model_dump(exclude_defaults=True),
        "algorithm": "cfr",
        "cfr": {"target": target},
    }
    folder = new_folder(opened.spec.name.removeprefix("openspiel:")) if out is None else out
    options: dict[str, Any] = {
        "steps": steps,
        "seconds": seconds,
        "callbacks": callbacks,
        "progress": progress,
    }
    run = train(experiment, out=folder, trust=trust, **options)
    if (found := run.status().exploitability) is None or found > target:
        logger.warning("The exploitability has not reached %g. The run holds the strategy so far.", target)
    return run

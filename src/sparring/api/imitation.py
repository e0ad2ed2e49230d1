"""`record` and `imitate`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from sparring.api.arguments import new_log, several, whole_number
from sparring.api.budgets import Budget
from sparring.api.inputs import GameLike, PolicyLike, game_settings, open_contest
from sparring.api.train import train
from sparring.demonstrations.logs import LogWriter
from sparring.errors import SparringError
from sparring.games.engines.game import closing_engines
from sparring.playing.recording import recorded_games

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class RecordResult:
    """This describes a log that has been written."""

    path: str
    games: int
    decisions: int


@closing_engines()
def record(
    game: GameLike,
    *policies: PolicyLike,
    out: str | os.PathLike[str],
    games: int | str = 1000,
    first_only: bool = False,
    seed: int = 0,
    greedy: bool = False,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> RecordResult:
    """Play `games` games, and write their decisions to the new log `out`, which ends in `.jsonl`.

    One policy takes every seat, and several are seated as in `match`. With `first_only`, only the first
    policy's decisions are written. The other arguments are as for `match`.
    """
    path, games, seed = new_log("out", out), whole_number("games", games, 1), whole_number("seed", seed, 0)
    opened, players, _ = open_contest(game, several(policies, "policy"), game_args, trust)
    with closing(LogWriter(path, opened.spec)) as log:
        for number, decisions in enumerate(recorded_games(opened, players, games, seed, greedy, first_only)):
            log.add(number, decisions)
    return RecordResult(str(path), games, log.decisions)


@dataclass(frozen=True)
class ImitationResult:
    """This says how closely the fitted policy follows the games that were held out. It stands for its run.

    The figures are None if no game could be held out.
    """

    run: str
    accuracy: float | None
    """The policy's likeliest action is the recorded one in this share of the decisions."""
    chance: float | None
    """A random legal action would have this accuracy. With continuous actions it is None."""
    loss: float | None
    """This is the mean cross-entropy, in nats."""
    decisions: int
    """The files hold so many, counting those that were held out."""
    held_out_decisions: int
    roles: dict[str, dict[str, Any]]
    """Each role has the same figures of its own, and its `games` and `held_out_games`."""

    def __fspath__(self) -> str:
        return self.run


def imitate(
    game: GameLike,
    *files: Files,
    out: str | os.PathLike[str],
    memory: int | None = None,
    seed: int | None = None,
    steps: int | str | None = None,
    budget: Budget | None = None,
    overrides: Mapping[str, Any] | None = None,
    game_args: Mapping[str, Any] | None = None,
    progress: bool = True,
    trust: bool = False,
) -> ImitationResult:
    """Fit a policy to the decisions in some logs or `.demo` files, as a run in the new folder `out`.

    `memory` is the width of a recurrent layer, and `seed` also chooses the games that are held out. `game`
    and `game_args` are as for `match`. The other arguments are as for `train`, with `algorithm: imitation`.
    """
    experiment = {
        "game": game_settings(game, game_args, trust).model_dump(exclude_defaults=True),
        "algorithm": "imitation",
        "imitation": {"files": list(map(os.fspath, several(files, "file")))},
        "network": {} if memory is None else {"memory": whole_number("memory", memory, 0)},
    }
    options: dict[str, Any] = {"seed": seed, "steps": steps, "budget": budget, "overrides": overrides}
    run = train(experiment, out=out, progress=progress, trust=trust, **options)
    if run.status().state != "finished":
        raise SparringError(
            f"The fit was stopped before its end. `sparring resume {run.argument}` finishes it."
        )
    learners = run.evaluations()[-1]["learners"].values()
    roles = {role: figures for learner in learners for role, figures in learner["imitation"].items()}
    counts = {key: sum(each[key] for each in roles.values()) for key in ("decisions", "held_out_decisions")}
    accuracy, chance, loss = (_mean(key, list(roles.values())) for key in ("accuracy", "chance", "loss"))
    return ImitationResult(run.status().run, accuracy, chance, loss, roles=roles, **counts)


def _mean(key: str, roles: list[dict[str, Any]]) -> float | None:
    known = [(each[key], each["held_out_decisions"]) for each in roles if each[key] is not None]
    return sum(value * count for value, count in known) / sum(count for _, count in known) if known else None

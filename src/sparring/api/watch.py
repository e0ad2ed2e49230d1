"""`watch` and `play`."""

import os
from collections.abc import Mapping
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np

from sparring.api.arguments import new_log, output_file, whole_number
from sparring.api.inputs import GameLike, PolicyLike, open_contest
from sparring.demonstrations.logs import LogWriter
from sparring.errors import InputError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.contract import Outcome
from sparring.games.drawing import drawable, renders_text, with_text
from sparring.games.spec import GameSpec
from sparring.grouping import group_by_key
from sparring.playing.analysis import require_analysable
from sparring.playing.rotation import possible_homes, roles_of
from sparring.playing.seating import Player
from sparring.playing.single import SingleGame
from sparring.reporting.animation import FASTEST, Animation, pace
from sparring.reporting.terminal import Human
from sparring.runs.policies import BotReference
from sparring.storage.atomic import write_atomic

MOST_STEPS = 5000
"""Pillow holds a GIF's frames in memory until it writes them."""
_HINTS = "mcts:1000"


@dataclass(frozen=True)
class WatchResult:
    path: str
    policies: list[str]
    """The name of each team's policy."""
    steps: int
    result: str
    """The result as the last frame states it."""
    rank: list[int] | None
    """Each team's rank, with 0 the best. It is None if the game was stopped before its end."""
    utility: list[float] | None
    """Each seat's utility."""


@dataclass(frozen=True)
class PlayResult:
    """This is the person's record over the games that were finished."""

    games: int
    wins: int
    draws: int
    losses: int
    utility: float
    """The sum of the utilities, such as the chips won."""


def watch(
    game: GameLike,
    first: PolicyLike,
    second: PolicyLike | None = None,
    *,
    out: str | os.PathLike[str] = "game.gif",
    seed: int = 0,
    greedy: bool = False,
    steps: int | str = 1000,
    fps: float | None = None,
    force: bool = False,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> WatchResult:
    """Play one game, and save it to `out` as a GIF with `fps` steps a second. Only `force` replaces a file.

    The first policy takes the first team that it can play, and the second takes the rest. Without a second,
    the first plays them all. A game is stopped after `steps` steps. The other arguments are as for `match`.
    """
    path = output_file(out, ".gif", force=force)
    if fps is not None and not 0.1 <= fps <= FASTEST:
        raise InputError(f"--fps {fps}: should be at least 0.1 and at most {FASTEST}")
    steps, seed = whole_number("steps", steps, 1, MOST_STEPS), whole_number("seed", seed, 0)
    opened, players, _ = open_contest(game, [first, second or first], game_args, trust)
    opened, spec = drawable(opened), opened.spec
    home = possible_homes(spec, *players)[0]
    teams = [int(team != home) for team in range(spec.num_teams)]
    names = [players[index].name for index in teams]
    teams_of = group_by_key((index, team) for team, index in enumerate(teams))
    heading = [f"{_seats(spec, own)}: {players[index].name}" for index, own in teams_of.items()]
    animation = Animation(spec.name, heading)
    with closing(SingleGame(opened, players, teams, np.random.default_rng(seed), greedy)) as shown:
        animation.add(shown.render())
        while shown.ending is None and shown.steps < steps:
            shown.step()
            animation.add(shown.render())
    result, rank, utility = f"Stopped by --steps {steps}", None, None
    if (ending := shown.ending) is not None:
        result = f"Step {shown.steps}: {_verdict(spec, ending)}"
        rank, utility = ending.rank.tolist(), ending.utility.tolist()
    write_atomic(path, animation.gif(result, fps or pace(shown.steps, spec.turn_based)))
    return WatchResult(str(path), names, shown.steps, result, rank, utility)


def play(
    game: GameLike,
    policy: PolicyLike,
    *,
    seat: int | str | None = None,
    games: int | str = 1,
    record: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    greedy: bool = False,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> PlayResult:
    """Let a person play `games` games at the terminal, with the policy in every other seat.

    `seat` is the person's, by name or by number from 0. Without it, the person moves on a seat after each
    game. Without `seed`, every deal is new. Typing `hint` shows what the policy would play. `record` is
    a new log for the person's own decisions. The other arguments are as for `match`.
    """
    games, path = whole_number("games", games, 1), None if record is None else new_log("record", record)
    random = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    opened, (opponent,), _ = open_contest(game, [policy], game_args, trust)
    opened = with_text(opened)
    spec, human, verdicts, utility = opened.spec, Human(), [], 0.0
    adviser = _adviser(opened, opponent)
    with closing(LogWriter(path, spec)) if path else nullcontext() as log:
        for number, own in enumerate(islice(cycle(_seats_on_offer(opened, opponent, seat)), games), 1):
            print(f"\nGame {number} of {games}. You are {spec.seats[own].name}, against {opponent.name}.")
            team = spec.seats[own].team
            # The policy plays any team-mates, and need not have the role of a person who has none.
            teams = [int(each == team and (spec.teams == team).sum() == 1) for each in range(spec.num_teams)]
            with closing(SingleGame(opened, [opponent, human], teams, random, greedy, {own: 1})) as shown:
                try:
                    human.play(shown, own, adviser)
                finally:  # Even after Ctrl-C, since a person's moves cannot be had again.
                    if log:
                        log.add(number - 1, shown.decisions)
            if shown.ending is None:
                print("You left the game.")
                break
            rank, gained = np.asarray(shown.ending.rank), float(shown.ending.utility[own])
            verdicts.append("lose" if rank[team] > rank.min() else "win" if _sole_winner(rank) else "draw")
            utility += gained
            print(f"You {verdicts[-1]} ({gained:+g})." if spec.num_teams > 1 else f"You score {gained:g}.")
    wins, draws, losses = map(verdicts.count, ("win", "draw", "lose"))
    return PlayResult(len(verdicts), wins, draws, losses, utility)


def _adviser(game: Game, opponent: Player) -> Player | None:
    """Give the opponent if it can value a position, or else a search if the game allows one."""
    with suppress(InputError):
        require_analysable(opponent, game.spec)
        return opponent
    with suppress(InputError):
        return BotReference.parse(_HINTS).player(game)
    return None


def _seats_on_offer(game: Game, opponent: Player, asked: int | str | None) -> list[int]:
    """Return the seats that a person can play while the opponent fills the others."""
    spec = game.spec
    seats = range(spec.num_seats) if asked is None else [spec.seat_number(asked)]
    if not (spec.turn_based or abilities(game).describe or renders_text(game)):
        raise InputError(
            f"{spec.name} is not played in turns, and has no text to show. To play it, give it a method "
            "`describe`. If it can be drawn, `sparring watch` films it."
        )
    roles = roles_of(spec, opponent)
    filled = [s for s in seats if all(each.role in roles for n, each in enumerate(spec.seats) if n != s)]
    if not filled:
        played = ", ".join(sorted(roles))
        raise InputError(f"{opponent.name} plays {played}, so it cannot fill the other seats of {spec}")
    return filled


def _seats(spec: GameSpec, teams: list[int]) -> str:
    return ", ".join(seat.name for seat in spec.seats if seat.team in teams)


def _sole_winner(rank: np.ndarray) -> bool:
    return len(rank) > 1 and (rank == rank.min()).sum() == 1


def _verdict(spec: GameSpec, ending: Outcome) -> str:
    rank, utility = np.asarray(ending.rank), np.asarray(ending.utility)
    if spec.num_teams == 1:
        return f"a score of {utility.mean():.3g}"
    if not _sole_winner(rank):
        return "a draw"
    team = int(rank.argmin())
    return f"won by {_seats(spec, [team])} ({utility[spec.teams == team].mean():+.3g})"

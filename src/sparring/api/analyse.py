"""`analyse`."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.api.arguments import whole_number
from sparring.api.inputs import GameLike, PolicyLike, open_contest
from sparring.errors import InputError
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.playing.analysis import LONGEST_LINE, Analysis, require_analysable
from sparring.playing.positions import Positions, positions_at_once
from sparring.playing.seating import Player
from sparring.reporting.terminal import observed

Moves = str | Iterable[int]
"""A position is given by the actions that lead to it, such as `"3,3,4"` or `[3, 3, 4]`."""


@dataclass(frozen=True)
class PositionAnalysis:
    """This is what a policy makes of one position. An action is given by the game's number for it."""

    moves: list[int]
    seat: str
    """This seat is to move."""
    board: str
    """This is the position as that seat sees it."""
    best: int
    value: float
    """The seat can expect this utility."""
    proven: bool
    """The search has proved the value."""
    probabilities: list[float]
    """Each action has its share of the search's visits, or without search its probability in the policy."""
    first_action: int
    """The probabilities begin with this action, which is 0 unless the game's space has another `start`."""
    names: dict[int, str]
    """Each legal action has this name in `play`."""
    line: list[int]
    """These moves are expected, from `best` on."""
    line_names: list[str]
    simulations: int


def analyse(
    game: GameLike,
    policy: PolicyLike,
    *moves: Moves,
    seed: int = 0,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> list[PositionAnalysis]:
    """Give the policy's best move, value, probabilities and expected line after each list of `moves`.

    A list holds actions' numbers from the start, as in `"3,3,4"` or `[3, 3, 4]`. With no list, the start is
    analysed. The policy is a trained one, `search:N:POLICY` or `mcts:N`. `seed` decides the deal and any
    other chance events. The other arguments are as for `match`.
    """
    lists, seed = [_numbers(each) for each in moves or [""]], whole_number("seed", seed, 0)
    opened, (player,), _ = open_contest(game, [policy], game_args, trust)
    require_analysable(player, opened.spec)
    size, found = positions_at_once(opened, player, len(lists)), []
    for first in range(0, len(lists), size):
        some = lists[first : first + size]
        with closing(Positions(opened, size, seed)) as positions:
            found += _analysed(opened, player, positions, some + [[]] * (size - len(some)), len(some))
    return found


def _analysed(
    game: Game, player: Player, positions: Positions, lists: list[list[int]], count: int
) -> list[PositionAnalysis]:
    """Analyse the first `count` lists. The others only fill the batch."""
    spec, (role,) = game.spec, game.spec.roles
    start = role.layout.to_native(np.zeros((), int))
    _replay(positions, lists, start)
    analyses, shown = positions.analyse(player)[:count], []
    for row in range(count):
        legal = np.flatnonzero(positions.legal[row])
        board = positions.describe(row) or observed(role.observation, positions.observations[row])
        names = dict(zip((legal + start).tolist(), positions.action_names(row, legal.tolist()), strict=True))
        shown.append({"seat": spec.seats[positions.seats[row]].name, "board": board, "names": names})
    foreseeable = bool(spec.perfect_information and abilities(game).deterministic)
    lines = _lines(positions, player, analyses, LONGEST_LINE if foreseeable else 1)
    return [
        PositionAnalysis(
            moves=moves,
            best=found.best + start,
            value=found.value,
            proven=found.proven,
            probabilities=found.probabilities.tolist(),
            first_action=start,
            line=[action + start for action, _ in line],
            line_names=[name for _, name in line],
            simulations=found.simulations,
            **words,
        )
        for moves, found, words, line in zip(lists[:count], analyses, shown, lines, strict=True)
    ]


def _replay(positions: Positions, lists: list[list[int]], start: int) -> None:
    for ply, numbers in enumerate(itertools.zip_longest(*lists), 1):
        for row, number in enumerate(numbers):
            if number is not None and number not in (legal := np.flatnonzero(positions.legal[row]) + start):
                offer = textwrap.shorten(", ".join(map(str, legal)), 200, placeholder=" ...")
                problem = f"move {ply} is {number}, and the legal actions there are {offer}"
                raise InputError(f"{_spelled(lists[row])}: {problem}")
        ended = positions.step([None if number is None else number - start for number in numbers])
        if ended.any():
            raise InputError(f"{_spelled(lists[ended.argmax()])}: the game is over after move {ply}")


def _lines(
    positions: Positions, player: Player, analyses: Sequence[Analysis], longest: int
) -> list[list[tuple[int, str]]]:
    """Play out each expected line, and name its moves. Without search, it is the policy's likeliest moves."""
    lines: list[list[tuple[int, str]]] = [[] for _ in analyses]
    going = np.arange(len(positions.legal)) < len(analyses)
    for ply in range(longest):
        if analyses[0].simulations:
            planned = [each.line[ply] if ply < len(each.line) else None for each in analyses]
        else:
            planned = [each.best for each in positions.analyse(player)]
        actions = [planned[row] if goes else None for row, goes in enumerate(going)]
        going = np.array([action is not None for action in actions])
        for row, action in enumerate(actions):
            if action is not None:
                lines[row].append((action, positions.action_names(row, [action])[0]))
        if not (going.any() and (going := going & ~positions.step(actions)).any()):
            break
    return lines


def _numbers(moves: Moves) -> list[int]:
    if isinstance(moves, str):
        words = moves.split(",") if moves.strip() else []
    else:
        words = list(map(str, moves)) if isinstance(moves, Iterable) else ["?"]
    try:
        return list(map(int, words))
    except ValueError:
        example = "as in 3,3,4" if isinstance(moves, str) else "as in [3, 3, 4]"
        raise InputError(f"{moves!s:.200}: moves should be a list of actions' numbers, {example}") from None


def _spelled(moves: list[int]) -> str:
    return f"The moves {','.join(map(str, moves)):.200}"

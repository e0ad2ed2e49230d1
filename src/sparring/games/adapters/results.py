"""The result that a game declares in its agents' last `info`."""

from collections import Counter
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from sparring.errors import GameError
from sparring.games.spec import GameSpec, rank_margins, ranks_of
from sparring.games.zero_sum import cancels, reverses

KEYS = ("result", "rank", "utility")
ADVICE = (
    "Set game.results to `rewards` if these keys mean something else, or to `declared` if they say who won."
)
_PLACES = {"win": 0, "draw": 1, "loss": 2}

Infos = Mapping[int, Mapping[str, Any]]


def declared_result(spec: GameSpec, infos: Infos) -> tuple[list[float] | None, list[int] | None]:
    """Each seat's utility and each team's rank from the last infos by seat, or None if not declared.

    The keys are `utility`, and `rank` (lower is better) or `result` ("win", "draw" or "loss"). Given
    only ranks, a seat's utility is (teams behind it - teams ahead) / (teams - 1), because the
    rewards of a game that needs to declare its result are probably shaped.
    """
    by_rank, by_result = _from_ranks(spec, infos), _from_results(spec, infos)
    if by_rank and by_result and by_rank != by_result:
        raise GameError(f"its results contradict its ranks: {in_words(spec, infos, 'rank', 'result')}.")
    rank, utility = by_rank or by_result, _utilities(spec, infos)
    if utility is None and rank is not None and len(rank) > 1:
        utility = rank_margins(np.array(rank))[spec.teams].tolist()
    elif utility is None and by_result:  # A lone team wins or loses against the game itself.
        utility = standing(spec, infos).tolist()
    return utility, rank


def declarations(info: Mapping[str, Any]) -> dict[str, Any]:
    """The part of an info that could declare a result."""
    return {key: info[key] for key in KEYS if info.get(key) is not None}


def is_readable(infos: Infos) -> bool:
    """Whether every declared value has the form that its key asks for."""
    forms = {"result": _is_result, "rank": _is_rank, "utility": _is_number}
    return all(forms[key](value) for info in infos.values() for key, value in info.items())


def standing(spec: GameSpec, infos: Infos) -> np.ndarray:
    """Say how well each seat did by its own declaration, with no regard to contradictions. Higher is better.

    A seat that declares nothing has its team-mates' value or, failing that, the opposite of the others'.
    """
    key = next(key for key in KEYS if any(key in info for info in infos.values()))
    read = {"result": lambda word: 1 - _PLACES[word], "rank": lambda rank: -rank, "utility": float}[key]
    said = {seat: float(read(info[key])) for seat, info in infos.items() if key in info}
    by_team = {spec.seats[seat].team: value for seat, value in said.items()}
    otherwise = min(said.values()) - 1 if key == "rank" else -float(np.mean(list(said.values())))
    values = np.array([said.get(i, by_team.get(seat.team, otherwise)) for i, seat in enumerate(spec.seats)])
    return values - values.mean() if key == "rank" else values


def require_consistent(spec: GameSpec, infos: Infos, rank: list[int], returns: np.ndarray) -> None:
    """Refuse the key `rank` where it reverses the order of returns that are zero-sum."""
    ranked = any("rank" in info for info in infos.values())
    if ranked and cancels(spec.teams, returns) and reverses(spec.teams, -np.array(rank)[spec.teams], returns):
        said = in_words(spec, infos, "rank")
        raise GameError(f"its ranks contradict its returns, {returns.tolist()}: {said}. {ADVICE}")


def in_words(spec: GameSpec, infos: Infos, *keys: str) -> str:
    """What the seats declared under these keys, for a message."""
    return ", ".join(
        f"{spec.seats[seat].name} has {key} {infos[seat][key]!r}"
        for seat in sorted(infos)
        for key in keys
        if key in infos[seat]
    )


def _is_result(value: Any) -> bool:
    return isinstance(value, str) and value in _PLACES


def _is_rank(value: Any) -> bool:
    return isinstance(value, Real) and float(value) >= 0


def _is_number(value: Any) -> bool:
    return np.ndim(value) == 0 and np.asarray(value).dtype.kind in "biuf"


def _from_ranks(spec: GameSpec, infos: Infos) -> list[int] | None:
    if not (declared := _by_team(spec, infos, "rank")):
        return None
    if not all(map(_is_rank, declared.values())):
        raise GameError(f"a rank must be a number from 0 up, but it gave {in_words(spec, infos, 'rank')}.")
    return ranks_of(-np.array([declared.get(team, np.inf) for team in range(spec.num_teams)], float)).tolist()


def _from_results(spec: GameSpec, infos: Infos) -> list[int] | None:
    if not (declared := _by_team(spec, infos, "result")):
        return None
    said = in_words(spec, infos, "result")
    if not all(map(_is_result, declared.values())):
        raise GameError(f"a result must be 'win', 'draw' or 'loss', but it gave {said}.")
    implied = _implied(set(declared.values()), silent=spec.num_teams - len(declared))
    results = [declared.get(team, implied) for team in range(spec.num_teams)]
    counts = Counter(results)
    if len(results) > 1 and (counts["win"] > 1 or counts["draw"] == 1 or counts["loss"] == len(results)):
        raise GameError(f"its results contradict each other: {said}. If agents are allies, set game.teams.")
    return ranks_of(-np.array([_PLACES[result] for result in results])).tolist()


def _implied(declared: set[str], silent: int) -> str:
    """The result of the `silent` teams that declared none."""
    if "win" in declared:
        return "loss"
    return "draw" if "draw" in declared or silent > 1 else "win"


def _utilities(spec: GameSpec, infos: Infos) -> list[float] | None:
    declared = {seat: float(info["utility"]) for seat, info in infos.items() if "utility" in info}
    if not declared:
        return None
    if silent := [spec.seats[seat].name for seat in infos if seat not in declared]:
        raise GameError(f"it declares utilities, but none in the last info of {', '.join(silent)}.")
    return [declared.get(seat, 0.0) for seat in range(spec.num_seats)]


def _by_team(spec: GameSpec, infos: Infos, key: str) -> dict[int, Any]:
    declared: dict[int, Any] = {}
    for seat, info in infos.items():
        value, team = info.get(key), spec.seats[seat].team
        if value is not None and declared.setdefault(team, value) != value:
            raise GameError(f"team-mates contradict each other: {in_words(spec, infos, key)}.")
    return declared

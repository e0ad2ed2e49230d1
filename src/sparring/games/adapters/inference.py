"""Random games decide, once, what neither the settings nor the table of facts says about an adapted game.

The answers become settings. So the copies of a batch, the workers and a stored run all have them without
playing any game, and they stay the same when the inference changes.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparring.errors import GameError, InputError
from sparring.games.adapters import results
from sparring.games.adapters.random_games import RandomGame, random_games
from sparring.games.adapters.teams import tested_teams
from sparring.games.contract import Frame
from sparring.games.hosted.game import Hosted
from sparring.games.hosted.moves import random_move
from sparring.games.settings import GameSettings, Results, Teams
from sparring.games.spec import GameSpec, ranks_from_utilities
from sparring.games.zero_sum import cancels, reverses

logger = logging.getLogger("sparring")

_PLAIN_GAMES, _PLAIN_STEPS = 32, 1000
"""Either is enough where the teams are stated, or where one of two seats wins what the other loses."""
_MOST_GAMES, _MOST_STEPS, _MOST_CYCLES = 256, 10_000, 100


def open_inferring(host: Callable[[GameSettings], Hosted], settings: GameSettings) -> Hosted:
    """The game that `host` opens, with a value for each setting that its adapter left `undecided`.

    A game that fails before its teams are known opens with the guess, so that it can be checked, and raises
    that failure when it is played.
    """
    game = host(settings)
    undecided = getattr(game.instance, "undecided", ())
    if not undecided:
        return game
    game.close()
    if "factory" in undecided:
        settings = settings.replace(factory="env" if game.spec.turn_based else "parallel_env")
    if not {"teams", "results"} & set(undecided):
        return host(settings)
    trial = host(settings.replace(teams=settings.teams or "by_name", results="rewards"))
    trial.close()
    spec, tests_teams = trial.spec, "teams" in undecided
    played, failure = _sample(trial, tests_teams)
    if "results" in undecided:
        settings = settings.replace(results=_results(spec, played))
    unknown = tests_teams and failure is not None and not _are_opposed(played)
    if tests_teams and not unknown:
        settings = settings.replace(teams=_teams(spec, played, settings.results))
    game = host(settings)
    game.failure = failure if unknown else None
    return game


def random_teams(game: Hosted) -> Teams:
    """The teams of a game that declares no results, as its rewards show them."""
    played, failure = _sample(game, tests_teams=True)
    if failure is not None:
        raise failure
    return _teams(game.spec, played, "rewards")


def is_simultaneous(game: Hosted) -> bool:
    """Whether, in random play, an AEC game's agents move in order and none sees a move of the same cycle."""
    generator = np.random.default_rng(0)
    try:
        frame = game.reset(0)
        for cycle in range(1, _MOST_CYCLES):
            before = {seat: _observed(game, seat) for seat in np.flatnonzero(frame.alive).tolist()}
            for seat, seen in before.items():
                if _is_over(frame) or seat not in frame.observations or _observed(game, seat) != seen:
                    return False
                frame = game.step({seat: random_move(game.spec, frame, seat, generator)})
            frame = game.reset(cycle) if _is_over(frame) else frame
    except Exception:  # It cannot be observed out of turn, or has a fault that play in turns will report.
        return False
    return True


def _is_over(frame: Frame) -> bool:
    return frame.terminated or frame.truncated


def _observed(game: Hosted, seat: int) -> tuple[bytes, bytes | None] | None:
    adapter: Any = game.instance
    observation, mask = adapter.observe(seat)
    if observation is None:  # It is not the seat's turn.
        return None
    encoded = game.spec.encode(game.spec.seats[seat].role, seat, observation)
    return encoded.tobytes(), None if mask is None else mask.tobytes()


def _sample(game: Hosted, tests_teams: bool) -> tuple[list[RandomGame], GameError | None]:
    """Limits count games and steps, and never seconds, so that every machine gets the same answer."""
    played: list[RandomGame] = []
    steps = 0
    try:
        for each in random_games(game):
            played.append(each)
            steps += each.length
            if len(played) >= _MOST_GAMES or steps >= _MOST_STEPS:
                break
            if (len(played) >= _PLAIN_GAMES or steps >= _PLAIN_STEPS) and (
                not tests_teams or _are_opposed(played)
            ):
                break
    except GameError as failure:
        return played, failure
    return played, None


def _are_opposed(played: Sequence[RandomGame]) -> bool:
    return bool(played) and len(played[0].returns) == 2 and _pays_zero_sum(np.arange(2), played)


def _pays_zero_sum(teams: np.ndarray, played: Sequence[RandomGame]) -> bool:
    returns = np.array([each.returns for each in played])
    return bool(returns.any() and cancels(teams, returns).all())


def _results(spec: GameSpec, played: Sequence[RandomGame]) -> Results:
    """Whether the keys of the last infos were written to declare a result, or mean something else."""
    declaring = [each for each in played if any(each.infos.values())]
    if not declaring:
        return "consistent"
    zero_sum = _pays_zero_sum(spec.teams, played)
    if foreign := next((each for each in declaring if not results.is_readable(each.infos)), None):
        if zero_sum:
            return "rewards"
        raise InputError(f"{spec.name} has no result that can be read: {_evidence(spec, foreign)}")
    if not zero_sum:
        return "declared"
    ranks = [[info["rank"] for info in each.infos.values() if "rank" in info] for each in declaring]
    for each, given in zip(declaring, ranks, strict=True):
        if not set(given) <= set(range(spec.num_seats + 1)):
            raise InputError(f"The ranks of {spec.name} may not be places: {_evidence(spec, each)}")
    if _only_restate_amounts(spec, declaring):
        return "rewards"
    # Rewards on the way may be shaping. A zero-sum reward that comes only at the end is itself a result.
    overrules = not any(ranks) or any(each.paid_early for each in played)
    for each in declaring:
        if reverses(spec.teams, results.standing(spec, each.infos), each.returns):
            if not overrules:
                raise InputError(f"The ranks of {spec.name} contradict its rewards: {_evidence(spec, each)}")
            logger.warning(
                "%s declares results that overrule its rewards: %s", spec.name, _evidence(spec, each)
            )
            break
    return "declared" if overrules else "consistent"


def _only_restate_amounts(spec: GameSpec, played: Sequence[RandomGame]) -> bool:
    """Whether the keys only name the winner of rewards that come at the end and vary in size, as chips do."""
    if any(each.paid_early or any("utility" in info for info in each.infos.values()) for each in played):
        return False
    sizes = {float(np.abs(each.returns).max()) for each in played} - {0}
    return len(sizes) > 1 and all(
        np.array_equal(
            *(ranks_from_utilities(spec, by) for by in (results.standing(spec, each.infos), each.returns))
        )
        for each in played
    )


def _evidence(spec: GameSpec, game: RandomGame) -> str:
    said = results.in_words(spec, game.infos, *results.KEYS)
    return f"in a random game, {said}, and the returns are {game.returns.round(4).tolist()}. {results.ADVICE}"


def _teams(spec: GameSpec, played: Sequence[RandomGame], reading: Results) -> Teams:
    declared: list[Any] = [each.infos if reading != "rewards" else {} for each in played]
    drawn = any(info.get("result") == "draw" for infos in declared for info in infos.values())
    outcomes = np.array(
        [
            results.standing(spec, infos) if any(infos.values()) else each.returns
            for each, infos in zip(played, declared, strict=True)
        ]
    )
    if spec.num_teams == 2 and drawn and not outcomes.any():
        return "by_name"  # Only rivals can draw.
    return tested_teams(spec, outcomes, np.array([each.length for each in played]))

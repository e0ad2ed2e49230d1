"""What runs and policies of format 1 left unsaid about their games."""

from collections.abc import Iterable, Mapping
from typing import Any

from sparring.games import spaces
from sparring.games.adapters.seating import teams_by_name
from sparring.games.arguments import holds_truth_word
from sparring.games.spec import GameSpec

_LONGEST_GAME = 100_000
_NEW_IN_RACES = ("penalty", "ties", "seeds", "task")
"""Arguments of these names went to the task."""
_SIMULTANEOUS_WITH_MASKS = ("openspiel:", "jaxmarl:SMAX", "jaxmarl:HeuristicEnemySMAX", "race:Taxi")


def stated(
    game_section: dict[str, Any], spec: GameSpec, stage_args: Iterable[Mapping[str, Any]] = ()
) -> dict[str, Any]:
    """A section that opens the game as `spec`, the description in the run's policies, records it."""
    game, args = dict(game_section), game_section.get("args", {})
    library, adapter = game["name"].partition(":")[0], spec.name.partition(":")[0]
    if library == "matrix":
        # A table that would be centred is not antisymmetric, so the seat was appended.
        uncentred = spec.append_seat and args.get("column_payoffs") is None
        return game | ({"args": args | {"centre": False}} if uncentred else {})
    if library == "stratego" and spec.name == "stratego_barrage":
        return game | {"args": args | {"generator": "back_row"}}
    if ":" not in game["name"]:
        return game
    if words := {key for each in (args, *stage_args) for key in each if holds_truth_word(each[key])}:
        game["text_args"] = sorted(words)
    if library in ("python", "pettingzoo"):
        game |= {"graph": False, "max_steps": _LONGEST_GAME}
    if library == "race":
        own = {key: value for key, value in args.items() if key not in _NEW_IN_RACES}
        game["args"] = own | {"ties": "drawn", "task": {key: args[key] for key in args if key not in own}}
    if library == "pettingzoo":
        game["factory"] = "parallel_env"
    if adapter == "pettingzoo":
        game["results"] = "declared"
    if adapter in ("pettingzoo", "race") and (channels := _channels(spec)):
        game["channels"] = channels
    if game.get("teams") is None and (adapter == "pettingzoo" or library in ("jaxmarl", "openspiel")):
        game["teams"] = _teams(spec)
    return game


def presumed_masked(spec: GameSpec) -> tuple[str, ...]:
    """The roles that need a mask, for a policy file that does not say. Most games with turns have masks."""
    masks = spec.name != "kuhn_poker" and (spec.turn_based or spec.name.startswith(_SIMULTANEOUS_WITH_MASKS))
    discrete = (role for role in spec.roles if role.layout.branches)
    return tuple(role.name for role in discrete if masks or role.mask_key)


def _teams(spec: GameSpec) -> str | list[list[str]]:
    teams = [[seat.name for seat in spec.seats if seat.team == team] for team in range(spec.num_teams)]
    return "by_name" if teams == teams_by_name([seat.name for seat in spec.seats]) else teams


def _channels(spec: GameSpec) -> dict[str, str]:
    seen = [*(role.observation for role in spec.roles), *([spec.global_state] if spec.global_state else [])]
    return {
        spaces.shape_name(box.shape): "first" if box.channels_first else "last"
        for space in seen
        for box in spaces.volumes(space)
    }

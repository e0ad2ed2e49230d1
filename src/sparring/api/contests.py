"""`match` and `tournament`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.api.arguments import whole_number
from sparring.api.inputs import GameLike, PolicyLike, open_contest
from sparring.errors import InputError
from sparring.playing import contests
from sparring.playing.contests import MatchResult, TournamentResult
from sparring.policies.neural import Policy
from sparring.runs.policies import PolicyReference, parse_policy

MOST_GAMES = 20_000_000
"""Every game's result is held in memory, at about a hundred bytes each."""


def match(
    game: GameLike,
    first: PolicyLike,
    second: PolicyLike,
    *,
    games: int | str = 1000,
    seed: int = 0,
    greedy: bool = False,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> MatchResult:
    """Play `games` games between two policies with their seats rotated, and return the first one's result.

    `game` is a game, or a run or an experiment file that describes one, and `game_args` changes the arguments
    of its constructor. Each policy is a run, a member such as `"RUN@best"`, a policy file, an open `Policy`
    or a bot, which may be a Python object. `seed` seeds the games and the players. With `greedy`, networks
    take their likeliest action and do not sample. `trust` lets a run or a policy import the code that it
    names.
    """
    games, seed = whole_number("games", games, 1, MOST_GAMES), whole_number("seed", seed, 0)
    opened, (one, other), _ = open_contest(game, [first, second], game_args, trust)
    return contests.match(opened, one, other, games, seed, greedy)


def tournament(
    game: GameLike,
    policies: Sequence[PolicyLike],
    *,
    games: int | str = 200,
    seed: int = 0,
    greedy: bool = False,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> TournamentResult:
    """Play `games` games between every two policies, and return their ratings and their table of scores.

    `"RUN@all"` stands for all the members of a run. The other arguments are as for `match`.
    """
    given = [policies] if isinstance(policies, str) else policies
    named = [each for policy in given for each in _expanded(policy)]
    if len(named) < 2:
        raise InputError(
            "A tournament needs at least two policies. RUN@all stands for all the members of a run."
        )
    pairs = (len(named) + 1) * (len(named) + 2) // 2
    games, seed = whole_number("games", games, 1, MOST_GAMES // pairs), whole_number("seed", seed, 0)
    opened, players, _ = open_contest(game, named, game_args, trust)
    return contests.tournament(opened, players, games, seed, greedy)


def _expanded(policy: PolicyLike) -> Sequence[Policy | PolicyReference]:
    return [policy] if isinstance(policy, Policy) else parse_policy(policy).expanded()

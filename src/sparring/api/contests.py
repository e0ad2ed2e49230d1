"""`match` and `tournament`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.api.arguments import precision, whole_number
from sparring.api.inputs import GameLike, PolicyLike, open_contest
from sparring.errors import InputError
from sparring.games.engines.game import closing_engines
from sparring.playing import matches, tournaments
from sparring.playing.matches import MatchResult
from sparring.playing.tournaments import TournamentResult
from sparring.policies.neural import Policy
from sparring.runs.policies import PolicyReference, parse_policy

MOST_GAMES = 20_000_000
"""Every game's result is held in memory, at about a hundred bytes each."""
_GAMES, _MOST_FOR_PRECISION = 1000, 1_000_000


@closing_engines()
def match(
    game: GameLike,
    first: PolicyLike,
    second: PolicyLike,
    *others: PolicyLike,
    games: int | str | None = None,
    within: float | None = None,
    seed: int = 0,
    greedy: bool = False,
    game_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> MatchResult:
    """Rotate a table of policies through the seats, and return the first one's result.

    Give one policy for each team, or for each seat. If there are only two, copies of the second fill all the
    other teams. Each deal is played once in every position, and there are 1,000 `games` by default. With
    `within`, the match goes on until the 95% interval of the first policy's score reaches no further than
    that to either side, on average. Then `games` is the most that are played, by default a million.

    `game` is a game, or a run or an experiment file that describes one, and `game_args` changes the arguments
    of its constructor. Each policy is a run, a member such as `"RUN@best"`, a policy file, an open `Policy`
    or a bot, which may be a Python object. `seed` seeds the games and the players. With `greedy`, networks
    take their likeliest action and do not sample. `trust` lets a run or a policy import the code that it
    names.
    """
    within, usual = precision(within), _GAMES if within is None else _MOST_FOR_PRECISION
    games = whole_number("games", usual if games is None else games, 1, MOST_GAMES)
    seed = whole_number("seed", seed, 0)
    opened, players, _ = open_contest(game, [first, second, *others], game_args, trust, seed)
    return matches.match(opened, players, games, seed, greedy, within)


@closing_engines()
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
    opened, players, _ = open_contest(game, named, game_args, trust, seed)
    return tournaments.tournament(opened, players, games, seed, greedy)


def _expanded(policy: PolicyLike) -> Sequence[Policy | PolicyReference]:
    return [policy] if isinstance(policy, Policy) else parse_policy(policy).expanded()

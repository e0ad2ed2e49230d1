"""OpenSkill's Plackett-Luce model (Weng and Lin 2011) rates any number of teams, with any line-ups."""

from collections import defaultdict
from collections.abc import Hashable, MutableMapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

Player = TypeVar("Player", bound=Hashable)


class Skill(NamedTuple):
    """A skill is a belief about what a player adds to a team."""

    mu: float = 25.0
    sigma: float = 25 / 3


def update(
    skills: MutableMapping[Player, Skill], teams: Sequence[Sequence[Player]], ranks: Sequence[int]
) -> None:
    """Rate one match, in which the lowest rank is best.

    It counts once: a player who fills several seats moves by the mean of their changes, and a match
    with nobody else in it moves nothing.
    """
    from openskill.models import PlackettLuce

    if len({player for team in teams for player in team}) == 1:
        return
    model = PlackettLuce()
    before = [[model.rating(*skills[player]) for player in team] for team in teams]
    rated = model.rate(before, ranks=list(ranks))
    outcomes = defaultdict(list)
    for team, ratings in zip(teams, rated, strict=True):
        for player, rating in zip(team, ratings, strict=True):
            outcomes[player].append(rating)
    for player, ratings in outcomes.items():
        skills[player] = Skill(fmean(each.mu for each in ratings), fmean(each.sigma for each in ratings))

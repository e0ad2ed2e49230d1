"""The games that `rate` adds to a run are kept in a journal of their own, and joined to it by its readers.

They are in no checkpoint, so they can be added while the run trains, and they change nothing that it does.
Each line names its players' weights by their hashes. So after a resume or a rollback, exactly those lines
count whose players the run still has.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from sparring.grouping import group_by_key
from sparring.metagame.bradley_terry import Pairing
from sparring.metagame.scoring import Scoring
from sparring.runs import folder as layout
from sparring.runs.folder import Damage, RunFolder
from sparring.runs.ratings import (
    ANCHOR,
    fit_about,
    mixture_standing,
    rating_in,
    rating_name,
    rescore,
    shrinkage,
    side_of,
    without_side,
)
from sparring.runs.records import Rating, Record, RunState, Standing
from sparring.storage.atomic import writing
from sparring.storage.journal import Journal, read_lines
from sparring.storage.lock import Lock


class Round(Record):
    """A round is one line of the journal, and holds one player's games."""

    model_config = ConfigDict(allow_inf_nan=False)

    stage: int
    lessons: dict[str, int] = Field(default_factory=dict)
    scoring: Scoring
    weights: dict[str, str]
    """This is the hash of each member and learner that played, by its name, such as `@3` or `@main`."""
    pairings: list[Pairing] = Field(min_length=1)
    places: dict[str, list[float]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        for first, second, points, games, variance in self.pairings:
            is_named = all(
                isinstance(name, str) and name.rpartition("/")[2].isdecimal() for name in (first, second)
            )
            if not (is_named and games > 0 and 0 <= points <= games and (variance or 0) >= 0):
                raise ValueError("No games give this result.")
        return self

    @property
    def player(self) -> str:
        return without_side(self.pairings[0].first)

    def games(self, opponent: str | None = None) -> int:
        return round(sum(p.games for p in self.pairings if opponent in (None, without_side(p.second))))


class AddedGames:
    """This is the journal as it was last read. `stages` are those of the run's experiment."""

    def __init__(self, folder: RunFolder, stages: list[dict[str, Any]]) -> None:
        self._folder, self._file, self._stages = folder, folder.path / layout.RATINGS, stages
        self._read()

    @contextmanager
    def adding(self) -> Iterator[Callable[[Round], None]]:
        """Lock the journal, and give a function that stores a round. Only one process can add at a time."""
        with Lock(self._folder.path / layout.RATINGS_LOCK), closing(Journal(self._file)) as journal:
            with writing(self._file), self._file.open("r+b") as file:
                file.truncate(file.read().rfind(b"\n") + 1)  # A kill may have cut the last line short.
            self._read()

            def add(played: Round) -> None:
                journal.append(played.model_dump_json().encode() + b"\n")
                journal.sync()
                self.rounds.append(played)

            yield add

    def counting(self, state: RunState, learners: Mapping[str, str]) -> list[Round]:
        """Return the rounds of the state's game and players. `learners` has the hashes of their weights."""
        weights = hashes_of(state, learners)
        args = self._stages[state.position.stage]["args"] if self.rounds else None
        stages = {index for index, stage in enumerate(self._stages) if stage["args"] == args}
        of_game = (each for each in self.rounds if each.stage in stages and each.lessons == state.lessons)
        alike = (each for each in of_game if each.scoring.measure == (state.scoring or each.scoring).measure)
        return [each for each in alike if each.weights.items() <= weights.items()]

    def joined(self, state: RunState, learners: Mapping[str, str]) -> RunState:
        """Return a state that has the added games too, and standings that follow from all of its games."""
        if not (rounds := self.counting(state, learners)):
            return state
        state = state.model_copy(deep=True)
        scorings = filter(None, [state.scoring, *(each.scoring for each in rounds)])
        rescore(state, scoring := max(scorings, key=lambda each: each.stake or 0))
        state.pairings += _pooled(
            pairing.scaled(shrinkage(each.scoring, scoring)) for each in rounds for pairing in each.pairings
        )
        played = group_by_key((each.player, each) for each in rounds)
        for member in state.members:
            member.rated |= f"@{member.number}" in played
        if not state.mixture:
            present = {name: present_name(state, name, learners.get(name)) for name in state.learners}
            for name, player in present.items():
                if player in played:
                    _stand_for(state, name, player, played[player])
            for name, record in state.learners.items():
                if record.standing is not None:
                    _refit(state, name, record.standing)
        elif all(state.members[number].rated for number in state.mixture):
            met = dict.fromkeys(without_side(p.second) for p in state.pairings if p.first.startswith("@"))
            bots = [name for name in met if not name.startswith("@")]
            next(iter(state.learners.values())).standing = mixture_standing(state, state.mixture, bots)
        return state

    def _read(self) -> None:
        told = list[str]()
        self.rounds = list(read_lines(self._file, Round.model_validate_json, on_damage=told.append))
        self.damage = [Damage(self._file, f"{each} The run can do without this file.") for each in told]


def present_name(state: RunState, learner: str, sha256: str | None) -> str:
    """Name a learner's present weights, which are a member if they have been frozen."""
    frozen = (each for each in reversed(state.members) if (each.learner, each.sha256) == (learner, sha256))
    return next((f"@{member.number}" for member in frozen), f"@{learner}")


def _stand_for(state: RunState, learner: str, player: str, rounds: list[Round]) -> None:
    """Make a learner's standing that of its present weights, which have played these rounds."""
    record, steps = state.learners[learner], state.position.steps
    if record.standing is None or record.standing.steps != steps:
        record.standing = Standing(steps=steps, rating=Rating(value=0, low=0, high=0), scores={})
    if player == f"@{learner}":
        state.pairings += record.standing.pairings
    record.standing.pairings = [each for each in state.pairings if without_side(each.first) == player]
    record.standing.places |= _places(rounds)


def hashes_of(state: RunState, learners: Mapping[str, str]) -> dict[str, str]:
    """Give the hash of each player's weights, by its name in a round. `learners` has theirs."""
    members = {f"@{member.number}": member.sha256 for member in state.members}
    return members | {f"@{name}": sha256 for name, sha256 in learners.items()}


def _refit(state: RunState, learner: str, standing: Standing) -> None:
    """Work out a standing's rating and scores again. One that has no games of its own is a snapshot's."""
    frozen = [each for each in state.members if each.learner == learner and each.steps <= standing.steps]
    player = (
        standing.pairings[0].first if standing.pairings else rating_name(frozen[-1].number, frozen[-1].side)
    )
    anchor = rating_name(ANCHOR, side_of(player))
    standing.rating = rating_in(fit_about(state, anchor, player), player) or standing.rating
    games = standing.pairings or [each for each in state.pairings if each.first == player]
    totals = group_by_key((without_side(each.second), (each.points, each.games)) for each in games)
    bots = {name: np.sum(each, axis=0) for name, each in totals.items() if not name.startswith("@")}
    standing.scores = {name: float(points / games) for name, (points, games) in bots.items()}


def _places(rounds: list[Round]) -> dict[str, list[float]]:
    found = group_by_key((bot, (shares, r.games(bot))) for r in rounds for bot, shares in r.places.items())
    return {
        bot: np.average([shares for shares, _ in each], axis=0, weights=[games for _, games in each]).tolist()
        for bot, each in found.items()
    }


def _pooled(pairings: Iterable[Pairing]) -> list[Pairing]:
    """Add up each pair's rounds, so that their own variance outweighs the usual one."""
    by_pair = group_by_key(((p.first, p.second, p.variance is None), p) for p in pairings)
    totals = {
        key: np.sum([(p.points, p.games, p.variance or 0) for p in each], 0) for key, each in by_pair.items()
    }
    return [
        Pairing(first, second, float(points), float(games), None if is_unknown else float(variance))
        for (first, second, is_unknown), (points, games, variance) in totals.items()
    ]

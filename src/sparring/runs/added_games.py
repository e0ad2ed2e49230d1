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
from sparring.runs.ratings import ANCHOR, Ratings, mixture_standing, rescore, shrinkage, without_side
from sparring.runs.records import Record, RunState, Standing
from sparring.storage.atomic import writing
from sparring.storage.journal import Journal, read_lines
from sparring.storage.lock import Lock


class Round(Record):
    """A round is one line of the journal, and holds one player's games."""

    model_config = ConfigDict(allow_inf_nan=False)

    stage: int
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
        weights = {f"@{member.number}": member.sha256 for member in state.members}
        weights |= {f"@{name}": sha256 for name, sha256 in learners.items()}
        args = self._stages[state.position.stage]["args"] if self.rounds else None
        stages = {index for index, stage in enumerate(self._stages) if stage["args"] == args}
        return [
            each for each in self.rounds if each.stage in stages and each.weights.items() <= weights.items()
        ]

    def joined(self, state: RunState, learners: Mapping[str, str]) -> RunState:
        """Return a state that has the added games too, and standings that follow from all of its games."""
        if not (rounds := self.counting(state, learners)):
            return state
        state = state.model_copy(deep=True)
        scorings = filter(None, [state.scoring, *(each.scoring for each in rounds)])
        rescore(state, scoring := max(scorings, key=lambda each: each.stake or 0))
        added = _pooled(p.scaled(shrinkage(each.scoring, scoring)) for each in rounds for p in each.pairings)
        unfrozen, played = {f"@{name}" for name in learners}, {each.player for each in rounds}
        state.pairings += [each for each in added if without_side(each.first) not in unfrozen]
        for member in state.members:
            member.rated |= f"@{member.number}" in played
        if not state.mixture:
            for name, record in state.learners.items():
                present = present_name(state, name, learners.get(name))
                record.standing = _standing(state, name, present, added, rounds)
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


def _standing(
    state: RunState, learner: str, present: str, added: list[Pairing], rounds: list[Round]
) -> Standing | None:
    """Rate the learner's present weights if they have added games, or else those of its last evaluation."""
    old, steps = state.learners[learner].standing, state.position.steps
    own = [each for each in added if without_side(each.first) == present == f"@{learner}"]
    if its_rounds := [each for each in rounds if each.player == present]:
        player, own = present, own + (old.pairings if own and old and old.steps == steps else [])
    elif old is None:
        return None
    else:
        frozen = [each for each in state.members if each.learner == learner and each.steps <= old.steps]
        player, own, steps = f"@{learner if old.pairings else frozen[-1].number}", old.pairings, old.steps
    games = [each for each in (*state.pairings, *own) if without_side(each.first) == player]
    side = int(games[0].first.rpartition("/")[2])
    rating = Ratings([*state.pairings, *own], state.dispersion.ratio).of(player, side)
    assert rating is not None, f"{player} has not played {ANCHOR}"
    totals = group_by_key((without_side(each.second), (each.points, each.games)) for each in games)
    scores = {
        name: float(np.divide(*np.sum(each, axis=0))) for name, each in totals.items() if name[0] != "@"
    }
    kept = old if old and old.steps == steps else Standing(steps=steps, rating=rating, scores={})
    places = kept.places | _places(its_rounds)
    return kept.model_copy(update={"rating": rating, "scores": scores, "places": places, "pairings": own})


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

"""`rate` adds rounds of games to a stored run, each where it tells most."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import numpy as np

from sparring.errors import GameError
from sparring.policies.weights import Tensors
from sparring.runs.added_games import AddedGames, Round, hashes_of, present_name
from sparring.runs.ratings import final_name, lineage, resolution, score_radius, without_side
from sparring.runs.records import RunState
from sparring.runs.run import Run
from sparring.training.config.setup import Purpose, Setup
from sparring.training.evaluation.meetings import Meeting, Meetings, Name
from sparring.training.evaluation.questions import Final, most_pressing, most_telling, questions
from sparring.training.jobs.tasks import Task

_ROUND, _HOSTED_ROUND = 256, 64
_GROWTH = 0.02
"""A round has at least this share of the games so far, so that a long session has few rounds."""


class Adding:
    """This adds games to a run as it was when it was opened. `games` counts those that it has stored."""

    def __init__(self, setup: Setup, run: Run, added: AddedGames, seed: int, is_live: bool) -> None:
        self._setup, self._run, self._added, self._seed, self._is_live = setup, run, added, seed, is_live
        self._checkpoint, self._weights = run.checkpoint(), lru_cache(64)(self._read_weights)
        self._stage, self._hashes = setup.stages[self._checkpoint.state.position.stage], run.learners_sha256
        if setup.engine:
            setup.engine.lessons = self._checkpoint.state.lessons
        self.games = 0
        self._refresh()

    @property
    def finals(self) -> list[Final]:
        return [self._final(side) for side in sorted({member.side for member in self.state.members})]

    def add(
        self, store: Callable[[Round], None], most: int, within: float | None, spend_all: bool
    ) -> Task[None]:
        """Play about `most` games, or unless `spend_all`, only until no question is open."""

        def keep(meeting: Meeting) -> None:
            if not meeting.pairings:
                raise GameError(f"No game of a round of {self._setup.spec.name} could be rated.")
            store(played := self._round(meeting))
            self.games += played.games()
            self._refresh()

        if not any(member.rated for member in self.state.members):
            games = min(self._size(most), most // (4 * len(self._setup.baselines)) + 1)
            if pairings := (yield from self._meetings.anchor_baselines(self._stage, games, self._random())):
                keep(Meeting(pairings, {}, {}))
        newcomers, baselines = dict(self._newcomers()), self._setup.baselines
        each = min(self._size(most), most // (2 * len(baselines) * max(1, len(newcomers))) + 1)
        for player, side in newcomers.items():
            if self.games < most:
                keep((yield from self._play(player, side, self._meetings.shared_out(each, *baselines))))
        while self.games < most:
            asked = list(questions(self.state, self.finals))
            question = most_pressing(asked, within or resolution(self.state))
            if question is None and spend_all:
                question = max(asked, key=lambda each: score_radius(each.gap), default=None)
            if question is None:
                return
            player, opponent = most_telling(question, self.state, self._meetings)
            against = self._meetings.shared_out(self._size(most), opponent)
            keep((yield from self._play(player, question.final.side, against)))

    def _newcomers(self) -> Iterator[tuple[Name, int]]:
        """Yield those who have the baselines to play first: the final policies, and any unrated members."""
        counting = self._added.counting(self._checkpoint.state, self._hashes)
        played = {each.player for each in counting}
        yield from ((f.player, f.side) for f in self.finals if f.name not in played)
        unrated = [member for member in self.state.members if not member.rated]
        yield from ((member.number, member.side) for member in (*unrated[:1], *reversed(unrated)))

    def _final(self, side: int) -> Final:
        """A live run's weights will soon be gone, so its newest snapshot takes their place."""
        learner, members = lineage(self.state, side)
        if self.state.mixture:
            name = without_side(final_name(self.state, side) or f"@{members[-1].number}/")
        elif self._is_live:
            name = f"@{members[-1].number}"
        else:
            name = present_name(self.state, learner, self._hashes[learner])
        if name[1:].isdecimal():
            return Final(int(name[1:]), self.state.members[int(name[1:])].learner, side)
        return Final(name, learner, side)

    def _play(self, player: Name, side: int, games: Mapping[Name, int]) -> Task[Meeting]:
        return self._meetings.play(self._stage, player, side, games, self._random())

    def _size(self, most: int) -> int:
        usual = _HOSTED_ROUND if self._setup.hosted else _ROUND
        return min(most - self.games, usual * max(1, round(_GROWTH * self.games / usual)))

    def _random(self) -> np.random.Generator:
        """The number of stored rounds is among the counters, so that no game is ever stored twice."""
        return self._setup.random(Purpose.ADDED, self._seed, len(self._added.rounds))

    def _round(self, meeting: Meeting) -> Round:
        hashes = hashes_of(self.state, self._hashes)
        players = {without_side(name) for pairing in meeting.pairings for name in pairing[:2]}
        assert self.state.scoring is not None
        return Round(
            stage=self._stage.index,
            lessons=self.state.lessons,
            scoring=self.state.scoring,
            weights={name: hashes[name] for name in sorted(players & hashes.keys())},
            pairings=meeting.pairings,
            places=meeting.places,
        )

    def _refresh(self) -> None:
        self.state: RunState = self._added.joined(self._checkpoint.state.model_copy(deep=True), self._hashes)
        self._meetings = Meetings(self._setup, self.state, self._weights)

    def _read_weights(self, player: Name) -> Tensors:
        if isinstance(player, str):
            return self._checkpoint.part(player.removeprefix("@"), "policy")
        return self._run.folder.member(self._checkpoint.state.members[player]).weights

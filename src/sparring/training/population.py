"""The population while it trains: everyone that a learner can meet, under one numbering."""

from collections.abc import Callable, Iterable

import numpy as np

from sparring.games.spec import GameSpec
from sparring.metagame import elo, skills
from sparring.policies.files import StoredPolicy
from sparring.policies.weights import Tensors
from sparring.runs.folder import RunFolder
from sparring.runs.records import LearnerRecord, Member, RunState
from sparring.runs.writer import Writer
from sparring.storage.tensors import digest


class Population:
    """Contestants are numbered: the fixed opponents, then the learners, then the members as they join."""

    def __init__(self, state: RunState, folder: RunFolder) -> None:
        self.state, self.folder = state, folder
        self.guests, self.learners = list(state.guest_elo), list(state.learners)
        self.first_member = len(self.guests) + len(self.learners)
        self._places = {name: place for place, name in enumerate(self.learners)}
        self._owners = np.array([self._places[member.learner] for member in state.members], int)
        self.live: dict[str, Callable[[], Tensors]] = {}
        """Gives each learner's current weights."""
        self.playing: dict[str, Callable[[], Tensors]] = {}
        """Gives the weights with which each learner plays its own games. Under NFSP, that is its response."""

    def __len__(self) -> int:
        return self.first_member + len(self.state.members)

    def current(self, learner: str) -> int:
        """The number of a learner's current self."""
        return len(self.guests) + self._places[learner]

    def snapshots(self, learners: Iterable[str]) -> np.ndarray:
        """The numbers of these learners' snapshots, oldest first."""
        wanted = np.zeros(len(self.learners), bool)
        wanted[[self._places[name] for name in learners]] = True
        return self.first_member + np.flatnonzero(wanted[self._owners])

    def owner(self, contestant: int) -> str:
        """The learner that it is, or is a snapshot of."""
        is_member = contestant >= self.first_member
        return self.learners[
            self._owners[contestant - self.first_member] if is_member else contestant - len(self.guests)
        ]

    def name(self, contestant: int) -> str:
        """A fixed opponent's name, or `@` and a learner's name or a member's number."""
        if contestant < len(self.guests):
            return self.guests[contestant]
        if contestant < self.first_member:
            return f"@{self.owner(contestant)}"
        return f"@{contestant - self.first_member}"

    def freeze(self, writer: Writer, learner: str, side: int, weights: Tensors) -> Member:
        """Add a member, which starts from its learner's Elo."""
        record, number = self.state.learners[learner], len(self.state.members)
        steps = self.state.position.steps
        member = Member(
            number=number,
            learner=learner,
            side=side,
            steps=steps,
            sha256=digest(weights),
            elo=record.elo,
            skill=record.skill,
        )
        info = member.model_dump(include={"number", "learner", "steps", "elo"})
        writer.add_member(number, StoredPolicy(record.header.model_copy(update={"info": info}), weights))
        self.state.members.append(member)
        self._owners = np.append(self._owners, self._places[learner])
        return member

    def weights(self, contestant: int) -> Tensors:
        """A learner's current weights, or a member's from disk."""
        if contestant < self.first_member:
            return self.live[self.owner(contestant)]()
        return self.folder.member(self.state.members[contestant - self.first_member]).weights

    def move_elo(self, learner: str, opponent: int, scores: Iterable[float], k: float) -> None:
        """Update both online ratings, game by game."""
        own = self.state.learners[learner]
        if opponent < len(self.guests):
            name, ratings = self.guests[opponent], self.state.guest_elo
            own.elo, ratings[name] = elo.update(own.elo, ratings[name], scores, k)
            return
        other = self._record(opponent)
        own.elo, other.elo = elo.update(own.elo, other.elo, scores, k)

    def move_skills(self, spec: GameSpec, seating: np.ndarray, ranks: np.ndarray) -> None:
        """Update the OpenSkill rating of every contestant in these games [N, P], once for each game."""
        known = {each: self._skill(each) or skills.Skill() for each in np.unique(seating).tolist()}
        sizes = np.bincount(spec.teams).tolist()
        for teams, rank in zip(seating.tolist(), ranks.tolist(), strict=True):
            skills.update(known, [[each] * size for each, size in zip(teams, sizes, strict=True)], rank)
        for contestant, skill in known.items():
            if contestant < len(self.guests):
                self.state.guest_skill[self.guests[contestant]] = skill
            else:
                self._record(contestant).skill = skill

    def _skill(self, contestant: int) -> skills.Skill | None:
        if contestant < len(self.guests):
            return self.state.guest_skill.get(self.guests[contestant])
        return self._record(contestant).skill

    def _record(self, contestant: int) -> LearnerRecord | Member:
        if contestant < self.first_member:
            return self.state.learners[self.owner(contestant)]
        return self.state.members[contestant - self.first_member]

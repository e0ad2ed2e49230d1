"""The population while it trains: every policy that a learner can meet, under one numbering."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, NewType

import numpy as np
from numpy.typing import ArrayLike

from sparring.exact import values
from sparring.exact.tree import Plan, Tree
from sparring.metagame import elo, skills
from sparring.policies.files import StoredPolicy
from sparring.policies.weights import Tensors
from sparring.runs.checkpoints import SHARED, Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import LearnerRecord, Member
from sparring.runs.writer import Writer
from sparring.storage.tensors import digest
from sparring.training.config.footprint import parameters
from sparring.training.config.setup import Setup
from sparring.training.evaluation.payoffs import Payoffs
from sparring.training.jobs.tasks import Dispatcher
from sparring.training.schemes.matchmakers import Vector

if TYPE_CHECKING:
    from sparring.training.learner import Learner, Update

PolicyId = NewType("PolicyId", int)
"""A policy's place in the population: first the fixed opponents, then the learners, then the members."""

_IN_A_MEMBERS_FILE = {"number", "learner", "steps", "elo"}
_BYTES_KEPT = 2**28
"""With workers, so much of the members' weights stays in memory, since job after job needs them."""
_SKILL_GAMES = 16  # Of each update. OpenSkill takes as long over a game as learning from it does.


class Candidates(NamedTuple):
    """The ids of the policies that a learner may meet on one side."""

    members: np.ndarray
    """The frozen ones, oldest first."""
    learners: np.ndarray
    """The learners as they are now, which in self-play is the learner itself."""


class Population:
    """The population holds the fixed opponents, the learners and the members. Its length counts them all."""

    def __init__(self, setup: Setup, saved: Checkpoint, folder: RunFolder, dispatcher: Dispatcher) -> None:
        self._setup, self.folder, self.dispatcher = setup, folder, dispatcher
        self.state, self.position = saved.state, saved.state.position
        self.fixed, self.sides = list(self.state.guest_elo), sorted(set(setup.sides))
        self.ids = {name: PolicyId(place) for place, name in enumerate(self.state.learners, len(self.fixed))}
        self.first_member = PolicyId(len(self.fixed) + len(self.ids))
        self.learners: dict[str, Learner] = {}
        self.payoffs = Payoffs(setup, self, saved.part(SHARED, "payoffs"))
        self._names = list(self.ids)
        self._owners = np.array([self.ids[member.learner] for member in self.state.members], int)
        self._plans: dict[PolicyId, tuple[Tensors | None, dict[int, Plan]]] = {}
        size = 4 * max(map(parameters, setup.outlines.values())) if dispatcher.workers else math.inf
        self._member_weights = functools.lru_cache(int(_BYTES_KEPT // size))(self._read)

    def __len__(self) -> int:
        return self.first_member + len(self._owners)

    @property
    def members(self) -> np.ndarray:
        """The ids of the frozen policies, oldest first."""
        return np.arange(self.first_member, len(self))

    @property
    def progress(self) -> float:
        """The share of the run's horizon that has passed."""
        return self.position.steps / (self.position.horizon or int(self._setup.experiment.steps))

    def snapshots(self, learners: Iterable[Learner]) -> np.ndarray:
        """Give the ids of the members that were frozen from these learners, oldest first."""
        wanted = np.zeros(self.first_member, bool)
        wanted[[learner.id for learner in learners]] = True
        return self.first_member + np.flatnonzero(wanted[self._owners])

    def learners_on(self, side: int) -> list[Learner]:
        return [learner for learner in self.learners.values() if learner.side == side]

    def members_on(self, side: int) -> np.ndarray:
        return self.snapshots(self.learners_on(side))

    def id_of(self, member_number: int) -> PolicyId:
        return PolicyId(self.first_member + member_number)

    def owner(self, policy: PolicyId) -> Learner:
        """Give the learner that a policy is, or was frozen from."""
        current = policy if policy < self.first_member else self._owners[policy - self.first_member]
        return self.learners[self._names[current - len(self.fixed)]]

    def name(self, policy: PolicyId) -> str:
        """Give a fixed opponent's name, or `@` and a learner's name or a member's number."""
        if policy < len(self.fixed):
            return self.fixed[policy]
        return f"@{self.owner(policy).name if policy < self.first_member else policy - self.first_member}"

    def mixture(self, policies: ArrayLike, weights: ArrayLike | None = None) -> Vector:
        """Give every policy a share: these in proportion to the weights, or evenly, and the others none."""
        shares = np.bincount(policies, weights, minlength=len(self))
        return shares / (np.abs(shares).sum() or 1)

    def padded(self, shares: Vector) -> Vector:
        """Extend a vector over the population with a zero for each member that has joined since."""
        return np.pad(shares, (0, len(self) - len(shares)))

    def by_team(self, shares: Vector) -> np.ndarray:
        """Give for each team the shares of the members that learned to play it."""
        rows = np.zeros((self._setup.spec.num_teams, len(self)))
        for team, row in enumerate(rows):
            able = self.snapshots(each for each in self.learners.values() if team in each.placement.teams)
            row[able] = shares[able]
        return rows

    def freeze(self, learner: Learner, writer: Writer) -> Member:
        """Store a copy of the learner as a new member, which starts from the learner's online ratings."""
        record, weights = learner.record, learner.weights()
        member = Member(
            number=len(self.state.members),
            learner=learner.name,
            side=learner.side,
            steps=self.position.steps,
            sha256=digest(weights),
            elo=record.elo,
            skill=record.skill,
        )
        header = record.header.model_copy(update={"info": member.model_dump(include=_IN_A_MEMBERS_FILE)})
        writer.add_member(member.number, StoredPolicy(header, weights))
        self.state.members.append(member)
        self._owners = np.append(self._owners, learner.id)
        return member

    def weights(self, policy: PolicyId) -> Tensors:
        """Give a learner's current weights, or read a member's from disk."""
        if policy < self.first_member:
            return self.owner(policy).weights()
        return self._member_weights(int(policy - self.first_member))

    def _read(self, number: int) -> Tensors:
        return self.folder.member(self.state.members[number]).weights

    def plans(self, tree: Tree, policy: PolicyId) -> dict[int, Plan]:
        """Give a policy's realisation plan in each seat that it can play. They are kept until it changes."""
        live = self.weights(policy) if policy < self.first_member else None
        if policy not in self._plans or self._plans[policy][0] is not live:
            strategies = self.owner(policy).tabulate(tree, self.weights(policy)).items()
            self._plans[policy] = (
                live,
                {seat: values.realisation(tree, seat, each) for seat, each in strategies},
            )
        return self._plans[policy][1]

    def mixed_plan(self, tree: Tree, seat: int, shares: Vector) -> Plan:
        """Give the plan of a seat that draws a policy by these shares, once a game."""
        drawn = np.flatnonzero(shares)
        return shares[drawn] @ np.array([self.plans(tree, PolicyId(each))[seat] for each in drawn.tolist()])

    def record(self, learner: Learner, update: Update) -> None:
        """Move the online ratings of everyone who played in an update's games."""
        spec, own = self._setup.spec, learner.record
        for opponent, points in update.points_against(but=learner.id):
            k = self._setup.experiment.evaluation.elo_k / (spec.num_teams - 1)  # A game's teams share it.
            if opponent < len(self.fixed):
                name, ratings = self.fixed[opponent], self.state.guest_elo
                own.elo, ratings[name] = elo.update(own.elo, ratings[name], points.tolist(), k)
            else:
                other = self._record(opponent)
                own.elo, other.elo = elo.update(own.elo, other.elo, points.tolist(), k)
        if spec.has_teams:
            self._move_skills(update.seated[-_SKILL_GAMES:], update.scores.rank[-_SKILL_GAMES:])

    def _move_skills(self, seated: np.ndarray, ranks: np.ndarray) -> None:
        known = {each: self._skill(each) or skills.Skill() for each in np.unique(seated).tolist()}
        sizes = np.bincount(self._setup.spec.teams).tolist()
        for teams, rank in zip(seated.tolist(), ranks.tolist(), strict=True):
            skills.update(known, [[each] * size for each, size in zip(teams, sizes, strict=True)], rank)
        for policy, skill in known.items():
            if policy < len(self.fixed):
                self.state.guest_skill[self.fixed[policy]] = skill
            else:
                self._record(policy).skill = skill

    def _skill(self, policy: PolicyId) -> skills.Skill | None:
        is_fixed = policy < len(self.fixed)
        return self.state.guest_skill.get(self.fixed[policy]) if is_fixed else self._record(policy).skill

    def _record(self, policy: PolicyId) -> LearnerRecord | Member:
        is_learner = policy < self.first_member
        return self.owner(policy).record if is_learner else self.state.members[policy - self.first_member]

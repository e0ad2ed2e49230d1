"""Drawing one learner's opponents.

Before each update, `Opponents.prepare` loads the opponents that the scheme has given a share, and turns their
shares into odds. During the update, `OpponentDraw.seating` draws from those odds whenever a game starts.
"""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sparring.playing.players import LEARNER, NOBODY, Stack
from sparring.playing.results import Results
from sparring.playing.rollout import Running
from sparring.playing.seating import gather
from sparring.policies.network import outline_networks
from sparring.policies.weights import Tensors, is_array_or_shape, to_tensors
from sparring.training import ledger
from sparring.training.config.setup import Setup
from sparring.training.schemes.matchmakers import Vector

if TYPE_CHECKING:
    from sparring.training.population import Population


class OpponentDraw(NamedTuple):
    """The odds by which compiled code seats a new game. The learner's own team is called the home team."""

    next_home: Int[Any, "P"]
    """The home team that follows each one, which rotates the learner over the teams that it plays."""
    odds: Float[Any, "P slots"]
    """Each slot's chance of filling each team."""
    side: Int[Any, "P"]
    """Each team's side. The teams of one side share a draw."""

    def seating(self, home: Int[Any, "G"], key: PRNGKeyArray) -> tuple[Int[Array, "G P"], Int[Array, "G"]]:
        home = self.next_home[home]
        uniform = jax.random.uniform(key, (len(home), len(self.side)))[:, self.side]
        cumulative = jnp.cumsum(self.odds, axis=1)
        passed = cumulative[None] >= (uniform * cumulative[None, :, -1])[..., None]
        drawn = jnp.argmax(passed & (self.odds > 0)[None], axis=2)
        return jnp.where(jnp.arange(len(self.side))[None] == home[:, None], LEARNER, drawn), home


class Opponents:
    """A learner's opponents have ids in the population, which are many, and slots in a batch, which are few.

    The slots hold the learner, the live opponents, some members, and then the fixed opponents. If not every
    member fits, the ledger picks those that have had the fewest games for their share, and raises their odds.
    """

    def __init__(self, setup: Setup, population: "Population", name: str) -> None:
        self._setup, self._population, self._id = setup, population, population.ids[name]
        self._sides = setup.placements[name].opponents
        self._live, (_, slots, fixed) = live_opponents(setup, name), cache_shape(setup, name)
        seating = gather([setup.baselines[each] for each in fixed], setup.spec.num_teams, Stack({}, slots))
        self._first_ids = [self._id, *(population.ids[each.name] for each in self._live)]
        self._fixed_ids = seating.owner[seating.owner != NOBODY]
        self.weights: dict[int, Tensors] = {}
        """The opponents that can play in the next update have these weights, by their places in the cache."""
        self._held = np.full(setup.experiment.opponents.in_memory, ledger.EMPTY)
        """The member that each of the members' slots is to hold."""
        self._members: dict[int, Tensors] = {}
        self._shares: list[Vector] = []
        self._owed = np.zeros((len(self._sides), 0))
        self._starts = float(setup.games)
        """How many games started in the last update."""
        self.drawn_at = np.zeros(0)
        """For each member, its part of the members' share when it could last be drawn."""
        self._slot_odds = seating.odds
        if (playing := setup.experiment.scheme.playing_share) is not None:
            self._slot_odds[:, : 1 + len(self._live)] = [playing, *(each.share for each in self._live)]

    def prepare(self, asked: list[Vector], homes: tuple[int, ...], running: Running) -> OpponentDraw:
        """Load the opponents that are due, and give the odds by which new games are seated.

        `asked` holds the scheme's shares for each side, and `homes` the teams that the learner plays in turn.
        """
        self._grow()
        self._shares = self._with_fixed_opponents(asked)
        odds: list[Vector] = []
        seated = np.bincount(running[0].ravel() if running else [LEARNER], minlength=len(self.ids()))
        if self._shares:
            busy, first = seated[1 + len(self._live) :][: len(self._held)], self._population.first_member
            self._held, odds = ledger.offer(self._shares, self._owed, self._starts, first, self._held, busy)
        by_slot = self._odds_by_slot(odds)
        self._load(by_slot.any(axis=0) | (seated > 0))
        teams, following = range(len(self._setup.sides)), dict(zip(homes, np.roll(homes, -1), strict=True))
        next_home = np.array([following.get(team, homes[0]) for team in teams], np.int32)
        return OpponentDraw(next_home, by_slot, np.array(self._setup.sides, np.int32))

    def settle(self, results: Results, before: Running, after: Running) -> list[Vector]:
        """Count the games that an update started against each opponent, and give the shares that it had."""
        self._grow()
        shares, starts = [self._population.padded(each) for each in self._shares], [1.0]
        for index, side in enumerate(self._sides):
            ended = self._seated(side, (results.seating, results.home))
            started = ended + self._seated(side, after) - self._seated(side, before)
            self._owed[index] = ledger.settle(self._owed[index], shares[index], started)
            starts.append(started.sum())
        self._starts = max(starts)
        return shares

    def ids(self) -> np.ndarray:
        """Give the id of the policy in each slot of the batch's players."""
        return np.concatenate([self._first_ids, self._held, self._fixed_ids])

    def reset(self) -> None:
        """Forget the ledger, since the learner has started again."""
        self._owed = np.zeros_like(self._owed)

    def save(self) -> Tensors:
        starts = np.asarray(self._starts)
        return {"slots": self._held, "owed": self._owed, "starts": starts, "drawn_at": self.drawn_at}

    def restore(self, saved: Tensors) -> None:
        self._held, self._owed, self.drawn_at = (saved[key].copy() for key in ("slots", "owed", "drawn_at"))
        self._starts = float(saved["starts"])

    def _with_fixed_opponents(self, asked: list[Vector]) -> list[Vector]:
        settings = self._setup.experiment.opponents
        fixed = self._population.padded(np.array(list(settings.fixed.values()), float))
        shares = [fixed + settings.rest * each for each in asked] or [fixed] * len(self._sides)
        return [each / each.sum() for each in shares]

    def _load(self, in_play: np.ndarray) -> None:
        """Collect the weights of the slots in play. Of hundreds of learners, a target may have few."""
        population, lives, held = self._population, len(self._live), self._held.tolist()
        self._members = {member: weights for member, weights in self._members.items() if member in held}
        self.weights = {}
        for index in np.flatnonzero(in_play[1 : 1 + lives + len(held)]).tolist():
            if index < lives:
                live = self._live[index]
                learner = population.learners[live.name]
                self.weights[index] = learner.playing_weights() if live.as_it_plays else learner.weights()
            else:
                if (member := held[index - lives]) not in self._members:
                    self._members[member] = population.weights(member)
                self.weights[index] = self._members[member]

    def _odds_by_slot(self, by_side: list[Vector]) -> np.ndarray:
        ids, first = self.ids(), self._population.first_member
        by_team = np.zeros((len(self._setup.sides), len(ids)), np.float32)
        for (side, learners), odds, shares in zip(self._sides.items(), by_side, self._shares, strict=True):
            if not odds.any():  # Every slot is held by games against members that have lost their share.
                odds[self._population.ids[learners[0]]] = 1
            by_team[list(self._setup.teams_on(side))] = np.where(ids == ledger.EMPTY, 0, odds[ids])
            offered = first + np.flatnonzero(odds[first:])
            self.drawn_at[offered] = shares[offered] / shares[first:].sum()
        return (by_team * self._slot_odds).astype(np.float32)

    def _seated(self, side: int, games: Running) -> Vector:
        """Count the teams of a side, other than the learner's own, that each policy fills in these games."""
        if games is None:
            return np.zeros(len(self._population))
        seating, home = games
        slots = np.concatenate([seating[home != team, team] for team in self._setup.teams_on(side)])
        return np.bincount(self.ids()[slots], minlength=len(self._population)).astype(float)

    def _grow(self) -> None:
        if joined := len(self._population) - len(self.drawn_at):
            self.drawn_at = np.pad(self.drawn_at, (0, joined))
            self._owed = np.pad(self._owed, ((0, 0), (0, joined)))


class Live(NamedTuple):
    """A learner that is met with its current weights, which are loaded again for every update."""

    name: str
    as_it_plays: bool
    share: float
    """The part of that learner's games which this form of it gets."""


def live_opponents(setup: Setup, name: str) -> list[Live]:
    """List the learners that need a slot in this one's cache. Its own playing weights need none."""
    met, playing = set(setup.placements[name].meets) or {name}, setup.experiment.scheme.playing_share
    others = sorted(met - {name})
    if playing is None:
        return [Live(other, False, 1.0) for other in others]
    published = [Live(each, False, 1 - playing) for each in ([name, *others] if name in met else others)]
    return [Live(each, True, playing) for each in others] + published


def cache_shape(setup: Setup, name: str) -> tuple[tuple[str, ...], int, tuple[str, ...]]:
    """Give the roles of a learner's cache, its slots for learners and members, and its fixed opponents."""
    sides, settings = setup.placements[name].opponents, setup.experiment.opponents
    teams = [team for side, names in sides.items() if names for team in setup.teams_on(side)]
    slots = len(live_opponents(setup, name)) + settings.in_memory
    return tuple(sorted(setup.spec.roles_of(teams))), slots, tuple(settings.fixed)


class OpponentCache:
    """The slots are arrays on the host, which are overwritten in place between calls of compiled code.

    Among the players of a batch they follow the learner, and come before the named baselines.
    """

    def __init__(self, setup: Setup, roles: Collection[str], slots: int, baselines: Iterable[str]) -> None:
        def room(leaf: Any) -> Any:
            return np.zeros((slots, *leaf.shape), leaf.dtype) if is_array_or_shape(leaf) else leaf

        outline = outline_networks(setup.spec, tuple(roles), setup.experiment.network)
        self.stack = Stack(jax.tree.map(room, outline), slots)
        self.seating = gather([setup.baselines[name] for name in baselines], setup.spec.num_teams, self.stack)
        self._arrays = to_tensors(self.stack.networks)

    def put(self, index: int, weights: Tensors) -> None:
        """Load a policy. Roles that the cache or the policy lacks are passed over."""
        for name in self._arrays.keys() & weights.keys():
            self._arrays[name][index] = weights[name]

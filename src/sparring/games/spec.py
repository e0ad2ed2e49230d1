"""What a game is, as plain data: its seats, teams, roles and spaces."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.spaces import Space

SOLE_ROLE = "player"
COOPERATIVE, SELF_INTERESTED = "cooperative", "self_interested"
"""The roles of a game in which a team talks, and some who hear it are out for themselves."""


@dataclass(frozen=True)
class Role:
    """A role is what a kind of seat sees and does. One network can play every seat of a role."""

    name: str
    observation: Space
    action: Space
    mask_key: str | None = None
    """Where the native observation is a dict that holds the legal-action mask too, the mask's key."""

    @cached_property
    def layout(self) -> ActionLayout:
        return ActionLayout.of(self.action)

    def keyed(self, observation: Any) -> Any:
        """An observation that is only a mask and one array may be given as that array. Put it in its dict."""
        keys = list(self.observation.parts) if isinstance(self.observation, spaces.Dict) else []
        is_bare = self.mask_key and len(keys) == 1 and not isinstance(observation, Mapping)
        return {keys[0]: observation} if is_bare else observation


@dataclass(frozen=True)
class Seat:
    """A seat is one player's place in the game. Teams are numbered from zero, without gaps."""

    name: str
    team: int
    role: str = SOLE_ROLE


@dataclass(frozen=True)
class GameSpec:
    """A spec describes a game. Policy files carry it, so it holds no code."""

    name: str
    """The name says which policies fit, so it must fix the meaning of observations and actions."""
    seats: tuple[Seat, ...]
    roles: tuple[Role, ...]
    turn_based: bool
    """Exactly one seat acts at each step. Otherwise any of them may."""
    perfect_information: bool | None = None
    """No seat has anything hidden from it, so a bot that reads the true state is fair. None means unknown."""
    zero_sum: bool = False
    truncates: bool = False
    """A game can be cut off by a limit that is no part of its rules."""
    global_state: Space | None = None
    """A central critic may see a value of this space."""
    append_seat: bool = False
    """Observations do not say who is looking, so the seat is added to them, one-hot."""
    version: int = 1
    """The version is raised when the rules or the observations change."""
    stake: float | None = field(default=None, compare=False)
    """In a zero-sum game, the most that a team can win or lose. If it is not stated, it is measured."""
    deterministic: bool | None = None
    """`step` has no chance events, though `reset` may have. None means unknown."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "seats", tuple(self.seats))
        object.__setattr__(self, "roles", tuple(self.roles))
        teams = sorted({seat.team for seat in self.seats})
        if not teams or teams != list(range(len(teams))):
            raise InputError(f"{self.name}: teams must be numbered from 0 without gaps, but are {teams}")
        declared, used = sorted(role.name for role in self.roles), sorted({seat.role for seat in self.seats})
        if declared != used:
            raise InputError(f"{self.name}: the roles are {declared}, but the seats have the roles {used}")
        given = [space for role in self.roles for space in (role.observation, role.action)]
        given += [] if self.global_state is None else [self.global_state]
        for leaf in (leaf for space in given for leaf in spaces.leaves(space)):
            if not isinstance(leaf, spaces.Leaf):
                kind = f"{type(leaf).__module__}.{type(leaf).__name__}"
                raise InputError(
                    f"{self.name}: a spec takes the spaces of sparring.games.spaces, and no {kind}"
                )

    @classmethod
    def symmetric(
        cls, name: str, observation: Space, action: Space, *, players: int = 2, **facts: Any
    ) -> "GameSpec":
        """Describe a game in which every seat is its own team, and all have one role."""
        seats = tuple(Seat(f"player_{index}", index) for index in range(players))
        return cls(name, seats, (Role(SOLE_ROLE, observation, action),), **facts)

    @property
    def num_seats(self) -> int:
        return len(self.seats)

    @cached_property
    def num_teams(self) -> int:
        return max(seat.team for seat in self.seats) + 1

    @property
    def has_teams(self) -> bool:
        """There are opponents, and more seats than the two that Elo was made for."""
        return self.num_teams > 1 and self.num_seats > 2

    @property
    def roles_are_alike(self) -> bool:
        """All roles have the same spaces, so that one traced function can serve every seat."""
        return len({(role.observation, role.action) for role in self.roles}) == 1

    @cached_property
    def teams(self) -> np.ndarray:
        """Each seat's team."""
        return np.array([seat.team for seat in self.seats], np.int32)

    def role(self, name: str) -> Role:
        return next(role for role in self.roles if role.name == name)

    def seat_number(self, seat: Any) -> int:
        """Find a seat by its name or its number, which may be text."""
        names = [each.name for each in self.seats]
        if seat in names:
            return names.index(seat)
        if str(seat) in map(str, range(len(names))):
            return int(seat)
        raise InputError(f"{self.name} has no seat {seat!r:.60}. Its seats, from 0, are {', '.join(names)}.")

    def seats_of(self, role: str) -> tuple[int, ...]:
        return tuple(index for index, seat in enumerate(self.seats) if seat.role == role)

    def roles_of(self, teams: Collection[int]) -> frozenset[str]:
        """The roles that a policy needs in order to play these teams."""
        return frozenset(seat.role for seat in self.seats if seat.team in teams)

    def lanes(self, role: str) -> int:
        """How many seats of a role can act in one step, and so how many a batch makes room for."""
        return 1 if self.turn_based else len(self.seats_of(role))

    def place(self, seat: int) -> tuple[str, int]:
        """Give a seat's role, and the lane that the seat has when it acts."""
        role = self.seats[seat].role
        return role, 0 if self.turn_based else self.seats_of(role).index(seat)

    def input_size(self, role: str) -> int:
        """The length of the vector that `encode` gives for this role."""
        return self.role(role).observation.size + self.append_seat * self.num_seats

    def encode(self, role: str, seat: Any, observation: Any, xp: Any = np) -> Any:
        """A seat's native observation as the vector that networks read. `xp` is NumPy or JAX's."""
        space = self.role(role).observation
        flat = spaces.flatten(space, observation, spaces.flat_dtype(space), xp)
        if not self.append_seat:
            return flat
        return xp.concatenate([flat, (xp.arange(self.num_seats) == seat).astype(flat.dtype)])

    def __str__(self) -> str:
        roles = "; ".join(
            f"{len(self.seats_of(role.name))} x {role.name} seeing {role.observation}, choosing {role.action}"
            for role in self.roles
        )
        return f"{self.name} (version {self.version}: {roles})"


def ranks_from_utilities(spec: GameSpec, utility: Any, xp: Any = np) -> Any:
    """Each team's rank, as the number of teams whose seats have a higher mean utility."""
    members = (spec.teams == np.arange(spec.num_teams)[:, None]).astype(np.float32)
    return ranks_of((members * utility[None]).sum(axis=1) / members.sum(axis=1)).astype(np.int32)


def ranks_of(amounts: Any) -> Any:
    """Rank the teams along the last axis, each by the number of teams that have more."""
    return (amounts[..., None, :] > amounts[..., None]).sum(axis=-1)


def rank_margins(rank: Any) -> Any:
    """Give each team's (teams behind it − teams ahead of it) / (teams − 1), along the last axis."""
    return (ranks_of(rank) - ranks_of(-rank)) / max(1, rank.shape[-1] - 1)

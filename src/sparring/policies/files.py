"""The policy file: one safetensors file whose header describes the game and the network."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.games.variant import Variant
from sparring.policies.settings import NetworkSettings
from sparring.storage import tensors

KIND = "policy"


class Component(BaseModel, frozen=True, defer_build=True):
    """A member of a mixture. Its tensors' names start with its place in the list."""

    roles: tuple[str, ...]
    odds: tuple[float, ...]
    """Its chance of being drawn, for each team."""


class Header(BaseModel, frozen=True, defer_build=True):
    """What a policy needs beside its weights."""

    game: GameSpec
    network: NetworkSettings
    roles: tuple[str, ...]
    info: dict[str, Any] = Field(default_factory=dict)
    """Where it came from: its learner, its steps and its Elo at the time."""
    mixture: tuple[Component, ...] = ()
    """If there is one, each team draws a member at the start of a game."""
    variant: Variant | None = None
    """The factory and the arguments of the game that it was trained on. Files of format 1 do not say."""
    masked: tuple[str, ...] | None = None
    """The roles whose actions are not always legal. Files of format 1 do not say."""
    own_graph: bool = False
    """The game says who hears whom."""
    value_unit: float | None = None
    """If search trained it, its values are the teams' utilities, in multiples of this one."""
    trained_on: GameSpec | None = None
    """If it has been transferred to `game`, its networks were built for this other variant."""
    valued: bool = True
    """Its value head has been trained."""

    @field_validator("network", mode="before")
    @classmethod
    def _with_links(cls, network: Any) -> Any:
        """Format 1 had no setting `links`, and everyone heard everyone."""
        if isinstance(network, dict) and isinstance(network.get("messages"), dict):
            return network | {"messages": {"links": "everyone"} | network["messages"]}
        return network

    @model_validator(mode="before")
    @classmethod
    def _with_continuous_bits(cls, header: Any) -> Any:
        """Format 1 learned every Box of actions as floats, even a `MultiBinary`."""
        if isinstance(header, dict) and "masked" not in header and isinstance(header.get("game"), dict):
            with suppress(LookupError, TypeError):  # The fields' own checks name what is wrong.
                for action in (role["action"] for role in header["game"]["roles"]):
                    if action["kind"] == "box" and action["dtype"] == "int8":
                        action["dtype"] = "float32"
        return header

    @property
    def is_table(self) -> bool:
        """Whether it has a row for each observation, as the policies of oracles and of CFR do."""
        return self.network.trunk == "table"

    def odds(self, teams: int | None = None) -> np.ndarray:
        """[teams, members]. A plain policy is its own only member."""
        return np.array([each.odds for each in self.mixture] or [(1.0,) * (teams or self.game.num_teams)]).T


@dataclass(frozen=True)
class StoredPolicy:
    """A policy as data. Opening one imports neither JAX nor the user's code."""

    header: Header
    weights: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path) -> "StoredPolicy":
        header, weights = tensors.read_tensors(path, KIND)
        try:
            return cls(Header.model_validate(header), weights)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise InputError(f"{path} has a header that describes no policy: {problem}") from error

    @classmethod
    def merged(cls, policies: Sequence["StoredPolicy"]) -> "StoredPolicy":
        """For each role, the network of the first policy that has one. All must have the same settings."""
        weights: dict[str, np.ndarray] = {}
        for policy in reversed(policies):
            weights |= policy.weights
        roles = tuple(sorted({role for policy in policies for role in policy.header.roles}))
        return cls(policies[0].header.model_copy(update={"roles": roles}), weights)

    @classmethod
    def mixed(
        cls, policies: Sequence["StoredPolicy"], odds: Sequence[Sequence[float]], info: dict[str, Any]
    ) -> "StoredPolicy":
        """The mixture that draws each policy with its odds for each team."""
        drawn = zip(policies, odds, strict=True)
        mixture = tuple(Component(roles=policy.header.roles, odds=tuple(each)) for policy, each in drawn)
        members = enumerate(policy.weights for policy in policies)
        weights = {f"{index}.{name}": array for index, member in members for name, array in member.items()}
        return cls(cls.merged(policies).header.model_copy(update={"mixture": mixture, "info": info}), weights)

    @classmethod
    def by_team(cls, candidates: Sequence[tuple["StoredPolicy", Sequence[int]]]) -> "StoredPolicy":
        """For each team, the first policy that lists it. A mixture only if two of them have one role."""
        teams = range(candidates[0][0].header.game.num_teams)
        chosen = [next((i for i, (_, own) in enumerate(candidates) if team in own), None) for team in teams]
        used = [index for index in range(len(candidates)) if index in chosen]
        policies = [candidates[index][0] for index in used]
        roles = [role for policy in policies for role in policy.header.roles]
        if None in chosen or len(set(roles)) == len(roles):
            return cls.merged(policies)
        odds = [[float(index == each) for each in chosen] for index in used]
        return cls.mixed(policies, odds, policies[0].header.info)

    def write(self, path: Path) -> None:
        tensors.write_tensors(path, KIND, self.header.model_dump(mode="json"), self.weights)


def require_playable(name: object, header: Header, game: GameSpec) -> None:
    require_same_game(name, header.game, game)
    if header.mixture and (teams := header.game.num_teams) != game.num_teams:
        raise InputError(f"{name} is a mixture for {teams} teams, and this game has {game.num_teams}")


def require_same_game(name: object, trained_on: GameSpec, given: GameSpec) -> None:
    """Refuse a policy whose observations or actions mean something else in this game."""

    def interface(spec: GameSpec) -> tuple[Any, ...]:
        roles = {
            role.name: (spaces.without_channels(role.observation), role.layout, spec.input_size(role.name))
            for role in spec.roles
        }
        return spec.name, spec.version, roles

    if interface(trained_on) != interface(given):
        alike = " (the bounds or types of their spaces differ)" if str(trained_on) == str(given) else ""
        raise InputError(
            f"{name} does not fit this game{alike}.\n  It plays: {trained_on}\n  This is:  {given}"
        )

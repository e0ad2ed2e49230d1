"""The policy file: one safetensors file whose header describes the game and the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from sparring.errors import InputError
from sparring.games.spec import GameSpec
from sparring.policies.settings import NetworkSettings
from sparring.storage import tensors

KIND = "policy"


class Header(BaseModel, frozen=True, defer_build=True):
    """What a policy needs beside its weights."""

    game: GameSpec
    network: NetworkSettings
    roles: tuple[str, ...]
    info: dict[str, Any] = Field(default_factory=dict)
    """Where it came from: its learner, its steps and its Elo at the time."""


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
            raise InputError(
                f"{path} has a header that describes no policy: {error.errors()[0]['msg']}"
            ) from error

    @classmethod
    def merged(cls, policies: Sequence["StoredPolicy"]) -> "StoredPolicy":
        """For each role, the network of the first policy that has one. All must have the same settings."""
        weights: dict[str, np.ndarray] = {}
        for policy in reversed(policies):
            weights |= policy.weights
        roles = tuple(sorted({role for policy in policies for role in policy.header.roles}))
        return cls(policies[0].header.model_copy(update={"roles": roles}), weights)

    def write(self, path: Path) -> None:
        tensors.write_tensors(path, KIND, self.header.model_dump(mode="json"), self.weights)


def require_same_game(name: object, trained_on: GameSpec, given: GameSpec) -> None:
    """Refuse a policy whose observations or actions mean something else in this game."""

    def interface(spec: GameSpec) -> tuple[Any, ...]:
        roles = {
            role.name: (role.observation, role.action, spec.input_size(role.name)) for role in spec.roles
        }
        return spec.name, spec.version, roles

    if interface(trained_on) != interface(given):
        alike = " (the bounds or types of their spaces differ)" if str(trained_on) == str(given) else ""
        raise InputError(
            f"{name} does not fit this game{alike}.\n  It plays: {trained_on}\n  This is:  {given}"
        )

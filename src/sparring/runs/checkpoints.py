"""A checkpoint is one file, so that it becomes current in one rename."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from sparring.errors import InputError, suggest
from sparring.policies.files import StoredPolicy
from sparring.runs.migration import upgraded_tensors
from sparring.runs.records import RunState
from sparring.storage import tensors

KIND = "checkpoint"
SHARED = "_run"
"""This takes the place of a learner's name for the tensors that belong to none."""


@dataclass(frozen=True)
class Checkpoint:
    """Tensors are named `LEARNER/PART/NAME`; the part `policy` holds a learner's networks."""

    state: RunState
    tensors: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        header, arrays = tensors.read_tensors(path, KIND)
        try:
            return cls(RunState.model_validate(header), upgraded_tensors(arrays))
        except ValidationError as error:
            raise tensors.DamagedFileError(f"{path} describes no run: {error.errors()[0]['msg']}") from error

    def write(self, path: Path) -> None:
        tensors.write_tensors(path, KIND, self.state.model_dump(mode="json"), self.tensors)

    @staticmethod
    def named(learner: str, parts: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
        return {
            f"{learner}/{part}/{key}": array
            for part, arrays in parts.items()
            for key, array in arrays.items()
        }

    def part(self, learner: str, part: str) -> dict[str, np.ndarray]:
        return _under(f"{learner}/{part}/", self.tensors)

    def learner(self, name: str) -> StoredPolicy:
        """Return a learner's current weights."""
        if name not in self.state.learners:
            advice = suggest(name, ["best", *self.state.learners])
            raise InputError(f"The run has no member, learner or stage '{name}'. {advice}")
        record = self.state.learners[name]
        info = {"learner": name, "steps": self.state.position.steps, "elo": record.elo}
        return StoredPolicy(record.header.model_copy(update={"info": info}), self.part(name, "policy"))

    def learners_policy(self) -> StoredPolicy:
        """Return a policy that plays each team with the current weights of the first learner there."""
        learners = self.state.learners.items()
        return StoredPolicy.by_team([(self.learner(name), each.teams) for name, each in learners])

    def policy_sha256(self) -> str:
        """Return the `policy_sha256` of what the run delivers, without reading any member."""
        if mixture := self.state.mixture:
            return _mixture_sha256((self.state.members[n].sha256, odds) for n, odds in mixture.items())
        return policy_sha256(self.learners_policy())

    def weights_sha256(self) -> str:
        """Hash every learner's weights. With one learner, the result is the hash of that policy."""
        if len(self.state.learners) == 1:
            return tensors.digest(self.part(next(iter(self.state.learners)), "policy"))
        weights = {name: array for name, array in self.tensors.items() if name.split("/")[1] == "policy"}
        return tensors.digest(weights)


def policy_sha256(policy: StoredPolicy) -> str:
    """Hash a policy's weights or, for a mixture, its members' weights and their odds."""
    if not (mixture := policy.header.mixture):
        return tensors.digest(policy.weights)
    hashes = [tensors.digest(_under(f"{index}.", policy.weights)) for index in range(len(mixture))]
    return _mixture_sha256(zip(hashes, (member.odds for member in mixture), strict=True))


def _mixture_sha256(members: Iterable[tuple[str, Sequence[float]]]) -> str:
    return hashlib.sha256(json.dumps(list(members)).encode()).hexdigest()


def _under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

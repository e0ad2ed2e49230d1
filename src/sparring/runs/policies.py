"""A POLICY is parsed here, once, into a value that can be anchored, fingerprinted and opened.

Every kind of value has the same methods, so a kind that holds another POLICY only passes the calls on.
Opening takes two steps, `load` and then `player`, because the weights may decide which game is played.
JAX is imported only by those two.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sparring import plugins
from sparring.errors import InputError, suggest
from sparring.games.catalog import Game
from sparring.objects import registry
from sparring.playing.searchable import require_searchable
from sparring.policies.export.files import OnnxFile
from sparring.policies.files import StoredPolicy, require_playable
from sparring.policies.names import (
    BOTS,
    MAX_SIMULATIONS,
    TRANSFER,
    has_prefix,
    is_bot_name,
    is_onnx_name,
    is_search_name,
    is_transfer_name,
)
from sparring.runs import user_files
from sparring.runs.folder import RunFolder
from sparring.runs.run import Run
from sparring.runs.selection import stored_policy
from sparring.storage import tensors

if TYPE_CHECKING:
    from sparring.policies.actors import Bot
    from sparring.policies.neural import Policy


@dataclass(frozen=True)
class BotReference:
    """A bot, which has no weights."""

    name: str
    kind: str
    """One of `random`, `scripted`, `mcts` or `python`."""
    simulations: int = 0

    @classmethod
    def parse(cls, name: str) -> Self:
        kind, _, argument = name.lower().partition(":")
        if argument and kind in ("random", "scripted"):
            raise InputError(f"There is no bot '{name}'. {suggest(name, BOTS)}")
        return cls(name, kind, _simulations(argument, "mcts:100") if kind == "mcts" else 0)

    def anchored(self, folders: Sequence[Path]) -> str:
        """Give one spelling, or else `Random` would be rated beside `random`."""
        return plugins.anchor(self.name, *folders) if self.kind == "python" else self.name.lower()

    def fingerprint(self) -> str:
        return plugins.portable_name(self.name)

    def expanded(self) -> list[Self]:
        return [self]

    def load(self, trust: bool) -> None:
        """A bot has nothing to load, and whoever names it has chosen its code."""

    def player(self, game: Game, loaded: None = None) -> "Bot":
        """Make the bot, if it can play this game fairly."""
        from sparring.policies import bots, python_bots, searching

        if self.kind == "python":
            return python_bots.python_bot(self.name, game)
        if self.kind == "mcts":
            require_searchable(game, self.simulations, "mcts", "another opponent, such as random")
            return searching.RolloutSearch(self.simulations)
        return bots.scripted_bot(game) if self.kind == "scripted" else bots.RandomBot()


@dataclass(frozen=True)
class SavedPolicy:
    """A policy file, a run's answer, or the part of a run that `RUN@SELECTOR` names."""

    name: str
    path: Path
    selector: str | None = None

    @classmethod
    def parse(cls, name: str) -> Self:
        """A path that exists is taken whole, even with an `@` in it."""
        path, (head, _, selector) = Path(name).expanduser(), name.rpartition("@")
        return cls(name, Path(head).expanduser(), selector) if head and not path.exists() else cls(name, path)

    def anchored(self, folders: Sequence[Path]) -> str:
        """Give its absolute name in the first of these folders that has it."""
        return _anchored(self.name, folders)

    def fingerprint(self) -> str:
        """Name it by its weights, as stored sweeps do, so that it is known again wherever it lies."""
        policy = self.read()
        header = policy.header.model_dump(mode="json", include={"roles", "mixture"})
        content = json.dumps([tensors.digest(policy.weights), header], sort_keys=True)
        return f"policy@{hashlib.sha256(content.encode()).hexdigest()[:16]}"

    def expanded(self) -> list[Self]:
        """List every member for `RUN@all`, and otherwise only this policy."""
        if self.selector != "all":
            return [self]
        return [self.parse(f"{self.path}@{member.number}") for member in Run(self.path).members]

    def read(self) -> StoredPolicy:
        """Read the header and the weights, which runs no code."""
        if self.path.is_dir():
            return stored_policy(Run(self.path), self.selector)
        if is_onnx_name(self.name):
            raise InputError(
                f"{self.name} is an ONNX file, which can only play. Give the run that it came from."
            )
        if not self.path.exists():
            raise InputError(
                f"There is no run or policy file '{self.path}'. "
                "A policy is RUN, RUN@N, RUN@best, a file, random, scripted, mcts:N, search:N:POLICY, "
                "transfer:POLICY or python:FILE:FACTORY."
            )
        if self.selector is not None:
            raise InputError(
                f"{self.path} is a file with one policy. Only a run folder takes @{self.selector}."
            )
        return StoredPolicy.read(self.path)

    def load(self, trust: bool, objects: registry.Objects = ()) -> "Policy":
        """Build the networks. A trunk of the user's needs `trust` or, if it was an object, that object."""
        from sparring.policies.neural import restore_policy

        stored = self.read()
        registry.give_again(objects, [stored.header.network.trunk], self.name)
        user_files.allow(self.path, [stored.header.network.trunk], self.name, trust)
        return restore_policy(stored, self.name)

    def player(self, game: Game, loaded: "Policy", *, transfer: bool = False) -> "Policy":
        return fitted(loaded, game, transfer=transfer)


@dataclass(frozen=True)
class ExportedPolicy:
    """An ONNX file that Sparring has exported."""

    name: str

    def anchored(self, folders: Sequence[Path]) -> str:
        return _anchored(self.name, folders)

    def fingerprint(self) -> str:
        return f"onnx@{self.read().sha256()[:16]}"

    def expanded(self) -> list[Self]:
        return [self]

    def read(self) -> OnnxFile:
        return OnnxFile.read(Path(self.name).expanduser(), self.name)

    def load(self, trust: bool) -> OnnxFile:
        """The file holds no code, so it needs no trust."""
        return self.read()

    def player(self, game: Game, loaded: OnnxFile, *, transfer: bool = False) -> "Bot":
        from sparring.policies.export.playing import onnx_bot

        return onnx_bot(loaded, game.spec, transfer=transfer)


@dataclass(frozen=True)
class TransferReference:
    """A saved or exported policy that may play another variant of its game, which `transfer:POLICY` names."""

    policy: SavedPolicy | ExportedPolicy

    @classmethod
    def parse(cls, name: str) -> Self:
        if not (policy := name[len(TRANSFER) :]) or has_prefix(policy):
            raise InputError(f"{name} needs a run or a file after the colon, as in {TRANSFER}runs/cards")
        return cls(_on_disk(policy))

    @property
    def name(self) -> str:
        return TRANSFER + self.policy.name

    def anchored(self, folders: Sequence[Path]) -> str:
        return TRANSFER + self.policy.anchored(folders)

    def fingerprint(self) -> str:
        return TRANSFER + self.policy.fingerprint()

    def expanded(self) -> list[Self]:
        return [replace(self, policy=each) for each in self.policy.expanded()]

    def read(self) -> StoredPolicy | OnnxFile:
        return self.policy.read()

    def load(self, trust: bool) -> "Policy | OnnxFile":
        return self.policy.load(trust)

    def player(self, game: Game, loaded: Any) -> "Policy | Bot":
        return self.policy.player(game, replace(loaded, name=self.name), transfer=True)


@dataclass(frozen=True)
class SearchReference:
    """A saved policy that searches, which `search:N:POLICY` names."""

    simulations: int
    policy: SavedPolicy

    @classmethod
    def parse(cls, name: str) -> Self:
        number, _, policy = name.partition(":")[2].partition(":")
        simulations = _simulations(number, example := "search:128:runs/connect_four")
        if not policy or has_prefix(policy):
            raise InputError(f"{name} needs a run or a policy file after the number, as in {example}")
        return cls(simulations, SavedPolicy.parse(policy))

    @property
    def name(self) -> str:
        return self._of(self.policy.name)

    def anchored(self, folders: Sequence[Path]) -> str:
        return self._of(self.policy.anchored(folders))

    def fingerprint(self) -> str:
        return self._of(self.policy.fingerprint())

    def expanded(self) -> list[Self]:
        return [replace(self, policy=each) for each in self.policy.expanded()]

    def read(self) -> StoredPolicy:
        return self.policy.read()

    def load(self, trust: bool) -> "Policy":
        return self.policy.load(trust)

    def player(self, game: Game, loaded: "Policy") -> "Bot":
        from sparring.playing.calibration import utilities_are_returns, utility_unit
        from sparring.policies.searching import NetworkSearch, predictor_of

        require_playable(self.policy.name, loaded.header, game.spec)
        require_searchable(game, self.simulations, "search", f"{self.policy.name} without search")
        unit = loaded.header.value_unit or utility_unit(game)
        sums_rewards = loaded.header.value_unit is None and utilities_are_returns(game)
        return NetworkSearch(
            predictor_of(loaded, unit), self.simulations, self.name, sums_rewards=sums_rewards
        )

    def _of(self, policy: str) -> str:
        return f"search:{self.simulations}:{policy}"


PolicyReference = BotReference | SavedPolicy | ExportedPolicy | SearchReference | TransferReference


def parse_policy(policy: object) -> PolicyReference:
    """An object is a bot, and so is a bot's name. A folder of that name can be given as `./random`."""
    if registry.is_object(policy):
        return BotReference.parse(registry.refer(policy))
    if not isinstance(policy, str | os.PathLike):
        raise InputError(f"{policy!r} is no policy. Give a run, a file, a bot's name or a bot of your own.")
    if isinstance(policy, str) and is_bot_name(policy):
        return BotReference.parse(policy)
    if isinstance(policy, str) and is_search_name(policy):
        return SearchReference.parse(policy)
    if isinstance(policy, str) and is_transfer_name(policy):
        return TransferReference.parse(policy)
    plugins.require_prefix(name := os.fspath(policy))
    return _on_disk(name)


def read_policy(name: str) -> StoredPolicy | OnnxFile:
    """Read the data of any POLICY that has weights. A bot's name is taken for a path."""
    reference = parse_policy(name)
    return (SavedPolicy.parse(name) if isinstance(reference, BotReference) else reference).read()


def fitted(policy: "Policy", game: Game, *, transfer: bool = False) -> "Policy":
    """Give a policy as it plays a game, which with `transfer` may be another variant than its own."""
    from sparring.policies.transfer import require_transferable, reseated, transferred

    require_transferable(policy.name, policy.game, policy.roles, game.spec, asked=transfer)
    if not transfer:
        require_playable(policy.name, policy.header, game.spec)
        return policy
    header = transferred(policy.header, game.spec)
    return replace(policy, header=header, members=tuple(reseated(each, header) for each in policy.members))


def imported_trunks(run: Run | RunFolder) -> list[str]:
    """Name the trunk of each outside policy that the run has copied, since a trunk may be code."""
    files = sorted(run.path.glob("imported/*.safetensors"))
    return [StoredPolicy.read(file).header.network.trunk for file in files]


def _on_disk(name: str) -> SavedPolicy | ExportedPolicy:
    return ExportedPolicy(name) if is_onnx_name(name) else SavedPolicy.parse(name)


def _anchored(name: str, folders: Sequence[Path]) -> str:
    places = (folder / Path(name).expanduser() for folder in folders)
    found = (place for place in places if SavedPolicy.parse(str(place)).path.exists())
    return next((str(place.absolute()) for place in found), name)


def _simulations(number: str, example: str) -> int:
    if not (number.isdecimal() and len(number) < 20 and 1 <= int(number) <= MAX_SIMULATIONS):
        who = example.partition(":")[0]
        raise InputError(
            f"{who} needs a number of simulations from 1 to {MAX_SIMULATIONS:,}, as in {example}"
        )
    return int(number)

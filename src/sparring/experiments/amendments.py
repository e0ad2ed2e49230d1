"""An amendment changes settings of a run that has begun. This module says which may change, and how."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparring.algorithms.algorithm import weights_outline
from sparring.algorithms.settings import OracleSettings, PlayingSettings
from sparring.errors import InputError, SettingError
from sparring.experiments.anchoring import anchored
from sparring.experiments.documents import Document, dotted
from sparring.experiments.loading import compose, located
from sparring.experiments.sources import Origin, with_references
from sparring.experiments.validation import validate
from sparring.policies.weights import from_tensors
from sparring.runs.checkpoints import SHARED, Checkpoint
from sparring.training import ledger
from sparring.training.config.experiment import Experiment
from sparring.training.config.setup import Setup

_NEW_RUN = "Train a new run, with start_from=RUN if the policy fits it."
_FIXED = {
    ("steps", "budget"): "give the new total with --steps, or a time with --budget",
    ("start_from",): "the run has its weights already",
    ("algorithm", "network", "scheme.kind", "game.name", "game.teams", "game.roles"): (
        f"the run's saved state depends on it. {_NEW_RUN}"
    ),
}
_RULES = ("game.args", "game.results", "game.engine.cut_short", "evaluation.score")
_BY_POLICY_ID = ("owed", "drawn_at", "points", "games", "quality")


@dataclass(frozen=True)
class Amendment:
    before: Experiment
    after: Experiment
    origin: Origin

    @classmethod
    def of(cls, stored: Experiment, overrides: Mapping[str, Any], run: Path) -> Self:
        """Apply overrides to a run's experiment, unless they change what a resume cannot."""
        document = Document.from_data(stored.model_dump(mode="json"), str(run))
        origin = compose(Origin(document, run.name, Path()), with_references(overrides), None, None)
        with located(origin):
            after = anchored(validate(Experiment, origin.document), origin, settled=stored.references())
            (amendment := cls(stored, after, origin))._require_allowed()
        return amendment

    @cached_property
    def changes(self) -> dict[str, tuple[Any, Any]]:
        """Each dotted key that differs has its old and its new value. One that is absent has None."""
        old, new = (dotted(each.model_dump(mode="json"), in_lists=True) for each in (self.before, self.after))
        return {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}

    def changed_rules(self, checkpoint: Checkpoint) -> list[str]:
        """Give the changed keys with which new games cannot be rated together with the earlier ones."""
        reached = (f"stages.{index}.args" for index in range(checkpoint.state.position.stage + 1))
        return list(self._keys_under(*_RULES, *reached))

    def require_fit(self, checkpoint: Checkpoint, setup: Setup) -> None:
        """Refuse new settings under which the checkpoint cannot go on."""
        state, reached = checkpoint.state, checkpoint.state.position.stage + 1
        old, new = ([stage.name for stage in each.stages[:reached]] for each in (self.before, self.after))
        if old != new:
            raise SettingError("stages", f"they must begin with those that the run has had: {', '.join(old)}")
        teams = {name: placement.teams for name, placement in setup.placements.items()}
        if teams != {name: learner.teams for name, learner in state.learners.items()}:
            raise SettingError("learners", f"a resume cannot change them or their teams. {_NEW_RUN}")
        if len(self.before.opponents.fixed) != len(self.after.opponents.fixed) and _counts_ids(checkpoint):
            raise SettingError("opponents.fixed", f"the scheme's state depends on their number. {_NEW_RUN}")
        for name in state.learners if self.after.plays else ():
            outline = weights_outline(setup.algorithm, setup.spec, setup.outlines[name])
            try:
                from_tensors(outline, checkpoint.part(name, "learner"), "The learner's state", "weights.")
            except InputError as error:
                raise InputError(f"A resume cannot change {', '.join(self.changes)}. {error}.") from error

    def carried_over(self, checkpoint: Checkpoint) -> Checkpoint:
        """Restate a checkpoint for the new settings. Games in progress stay, unless their seats change."""
        elo, tensors = self.after.evaluation.initial_elo, dict(checkpoint.tensors)
        fixed = {name: checkpoint.state.guest_elo.get(name, elo) for name in self.after.opponents.fixed}
        state = checkpoint.state.model_copy(update={"guest_elo": fixed, "manifest_sha256": None})
        same_fixed = list(self.before.opponents.fixed) == list(fixed)
        if not same_fixed or any(self._keys_under("opponents.in_memory", f"{self.after.section}.games")):
            tensors = {name: array for name, array in tensors.items() if "/learner/games." not in name}
            for learner in state.learners:
                saved = checkpoint.part(learner, "matchmaking")
                tensors |= Checkpoint.named(learner, {"matchmaking": saved and self._renumbered(saved)})
        return Checkpoint(state, tensors)

    def _require_allowed(self) -> None:
        """Refuse a key that cannot change, or whose change would do nothing."""
        for sections, reason in _FIXED.items():
            for key in self._keys_under(*sections):
                raise SettingError(key, f"a resume cannot change it: {reason}")
        unread = [name for name, value in self.after if isinstance(value, PlayingSettings | OracleSettings)]
        for key in self._keys_under(*(name for name in unread if name != self.after.section)):
            raise SettingError(key, f"the run trains by {self.after.algorithm}, which does not read it")

    def _renumbered(self, matchmaking: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The fixed opponents have the first ids, so every other policy's id moves with their number."""
        old, new = len(self.before.opponents.fixed), len(self.after.opponents.fixed)
        with_new_fixed = partial(np.insert, obj=[0] * new, values=0, axis=-1)
        by_id = {name: with_new_fixed(matchmaking[name][..., old:]) for name in _BY_POLICY_ID}
        return by_id | {"slots": np.full(self.after.opponents.in_memory, ledger.EMPTY)}

    def _keys_under(self, *sections: str) -> Iterator[str]:
        starts = tuple(f"{section}." for section in sections)
        return (key for key in self.changes if f"{key}.".startswith(starts))


def _counts_ids(checkpoint: Checkpoint) -> bool:
    """Say whether the run holds arrays that only its scheme could renumber."""
    return any(
        array.size for part in ("scheme", "payoffs") for array in checkpoint.part(SHARED, part).values()
    )

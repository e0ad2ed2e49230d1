"""These steps come before a stored run plays again: verifying it, opening it, and branching it."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from sparring import plugins, provenance
from sparring.api import run_files
from sparring.compiling import limit_compiled_code
from sparring.errors import InputError
from sparring.experiments.amendments import Amendment
from sparring.experiments.loading import located
from sparring.games.settings import GameSettings
from sparring.objects.registry import Objects, give_again
from sparring.policies.export.files import OnnxFile
from sparring.policies.files import StoredPolicy, require_same_game
from sparring.process import THREADS_VARIABLE, thread_count
from sparring.runs import branching, user_files
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder, warn_of
from sparring.runs.policies import imported_trunks, read_policy
from sparring.runs.records import Change, Manifest
from sparring.runs.verification import damage_error
from sparring.training import continuation
from sparring.training.config.experiment import Experiment
from sparring.training.config.setup import Setup, prepare_watched

logger = logging.getLogger("sparring")


@dataclass(frozen=True)
class Resumption:
    """A resumption is a stored run, with the experiment under which it goes on."""

    folder: RunFolder
    manifest: Manifest
    stored: Experiment
    amendment: Amendment | None = None
    engine: GameSettings | None = None
    """Its name, engine and timeout say how the game is run this time, and are not stored."""

    @classmethod
    def of(
        cls, folder: RunFolder, overrides: Mapping[str, Any] | None = None, engine: GameSettings | None = None
    ) -> Self:
        stored = run_files.stored_experiment(folder, manifest := folder.manifest())
        amendment = None
        if overrides:
            amendment = Amendment.of(run_files.with_tables_inline(stored), overrides, folder.path)
        return cls(folder, manifest, stored, amendment, engine)

    @property
    def experiment(self) -> Experiment:
        experiment = self.amendment.after if self.amendment else self.stored
        if self.engine is None:
            return experiment
        launch = {key: getattr(self.engine, key) for key in ("name", "engine", "timeout")}
        return experiment.replace(game=experiment.game.replace(**launch))

    def require_whole(self, checkpoint: Checkpoint | None) -> None:
        """Refuse, before anything is written, a run that lacks what it needs. Other damage is only named."""
        found = run_files.damage_to(self.folder, self.manifest, checkpoint)
        if any(each.is_fatal for each in found):
            raise damage_error(self.folder, found)
        warn_of(found)

    def set_up(self, checkpoint: Checkpoint | None, trust: bool, objects: Objects) -> Setup:
        """Open all that the run names, with its own copies of outside policies."""
        path, references = self.folder.path, self.stored.references()
        give_again(objects, [*references, *imported_trunks(self.folder)], path)
        replaced = {self.stored.game.name} if self.engine else set()
        plugins.require_trust(references.keys() - replaced, path, trust)
        if trust:
            user_files.restore(path)
        limit_compiled_code()
        experiment = run_files.with_tables_inline(self.experiment)
        with self._located():
            setup = prepare_watched(experiment, partial(_imported, self.folder), trust=trust)
        for learner in checkpoint.state.learners.values() if checkpoint else ():
            require_same_game(path, learner.header.game, setup.spec)  # A library's game can change too.
        return setup

    def changed_rules(self, checkpoint: Checkpoint | None, setup: Setup, *, into_copy: bool) -> list[str]:
        """Say how the rules have changed since the run began, and refuse to mix the results of both."""
        changed = provenance.changed(self.manifest.sources, setup.sources)
        changes = [f"{name} has changed since {self.folder.path} began." for name in changed]
        changes += [each.message for each in self.folder.edited_manifest(self.manifest, checkpoint)]
        if self.amendment and checkpoint:
            with self._located():
                self.amendment.require_fit(checkpoint, setup)
            rules = self.amendment.changed_rules(checkpoint)
            changes += [f"{key} changes how games are played or scored." for key in rules]
        if changes and not (checkpoint and into_copy):
            remedy = "add --out DIR to go on in a copy, with new ratings" if checkpoint else "train a new run"
            raise InputError(f"{' '.join(changes)} Undo the change, or {remedy}.")
        if changes:
            logger.warning("%s The copy starts with new ratings and logs.", " ".join(changes))
        return changes

    def branch(
        self, checkpoint: Checkpoint, copy: RunFolder, setup: Setup | None, *, new_rules: bool
    ) -> Checkpoint:
        """Copy the run, for the set-up that it goes on with. Under `new_rules`, leave what it measured."""
        source, amendment = self.folder, self.amendment
        if setup is None or not (amendment or new_rules):
            branching.copy_run(source, checkpoint, copy)
            return checkpoint

        def restated(saved: Checkpoint) -> Checkpoint:
            saved = amendment.carried_over(saved) if amendment else saved
            return continuation.unmeasured(saved, setup.experiment) if new_rules else saved

        checkpoint = branching.copy_changed(source, checkpoint, copy, restated, with_logs=not new_rules)
        changes, steps = list(self.manifest.changes), checkpoint.state.position.steps
        if amendment:
            changes.append(Change(run=str(source.path.resolve()), steps=steps, settings=amendment.changes))
        run_files.establish(copy, setup, changes)
        return checkpoint

    def mention_inexactness(self) -> None:
        """Warn of other threads or libraries, with which the run may differ from an unbroken one."""
        _mention_other_threads(self.manifest)
        _mention_upgrades(self.manifest)

    def _located(self) -> AbstractContextManager[Any]:
        return located(self.amendment.origin) if self.amendment else nullcontext()


def _imported(folder: RunFolder, reference: str) -> StoredPolicy | OnnxFile:
    """Read a run's copy of a policy, or the original if a run of format 1 was killed before copying it."""
    copy = folder.imported_path(reference)
    return read_policy(str(copy) if copy.exists() else reference)


def _mention_other_threads(manifest: Manifest) -> None:
    if (now := thread_count()) != (then := manifest.threads):
        logger.warning(
            f"The run started with {then} threads and goes on with {now}, so it may differ from an unbroken "
            f"one. To resume exactly, call sparring.configure(threads={then}) before JAX starts, "
            f"or set {THREADS_VARIABLE}={then}."
        )


def _mention_upgrades(manifest: Manifest) -> None:
    then, now = manifest.versions, run_files.versions()
    upgrades = [f"{name} {old} is now {now.get(name)}" for name, old in then.items() if now.get(name) != old]
    if listed := " and ".join(upgrades):
        logger.warning("Since the run started, %s. Results may differ from an unbroken run's.", listed)

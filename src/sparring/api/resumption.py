"""The steps of `resume` that come before training: verifying the run, opening it, and branching it."""

import logging
from functools import partial

from sparring import provenance
from sparring.api import run_files
from sparring.compiling import limit_compiled_code
from sparring.errors import InputError
from sparring.experiments.amendments import Amendment
from sparring.policies.export.files import OnnxFile
from sparring.policies.files import StoredPolicy, require_same_game
from sparring.process import THREADS_VARIABLE, thread_count
from sparring.runs import branching, user_files
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import RunFolder, warn_of
from sparring.runs.policies import read_policy
from sparring.runs.records import Change, Manifest
from sparring.runs.verification import damage_error
from sparring.training import continuation
from sparring.training.config.experiment import Experiment
from sparring.training.config.setup import Setup, prepare_watched

logger = logging.getLogger("sparring")


def require_whole(folder: RunFolder, manifest: Manifest, checkpoint: Checkpoint | None) -> None:
    """Refuse, before anything is written, a run that lacks what it needs. Lesser damage is only named."""
    found = run_files.damage_to(folder, manifest, checkpoint)
    if any(each.is_fatal for each in found):
        raise damage_error(folder, found)
    warn_of(found)


def set_up_again(folder: RunFolder, manifest: Manifest, experiment: Experiment, trust: bool) -> Setup:
    _mention_other_threads(manifest)
    setup = prepare_again(folder, experiment, trust)
    _mention_upgrades(manifest)
    return setup


def prepare_again(folder: RunFolder, experiment: Experiment, trust: bool) -> Setup:
    """Open all that a stored run names, with its own copies of outside policies."""
    if trust:
        user_files.restore(folder.path)
    limit_compiled_code()
    return prepare_watched(run_files.with_tables_inline(experiment), partial(_imported, folder), trust=trust)


def changes_since(
    folder: RunFolder,
    manifest: Manifest,
    checkpoint: Checkpoint | None,
    setup: Setup,
    amendment: Amendment | None = None,
    *,
    into_copy: bool,
) -> list[str]:
    """Say how the rules have changed since the run began. Results of two sets never meet in one folder."""
    for learner in checkpoint.state.learners.values() if checkpoint else ():
        require_same_game(folder.path, learner.header.game, setup.spec)  # A library's game can change too.
    changed = provenance.changed(manifest.sources, setup.sources)
    changes = [f"{name} has changed since {folder.path} began." for name in changed]
    changes += [each.message for each in folder.edited_manifest(manifest, checkpoint)]
    if amendment and checkpoint:
        amendment.require_fit(checkpoint, setup)
        changes += [f"{key} changes how games are played or scored." for key in amendment.changed_rules]
    if changes and not (checkpoint and into_copy):
        remedy = "add --out DIR to go on in a copy, with new ratings" if checkpoint else "train a new run"
        raise InputError(f"{' '.join(changes)} Undo the change, or {remedy}.")
    if changes:
        logger.warning("%s The copy starts with new ratings and logs.", " ".join(changes))
    return changes


def branch(
    source: RunFolder,
    checkpoint: Checkpoint,
    copy: RunFolder,
    setup: Setup | None,
    amendment: Amendment | None,
    *,
    new_rules: bool,
) -> Checkpoint:
    """Copy the run, for the set-up that it goes on with. Under `new_rules`, leave what it has measured."""
    if setup is None or not (amendment or new_rules):
        branching.copy_run(source, checkpoint, copy)
        return checkpoint

    def restated(saved: Checkpoint) -> Checkpoint:
        saved = amendment.carried_over(saved) if amendment else saved
        return continuation.unmeasured(saved, setup.experiment) if new_rules else saved

    checkpoint = branching.copy_changed(source, checkpoint, copy, restated, with_logs=not new_rules)
    changes, steps = source.manifest().changes, checkpoint.state.position.steps
    if amendment:
        changes.append(Change(run=str(source.path.resolve()), steps=steps, settings=amendment.changes))
    run_files.establish(copy, setup, changes)
    return checkpoint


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

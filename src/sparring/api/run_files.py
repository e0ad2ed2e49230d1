"""The files that describe a run: writing them as it is made, and reading them back to resume or check it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from sparring import plugins, provenance
from sparring.experiments.documents import Document, dump_yaml
from sparring.experiments.validation import validate
from sparring.games import catalog
from sparring.games.settings import TABLES
from sparring.process import thread_count
from sparring.runs import folder as layout
from sparring.runs import tables, user_files, writer
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import Damage, RunFolder
from sparring.runs.records import Change, Manifest
from sparring.runs.verification import find_damage, unreadable_policy
from sparring.storage.atomic import write_atomic, writing
from sparring.training.config.experiment import Experiment
from sparring.training.config.setup import Setup

_LIBRARIES = ("sparring", "jax", "jaxlib", "equinox", "optax", "numpy", "scipy")
_COPY_NOTE = "# The resolved experiment, to read or to train again. A resume reads it from manifest.json.\n"


def establish(folder: RunFolder, setup: Setup, changes: Sequence[Change] = ()) -> None:
    """Make a claimed folder a run. The manifest comes last, and holds the hashes of the other files."""
    with writing(folder.path):
        (folder.path / "imported").mkdir(exist_ok=True)
    for reference, policy in setup.imported.items():
        policy.write(folder.imported_path(reference))
    experiment = write_experiment(folder, setup.experiment)
    fixed = (layout.EXPERIMENT, "imported/[!.]*", f"{tables.FOLDER}/[!.]*")
    files = [file for pattern in fixed for file in folder.path.glob(pattern)]
    names = sorted(file.relative_to(folder.path).as_posix() for file in files)
    manifest = Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=versions(),
        threads=thread_count(),
        experiment=experiment,
        description=setup.description,
        files={name: folder.sha256(name) for name in names},
        sources=setup.sources,
        source_paths=list(map(str, setup.sources.files)),
        modules=user_files.module_files(setup.experiment.references()),
        moved=user_files.moved_files(setup.experiment.references()),
        location=str(folder.path.resolve()),
        changes=list(changes),
    )
    writer.write_manifest(folder, manifest)


def versions() -> dict[str, str]:
    """Return the installed version of each library that can change a run's results."""
    return {name: metadata.version(name) for name in _LIBRARIES}


def write_experiment(folder: RunFolder, experiment: Experiment) -> dict[str, Any]:
    """Write `experiment.yaml` and the large tables that it names, and give its content."""
    content = tables.stored(experiment.model_dump(mode="json"), folder.path)
    write_atomic(folder.path / layout.EXPERIMENT, (_COPY_NOTE + dump_yaml(content)).encode())
    return content


def stored_experiment(folder: RunFolder, manifest: Manifest) -> Experiment:
    return validate(Experiment, Document.from_data(manifest.experiment, str(folder.path / layout.MANIFEST)))


def with_tables_inline(experiment: Experiment) -> Experiment:
    """Read the experiment's tables into it, since workers may not see the run's folder."""
    if (game := experiment.game).name not in TABLES:
        return experiment

    def read(args: dict[str, Any]) -> dict[str, Any]:
        return catalog.anchored(game.replace(args=args), Path()).args

    stages = tuple(stage.replace(args=read(stage.args)) for stage in experiment.stages)
    return experiment.replace(game=game.replace(args=read(game.args)), stages=stages)


def damage_to(folder: RunFolder, manifest: Manifest, checkpoint: Checkpoint | None) -> list[Damage]:
    """Return all that is wrong with the files that a resume from this checkpoint would use."""
    found = find_damage(folder, manifest, checkpoint, thorough=True)
    if manifest.files or checkpoint is None:
        return found
    # A manifest of format 1 lists no files, so its experiment has to say which policies it has copied.
    references = stored_experiment(folder, manifest).references().values()
    copies = (folder.imported_path(each.name) for each in references if each.stored)
    return found + [damage for file in copies for damage in unreadable_policy(file)]


def changed_sources(folder: RunFolder, manifest: Manifest, experiment: Experiment) -> list[str]:
    """Return a sentence for each of the user's files that has changed since the run began. Import none."""
    moves = user_files.moves_of(folder, manifest)
    now = provenance.hashes_of(plugins.present(Path(file), moves) for file in manifest.source_paths)
    needed = {*plugins.files(experiment.references()), *map(Path, manifest.modules.values())}
    gone = sorted(file for file in needed if not plugins.present(file, moves).is_file())
    return [
        *(f"{name} has changed since the run began." for name in provenance.changed(manifest.sources, now)),
        *(f"There is no file {file}, which the run needs to go on." for file in gone),
    ]

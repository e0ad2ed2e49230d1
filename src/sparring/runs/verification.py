"""This module finds what is wrong with a run's files. `status`, `check` and `resume` all ask here."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from sparring.errors import InputError
from sparring.policies.files import StoredPolicy
from sparring.runs import folder as layout
from sparring.runs.checkpoints import Checkpoint
from sparring.runs.folder import Damage, RunFolder
from sparring.runs.records import Manifest, RunState
from sparring.storage import journal
from sparring.storage.lock import is_locked
from sparring.storage.tensors import DamagedFileError, digest

_SHORT_LOG_BYTES = 8 << 20
_MOST_NAMED = 10


def find_damage(
    folder: RunFolder, manifest: Manifest, checkpoint: Checkpoint | None, *, thorough: bool
) -> list[Damage]:
    """Find what is wrong with the files of this checkpoint. That is safe while the run is live.

    A search that is not `thorough` finds missing files and checks short logs, and reads no weights.
    """
    found = list(_fixed_files(folder, manifest, thorough))
    if checkpoint is None:
        return found
    found += _members(folder, checkpoint.state, thorough)
    found += _stages(folder, manifest, checkpoint, thorough)
    for name in dict.fromkeys((*layout.LOGS, *checkpoint.state.logs)):
        found += log_damage(folder, checkpoint.state, name, thorough) or _lines(folder, name, thorough)
    if thorough:
        found += _older_checkpoints(folder, checkpoint)
        if not any(each.is_fatal for each in found):
            found += _answer(folder, checkpoint)
    return found


def damage_error(folder: RunFolder, found: list[Damage]) -> DamagedFileError:
    """Make one error that names the files, and says how to go on."""
    lines = [each.message for each in found[:_MOST_NAMED]]
    if len(found) > _MOST_NAMED:
        lines.append(f"{len(found) - _MOST_NAMED:,} more files are damaged.")
    if any(each.is_fatal for each in found):
        lines[-1] += (
            " The run cannot go on until that is restored from a copy. "
            f"A new run can start from its policy, with --set start_from={folder.path / layout.ANSWER}"
        )
    return DamagedFileError("\n".join(lines))


def log_damage(folder: RunFolder, state: RunState, name: str, thorough: bool) -> list[Damage]:
    """Compare a log with the length and the checksum that a checkpoint records for it."""
    file, length, checksum = folder.path / name, state.logs.get(name, 0), state.log_checksums.get(name)
    if not file.is_file():  # Nothing here reads TensorBoard's files, so they may be deleted.
        return [Damage(file, f"{file} is missing, with all its rows.")] * bool(length and name in layout.LOGS)
    if file.stat().st_size < length:
        return [Damage(file, f"{file} is cut short, so some of its rows are lost.")]
    is_checked = checksum is not None and (thorough or length <= _SHORT_LOG_BYTES)
    if is_checked and journal.checksum_of(file, length) != checksum:
        return [Damage(file, f"{file} is not as the run wrote it, so some of its rows are lost or wrong.")]
    return []


def _lines(folder: RunFolder, name: str, thorough: bool) -> list[Damage]:
    """A log of format 1 has no checksum, and no log has one for the lines after its checkpoint."""
    file, told = folder.path / name, list[str]()
    if thorough and name in layout.LOGS:
        for _ in journal.read_lines(file, journal.parse_row, on_damage=told.append):
            pass
    return [Damage(file, message) for message in told]


def _fixed_files(folder: RunFolder, manifest: Manifest, thorough: bool) -> Iterator[Damage]:
    for name, expected in manifest.files.items():
        file = folder.path / name
        if not file.is_file():
            problem = f"{file} is missing."
        elif thorough and folder.sha256(name) != expected:
            problem = f"{file} is not as the run wrote it."
        else:
            continue
        if name == layout.EXPERIMENT:
            yield Damage(file, f"{problem} Where there is none, a resume writes it again.")
        else:
            yield Damage(file, problem, is_fatal=True)


def _members(folder: RunFolder, state: RunState, thorough: bool) -> Iterator[Damage]:
    for member in state.members:
        file = folder.member_path(member.number)
        if (thorough or not file.exists()) and (problem := _read_error(partial(folder.member, member))):
            yield Damage(file, problem, is_fatal=True)


def _stages(folder: RunFolder, manifest: Manifest, latest: Checkpoint, thorough: bool) -> Iterator[Damage]:
    for stage in manifest.experiment["stages"][: latest.state.position.stage]:
        file, read = folder.stage_path(stage["name"]), partial(folder.stage, stage["name"], latest)
        if (thorough or not file.exists()) and (problem := _read_error(read)):
            yield Damage(file, problem)


def _older_checkpoints(folder: RunFolder, latest: Checkpoint) -> Iterator[Damage]:
    position = latest.state.position
    older = [file for steps, file in folder.numbered("checkpoints").items() if steps < position.steps]
    for file in (*older, folder.stage_path(position.stage_name)):
        problem = _read_error(partial(Checkpoint.read, file))
        if problem and file.exists():  # A live run prunes them.
            yield Damage(file, f"{problem} The run can do without it, so it can be deleted.")


def _answer(folder: RunFolder, checkpoint: Checkpoint) -> Iterator[Damage]:
    """The policy is written just after the checkpoint, so only a run at rest must have that one's."""
    file, position = folder.path / layout.ANSWER, checkpoint.state.position
    is_latest = position.steps == max(folder.numbered("checkpoints"), default=0)
    at_rest = position.saved_on_exit and is_latest and not is_locked(folder.path / layout.LOCK)

    def compare() -> None:
        weights = StoredPolicy.read(file).weights
        if at_rest and digest(weights) != digest(folder.answer(checkpoint).weights):
            raise DamagedFileError(f"{file} is not the policy of the run's last checkpoint.")

    if (at_rest or file.exists()) and (problem := _read_error(compare)):
        yield Damage(file, f"{problem} A resume writes it again.")


def unreadable_policy(file: Path) -> list[Damage]:
    """Report a policy file that the run needs if it fails its own checksum or is missing."""
    problem = _read_error(partial(StoredPolicy.read, file))
    return [Damage(file, problem, is_fatal=True)] if problem else []


def _read_error(read: Callable[[], object]) -> str | None:
    """Return what the file's own reader says is wrong with it."""
    try:
        read()
    except InputError as error:
        return str(error)
    return None

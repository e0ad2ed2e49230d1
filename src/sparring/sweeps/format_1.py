"""The plans of format 1, which say neither which keys were given nor which data a game read."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from sparring import plugins, user_modules
from sparring.errors import InputError
from sparring.executors.shipping import gather_sources
from sparring.experiments import meta_parameters
from sparring.experiments.documents import read_document
from sparring.games.spec import GameSpec
from sparring.policies.files import StoredPolicy
from sparring.prediction.settings import Prediction
from sparring.runs import migration
from sparring.runs.folder import RunFolder
from sparring.settings import fold, parse_count
from sparring.sweeps import chunks
from sparring.sweeps.contents import portable_name
from sparring.sweeps.defaults import sections_of
from sparring.sweeps.identity import Outline, canonical, digest, renamed
from sparring.sweeps.plans import Plan, Point


def upgraded(plan: Plan, folder: Path) -> Plan:
    """The plan with its settings in today's keys, and with the defaults of its release."""
    file, release = _file_of(plan), _defaults()[plan.family]
    games: dict[str, GameSpec | None] = {}
    points, restated = [], defaultdict(list)
    for point in plan.points:
        if plan.family == "training":
            game = digest(point.setting["game"])
            games[game] = games.get(game) or _recorded_game(point, folder)
            changes: dict[str, Any] = {"setting": migration.upgraded(point.setting, games[game])}
        else:
            changes = {"misread": _slip(point, plan)}
        points.append(_with_keys_given(point, release).model_copy(update=changes))
        restated[point.subject].append(dict(_restated(point.setting, points[-1].setting)))
    return plan.model_copy(
        update={
            "points": [
                each.model_copy(update={"misread": each.misread or _lost_key(each, file)}) for each in points
            ],
            "defaults": {subject: release | _shared(some) for subject, some in restated.items()},
        }
    )


def with_todays_policy_names(point: Point, folder: Path) -> Point:
    """Format 1 hashed a policy with all its settings. The runs' own copies give the hash of its weights."""
    names = {}
    for reference in (each for each in point.contents if not plugins.names_code(each)):
        copies = (RunFolder(run).imported_path(reference) for run in folder.glob(f"*/*/*-{point.id}/seed-*"))
        if copy := next((each for each in copies if each.is_file()), None):
            names[point.contents[reference]] = portable_name(str(copy))
    changes = {"contents": renamed(point.contents, names), "given": renamed(point.given, names)}
    return point.model_copy(update=changes) if names else point


def has_same_files(stored: Point, point: Point, launched: float, folder: Path) -> bool:
    """Whether the files that `point` uses are those that made the stored results.

    Format 1 hashed a `python:` file with the modules beside it. Any other must be older than the results.
    """
    unknown = set(map(Path, point.files or ()))
    for reference, name in point.contents.items():
        if reference.startswith(plugins.PREFIX) and name in stored.fingerprints:
            if (hashed := _hashed_files(reference, stored.fingerprints[name])) is None:
                return False
            unknown -= hashed
    made = min(
        [launched, *(file.stat().st_mtime for file in folder.glob(f"*/*/*-{stored.id}/{chunks.PATTERN}"))]
    )
    return all(file.stat().st_mtime <= made for file in unknown)


def _hashed_files(reference: str, fingerprint: str) -> set[Path] | None:
    """The files that give this fingerprint: the named one with its neighbours, or alone."""
    module = user_modules.named_by(reference)
    if module is None or not plugins.is_users(module.file):
        return set() if module is None else {module.file}
    texts = gather_sources([reference]).texts
    for files in ({file for file in texts if file.is_relative_to(module.file.parent)}, {module.file}):
        hashes = {hashlib.sha256(texts[file].replace(b"\r\n", b"\n")).hexdigest() for file in files}
        if digest(sorted(hashes)) == fingerprint:
            return files
    return None


@cache
def _defaults() -> dict[str, dict[str, Any]]:
    """By family, every default of the release that wrote format 1."""
    return json.loads(Path(__file__).with_name("format_1_defaults.json").read_bytes())


def _recorded_game(point: Point, folder: Path) -> GameSpec | None:
    for file in folder.glob(f"*/*/*-{point.id}/seed-*/policies/*.safetensors"):
        with suppress(InputError):
            return StoredPolicy.read(file).header.game
    return None


def _with_keys_given(point: Point, defaults: Mapping[str, Any]) -> Point:
    """Format 1 wrote the hash of code after its name and an `@`."""
    code = {name: known.rpartition("@") for name, known in point.contents.items() if plugins.names_code(name)}
    contents = point.contents | {name: parts[0] for name, parts in code.items()}
    changes = {
        "contents": contents,
        "given": _perhaps_given(canonical(point.setting, contents), defaults),
        "files": None,
        "fingerprints": {name: fingerprint for name, _, fingerprint in code.values()},
    }
    return point.model_copy(update=changes)


def _perhaps_given(section: Mapping[str, Any], defaults: Mapping[str, Any], prefix: str = "") -> Outline:
    """The keys whose value is not their default."""
    inner = {
        name: _perhaps_given(keys, defaults, start) for name, keys, start in sections_of(section, prefix)
    }
    return {
        name: inner.get(name)
        for name, value in section.items()
        if prefix + name not in defaults or defaults[prefix + name] != value
    }


def _restated(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The keys that format 1 left unsaid, with the values that do what it did."""
    before = {name: keys for name, keys, _ in sections_of(old, prefix)}
    for name, keys, start in sections_of(new, prefix):
        yield from _restated(before[name], keys, start) if name in before else ()
    for name, value in new.items():
        if name not in before and (name not in old or old[name] != value):
            yield prefix + name, value


def _shared(restated: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A value is a default only if no setting has another."""
    merged = {key: value for each in restated for key, value in each.items()}
    return {
        key: value for key, value in merged.items() if all(each.get(key, value) == value for each in restated)
    }


def _file_of(plan: Plan) -> dict[str, Any]:
    with suppress(InputError):  # It may be on another machine.
        return read_document(Path(plan.file)).data if plan.file and Path(plan.file).is_file() else {}
    return {}


def _lost_key(point: Point, file: Mapping[str, Any]) -> str | None:
    """That release dropped the file's other keys of a section whose kind was swept."""
    swept = {fold(key) for key in point.parameters}
    for key in swept:
        path = key.removesuffix(".kind")
        written, run = _section(file, path), _section(point.setting, path)
        if "kind" in run and fold(written.get("kind", run["kind"])) != run["kind"]:
            for name in written.keys() & run.keys() - {"kind"}:
                if f"{path}.{name}" not in swept and _differ(written[name], run[name]):
                    return f"it was run without the file's {path}.{name}"
    return None


def _section(data: Any, path: str) -> dict[str, Any]:
    for name in (*path.split("."), None):
        data = {fold(key): value for key, value in data.items()} if isinstance(data, Mapping) else {}
        data = data if name is None else data.get(name)
    return data


def _differ(written: Any, run: Any) -> bool:
    with suppress(ValueError):
        written = parse_count(written)
    return fold(written) != "auto" and fold(canonical(written)) != fold(canonical(run))


def _slip(point: Point, plan: Plan) -> str | None:
    """That release ran a `metaParameters` file whatever its keys, and showed them all in the table."""
    for key, value in point.parameters.items():
        swept = value != plan.points[0].parameters.get(key) or value != plan.points[-1].parameters.get(key)
        if fold(key).partition(".")[0] not in Prediction.model_fields and meta_parameters.slip_in(
            key, swept=swept
        ):
            return f"it was run without the unknown key {key}"
    still = point.setting.get("ratio") == 0 and "ratio" not in point.parameters
    return (
        "h had no step size"
        if still and point.setting["rule"]["kind"] in meta_parameters.DRIVEN_BY_H
        else None
    )

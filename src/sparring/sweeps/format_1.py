"""Reading the plans of format 1, which say neither which keys were given nor which data a game read."""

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
from sparring.grouping import group_by_key
from sparring.policies.files import StoredPolicy
from sparring.prediction.settings import Prediction
from sparring.runs import migration
from sparring.runs.folder import RunFolder
from sparring.settings import fold, parse_count
from sparring.sweeps.curves import CHUNKS
from sparring.sweeps.defaults import Outline, sections_of
from sparring.sweeps.setting import Plan, Setting, canonical, digest, portable_name, renamed
from sparring.user_code import is_users


def upgraded(plan: Plan, folder: Path) -> Plan:
    """Return the plan with its settings in today's keys, and with the defaults of its release."""
    file, release = _file_of(plan), _defaults()[plan.family]
    games: dict[str, GameSpec | None] = {}
    settings, restated = [], defaultdict(list)
    for setting in plan.settings:
        if plan.family == "training":
            game = digest(setting.experiment["game"])
            games[game] = games.get(game) or _recorded_game(setting, folder)
            changes: dict[str, Any] = {"experiment": migration.upgraded(setting.experiment, games[game])}
        else:
            changes = {"misread": _ignored_key(setting, plan)}
        new = _with_keys_given(setting, release).model_copy(update=changes)
        settings.append(new.model_copy(update={"misread": new.misread or _lost_key(new, file)}))
        restated[setting.subject].append(dict(_restated(setting.experiment, new.experiment)))
    defaults = {subject: release | _shared(some) for subject, some in restated.items()}
    return plan.model_copy(update={"settings": settings, "defaults": defaults})


def with_todays_policy_names(setting: Setting, folder: Path) -> Setting:
    """Name a setting's policies by their weights, read from the runs' copies. Format 1 hashed more."""
    names = {}
    for reference in (each for each in setting.portable_names if not plugins.names_code(each)):
        runs = map(RunFolder, folder.glob(f"*/*/*-{setting.id}/seed-*"))
        copies = (run.imported_path(reference) for run in runs)
        if copy := next((each for each in copies if each.is_file()), None):
            names[setting.portable_names[reference]] = portable_name(str(copy))
    changes = {key: renamed(getattr(setting, key), names) for key in ("portable_names", "given")}
    return setting.model_copy(update=changes) if names else setting


def has_same_files(stored: Setting, setting: Setting, launched: float, folder: Path) -> bool:
    """Tell whether the files that `setting` uses are those that made the stored results.

    Format 1 hashed a `python:` file with the modules beside it. Any other must be older than the results.
    """
    unknown = set(map(Path, setting.files or ()))
    for reference, name in setting.portable_names.items():
        if reference.startswith(plugins.PREFIX) and name in stored.fingerprints:
            if (hashed := _hashed_files(reference, stored.fingerprints[name])) is None:
                return False
            unknown -= hashed
    made = min([launched, *(file.stat().st_mtime for file in folder.glob(f"*/*/*-{stored.id}/{CHUNKS}"))])
    return all(file.stat().st_mtime <= made for file in unknown)


def _hashed_files(reference: str, fingerprint: str) -> set[Path] | None:
    """Return the files that give this fingerprint: the named one with its neighbours, or alone."""
    module = user_modules.named_by(reference)
    if module is None or not is_users(module.file):
        return set() if module is None else {module.file}
    texts = gather_sources([reference]).texts
    for files in ({file for file in texts if file.is_relative_to(module.file.parent)}, {module.file}):
        hashes = {hashlib.sha256(texts[file].replace(b"\r\n", b"\n")).hexdigest() for file in files}
        if digest(sorted(hashes)) == fingerprint:
            return files
    return None


@cache
def _defaults() -> dict[str, dict[str, Any]]:
    """Return, by family, every default of the release that wrote format 1."""
    return json.loads(Path(__file__).with_name("format_1_defaults.json").read_bytes())


def _recorded_game(setting: Setting, folder: Path) -> GameSpec | None:
    for file in folder.glob(f"*/*/*-{setting.id}/seed-*/policies/*.safetensors"):
        with suppress(InputError):
            return StoredPolicy.read(file).header.game
    return None


def _with_keys_given(setting: Setting, defaults: Mapping[str, Any]) -> Setting:
    """Infer which keys were given, and take from each name of code the hash that follows its `@`."""
    named = setting.portable_names
    code = {name: known.rpartition("@") for name, known in named.items() if plugins.names_code(name)}
    names = setting.portable_names | {name: parts[0] for name, parts in code.items()}
    changes = {
        "portable_names": names,
        "given": _perhaps_given(canonical(setting.experiment, names), defaults),
        "files": None,
        "fingerprints": {name: fingerprint for name, _, fingerprint in code.values()},
    }
    return setting.model_copy(update=changes)


def _perhaps_given(section: Mapping[str, Any], defaults: Mapping[str, Any], prefix: str = "") -> Outline:
    """Return the keys whose value is not their default."""
    sections = sections_of(section, prefix)
    inner = {name: _perhaps_given(keys, defaults, start) for name, keys, start in sections}
    return {
        name: inner.get(name)
        for name, value in section.items()
        if prefix + name not in defaults or defaults[prefix + name] != value
    }


def _restated(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the keys that format 1 left unsaid, with the values that do what it did."""
    before = {name: keys for name, keys, _ in sections_of(old, prefix)}
    for name, keys, start in sections_of(new, prefix):
        yield from _restated(before[name], keys, start) if name in before else ()
    for name, value in new.items():
        if name not in before and (name not in old or old[name] != value):
            yield prefix + name, value


def _shared(restated: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return the values that count as defaults, because no setting has another."""
    values = group_by_key(pair for each in restated for pair in each.items())
    return {key: found[-1] for key, found in values.items() if all(each == found[-1] for each in found)}


def _file_of(plan: Plan) -> dict[str, Any]:
    with suppress(InputError):  # It may be on another machine.
        return read_document(Path(plan.file)).data if plan.file and Path(plan.file).is_file() else {}
    return {}


def _lost_key(setting: Setting, file: Mapping[str, Any]) -> str | None:
    """Name a key that the release dropped from the file, as it did in a section whose kind was swept."""
    swept = {fold(key) for key in setting.parameters}
    for key in swept:
        path = key.removesuffix(".kind")
        written, run = _section(file, path), _section(setting.experiment, path)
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


def _ignored_key(setting: Setting, plan: Plan) -> str | None:
    """Name a key of a `metaParameters` file that the release showed in its table, and never used."""
    for key, value in setting.parameters.items():
        swept = any(value != end.parameters.get(key) for end in (plan.settings[0], plan.settings[-1]))
        is_known = fold(key).partition(".")[0] in Prediction.model_fields
        if not is_known and meta_parameters.slip_in(key, swept=swept):
            return f"it was run without the unknown key {key}"
    still = setting.experiment.get("ratio") == 0 and "ratio" not in setting.parameters
    driven = setting.experiment["rule"]["kind"] in meta_parameters.DRIVEN_BY_H
    return "h had no step size" if still and driven else None

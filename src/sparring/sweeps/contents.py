"""The code, data and policies that a setting names, so that an edit makes it another setting."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from sparring import plugins, provenance
from sparring.errors import InputError
from sparring.prediction.choices import ProblemChoice
from sparring.runs.policies import parse_policy
from sparring.sweeps.plans import Point


def portable_name(reference: str) -> str:
    """A name that is the same on another machine: a policy's hash, or code without its folders."""
    is_code = plugins.names_code(reference)
    return plugins.portable_name(reference) if is_code else parse_policy(reference).fingerprint()


def hashed(files: Iterable[Path]) -> dict[str, str]:
    """The hash of each file, by its path."""
    return {str(file): _hash(file) for file in files}


def arguments_in(setting: Any) -> Iterator[Any]:
    """Every `args` section of a setting: its game's, its stages' and its rules'."""
    if isinstance(setting, Mapping):
        for key, value in setting.items():
            yield from [value] if key == "args" else arguments_in(value)
    elif isinstance(setting, list):
        for item in setting:
            yield from arguments_in(item)


def edited(point: Point) -> list[str]:
    """The setting's files that have another content now. Those that this machine lacks do not count."""
    files = point.files or {}
    return [name for name, known in files.items() if Path(name).is_file() and _hash(Path(name)) != known]


def require_unchanged(point: Point) -> None:
    """A job may start days after its launch, and must not file new code's results under the old code's id."""
    policies = (each for each in point.contents if not plugins.names_code(each))
    for name in (*edited(point), *(each for each in policies if portable_name(each) != point.contents[each])):
        raise InputError(f"{name} has changed since the sweep was launched. Launch it again.")


def files_of_problems(problems: Iterable[dict[str, Any]]) -> list[dict[str, str]]:
    """What each of the user's problems reads. A worker makes them, so that none can end the launcher."""
    from sparring.executors.backends import open_executor
    from sparring.executors.pool import Pool, wait

    texts = [json.dumps(problem) for problem in problems]
    found: dict[str, dict[str, str]] = {}
    with (
        open_executor(None) as executor,
        Pool(executor, "problems", 1, lambda: _files_of_problem, attempts=1) as pool,
    ):
        for text in texts:
            pool.submit(text, text)
        while pool.pending():
            found |= {finished.id: hashed(finished.result or ()) for finished in wait([pool])}
    return [found[text] for text in texts]


def _files_of_problem(text: str) -> tuple[Path, ...]:
    from sparring.prediction.problems import make_problems

    problem = ProblemChoice.model_validate_json(text)
    with provenance.watching([problem.factory or ""], problem.args) as hashes, suppress(InputError):
        make_problems(problem, [0])  # If it fails, so will its runs, and they will say why.
    return hashes.files


def _hash(file: Path) -> str:
    status = file.stat() if file.exists() else None  # A worker may only have been sent it.
    return _hash_once(file, status and (status.st_ctime_ns, status.st_size))


@lru_cache(maxsize=4096)
def _hash_once(file: Path, version: tuple[int, int] | None) -> str:
    return provenance.hash_of(file)

"""A run stores large tables, such as payoffs, as arrays, and not in the text of its experiment."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sparring.games.builtin.payoffs import KIND
from sparring.games.settings import TABLES
from sparring.storage.atomic import writing
from sparring.storage.tensors import digest, write_tensors

FOLDER = "tables"

_MOST_INLINE_CELLS = 1024


def with_tables(experiment: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """Copy a resolved experiment, with `change` applied to each table of its game and stages."""

    keys = TABLES.get(experiment["game"]["name"], ())

    def changed(section: dict[str, Any]) -> dict[str, Any]:
        args = section.get("args", {})
        return section | {"args": args | {key: change(args[key]) for key in keys if args.get(key)}}

    if not keys:
        return experiment
    stages = [changed(stage) for stage in experiment["stages"]]
    return experiment | {"game": changed(experiment["game"]), "stages": stages}


def is_large(table: Any) -> bool:
    return isinstance(table, list) and len(table) * len(table[0]) > _MOST_INLINE_CELLS


def stored(experiment: dict[str, Any], run: Path) -> dict[str, Any]:
    """Write the experiment's large tables into the run, and name each by its path from there."""

    def store(table: Any) -> Any:
        if not is_large(table):
            return table
        arrays = {KIND: np.array(table, float)}
        name = f"{FOLDER}/{digest(arrays)[:16]}.safetensors"
        with writing(run / FOLDER):
            (run / FOLDER).mkdir(exist_ok=True)
        write_tensors(run / name, KIND, {}, arrays)
        return name

    return with_tables(experiment, store)


def located(experiment: dict[str, Any], run: Path) -> dict[str, Any]:
    """Name the experiment's stored tables by absolute paths, so that its game opens from any folder."""
    return with_tables(experiment, lambda each: str(run.absolute() / each) if isinstance(each, str) else each)

"""One table holds every agent's reward at every step. Storing and summarising it needs no JAX."""

import io
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sparring.errors import InputError
from sparring.games.spec import GameSpec
from sparring.storage.atomic import write_atomic, writing
from sparring.storage.formats import FORMAT_VERSION, check_format

KIND = "rewards"
FOLDER, FILE = "comms", "rewards.parquet"
KEYS = ["stage", "condition", "group"]
_LONGEST_ENDING = 150


@dataclass(frozen=True)
class Score:
    """A score is a group's return for each of its agents, over the trials."""

    mean: float
    stderr: float
    deviation: float


Scores = dict[str, dict[str, dict[str, Score]]]
"""Scores are keyed by stage, condition and group."""


def tabulate(spec: GameSpec, stage: str, condition: str, batches: Iterable[Any]) -> pd.DataFrame:
    """Make a row for each step at which an agent acted or was paid. Steps count from 1."""
    roles, parts, first = np.array([seat.role for seat in spec.seats]), [], 0
    for reward, acting, *_ in batches:
        where = trial, step, agent = np.nonzero(acting | (reward != 0))
        numbers = {"trial": first + trial, "step": step + 1, "agent": agent}
        columns = {"stage": stage, "condition": condition, "group": roles[agent]}
        parts.append(pd.DataFrame(columns | {key: each.astype(np.int32) for key, each in numbers.items()}))
        parts[-1]["reward"], first = reward[where], first + len(reward)
    return pd.concat(parts, ignore_index=True)


def joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join tables. Their names become categories, in the order in which they first appear."""
    table = pd.concat(tables, ignore_index=True)
    return table.assign(**{key: pd.Categorical(table[key], table[key].unique()) for key in KEYS})


def returns(table: pd.DataFrame, until: int | None = None) -> pd.Series:
    """Average over a group's agents their rewards up to that step, by `KEYS` and trial."""
    reward = table["reward"].astype(float).where(table["step"] <= (until or np.inf), 0.0)
    by_agent = reward.groupby([table[key] for key in (*KEYS, "trial", "agent")], observed=True).sum()
    return by_agent.groupby([*KEYS, "trial"], observed=True).mean()


def scores(table: pd.DataFrame, until: int | None = None) -> Scores:
    found: Scores = {}
    for (stage, condition, group), each in returns(table, until).groupby(KEYS, observed=True):
        spread = np.nan_to_num([each.sem(), each.std()]).tolist()
        found.setdefault(stage, {}).setdefault(condition, {})[group] = Score(float(each.mean()), *spread)
    return found


def usual_file(run: Path, stage: str | None, game_args: Mapping[str, Any]) -> Path:
    """Name the file by what was asked, so that one evaluation does not replace another."""
    asked = [*filter(None, [stage]), *(f"{key}={value}" for key, value in sorted(game_args.items()))]
    ending = "".join("-" + re.sub(r"[^\w=.-]+", "_", part) for part in asked)[:_LONGEST_ENDING]
    return (file := run / FOLDER / FILE).with_stem(file.stem + ending)


def write(table: pd.DataFrame, path: Path, about: Mapping[str, Any]) -> None:
    arrow, file = pa.Table.from_pandas(table, preserve_index=False), io.BytesIO()
    header = json.dumps({"kind": KIND, "format": FORMAT_VERSION, **about})
    pq.write_table(arrow.replace_schema_metadata({**arrow.schema.metadata, "sparring": header}), file)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, file.getvalue())


def read(path: Path) -> pd.DataFrame:
    """Read the table from its file, or from the run that it was written in."""
    file = path / FOLDER / FILE if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"There is no {file}. Write it with: sparring comms evaluate RUN")
    try:
        arrow = pq.read_table(file)
        header = json.loads((arrow.schema.metadata or {}).get(b"sparring", b"{}"))
    except (OSError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is no Parquet file.") from error
    check_format(header, KIND, file)
    return arrow.to_pandas()

"""Set-ups are read from a text file that draws each one, front row first, as its owner sees it."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games.builtin.payoffs import KIND
from sparring.games.builtin.stratego.variants import BOMB, FLAG, MARSHAL, SPY, VARIANTS, Variant
from sparring.storage.tensors import read_tensors
from sparring.storage.text import read_text

_MOST_BYTES = 4 * 2**20
_RANKS = {".": 0, "S": SPY, "M": MARSHAL, "F": FLAG, "B": BOMB} | {str(rank): rank for rank in range(2, 10)}
_SIGNS = {rank: sign for sign, rank in _RANKS.items()}
_IGNORED = re.compile(r"#.*|[\s/|,;\"']")


def read_setups(source: Any, key: str, folder: Path = Path()) -> np.ndarray:
    """Give each set-up as a row of ranks, with 0 for an empty square. A path starts from `folder`."""
    if isinstance(source, str | Path):
        path = folder / Path(source).expanduser()
        source = read_tensors(path, KIND)[1].get(KIND) if path.suffix == ".safetensors" else _parsed(path)
    try:
        return np.array(source, np.int8, ndmin=2)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"stratego: '{key}' should be the path of a text file of set-ups.") from None


def squares_of(variant: Variant, setups: np.ndarray) -> np.ndarray:
    """Give the square of each of the variant's pieces, in each of these set-ups."""
    if setups.shape[1:] != (variant.home_squares,) or (np.sort(setups) != [_contents(variant)]).any():
        raise InputError(f"stratego: the set-ups are not this variant's, which has {_army(variant.pieces)}.")
    by_square = setups.reshape(len(setups), variant.home_rows, -1)[:, ::-1].reshape(len(setups), -1)
    by_rank = np.argsort(by_square, kind="stable")[:, -len(variant.pieces) :]
    return by_rank[:, np.argsort(variant.ranks, kind="stable").argsort()].astype(np.int8)


def _parsed(path: Path) -> list[list[int]]:
    """A set-up ends with the line that completes its squares. The first line tells the variant."""
    rows = _rows(path)
    first = sorted(next(iter(rows.values())))
    variant = next((each for each in VARIANTS.values() if _contents(each) == first), VARIANTS["barrage"])
    setups, ranks, contents = [], [], _contents(variant)
    for number, row in rows.items():
        ranks += row
        if len(ranks) < len(contents) and len(row) == variant.columns and number != next(reversed(rows)):
            continue
        if sorted(ranks) != contents:
            raise InputError(
                f"{path}, line {number}: a set-up has {len(contents)} squares, in rows of {variant.columns}, "
                f"and the pieces {_army(variant.pieces)}. This one has {len(ranks)}, and {_army(ranks)}."
            )
        setups.append(ranks)
        ranks = []
    return setups


def _rows(path: Path) -> dict[int, list[int]]:
    """Give the ranks on each line that has any, by its number."""
    rows = {}
    for number, line in enumerate(read_text(path, _MOST_BYTES).upper().split("\n"), 1):
        if unknown := set(signs := _IGNORED.sub("", line)) - set(_RANKS):
            raise InputError(f"{path}, line {number}: '{min(unknown)}' is none of {' '.join(_RANKS)}")
        if signs:
            rows[number] = [_RANKS[sign] for sign in signs]
    if not rows:
        raise InputError(f"{path} holds no set-up.")
    return rows


def _contents(variant: Variant) -> list[int]:
    return [0] * (variant.home_squares - len(variant.pieces)) + sorted(variant.pieces)


def _army(ranks: Any) -> str:
    return " ".join(_SIGNS[rank] for rank in sorted(ranks) if rank) or "no piece"

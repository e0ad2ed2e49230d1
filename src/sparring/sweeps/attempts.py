"""Marks of runs that are under way. One that is left behind shows which setting a process died of."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from sparring.storage.tensors import DamagedFileError
from sparring.sweeps.chunks import seeds_name
from sparring.sweeps.folder import make_folder, read_record, write_record

_PATTERN = "started-*.json"


class Attempt(BaseModel):
    seeds: list[int]
    launch: str
    alone: int
    """How often this launch has begun these runs with no other setting beside them, and not ended them."""


def unended(places: Iterable[Path], seeds: Collection[int]) -> dict[Path, Attempt]:
    """The attempts at any of these seeds whose process has died, or is still at work."""
    found = {}
    for file in (file for place in places for file in place.glob(_PATTERN)):
        with suppress(DamagedFileError):  # Its process may just have removed it.
            found[file] = read_record(file, "attempt", Attempt)
    return {file: attempt for file, attempt in found.items() if not set(attempt.seeds).isdisjoint(seeds)}


def deaths(places: Iterable[Path], seeds: Collection[int], launch: str) -> int:
    """How many of this launch's processes have died while they ran nothing else."""
    return max((each.alone for each in unended(places, seeds).values() if each.launch == launch), default=0)


@contextmanager
def marking(place: Path, seeds: Collection[int], launch: str, *, alone: bool) -> Iterator[None]:
    """Keep a mark in a setting's folder for as long as the block runs, in place of any earlier ones."""
    attempt = Attempt(seeds=sorted(seeds), launch=launch, alone=deaths([place], seeds, launch) + alone)
    file = place / _PATTERN.replace("*", seeds_name(attempt.seeds))
    make_folder(place)
    write_record(file, "attempt", attempt)
    try:
        yield
    finally:
        for each in unended([place], seeds):
            each.unlink(missing_ok=True)
